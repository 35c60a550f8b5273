package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Source is a table at one snapshot, which is the newest when it is first asked.
type Source struct {
	*Place
	source.Env
	spec   string // its name, with its options
	format Format
	log    Log

	turn    chan struct{} // holds a value while the snapshot is found; a mutex would stop a fake clock
	pinned  atomic.Pointer[view]
	failure error
}

// New returns the source of a table, with options that the format has checked. It makes no request.
func New(spec string, format Format, data *blobstore.Store, options url.Values) *Source {
	place := newPlace(data, options.Has("outside"))
	env := source.Env{Index: source.NoIndex{}, Cache: cache.New(0)}
	return &Source{Place: place, Env: env, spec: spec, format: format, log: format.Open(place, options), turn: make(chan struct{}, 1)}
}

// Use implements source.Table.
func (s *Source) Use(env source.Env) { s.Env = env }

// shared is what the sources of one handle have in common.
type shared struct {
	last    atomic.Pointer[state]
	stored  atomic.Pointer[state] // what the index is known to have a copy of
	loading chan struct{}         // holds a value while the whole log is read
}

type sharedKey string

// shared does not count against the cache's budget, since nothing can be done without it.
func (s *Source) shared(ctx context.Context) (*shared, error) {
	return cache.Load(ctx, s.Cache, sharedKey(s.spec), func() (*shared, int, error) {
		return &shared{loading: make(chan struct{}, 1)}, 0, nil
	})
}

func enter(ctx context.Context, turn chan struct{}) (leave func(), err error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *Source) view(ctx context.Context) (*view, error) {
	if v := s.pinned.Load(); v != nil {
		return v, nil
	}
	leave, err := enter(ctx, s.turn)
	if err != nil {
		return nil, err
	}
	defer leave()
	if v := s.pinned.Load(); v != nil || s.failure != nil {
		return v, s.failure
	}
	v, err := s.newest(ctx)
	if err == nil {
		s.pinned.Store(v)
	} else if ctx.Err() == nil { // another caller may have more time
		s.failure = err
	}
	return v, err
}

// newest starts from the state that the handle has, or else the one that the index has, or else from nothing.
func (s *Source) newest(ctx context.Context) (v *view, err error) {
	common, err := s.shared(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err == nil {
			common.last.Store(v.state)
		}
	}()
	held := common.last.Load()
	if v, err = s.advance(ctx, held); v != nil || err != nil {
		return v, err
	}
	if stored := s.storedState(ctx); stored != nil {
		common.stored.Store(stored)
		if v, err = s.advance(ctx, stored); v != nil || err != nil {
			return v, err
		}
	}
	leave, err := enter(ctx, common.loading)
	if err != nil {
		return nil, err
	}
	defer leave()
	if loaded := common.last.Load(); loaded != held {
		if v, err = s.advance(ctx, loaded); v != nil || err != nil {
			return v, err
		}
	}
	if v, err = s.load(ctx); err == nil {
		common.last.Store(v.state) // before those who wait look for it
	}
	return v, err
}

// storedState returns nil for any failure, which costs only time.
func (s *Source) storedState(ctx context.Context) *state {
	if s.Copies == nil {
		return nil
	}
	stored, _ := s.Copies.ReadAll(ctx, source.StateName)
	if st := decodeState(stored); st != nil && st.Spec == s.spec {
		return st
	}
	return nil
}

// advance brings a state forward to the newest snapshot. It returns nil if it cannot.
func (s *Source) advance(ctx context.Context, st *state) (*view, error) {
	if st == nil {
		return nil, nil
	}
	v, err := newView(ctx, st, s.Index)
	if v == nil {
		return nil, err
	}
	switch u, err := s.log.Read(ctx, &st.Head); {
	case errors.Is(err, ErrReadWhole):
		return nil, nil
	case err != nil:
		return nil, s.blame(err)
	case u != nil:
		return v.after(ctx, u)
	}
	return v, nil
}

func (s *Source) load(ctx context.Context) (*view, error) {
	u, err := s.log.Read(ctx, nil)
	if err != nil {
		return nil, s.blame(err)
	}
	st := &state{Spec: s.spec, Head: u.Head, Fingerprints: u.fingerprints(), Files: u.Files.With(u.FileChanges)}
	st.Head.Deletes = u.Deletes.With(u.DeleteChanges)
	return (&view{state: st, index: s.Index}).shortest(ctx)
}

// A logError is a failure to read a table's log.
type logError struct {
	message string
	cause   error
}

func (e *logError) Error() string { return e.message }

// Unwrap hides a cause that would be taken for news of a data file.
func (e *logError) Unwrap() error {
	if datafile.Moved(e.cause) || errors.As(e.cause, new(*chunks.FormatError)) || errors.Is(e.cause, datafile.ErrUnavailable) {
		return nil
	}
	return e.cause
}

