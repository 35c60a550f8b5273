package blobstore

import (
	"cmp"
	"context"
	"encoding/json"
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

// gcsAccount is what the buckets that one client reaches have in common.
type gcsAccount struct {
	connect     func() (*storage.Client, error)
	anonymous   bool
	userProject string // pays for requests; empty for the bucket's own
}

func (a gcsAccount) bucket(name string) backend { return &gcsBackend{a, name} }

type gcsBackend struct {
	gcsAccount
	name string
}

// call makes one request, without the client's own retries, and translates its error.
func (b *gcsBackend) call(request func(*storage.BucketHandle) error) error {
	native, err := b.connect()
	if err != nil {
		return err
	}
	if err := request(native.Bucket(b.name).UserProject(b.userProject).Retryer(storage.WithPolicy(storage.RetryNever))); err != nil {
		return b.translate(err)
	}
	return nil
}

func (b *gcsBackend) translate(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < 500 {
		return errGoogleCredentials(err)
	}
	api, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case errors.As(err, new(*json.SyntaxError)), errors.Is(err, errNotAListing):
		return errForeign("a reply is not Cloud Storage's JSON")
	case answered && api.Code == http.StatusNotFound && api.Message == "": // The body is not Google's.
		return statusError(api.Code, err)
	case errors.Is(err, storage.ErrBucketNotExist):
		return errNoSuchBucket(b.name)
	case errors.Is(err, storage.ErrObjectNotExist):
		return ErrNotFound
	case !answered && strings.HasPrefix(err.Error(), "storage: "):
		return err // The client refused the call or its reply.
	case !answered:
		return networkError(err)
	case b.userProject == "" && lacksUserProject(api):
		return fmt.Errorf("%w: a requester-pays bucket needs ?user_project=PROJECT: %w", ErrDenied, err)
	case api.Code == http.StatusUnauthorized, api.Code == http.StatusForbidden:
		if b.anonymous {
			return errAnonymous(err)
		}
		return fmt.Errorf("%w: check that the Google credentials are current and have the role storage.objectViewer, or storage.objectUser to write; "+
			"a public bucket may need ?anonymous=true: %w", ErrDenied, err)
	case api.Code == http.StatusNotFound: // Only an upload's is left.
		return errNoSuchBucket(b.name)
	case api.Code == http.StatusConflict:
		return transient{err, manyAttempts}
	}
	return statusError(api.Code, err)
}

// lacksUserProject knows the refusal by its code in the XML API, which serves
// reads, and by its reason in the JSON API.
func lacksUserProject(api *googleapi.Error) bool {
	required := len(api.Errors) > 0 && api.Errors[0].Reason == "required"
	return api.Code == http.StatusBadRequest && (required || strings.Contains(api.Body, "<Code>UserProjectMissing</Code>"))
}

// gcsVersion is empty if the reply had no generation.
func gcsVersion(generation int64) string {
	if generation <= 0 {
		return ""
	}
	return strconv.FormatInt(generation, 10)
}

func gcsObject(a *storage.ObjectAttrs) Object {
	return Object{Name: a.Name, Size: a.Size, Version: gcsVersion(a.Generation), Modified: a.Updated}
}

// confirmed returns err, once a listing agrees with any "not found". The client
// gives that for every 404, whoever sent it and whatever is missing.
func (b *gcsBackend) confirmed(ctx context.Context, key string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return cmp.Or(confirm(ctx, b, key, ""), err)
	}
	return err
}

func (b *gcsBackend) stat(ctx context.Context, key string) (obj Object, err error) {
	err = b.call(func(bucket *storage.BucketHandle) error {
		attrs, err := bucket.Object(key).Attrs(ctx)
		if err == nil {
			obj = gcsObject(attrs)
		}
		return err
	})
	return obj, b.confirmed(ctx, key, err)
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
		return nil, b.confirmed(ctx, key, err)
	}
	if reader.Attrs.Decompressed {
		_ = reader.Close()
		return nil, errors.New("the store unpacked the object in place of sending it as stored: clear its Content-Encoding")
	}
	return &response{reader, reader.Attrs.StartOffset, reader.Attrs.Size, gcsVersion(reader.Attrs.Generation)}, nil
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
	var stored *storage.ObjectAttrs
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
		err = cmp.Or(w.Close(), err)
		stored = w.Attrs()
		return err
	})
	switch {
	case errors.Is(err, ErrChanged):
		return ErrExists
	case errors.Is(err, ErrNotFound):
		return errNoSuchBucket(b.name)
	case err == nil && (stored == nil || stored.Generation == 0):
		return errForeign("the reply to a write has no generation")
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
		cursor.token, err = iterator.NewPager(bucket.Objects(asListing(ctx), cursor.query), q.limit, cursor.token).NextPage(&listed)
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
