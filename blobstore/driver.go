package blobstore

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"
	"gocloud.dev/gcerrors"
)

// FromBucket returns a store on the caller's own bucket, which Close leaves
// open. S3, GCS, Azure and file buckets, prefixed or not, behave as they do from
// [Open]. With any other driver, Create is as atomic as the driver's
// IfNotExist, and each read also asks for the object's attributes.
func FromBucket(b *blob.Bucket, opts *Options) *Store {
	s, o := new(Store), opts.withDefaults()
	for _, kind := range schemes {
		if kind.adopt(s, b, o) {
			return s
		}
	}
	s.client, s.place = newClient(o), place{scheme: "bucket", opened: b}
	s.backend = &driverBackend{bucket: b, startsAfter: b.As(new(*listStart))}
	return s
}

// driverScheme is for memory, and for the buckets that no other scheme adopts.
type driverScheme struct{}

func (driverScheme) locate(p place, _, path string) (place, string, error) { return p, path, nil }

func (driverScheme) adopt(*Store, *blob.Bucket, Options) bool { return false }

func (driverScheme) open(_ context.Context, s *Store, opts Options) error {
	if s.place.scheme != "mem" {
		return errors.New("this names a bucket that a program opened itself, and only that program can read it")
	}
	s.place.opened = memblob.OpenBucket(nil)
	s.client, s.backend = newClient(opts), &driverBackend{bucket: s.place.opened, keyTokens: true}
	return nil
}

// driverBackend works through gocloud's portable calls. A driver can save it
// work by offering two types through As: *listStart from the bucket and in
// BeforeList, and *blob.Attributes from a reader.
type driverBackend struct {
	bucket      *blob.Bucket
	startsAfter bool // the driver offers *listStart
	keyTokens   bool // a page token is the key to start after
}

// listStart makes a listing start after its prefix followed by After.
type listStart = struct{ After string }

// portableVersion uses only what both a listing and attributes give.
func portableVersion(md5 []byte, modified time.Time, size int64) string {
	if len(md5) > 0 {
		return hex.EncodeToString(md5)
	}
	return fmt.Sprintf("%x-%x", modified.UnixNano(), size)
}

func (b *driverBackend) stat(ctx context.Context, key string) (Object, error) {
	a, err := b.bucket.Attributes(ctx, key)
	if err != nil {
		return Object{}, driverError(err)
	}
	return Object{Name: key, Size: a.Size, Version: portableVersion(a.MD5, a.ModTime, a.Size), Modified: a.ModTime}, nil
}

func (b *driverBackend) get(ctx context.Context, key, _ string, r Range) (*response, error) {
	reader, err := b.bucket.NewRangeReader(ctx, key, r.Offset, r.Length, nil)
	if err != nil {
		return nil, driverError(err)
	}
	a := new(blob.Attributes)
	if !reader.As(a) {
		a, err = b.bucket.Attributes(ctx, key)
		if err == nil && (a.Size != reader.Size() || !a.ModTime.Equal(reader.ModTime())) {
			err = transient{errors.New("the object keeps being replaced"), manyAttempts}
		}
		if err != nil {
			_ = reader.Close()
			return nil, driverError(err)
		}
	}
	return &response{reader, r.Offset, a.Size, portableVersion(a.MD5, a.ModTime, a.Size)}, nil
}

func (b *driverBackend) put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	w, err := b.bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: contentType, IfNotExist: ifAbsent})
	if err == nil {
		// Most objects are far smaller than the buffer that ReadFrom would allocate.
		buffer := make([]byte, min(content.Size()+1, 1<<20))
		if _, err = io.CopyBuffer(struct{ io.Writer }{w}, content, buffer); err != nil {
			abandon()
		}
		err = cmp.Or(err, w.Close())
	}
	if code := gcerrors.Code(err); ifAbsent && (code == gcerrors.FailedPrecondition || code == gcerrors.AlreadyExists) {
		return ErrExists
	}
	return driverError(err)
}

func (b *driverBackend) delete(ctx context.Context, key string) error {
	return driverError(b.bucket.Delete(ctx, key))
}

func (b *driverBackend) seeks() bool { return b.startsAfter || b.keyTokens }

func (b *driverBackend) list(ctx context.Context, q pageQuery) (page, error) {
	opts := &blob.ListOptions{Prefix: q.prefix}
	token, resuming := q.cursor.([]byte)
	switch {
	case resuming:
	case b.keyTokens && q.after != "":
		token = []byte(q.after)
	default:
		token = blob.FirstPageToken
		opts.BeforeList = func(as func(any) bool) error {
			if start := (*listStart)(nil); as(&start) {
				start.After = strings.TrimPrefix(q.after, q.prefix)
			}
			return nil
		}
	}
	listed, next, err := b.bucket.ListPage(ctx, token, q.limit, opts)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return page{}, fmt.Errorf("%w: check its name: %w", ErrNoBucket, err)
	} else if err != nil {
		return page{}, driverError(err)
	}
	p := page{objects: make([]Object, len(listed))}
	for i, o := range listed {
		p.objects[i] = Object{Name: o.Key, Size: o.Size, Version: portableVersion(o.MD5, o.ModTime, o.Size), Modified: o.ModTime}
	}
	if len(next) > 0 {
		p.cursor = next
	}
	return p, nil
}

func driverError(err error) error {
	switch gcerrors.Code(err) {
	case gcerrors.OK:
		return nil
	case gcerrors.NotFound:
		return ErrNotFound
	case gcerrors.PermissionDenied:
		return fmt.Errorf("%w: check the bucket's credentials and permissions: %w", ErrDenied, err)
	case gcerrors.ResourceExhausted, gcerrors.Internal, gcerrors.DeadlineExceeded:
		return transient{err, manyAttempts}
	}
	return err
}

const contentType = "application/octet-stream"
