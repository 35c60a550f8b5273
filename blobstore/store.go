// Package blobstore reads, writes and lists objects in S3, Google Cloud Storage,
// Azure, local folders and memory, with the same guarantees on each: reads
// pinned to one version of an object, an atomic create-if-absent, listings in
// byte order, and errors that tell "absent" from "could not look".
//
// Retries, hedging, range joining and parallel listing are written once, here.
// A backend only makes single requests and translates their errors.
package blobstore

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
)

// Object describes one version of a stored object.
type Object struct {
	// Name is relative to the store's root, with slashes.
	Name string
	Size int64
	// Version changes whenever the content does, and is the same from List and
	// Stat. It is opaque and has no order: an unquoted ETag, a generation, or a
	// digest of a local file's times.
	Version  string
	Modified time.Time
	// Archived means that a listing shows the object in an archive and not restored,
	// so a read would fail with ErrArchived. Some archived objects do not show it.
	Archived bool
}

// Range is Length bytes of an object, starting at Offset.
type Range struct {
	Offset, Length int64
}

func (r Range) end() int64 { return r.Offset + r.Length }

// Options tune a Store. The zero value and nil give the defaults.
type Options struct {
	// Concurrency limits the requests in flight. The default is 64.
	Concurrency int
	// NoHedging stops unusually slow reads from being sent a second time.
	NoHedging bool
	// Logger is warned while requests are slow or keep failing. The default is silent.
	Logger *slog.Logger
}

func (o *Options) withDefaults() Options {
	var opts Options
	if o != nil {
		opts = *o
	}
	if opts.Concurrency <= 0 {
		opts.Concurrency = 64
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	return opts
}

// Store is a folder of objects. It is safe for concurrent use.
type Store struct {
	*client
	backend backend
	place   place
	prefix  string   // turns a name into the backend's key
	breaker *breaker // its own, so that a healthy index does not hide failing data
	release func()   // nil unless this Store owns connections
}

// client is what stores that use one connection pool have in common.
type client struct {
	opts   Options
	slots  chan struct{} // holds one value for each request in flight
	warned atomic.Pointer[time.Time]
	// These are set only in the clouds.
	stall  time.Duration // how long a request may go without progress
	hedger *hedger
	dial   func(bucket string) backend
}

func newClient(opts Options) *client {
	return &client{opts: opts, slots: make(chan struct{}, opts.Concurrency)}
}

// useCloud gives s a client whose dial reaches other buckets too, or returns nil.
func (s *Store) useCloud(opts Options, dial func(bucket string) backend) {
	s.client, s.backend = newClient(opts), dial(s.place.bucket)
	s.stall, s.dial = stallTimeout, dial
	s.breaker = s.newBreaker()
	if !opts.NoHedging {
		s.hedger = new(hedger)
	}
}

// A backend makes one attempt at each call, on whole keys. It reports failures
// with this package's errors, and marks those worth retrying as [transient].
type backend interface {
	stat(ctx context.Context, key string) (Object, error)
	// get reads r, whose Length is positive, or negative for "to the end". It
	// asks for version, if set, but the caller checks what came back.
	get(ctx context.Context, key, version string, r Range) (*response, error)
	put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error
	delete(ctx context.Context, key string) error
	list(ctx context.Context, q pageQuery) (page, error)
	// seeks reports whether parts of a listing are worth asking for apart.
	// A backend may learn that from its first listing.
	seeks() bool
}

// response is the answer to a get.
type response struct {
	io.ReadCloser
	offset  int64 // of the body's first byte
	size    int64 // of the whole object
	version string
}

// Sub returns the folder prefix inside s. It shares s's client, and closing it
// does nothing.
func (s *Store) Sub(prefix string) *Store {
	sub := *s
	sub.prefix += asFolder(prefix)
	sub.release, sub.breaker = nil, s.newBreaker()
	return &sub
}

func asFolder(prefix string) string {
	if prefix == "" || strings.HasSuffix(prefix, "/") {
		return prefix
	}
	return prefix + "/"
}

// Stat describes an object. It returns ErrNotFound only if the store itself
// says so, and the bucket exists.
func (s *Store) Stat(ctx context.Context, name string) (Object, error) {
	if name == "" {
		return Object{}, s.fail("stat", name, errNoName)
	}
	var obj Object
	err := s.do(ctx, func(a *attempt) (err error) {
		obj, err = s.backend.stat(a.ctx, s.prefix+name)
		if err == nil && obj.Version == "" {
			return errForeign("a reply has no ETag or generation")
		}
		return err
	})
	if err != nil {
		return Object{}, s.fail("stat", name, err)
	}
	obj.Name = name
	return obj, nil
}

// Close releases the store's connections.
func (s *Store) Close() error {
	if s.release != nil {
		s.release()
	}
	return nil
}
