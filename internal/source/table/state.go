package table

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	// fewChanges is how far a table may be from the index, for its state to be put as that difference.
	fewChanges = 4096
	// stateFormat salts the stored state's checksum. A release that stores another state, or
	// reads some table differently, changes it, and each then ignores the other's.
	stateFormat = 1
	// afterAll follows every name that begins with what it is added to.
	afterAll = "\xff\xff\xff\xff"
)

// A state is one snapshot of a table. It is never changed.
type state struct {
	Spec         string // the source that read it
	Head         Head
	Fingerprints []string
	// The table's files are Files after Changes. If Files is nil, they are instead
	// those that an index records, which without the names in Changes give Rest.
	Files   *List
	Changes Changes
	Rest    string
}

func (st *state) encode() ([]byte, error) {
	var stored bytes.Buffer
	err := gob.NewEncoder(&stored).Encode(st)
	return wire.Seal(stored.Bytes(), stateFormat), err
}

// decodeState returns nil for what is damaged, or is another release's.
func decodeState(stored []byte) *state {
	st := new(state)
	data, err := wire.Unseal(stored, stateFormat)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(st) != nil || len(st.Fingerprints) == 0 {
		return nil
	}
	return st
}

// A view is a state beside one version of the index.
type view struct {
	*state
	index   source.Index
	records map[string]blobstore.Object // of the names in Changes, if Files is nil
	good    atomic.Pointer[[]string]    // goodFingerprints, once it is known
}

// newView returns nil if the state was put as the difference from other files than the index has.
func newView(ctx context.Context, st *state, index source.Index) (v *view, err error) {
	if v = (&view{state: st, index: index}); st.Files != nil {
		return v, nil
	}
	if v.records, err = index.Find(ctx, st.Changes.within("")); err != nil || index.Without(v.records) != st.Rest {
		return nil, err
	}
	return v, nil
}

// after returns the view once the table has had an update. It returns nil if the whole log must be read.
func (v *view) after(ctx context.Context, u *Update) (_ *view, err error) {
	st := &state{Spec: v.Spec, Head: u.Head, Fingerprints: u.fingerprints(), Files: v.Files, Changes: Changes{}}
	st.Head.Deletes = u.Deletes.With(u.DeleteChanges)
	maps.Copy(st.Changes, v.Changes)
	replaced := func(context.Context) iter.Seq2[string, error] { return syncx.Values(u.Replaced) }
	for files, err := range syncx.MapInOrder(ctx, deletesAtOnce, replaced, func(ctx context.Context, prefix string) ([]pair, error) {
		return syncx.Collect(v.pairs(ctx, prefix))
	}) {
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			st.Changes[file.now.Name] = ""
		}
	}
	maps.Copy(st.Changes, u.FileChanges)
	next := &view{state: st, index: v.index}
	if st.Files != nil {
		if len(st.Changes) > fewChanges {
			st.Files, st.Changes = st.Files.With(st.Changes), nil
		}
		return next, nil
	}
	if good, err := next.trusts(ctx, v.fingerprint()); !good {
		return nil, err
	}
	next.records, err = v.index.Find(ctx, st.Changes.within(""))
	st.Rest = v.index.Without(next.records)
	return next, err
}

// A pair sets a file as the table has it beside its record. Either may have no version.
type pair struct {
	now, recorded blobstore.Object
	data          string // of now's entry, if the state has one
}

// pairs yields the files of the table and of the index whose names begin with prefix, in order.
func (v *view) pairs(ctx context.Context, prefix string) iter.Seq2[pair, error] {
	return func(yield func(pair, error) bool) {
		nextEntry, stop := iter.Pull(v.Changes.over(v.Files, prefix))
		defer stop()
		entry, more := nextEntry()
		yieldEntry := func(recorded blobstore.Object) bool {
			now, err := v.current(ctx, entry, recorded)
			data := entry.Data
			entry, more = nextEntry()
			return yield(pair{now, recorded, data}, err) && err == nil
		}
		for recorded, err := range v.index.Files(ctx, prefix, prefix+afterAll) {
			if err != nil {
				yield(pair{}, err)
				return
			}
			for more && entry.Name < recorded.Name {
				if !yieldEntry(blobstore.Object{}) {
					return
				}
			}
			p := pair{now: recorded, recorded: recorded}
			if _, changed := v.Changes[recorded.Name]; changed || v.Files != nil {
				p.now = blobstore.Object{Name: recorded.Name}
			}
			if more && entry.Name == recorded.Name {
				if !yieldEntry(recorded) {
					return
				}
			} else if !yield(p, nil) {
				return
			}
		}
		for more && yieldEntry(blobstore.Object{}) {
		}
	}
}

// differences yields the chosen files whose records are not as the table has them, in order.
func (v *view) differences(ctx context.Context) iter.Seq2[pair, error] {
	candidates := v.pairs(ctx, "")
	if v.Files == nil {
		candidates = func(yield func(pair, error) bool) {
			for _, name := range v.Changes.within("") {
				now, err := v.current(ctx, Entry{name, v.Changes[name]}, v.records[name])
				if !yield(pair{now, v.records[name], v.Changes[name]}, err) {
					return
				}
			}
		}
	}
	return func(yield func(pair, error) bool) {
		for p, err := range candidates {
			if err == nil && !v.index.Chooses(p.now.Name) {
				p.now, p.data = blobstore.Object{Name: p.now.Name}, ""
			}
			if (err != nil || p.now.Version != p.recorded.Version) && !yield(p, err) {
				return
			}
		}
	}
}

// shortest returns the view with its state put as the difference from the index, if that is small.
func (v *view) shortest(ctx context.Context) (*view, error) {
	st := *v.state
	st.Files, st.Changes = nil, Changes{}
	next := &view{state: &st, index: v.index, records: map[string]blobstore.Object{}}
	for p, err := range v.differences(ctx) {
		if err != nil || v.Files != nil && len(st.Changes) == fewChanges {
			return v, err
		}
		if st.Changes[p.now.Name] = p.data; p.recorded.Version != "" {
			next.records[p.now.Name] = p.recorded
		}
	}
	st.Rest = v.index.Without(next.records)
	return next, nil
}

// entry returns what the state has for a name. known is false if that is left to the index.
func (st *state) entry(name string) (e Entry, known bool) {
	data, changed := st.Changes[name]
	if !changed {
		data = st.Files.Get(name)
	}
	return Entry{name, data}, changed || st.Files != nil
}

// file returns what a version says of a file, and the columns that have been added since. It fails
// with blobstore.ErrChanged if the table is known not to have that version, or would read it otherwise now.
func (st *state) file(object blobstore.Object) (_ File, added []datafile.Column, _ error) {
	fingerprint, encoded, _ := strings.Cut(object.Version, ".")
	data, err := versionEncoding.DecodeString(encoded)
	file, decodeErr := decodeFile(data)
	e, known := st.entry(object.Name)
	columns := slices.Index(st.Fingerprints, fingerprint)
	if errors.Join(err, decodeErr) != nil || known && e.Data != string(data) || columns < 0 {
		return File{}, nil, blobstore.ErrChanged
	}
	if fingerprint != st.fingerprint() {
		added = st.Head.columnsByAge()[columns:]
	}
	if slices.ContainsFunc(added, func(c datafile.Column) bool { return len(c.Default) > 0 }) {
		return File{}, nil, blobstore.ErrChanged
	}
	return file, added, nil
}
