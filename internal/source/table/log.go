// Package table is the source of a table: the files and the deletes that its log
// has at one snapshot. Packages delta, iceberg and hudi read the logs.
//
// Reading a whole log is slow, so a table's state is kept as the few files in which
// it differs from the index, and is brought forward by the commits since. The index
// has a copy of that state, which proves itself against the index's own digest and
// the log, and is otherwise ignored. docs/tables.md has the whole account.
package table

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Log reads one table format's log. It is safe for concurrent use.
type Log interface {
	// Read returns the table's newest snapshot: all of it or, if from is not nil, what
	// has changed since. If nothing has, it takes one round trip and returns nil.
	Read(ctx context.Context, from *Head) (*Update, error)
}

// ErrReadWhole means that a Log cannot tell what has changed since a head.
var ErrReadWhole = errors.New("the log must be read whole")

// Unsupported returns the error for a table that needs a feature that chunkdex lacks.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("it uses %s, which chunkdex cannot read", fmt.Sprintf(format, args...))
}

// A Head is a snapshot of a table, without its data files. It is never changed.
type Head struct {
	// Position is the Log's own note of where the snapshot is.
	Position []byte
	// ID tells the table from another that has taken its place.
	ID     string
	Schema datafile.Schema
	// Keys has, by field id, the columns that deletes may name. Each is a
	// top-level column, with only the fields that lead to that id.
	Keys map[int32]datafile.Column
	// Location is where the log's paths take the table to be, if they are absolute.
	Location string
	Warnings []string
	// Deletes has the entries that Delete.Entry makes.
	Deletes *List
}

// An Update is what a Log has read.
type Update struct {
	// Head's Deletes are those before the changes below.
	Head
	// Files is nil, unless the whole snapshot was read.
	Files *List
	// Replaced are the beginnings of names. Files that have them and are not among the changes are gone.
	Replaced                   []string
	FileChanges, DeleteChanges Changes
}

// NewUpdate returns an update that changes nothing yet. from may be nil.
func NewUpdate(from *Head) *Update {
	u := &Update{Head: Head{Deletes: &List{}}, FileChanges: Changes{}, DeleteChanges: Changes{}}
	if from != nil {
		u.Head = *from
	} else {
		u.Files = &List{}
	}
	return u
}

// A File is what a log says of a data file.
type File struct {
	Size int64
	// Stamp tells apart files that have had one name. Deletes with a lower Sequence do not apply.
	Stamp int64
	// Partition is a Struct. datafile.Column.Partition names its members, and ParseText reads those that are Cells.
	Partition value.Value
}

// Data returns the file as an Entry holds it.
func (f File) Data() string {
	return string(packed.Append(binary.AppendVarint(binary.AppendUvarint(nil, uint64(f.Size)), f.Stamp), f.Partition))
}

func decodeFile(data []byte) (File, error) {
	d := wire.NewDecoder(data)
	return File{Size: d.Size(), Stamp: d.Varint(), Partition: packed.Read(d)}, d.Err()
}
