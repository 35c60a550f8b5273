package blobstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// partSize is the size of the parts of a large upload.
const partSize = 16 << 20

// A multipartBackend can upload the parts of an object in parallel. It makes
// each request through c.
type multipartBackend interface {
	putParts(ctx context.Context, c *client, key string, r io.ReaderAt, size int64) error
}

// Put stores data under name, replacing any object there. Readers see the old
// object or the new one, never a part.
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	return s.PutFrom(ctx, name, bytes.NewReader(data), int64(len(data)))
}

// PutFrom is like [Store.Put] for the first size bytes of r, which it may read
// concurrently and more than once. It does not hold them in memory.
func (s *Store) PutFrom(ctx context.Context, name string, r io.ReaderAt, size int64) error {
	if b, ok := s.backend.(multipartBackend); ok && size > partSize && name != "" {
		return s.fail("write", name, b.putParts(ctx, s.client, s.prefix+name, r, size))
	}
	return s.fail("write", name, s.put(ctx, name, r, size, false))
}

// tryPut is [Store.Put] with no retries, for an object that is not worth waiting for.
func (s *Store) tryPut(ctx context.Context, name string, data []byte) error {
	if name == "" {
		return s.fail("write", name, errNoName)
	}
	whole := Range{Length: int64(len(data))}
	err := s.upload(ctx, bytes.NewReader(data), whole, func(ctx context.Context, content *io.SectionReader) error {
		err := s.backend.put(ctx, s.prefix+name, content, false)
		if t, ok := errors.AsType[transient](err); ok {
			return t.error
		}
		return err
	})
	return s.fail("write", name, err)
}

// retention reports whether the bucket keeps replaced and deleted objects as old versions, and whether
// a lifecycle rule will delete an object that was written. It goes by the replies to writes so far,
// so it makes no request and needs no permission. Only S3's and Azure's replies show anything.
func (s *Store) retention() (versioned, expires bool) {
	if b, ok := s.backend.(interface{ retention() (bool, bool) }); ok {
		return b.retention()
	}
	return false, false
}

// Create stores data under name only if no object is there. Of any number of
// processes that race, at most one succeeds and the others get ErrExists.
//
// A write whose reply was lost meets itself when it is retried, so after
// ErrExists the object may be the caller's own: read it back to tell.
func (s *Store) Create(ctx context.Context, name string, data []byte) error {
	return s.fail("create", name, s.put(ctx, name, bytes.NewReader(data), int64(len(data)), true))
}

func (s *Store) put(ctx context.Context, name string, r io.ReaderAt, size int64, ifAbsent bool) error {
	if name == "" {
		return errNoName
	}
	if size < 0 {
		return fmt.Errorf("invalid size %d", size)
	}
	err := s.upload(ctx, r, Range{0, size}, func(ctx context.Context, content *io.SectionReader) error {
		return s.backend.put(ctx, s.prefix+name, content, ifAbsent)
	})
	if errors.As(err, new(anonymousError)) { // Only an index is ever written.
		return advice.With(advice.MoveIndex, err)
	}
	return err
}

// Delete removes an object, in one request. A missing object is no error.
func (s *Store) Delete(ctx context.Context, name string) error {
	if name == "" {
		return s.fail("delete", name, errNoName)
	}
	err := s.do(ctx, func(a *attempt) error { return s.backend.delete(a.ctx, s.prefix+name) })
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return s.fail("delete", name, err)
}

// upload sends part of r, with retries.
func (c *client) upload(ctx context.Context, r io.ReaderAt, part Range, send func(context.Context, *io.SectionReader) error) error {
	return c.do(ctx, func(a *attempt) error {
		src := &source{r: r, attempt: a}
		err := send(a.ctx, io.NewSectionReader(src, part.Offset, part.Length))
		if failed := src.failed.Load(); failed != nil {
			return *failed
		}
		a.meters.add(0, max(src.reached.Load()-part.Offset, 0))
		return err
	})
}

// source watches an upload's content being read. That shows progress, and
// tells a failure of the caller's reader from one of the network.
type source struct {
	r       io.ReaderAt
	attempt *attempt
	reached atomic.Int64
	failed  atomic.Pointer[error]
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.attempt.ctx.Err(); err != nil {
		return 0, err
	}
	s.attempt.watch()
	n, err := s.r.ReadAt(p, offset)
	if n == len(p) {
		s.reached.Store(offset + int64(n))
		return n, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = fmt.Errorf("the content ends early, before byte %d", offset+int64(len(p)))
	}
	failure := err
	s.failed.Store(&failure)
	return n, err
}
