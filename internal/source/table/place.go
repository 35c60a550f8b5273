package table

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Place is a table's folder. A file in it has a relative name, and any other has the name that OutsideName gives.
type Place struct {
	Data *blobstore.Store
	// Outside allows files that lie elsewhere, in the same kind of store.
	Outside bool

	root address
}

func newPlace(data *blobstore.Store, outside bool) *Place {
	root := parseAddress(data.URL(""))
	root.path, _ = url.PathUnescape(root.path) // the store has escaped it
	return &Place{Data: data, Outside: outside, root: root}
}

// An address is a path as a log has it. Hadoop leaves out the scheme and host of its default file system.
type address struct{ scheme, host, path string }

var (
	schemeAndHost = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*))?(/|$)`)
	sameStore     = map[string]string{"s3a": "s3", "s3n": "s3", "gcs": "gs", "azblob": "az", "abfs": "az", "abfss": "az", "wasb": "az", "wasbs": "az"}
)

func parseAddress(text string) address {
	if !strings.Contains(text, ":/") {
		return address{path: strings.TrimPrefix(text, "./")}
	}
	match := schemeAndHost.FindStringSubmatch(text)
	if match == nil {
		return address{path: text}
	}
	return address{strings.ToLower(match[1]), match[2], "/" + text[len(match[0]):]}
}

func (a address) store() string { return cmp.Or(sameStore[a.scheme], a.scheme) }

// within returns a's name in a folder.
func (a address) within(folder address) (string, bool) {
	agree := func(x, y string) bool { return x == y || x == "" || y == "" }
	bucket := func(host string) string { container, _, _ := strings.Cut(host, "@"); return container }
	name, ok := strings.CutPrefix(a.path, strings.TrimRight(folder.path, "/")+"/")
	return name, ok && name != "" && agree(a.store(), folder.store()) && agree(bucket(a.host), bucket(folder.host)) && !climbs(name)
}

func climbs(name string) bool {
	return strings.Contains(name, "..") && slices.Contains(strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

// Name returns the name of the file at a path that has no escapes. location, unless it is
// empty, is where the log takes the table to be: what lay there lies in the table's folder now.
func (p *Place) Name(location, text string) string {
	a, home := parseAddress(text), p.root
	if location != "" {
		home = parseAddress(location)
		if name, ok := a.within(home); ok {
			return name
		}
	}
	if !strings.HasPrefix(a.path, "/") {
		if !climbs(a.path) {
			return a.path
		}
		a = address{p.root.scheme, p.root.host, path.Join(p.root.path, strings.ReplaceAll(a.path, `\`, "/"))}
	}
	if name, ok := a.within(p.root); ok {
		return name
	}
	if a.scheme == "" {
		a.scheme, a.host = cmp.Or(home.scheme, p.root.scheme), cmp.Or(home.host, p.root.host)
	}
	if a.store() == "s3" {
		a.scheme = "s3"
	}
	return OutsideName(a.scheme + "://" + a.host + a.path)
}

// OutsideName returns the name of the file at a URI with no escapes. The URI alone would not do, since a key in a bucket may be one.
func OutsideName(uri string) string { return "../" + uri }

// outside undoes OutsideName.
func outside(name string) (a address, is bool) {
	if uri, marked := strings.CutPrefix(name, OutsideName("")); marked {
		a = parseAddress(uri)
	}
	return a, a.scheme != ""
}

func (a address) url() string {
	return a.scheme + "://" + a.host + (&url.URL{Path: a.path}).EscapedPath()
}

// URL returns the URI of a file of any source.
func URL(data *blobstore.Store, name string) string {
	if a, is := outside(name); is {
		return a.url()
	}
	return data.URL(name)
}

// Open returns a file that has no overlay. It makes no request.
func (p *Place) Open(ctx context.Context, name string, size int64) (*datafile.File, error) {
	a, is := outside(name)
	if !is {
		return &datafile.File{Store: p.Data, Object: blobstore.Object{Name: name, Size: size}}, nil
	}
	switch {
	case !p.Outside:
		return nil, advice.With(advice.AllowOutside, fmt.Errorf("%w, but it lies outside the table", datafile.ErrUnavailable))
	case a.store() != p.root.store() || strings.ContainsAny(a.host, "?#"):
		return nil, fmt.Errorf("%w, but it lies in another kind of store than the table", datafile.ErrUnavailable)
	}
	if a.store() != "az" {
		a.scheme = p.root.scheme
	}
	folder, key := path.Split(a.path)
	store, err := p.Data.Open(ctx, address{a.scheme, a.host, folder}.url())
	return &datafile.File{Store: store, Object: blobstore.Object{Name: key, Size: size}}, err
}

// ReadAll returns the content of a file. An error names it.
func (p *Place) ReadAll(ctx context.Context, name string) ([]byte, error) {
	file, err := p.Open(ctx, name, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", URL(p.Data, name), err)
	}
	return file.Store.ReadAll(ctx, file.Name)
}

// EachRow visits the rows of one of a log's files. A row is valid only during the call.
func EachRow(ctx context.Context, format chunks.Format, file chunks.File, columns chunks.Columns, visit func(b *value.Batch, row int) error) error {
	if err := format.Scan(ctx, file, chunks.Options{}, columns, rowSink(visit)); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	return nil
}

type rowSink func(b *value.Batch, row int) error

func (visit rowSink) Batch(b *value.Batch) (err error) {
	for row := 0; row < b.Rows && err == nil; row++ {
		err = visit(b, row)
	}
	return err
}

func (rowSink) EndChunk(chunks.Chunk) error { return nil }
