// Package sources is the registry of sources. A new one is a package that
// implements source.Source, or table.Log, and a line here.
package sources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/delta"
	"github.com/chunkdex/chunkdex/internal/source/folder"
	"github.com/chunkdex/chunkdex/internal/source/hudi"
	"github.com/chunkdex/chunkdex/internal/source/iceberg"
	"github.com/chunkdex/chunkdex/internal/source/table"
)

// The names that a manifest stores. That of a table may be followed by options, as in delta?outside=allow.
const (
	Folder  = "folder"
	Iceberg = "iceberg"
)

var tables = map[string]table.Format{"delta": delta.Format, Iceberg: iceberg.Format, "hudi": hudi.Format}

// Registry has a way to open each source with no options. Opening makes no request.
var Registry = map[string]func(data *blobstore.Store) source.Source{Folder: folder.Open}

func init() {
	for name, format := range tables {
		Registry[name] = func(data *blobstore.Store) source.Source { return table.New(name, format, data, nil) }
	}
}

// Open returns the source of a name, with any options, that Check has passed.
func Open(spec string, data *blobstore.Store) source.Source {
	name, query, _ := strings.Cut(spec, "?")
	if query == "" {
		return Registry[name](data)
	}
	options, _ := url.ParseQuery(query)
	return table.New(spec, tables[name], data, options)
}

// Check returns what is wrong with a source's name or options, in words that follow "the source".
// They quote no option's value.
func Check(spec string) error {
	name, query, _ := strings.Cut(spec, "?")
	if Registry[name] == nil {
		return fmt.Errorf("must be auto or one of %s, not %q", strings.Join(slices.Sorted(maps.Keys(Registry)), ", "), name)
	}
	options, err := url.ParseQuery(query)
	if format, isTable := tables[name]; isTable && err == nil {
		return format.Check(options)
	}
	if err != nil || len(options) > 0 {
		return errors.New("takes options only for a table, and as in delta?outside=allow")
	}
	return nil
}

// InLog reports whether a name in the data folder is one that a commit to some kind of table would write.
func InLog(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(tables)), func(format table.Format) bool { return format.InLog(name) })
}

// Detect returns the source that suits a folder.
func Detect(ctx context.Context, data *blobstore.Store) (string, error) {
	names := slices.Sorted(maps.Keys(tables))
	g, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		g.Go(func() error {
			found, err := tables[name].IsIn(ctx, data)
			if !found {
				names[i] = ""
			}
			return err
		})
	}
	// Whoever lists a folder that is missing will say so.
	if err := g.Wait(); err != nil && !errors.Is(err, blobstore.ErrNoBucket) {
		return "", err
	}
	switch names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) {
	case 0:
		return Folder, nil
	case 1:
		return names[0], nil
	}
	return "", fmt.Errorf("%s has the logs of both %s and %s, and one may lag behind the other: create an index with one of them as its source", data.URL(""), names[0], names[1])
}

// SplitMetadata divides the location of an Iceberg table's metadata file into the table's
// and the file's name there. Any other location comes back as it is, with no name.
func SplitMetadata(location string) (folder, name string) {
	path, query, hasQuery := location, "", false
	isURL := strings.Contains(location, "://")
	if isURL {
		path, query, hasQuery = strings.Cut(location, "?")
	}
	if !iceberg.IsMetadata(path) {
		return location, ""
	}
	if absolute, err := filepath.Abs(path); err == nil && !isURL {
		path = filepath.ToSlash(absolute)
	}
	cut := strings.LastIndex(path, "/"+iceberg.Folder) + 1
	if cut == 0 { // the metadata is kept in the table's own folder
		cut = strings.LastIndexByte(path, '/') + 1
	}
	folder, name = path[:cut], path[cut:]
	if decoded, err := url.PathUnescape(name); err == nil && isURL {
		name = decoded
	}
	if hasQuery {
		folder += "?" + query
	}
	return folder, name
}

// WithMetadata returns the source that reads a table by one metadata file, and has the options of another.
func WithMetadata(spec, name string) string {
	_, query, _ := strings.Cut(spec, "?")
	options, _ := url.ParseQuery(query) // Check has passed it
	options.Set("metadata", name)
	return Iceberg + "?" + options.Encode()
}
