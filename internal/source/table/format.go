package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
)

// A Format is a kind of table.
type Format struct {
	// Title is what people call it.
	Title string
	// InLog reports whether a name in a table's folder is one that a commit writes.
	InLog func(name string) bool
	// Start is how names begin of which every table has one that is InLog, among the first thousand.
	Start []string
	// Options are those that it takes besides "outside", and CheckOptions, if not nil, judges their values.
	Options      []string
	CheckOptions func(url.Values) error
	Open         func(*Place, url.Values) Log
}

// Check reports options that mean nothing.
func (f Format) Check(options url.Values) error {
	known := append([]string{"outside"}, f.Options...)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("has no option %q for this kind of table, only %s", name, strings.Join(known, ", "))
		}
	}
	if options.Has("outside") && options.Get("outside") != "allow" {
		return errors.New("takes only outside=allow")
	}
	if f.CheckOptions != nil {
		return f.CheckOptions(options)
	}
	return nil
}

// IsIn reports whether a folder has the log of such a table.
func (f Format) IsIn(ctx context.Context, data *blobstore.Store) (bool, error) {
	var found atomic.Bool
	var listings errgroup.Group
	for _, start := range f.Start {
		listings.Go(func() error {
			for object, err := range data.List(ctx, blobstore.ListOptions{Prefix: start, Limit: 1000}) {
				if err != nil {
					return err
				}
				if f.InLog(object.Name) {
					found.Store(true)
					break
				}
			}
			return nil
		})
	}
	err := listings.Wait()
	return found.Load(), err
}
