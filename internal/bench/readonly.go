package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"

	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// readOnly is a gocloud driver, metered as faulty is, for objects that would not fit in memory.
type readOnly struct {
	driver.Bucket // nil: nothing else is called

	meter   *meter
	objects []object // by name
}

type object struct {
	name    string
	content *io.SectionReader
}

// listStart is how blobstore asks a listing to start part of the way through.
type listStart = struct{ After string }

var modified = time.Unix(1, 0)

// meteredFolder returns a folder's present files as a bucket.
func meteredFolder(t *testing.T, folder string, m *meter) *blob.Bucket {
	b := &readOnly{meter: m}
	check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(folder, name))
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		size, err := file.Seek(0, io.SeekEnd)
		b.objects = append(b.objects, object{name, io.NewSectionReader(file, 0, size)})
		return err
	}))
	slices.SortFunc(b.objects, func(x, y object) int { return strings.Compare(x.name, y.name) })
	return blob.NewBucket(b)
}

func (b *readOnly) search(name string) (int, bool) {
	return slices.BinarySearchFunc(b.objects, name, func(o object, name string) int { return strings.Compare(o.name, name) })
}

func (b *readOnly) As(i any) bool {
	_, ok := i.(**listStart)
	return ok
}

func (b *readOnly) ErrorCode(err error) gcerrors.ErrorCode {
	if errors.Is(err, fs.ErrNotExist) {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

func (b *readOnly) ListPaged(ctx context.Context, opts *driver.ListOptions) (*driver.ListPage, error) {
	b.meter.hook(ctx, faulty.Op{Kind: faulty.List, Name: opts.Prefix})
	after := string(opts.PageToken)
	if after == "" && opts.BeforeList != nil {
		var start listStart
		if err := opts.BeforeList(func(i any) bool { *i.(**listStart) = &start; return true }); err != nil {
			return nil, err
		}
		after = opts.Prefix + start.After
	}
	page := new(driver.ListPage)
	first, _ := b.search(max(opts.Prefix, after+"\x00"))
	for i, o := range b.objects[first:] {
		if !strings.HasPrefix(o.name, opts.Prefix) {
			break
		}
		if i == min(opts.PageSize, 1000) {
			page.NextPageToken = []byte(page.Objects[i-1].Key)
			break
		}
		page.Objects = append(page.Objects, &driver.ListObject{Key: o.name, Size: o.content.Size(), ModTime: modified})
	}
	return page, nil
}

func (b *readOnly) NewRangeReader(ctx context.Context, name string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	b.meter.hook(ctx, faulty.Op{Kind: faulty.Read, Name: name})
	i, found := b.search(name)
	if !found {
		return nil, fs.ErrNotExist
	}
	content := b.objects[i].content
	if length < 0 {
		length = content.Size()
	}
	return rangeReader{io.NopCloser(io.NewSectionReader(content, offset, length)), content.Size()}, nil
}

type rangeReader struct {
	io.ReadCloser
	size int64
}

func (r rangeReader) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: r.size, ModTime: modified}
}

// As gives the object's attributes with its bytes, as S3 does.
func (r rangeReader) As(i any) bool {
	a, ok := i.(*blob.Attributes)
	if ok {
		a.Size, a.ModTime = r.size, modified
	}
	return ok
}
