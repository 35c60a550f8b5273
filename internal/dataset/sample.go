package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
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

// Qualify adds to an ErrNoColumn that the file may have the column.
func (p Problem) Qualify(err error) error {
	if p.Name == "" || !errors.Is(err, ErrNoColumn) {
		return err
	}
	return fmt.Errorf("%w\nIt may be in a file that could not be read, such as %s: %s", err, p.Name, p.Reason)
}

var errEnough = errors.New("enough has been seen")

// Sample adds the columns of files to a schema, until enough says so or the
// files run out. Files that are faulty or denied are passed over, and the first by name is returned.
func (d *Dataset) Sample(ctx context.Context, s *Snapshot, into *schema.Schema, files iter.Seq2[blobstore.Object, error], enough func() bool) (unread Problem, _ error) {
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
		scan := datafile.Scan{Batch: func(b *value.Batch) error {
			own.Observe(b)
			if batches++; batches&(batches-1) == 0 {
				share()
			}
			// Only text can gain a column as it goes on.
			if typed := len(b.Columns) > 0 && b.Columns[0].Type.Kind != value.Cell && !hasMaps(b); satisfied || typed {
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
	gate, first := datafile.NewGate(d.Concurrency), true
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

func hasMaps(b *value.Batch) bool {
	var holdsMap func(*value.Type) bool
	holdsMap = func(t *value.Type) bool {
		found := t.Kind == value.Map
		for _, field := range t.Fields {
			found = found || holdsMap(field.Type)
		}
		return found
	}
	for i := range b.Columns {
		if holdsMap(b.Columns[i].Type) {
			return true
		}
	}
	return false
}
