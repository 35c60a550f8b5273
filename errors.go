package chunkdex

import (
	"errors"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

// Errors to test for with errors.Is.
var (
	// ErrNoIndex means that the dataset has no index yet, or none of the given name.
	ErrNoIndex = manifest.ErrNoIndex
	// ErrNoColumn means that no file has a column of the given name.
	ErrNoColumn = dataset.ErrNoColumn
	// ErrOtherData means that the index was made for data in another place. [RefreshOptions.Moved] accepts the move.
	ErrOtherData = dataset.ErrOtherData
	// ErrNoVersion means that a version has expired or never was.
	ErrNoVersion = manifest.ErrNoVersion
	// ErrNoBucket means that a bucket or a local folder does not exist.
	ErrNoBucket = blobstore.ErrNoBucket
	// ErrDenied means that the store refused a request.
	ErrDenied = blobstore.ErrDenied
	// ErrChanged means that a chunk's file has been replaced or deleted.
	ErrChanged = blobstore.ErrChanged
	// ErrCorrupt means that an index object is damaged or missing. A full refresh repairs it.
	ErrCorrupt = wire.ErrCorrupt
	// ErrTooNew means that the index needs a later release.
	ErrTooNew = manifest.ErrTooNew
)

// A FileProblem says why a file was not read, or not all of it.
type FileProblem struct {
	Name   string `json:"name"` // within the data folder
	URI    string `json:"uri"`
	Reason string `json:"reason"`
	// Code is a short, stable name for the remedy, such as "set-header", where one is known.
	Code string `json:"code,omitempty"`
}

func (ds *Dataset) problem(p dataset.Problem) FileProblem { return problemIn(ds.d.Data, p) }

func problemIn(data *blobstore.Store, p dataset.Problem) FileProblem {
	uri := table.URL(data, p.Name)
	reason := strings.TrimPrefix(strings.TrimPrefix(p.Reason, "read "+uri+": "), uri+": ")
	return FileProblem{Name: p.Name, URI: uri, Reason: reason, Code: string(p.Code)}
}

// An IncompleteError ends an answer that may lack rows of some files. All the
// other rows were given.
type IncompleteError struct {
	Files []FileProblem // in order of name
}

// Error names up to ten of the files, and counts the rest.
func (e *IncompleteError) Error() string {
	var lines []string
	for _, file := range e.Files {
		lines = append(lines, file.URI+": "+file.Reason)
	}
	return "incomplete: not every file could be read\n  " + strings.Join(advice.FirstFew(lines, int64(len(lines))), "\n  ")
}

func problemsIn(data *blobstore.Store, problems []dataset.Problem) (files []FileProblem) {
	for _, p := range problems {
		files = append(files, problemIn(data, p))
	}
	return files
}

// public gives an incomplete answer its exported type.
func public(data *blobstore.Store, err error) error {
	if incomplete, ok := errors.AsType[*query.IncompleteError](err); ok {
		return &IncompleteError{Files: problemsIn(data, incomplete.Problems)}
	}
	return err
}
