package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

type gcsBackend struct {
	connect func() (*storage.Client, error)
	name    string
	check   bucketCheck
}

// call makes one request, without the client's own retries, and translates its error.
func (b *gcsBackend) call(request func(*storage.BucketHandle) error) error {
	native, err := b.connect()
	if err != nil {
		return err
	}
	if err := request(native.Bucket(b.name).Retryer(storage.WithPolicy(storage.RetryNever))); err != nil {
		return b.translate(err)
	}
	b.check.exists.Store(true)
	return nil
}

func (b *gcsBackend) translate(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < 500 {
		return errGoogleCredentials(err)
	}
	api, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return errNoSuchBucket(b.name)
	case errors.Is(err, storage.ErrObjectNotExist):
		return ErrNotFound
	case !answered && strings.HasPrefix(err.Error(), "storage: "):
		return err // The client refused the call or its reply.
	case !answered:
		return networkError(err)
	case api.Code == http.StatusUnauthorized, api.Code == http.StatusForbidden:
		return fmt.Errorf("%w: check that the Google credentials are current and have the role storage.objectViewer, or storage.objectUser to write: %w", ErrDenied, err)
	case api.Code == http.StatusConflict:
		return transient{err, manyAttempts}
	}
	return statusError(api.Code, err)
}

func gcsObject(a *storage.ObjectAttrs) Object {
	return Object{a.Name, a.Size, strconv.FormatInt(a.Generation, 10), a.Updated}
}

func (b *gcsBackend) stat(ctx context.Context, key string) (obj Object, err error) {
	err = b.call(func(bucket *storage.BucketHandle) error {
		attrs, err := bucket.Object(key).Attrs(ctx)
		if err == nil {
			obj = gcsObject(attrs)
		}
		return err
	})
	return obj, b.check.explain(ctx, b, key, err)
}

func (b *gcsBackend) get(ctx context.Context, key, version string, r Range) (*response, error) {
	var reader *storage.Reader
	err := b.call(func(bucket *storage.BucketHandle) (err error) {
		// GCS would otherwise unpack a gzip-encoded object, and ignore the range.
		object := bucket.Object(key).ReadCompressed(true)
		// A condition, unlike naming the generation, fails once that is no longer
		// the live one, and leaves the reader to report what it really got.
		if generation, _ := strconv.ParseInt(version, 10, 64); generation > 0 {
			object = object.If(storage.Conditions{GenerationMatch: generation})
		}
		reader, err = object.NewRangeReader(singleUse(ctx), r.Offset, r.Length)
		return err
	})
	if err != nil {
		return nil, b.check.explain(ctx, b, key, err)
	}
	if reader.Attrs.Decompressed {
		_ = reader.Close()
		return nil, errors.New("the store unpacked the object in place of sending it as stored: clear its Content-Encoding")
	}
	return &response{reader, reader.Attrs.StartOffset, reader.Attrs.Size, strconv.FormatInt(reader.Attrs.Generation, 10)}, nil
}

// put streams an object of any size in one request. Uploading parts in parallel
// would leave them in the bucket as objects if the process died.
func (b *gcsBackend) put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return err
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	err := b.call(func(bucket *storage.BucketHandle) error {
		object := bucket.Object(key)
		if ifAbsent {
			object = object.If(storage.Conditions{DoesNotExist: true})
		}
		w := object.NewWriter(ctx)
		w.ChunkSize, w.ContentType, w.CRC32C, w.SendCRC32C = 0, contentType, sum.Sum32(), true
		_, err := io.Copy(w, content)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) { // On that, Close has the store's answer.
			abandon()
			_ = w.Close()
			return err
		}
		return cmp.Or(w.Close(), err)
	})
	switch {
	case errors.Is(err, ErrChanged):
		return ErrExists
	case errors.Is(err, ErrNotFound):
		return errNoSuchBucket(b.name)
	}
	return err
}

func (b *gcsBackend) delete(ctx context.Context, key string) error {
	return b.call(func(bucket *storage.BucketHandle) error { return bucket.Object(key).Delete(ctx) })
}

func (b *gcsBackend) seeks() bool { return true }

// gcsCursor keeps a page token with its query, which must not change under it.
type gcsCursor struct {
	query *storage.Query
	token string
}

func (b *gcsBackend) list(ctx context.Context, q pageQuery) (p page, err error) {
	cursor, resuming := q.cursor.(gcsCursor)
	if !resuming {
		cursor.query = &storage.Query{Prefix: q.prefix, StartOffset: q.after, Projection: storage.ProjectionNoACL}
		if isPlainText(q.before) {
			cursor.query.EndOffset = q.before
		}
		if err := cursor.query.SetAttrSelection([]string{"Name", "Size", "Generation", "Updated"}); err != nil {
			return p, err
		}
		if q.after != "" {
			q.limit = min(q.limit+1, pageSize) // StartOffset is inclusive.
		}
	}
	err = b.call(func(bucket *storage.BucketHandle) (err error) {
		var listed []*storage.ObjectAttrs
		cursor.token, err = iterator.NewPager(bucket.Objects(ctx, cursor.query), q.limit, cursor.token).NextPage(&listed)
		for _, attrs := range listed {
			p.objects = append(p.objects, gcsObject(attrs))
		}
		return err
	})
	if cursor.token != "" {
		p.cursor = cursor
	}
	return p, err
}