func (s *Source) blame(err error) error {
	return advice.With(advice.Of(err), &logError{fmt.Sprintf("the %s table at %s: %v", s.format.Title, s.Data.URL(""), err), err})
}

// Pin implements source.Table.
func (s *Source) Pin(ctx context.Context) error {
	_, err := s.view(ctx)
	return err
}

// Remember implements source.Table.
func (s *Source) Remember(ctx context.Context) error {
	v, err := s.view(ctx)
	if err != nil || s.Copies == nil {
		return err
	}
	common, err := s.shared(ctx)
	if err != nil {
		return err
	}
	short, err := v.shortest(ctx)
	if err != nil || short.Files != nil || v.state == common.stored.Load() && len(short.Changes) == len(v.Changes) {
		return err
	}
	common.last.Store(short.state)
	encoded, err := short.encode()
	if err == nil {
		err = s.Copies.Put(ctx, source.StateName, encoded)
	}
	if err == nil {
		common.stored.Store(short.state)
	}
	return err
}

// List implements source.Source. Of the options it heeds only Prefix.
func (s *Source) List(ctx context.Context, opts blobstore.ListOptions) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		v, err := s.view(ctx)
		if err != nil {
			yield(blobstore.Object{}, err)
			return
		}
		for p, err := range v.pairs(ctx, opts.Prefix) {
			if (err != nil || p.now.Version != "" && s.Index.Chooses(p.now.Name)) && !yield(p.now, err) {
				return
			}
		}
	}
}

// Changed implements source.Table.
func (s *Source) Changed(ctx context.Context) (files []blobstore.Object, known bool, err error) {
	v, err := s.view(ctx)
	if err != nil || v.Files != nil {
		return nil, false, err
	}
	for p, err := range v.differences(ctx) {
		if err != nil {
			return nil, false, err
		}
		files = append(files, p.now)
	}
	return files, true, nil
}

// Stat implements source.Source.
func (s *Source) Stat(ctx context.Context, name string) (object blobstore.Object, err error) {
	v, err := s.view(ctx)
	if err != nil {
		return object, err
	}
	records := v.records
	e, known := v.entry(name)
	if !known || v.Files != nil {
		if records, err = s.Index.Find(ctx, []string{name}); err != nil {
			return object, err
		}
	}
	if object = records[name]; known {
		object, err = v.current(ctx, e, object)
	}
	if err == nil && object.Version == "" {
		err = fmt.Errorf("%s: %w in the table", URL(s.Data, name), blobstore.ErrNotFound)
	}
	return object, err
}

// NotData implements source.Source. A table's data files may have any name.
func (*Source) NotData(string) string { return "" }

// InLog implements source.Table.
func (s *Source) InLog(name string) bool { return s.format.InLog(name) }

// Overlay implements source.Source. A name alone tells nothing of a table's file: see File.
func (*Source) Overlay(context.Context, string) (datafile.Overlay, error) {
	return datafile.Overlay{}, nil
}

// File implements source.Table.
func (s *Source) File(ctx context.Context, object blobstore.Object) (*datafile.File, error) {
	v, err := s.view(ctx)
	if err != nil {
		return nil, err
	}
	logged, added, err := v.file(object)
	if err != nil {
		return nil, err
	}
	file, err := s.openWith(ctx, object.Name, logged.Size, v.Head.Schema)
	if err != nil {
		return nil, err
	}
	deletes, err := v.Head.deletesOf(object.Name, logged)
	if err != nil {
		return nil, err
	}
	if file.Version, file.Projection.Added = object.Version, added; len(deletes) > 0 {
		s.addDeletes(file.Projection, &v.Head, object.Name, deletes)
	}
	file.Projection.Partition, err = typed(logged.Partition, v.Head.Schema.Columns, slices.Concat(file.Projection.KeyColumns...))
	return file, err
}

// Deletions implements source.Source.
func (s *Source) Deletions(ctx context.Context) (string, error) {
	v, err := s.view(ctx)
	if err != nil || v.Head.Deletes.Empty() {
		return "", err
	}
	return "-" + strconv.FormatUint(v.Head.Deletes.Digest, 16), nil
}

// Describe implements source.Table.
func (s *Source) Describe(ctx context.Context) (source.Description, error) {
	v, err := s.view(ctx)
	if err != nil {
		return source.Description{}, err
	}
	d := source.Description{Warnings: v.Head.Warnings, Fingerprint: v.fingerprint()}
	for _, c := range v.Head.Schema.Columns {
		d.Columns = append(d.Columns, value.Field{Name: c.Name, Type: c.Type})
	}
	return d, nil
}
