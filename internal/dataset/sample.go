package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// ErrNoColumn marks a name that no file has.
var ErrNoColumn = errors.New("no file has a column")

// CheckColumns returns an error, with suggestions, for the first name that a
// schema lacks. A schema with no columns at all proves nothing, and passes.
func CheckColumns(columns *schema.Schema, names []string) error {
	for _, name := range names {
		if _, found := columns.Find(name); found || len(columns.Columns) == 0 {
			continue
		}
		near := columns.Suggest(name)
		for i := range near {
			near[i] = strconv.Quote(near[i])
		}
		return fmt.Errorf("%w named %q; did you mean %s?", ErrNoColumn, name, strings.Join(near, " or "))
	}
	return nil
}

// CheckColumns is the function of that name, and says when newer rules for reading may find the column.
func (s *Snapshot) CheckColumns(columns *schema.Schema, names []string) error {
	for _, name := range names {
		if err := CheckColumns(columns, []string{name}); err != nil && s.Settings.Rules == 0 && columns.PassesText(name) {
			return advice.With(advice.UpgradeRules, fmt.Errorf("%w named %q, and this index is too old to look inside JSON that is held as text", ErrNoColumn, name))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// CheckKeys returns an error for the first column that holds only objects, which no value equals.
func CheckKeys(columns *schema.Schema, names []string) error {
	for _, name := range names {
		if member, only := columns.OnlyObjects(name); only {
			return &advice.ObjectsError{Column: name, Member: member}
		}
	}
	return nil
}

// Qualify adds to an ErrNoColumn that the file may have the column.
func (p Problem) Qualify(err error) error {
	if p.Name == "" || !errors.Is(err, ErrNoColumn) {
		return err
	}
	return fmt.Errorf("%w\nIt may be in a file that could not be read, such as %s: %s", err, p.Name, p.Reason)
}

var errEnough = errors.New("enough has been seen")

// Sample adds the columns of files to a schema, in search of some names, until enough says so or the
// files run out. Files that are faulty or denied are passed over, and the first by name is returned.
func (d *Dataset) Sample(ctx context.Context, s *Snapshot, into *schema.Schema, names []string, files iter.Seq2[blobstore.Object, error], enough func() bool) (unread Problem, _ error) {
	var mu sync.Mutex
	sample := func(ctx context.Context, object blobstore.Object) error {
		var own schema.Schema
		satisfied, batches := false, 0
		share := func() {
			mu.Lock()
			defer mu.Unlock()
			into.Merge(&own)
			satisfied = enough()
		}
		scan := datafile.Scan{Growing: true, Batch: func(b *value.Batch) error {
			own.Observe(b)
			if batches++; batches&(batches-1) == 0 {
				share()
			}
			// A typed file gains no column as it goes on, except inside its values.
			if typed := len(b.Columns) > 0 && b.Records == nil && b.Columns[0].Type.Kind != value.Cell && !mayGain(&own, b, names); satisfied || typed {
				return errEnough
			}
			return nil
		}}
		err := s.Scan(ctx, object, scan)
		if share(); satisfied {
			return errEnough
		}
		if IsFileFault(err) {
			mu.Lock()
			defer mu.Unlock()
			if unread.Name == "" || object.Name < unread.Name {
				unread = NewProblem(object.Name, err)
			}
			return nil
		}
		if errors.Is(err, errEnough) || datafile.Moved(err) {
			return nil
		}
		return err
	}
	g, gctx := errgroup.WithContext(ctx)
	gate, first := datafile.GateOf(ctx, d.Data, d.Concurrency), true
	for object, err := range files {
		var leave func()
		if err == nil {
			leave, err = gate.Enter(gctx, object.Size)
		}
		if err != nil {
			g.Go(func() error { return err })
			break
		}
		done := make(chan error, 1)
		g.Go(func() error {
			defer leave()
			err := sample(gctx, object)
			done <- err
			return err
		})
		if first && <-done != nil { // the first file nearly always settles it
			break
		}
		first = false
	}
	if err := g.Wait(); !errors.Is(err, errEnough) {
		return unread, err
	}
	return unread, nil
}

// mayGain reports whether later rows of a typed file may bring one of the names: as a member of a map, of JSON, or of text that is JSON.
func mayGain(columns *schema.Schema, b *value.Batch, names []string) bool {
	var keyed func(*value.Type) bool
	keyed = func(t *value.Type) bool {
		return t.Kind == value.Map || t.Kind == value.JSON || slices.ContainsFunc(t.Fields, func(field value.Field) bool { return keyed(field.Type) })
	}
	return slices.ContainsFunc(b.Columns, func(column value.Vector) bool { return keyed(column.Type) }) ||
		!b.OpaqueText && slices.ContainsFunc(names, columns.PassesText)
}
