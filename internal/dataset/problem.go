package dataset

import (
	"errors"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/invindex"
)

// A Problem is a file that could not be read in full. The zero value is none.
type Problem struct {
	Name, Reason string
	Code         advice.Code // "" if there is no known remedy
}

// NewProblem returns the problem of a file whose reading failed.
func NewProblem(name string, err error) Problem {
	return Problem{Name: name, Reason: err.Error(), Code: advice.Of(err)}
}

// TooLargePrefix begins the reason of a file with the code advice.TooLarge.
// Format 1's first writers store no code, and know such a file by these words.
const TooLargePrefix = "too large to index in "

// Stored returns the problem as a file's record holds it.
func (p Problem) Stored() string { return advice.Tag(p.Reason, p.Code) }

// StoredProblem returns the problem that a file's record holds.
func StoredProblem(file *invindex.File) Problem {
	p := Problem{Name: file.Name}
	p.Reason, p.Code = advice.Untag(file.Reason)
	if p.Code == "" && strings.HasPrefix(p.Reason, TooLargePrefix) {
		p.Code = advice.TooLarge
	}
	return p
}

// IsFileFault reports whether an error concerns one file alone and will not pass by itself.
func IsFileFault(err error) bool {
	return errors.As(err, new(*chunks.FormatError)) || errors.Is(err, blobstore.ErrDenied) || errors.Is(err, blobstore.ErrArchived) ||
		errors.Is(err, datafile.ErrUnavailable)
}
