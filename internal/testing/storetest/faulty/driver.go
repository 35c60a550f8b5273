package faulty

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
)

// ErrInjected is the error of a request that [Fail] refused.
var ErrInjected = errors.New("injected failure")

var (
	errBusy     = errors.New("injected passing failure")
	errNotFound = errors.New("not found")
	errExists   = errors.New("already exists")
)

const pageSize = 1000

// listStart is how blobstore asks a listing to start after its prefix followed
// by After.
type listStart = struct{ After string }

// bucket is a gocloud driver.
type bucket struct {
	disk *Disk
	hook func(context.Context, Op) Fault
}

// serve consults the hook, and carries out the request unless it is refused.
func (b *bucket) serve(ctx context.Context, op Op, request func(Fault) error) error {
	fault := None
	if b.hook != nil && ctx.Err() == nil {
		fault = b.hook(ctx, op)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fault == Fail:
		return ErrInjected
	case fault == Throttle:
		return errBusy
	}
	err := request(fault)
	if fault == FailAfter {
		return errBusy
	}
	return err
}

func (b *bucket) ErrorCode(err error) gcerrors.ErrorCode {
	switch {
	case errors.Is(err, errNotFound):
		return gcerrors.NotFound
	case errors.Is(err, errExists):
		return gcerrors.FailedPrecondition
	case errors.Is(err, errBusy):
		return gcerrors.ResourceExhausted
	}
	return gcerrors.Unknown
}

func (b *bucket) As(i any) bool {
	_, ok := i.(**listStart)
	return ok
}

func (b *bucket) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	var obj *object
	err := b.serve(ctx, Op{Stat, key}, func(Fault) (err error) {
		obj, err = b.disk.load(key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &driver.Attributes{Size: obj.content.Size(), MD5: obj.md5, ModTime: obj.modified}, nil
}

func (b *bucket) ListPaged(ctx context.Context, opts *driver.ListOptions) (*driver.ListPage, error) {
	if opts.Delimiter != "" {
		return nil, errors.ErrUnsupported
	}
	var start listStart
	if opts.BeforeList != nil {
		err := opts.BeforeList(func(i any) bool {
			p, ok := i.(**listStart)
			if ok {
				*p = &start
			}
			return ok
		})
		if err != nil {
			return nil, err
		}
	}
	after := string(opts.PageToken)
	if after == "" && start.After != "" {
		after = opts.Prefix + start.After
	}
	var page *driver.ListPage
	err := b.serve(ctx, Op{List, opts.Prefix}, func(Fault) error {
		page = b.disk.list(opts.Prefix, after, min(cmp.Or(opts.PageSize, pageSize), pageSize))
		return nil
	})
	return page, err
}

func (d *Disk) list(prefix, after string, limit int) *driver.ListPage {
	d.mu.Lock()
	defer d.mu.Unlock()
	page := new(driver.ListPage)
	first, _ := slices.BinarySearch(d.names, max(prefix, after+"\x00"))
	for i, name := range d.names[first:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if i == limit {
			page.NextPageToken = []byte(page.Objects[i-1].Key)
			break
		}
		obj := d.objects[name]
		page.Objects = append(page.Objects, &driver.ListObject{Key: name, Size: obj.content.Size(), MD5: obj.md5, ModTime: obj.modified})
	}
	return page
}

func (b *bucket) NewRangeReader(ctx context.Context, key string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	r := new(reader)
	err := b.serve(ctx, Op{Read, key}, func(fault Fault) (err error) {
		if r.obj, err = b.disk.load(key); err != nil {
			return err
		}
		size := max(r.obj.content.Size()-offset, 0)
		if length >= 0 {
			size = min(length, size)
		}
		if fault == ShortRead {
			size /= 2
		}
		r.ReadCloser = io.NopCloser(io.NewSectionReader(r.obj.content, offset, size))
		return nil
	})
	return r, err
}

type reader struct {
	io.ReadCloser
	obj *object
}

func (r *reader) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: r.obj.content.Size(), ModTime: r.obj.modified}
}

// As gives the attributes of what is being read, which saves blobstore a Stat.
func (r *reader) As(i any) bool {
	a, ok := i.(*blob.Attributes)
	if ok {
		a.Size, a.MD5, a.ModTime = r.obj.content.Size(), r.obj.md5, r.obj.modified
	}
	return ok
}

func (b *bucket) NewTypedWriter(ctx context.Context, key, _ string, opts *driver.WriterOptions) (driver.Writer, error) {
	op := Op{Put, key}
	if opts.IfNotExist {
		op.Kind = Create
	}
	return &writer{commit: func(data []byte) error {
		return b.serve(ctx, op, func(Fault) error { return b.disk.write(key, data, op.Kind == Create) })
	}}, nil
}

type writer struct {
	bytes.Buffer
	commit func([]byte) error
}

func (w *writer) Close() error { return w.commit(w.Bytes()) }

func (b *bucket) Delete(ctx context.Context, key string, _ *driver.DeleteOptions) error {
	return b.serve(ctx, Op{Delete, key}, func(Fault) error { return b.disk.remove(key) })
}

func (b *bucket) Copy(context.Context, string, string, *driver.CopyOptions) error {
	return errors.ErrUnsupported
}

func (b *bucket) SignedURL(context.Context, string, *driver.SignedURLOptions) (string, error) {
	return "", errors.ErrUnsupported
}

func (b *bucket) ErrorAs(error, any) bool { return false }

func (b *bucket) Close() error { return nil }
