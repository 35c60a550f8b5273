package manifest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/wire/feature"
	"github.com/chunkdex/chunkdex/invindex"
)

// Errors of committing.
var (
	// ErrConflict means that another commit came first. Very rarely the change
	// was committed and then expired at once, so doing it again must be harmless.
	ErrConflict = errors.New("another writer committed first")
	// ErrFenced means that a vacuum may have deleted the change's objects.
	ErrFenced = errors.New("a vacuum overtook this writer; try again")
)

// First returns the parent of an index's first version.
func First() *Manifest {
	return &Manifest{Source: sources.Folder, Seed: random(), Settings: Settings{Rules: feature.Rules}, Ranges: []NameRange{{}}, Oldest: 1}
}

// random uses crypto/rand, which is the one source that a simulation can seed.
func random() uint64 {
	var bits [8]byte
	_, _ = rand.Read(bits[:]) // it never fails
	return binary.LittleEndian.Uint64(bits[:])
}

// Admits reports whether a child of m may bring in an object with this base version.
func (m *Manifest) Admits(base int64) bool { return base >= m.Fence }

// Commit makes next, which came from parent.Next, the newest version.
func (l *Log) Commit(ctx context.Context, parent, next *Manifest) error {
	if needs := feature.Unknown(parent.ToWrite); len(needs) > 0 {
		return fmt.Errorf("%w: writing it takes %s", ErrTooNew, strings.Join(needs, ", "))
	}
	next.dropVoid()
	if err := admit(parent, next); err != nil {
		return err
	}
	if parent.Version == 0 {
		if err := l.probe(ctx); err != nil {
			return err
		}
	}
	next.Commit, next.Time = rand.Text()[:16], time.Now().UTC().Truncate(time.Millisecond)
	data, err := next.encode()
	if err != nil {
		return err
	}
	if err := l.create(ctx, next, data); err != nil {
		return err
	}
	if err := l.confirm(ctx, next); err != nil {
		return err
	}
	l.hold(held{}, held{manifest: next, size: int64(len(data))})
	// Readers do without the copy, and GCS and R2 take only one write a second to a name.
	_ = tryPut(l.objects, ctx, copyName, data)
	return nil
}

func admit(parent, next *Manifest) error {
	old, kept := parent.Objects(), map[string]bool{}
	if next.revived != nil && next.revived.Version >= parent.Oldest {
		kept = next.revived.Objects() // no vacuum so far may touch these
	}
	for name := range next.Objects() {
		if old[name] {
			continue
		}
		base, _ := invindex.BaseOf(name)
		if !kept[name] && !parent.Admits(base) {
			return ErrFenced
		}
		next.Lag = max(next.Lag, next.Version-base)
	}
	return nil
}

// create writes the manifest. A failed write may have been stored all the
// same, and a refused one may be this writer's own retry, so both are read back.
func (l *Log) create(ctx context.Context, next *Manifest, data []byte) error {
	err := l.objects.Create(ctx, nameOf(next.Version), data)
	refused := errors.Is(err, blobstore.ErrExists)
	if err == nil {
		return nil
	}
	stored, readErr := l.read(ctx, nameOf(next.Version))
	switch {
	case readErr == nil && stored.manifest.Commit == next.Commit:
		return nil
	case readErr == nil:
		if stored.manifest.Version > l.lastVersion() {
			l.hold(held{}, stored)
		}
		return ErrConflict
	case refused && errors.Is(readErr, invindex.ErrMissing):
		return ErrConflict
	case refused:
		return readErr
	case errors.Is(readErr, invindex.ErrMissing):
		// The store may have throttled writers that fought for a name which a vacuum has since freed.
		if newest, listErr := l.newest(ctx); listErr == nil && VersionOf(newest.Name) > next.Version {
			return ErrConflict
		}
	}
	return err
}

func (l *Log) lastVersion() int64 {
	if last := l.Last(); last != nil {
		return last.Version
	}
	return 0
}

// confirm makes sure that the write did not merely take a name that a vacuum had freed.
func (l *Log) confirm(ctx context.Context, next *Manifest) error {
	name := nameOf(next.Version)
	newest, err := l.newest(ctx)
	if err != nil || newest.Name == name {
		return err
	}
	latest, err := l.Latest(ctx)
	if err != nil || next.Version >= latest.Oldest {
		return err
	}
	_ = l.objects.Delete(ctx, name) // or the next vacuum will
	return ErrConflict
}

// probe makes sure that the store honours conditional writes. It comes before
// an index's first commit, so that no failure or crash can get round it.
func (l *Log) probe(ctx context.Context) error {
	name := inboxName(0, "probe")
	if err := l.objects.Put(ctx, name, []byte(magic)); err != nil {
		return err
	}
	err := l.objects.Create(ctx, name, []byte(magic))
	_ = l.objects.Delete(ctx, name) // or a vacuum will
	if errors.Is(err, blobstore.ErrExists) {
		return nil
	} else if err != nil {
		return err
	}
	// Another's index may have come meanwhile, and its vacuum have freed the name.
	if newest, err := l.newest(ctx); err != nil || newest.Name != "" {
		return cmp.Or(err, ErrConflict)
	}
	return advice.With(advice.MoveIndex,
		fmt.Errorf("the store at %s ignores conditional writes, so writers would overwrite each other", l.objects.URL("")))
}

// Update commits what change makes of the newest version, again after each
// conflict. change returns nil if there is nothing to do. Update returns the
// version that holds the change.
func (l *Log) Update(ctx context.Context, change func(parent *Manifest) (*Manifest, error)) (*Manifest, error) {
	for lost := 0; ; lost++ {
		parent, err := l.Latest(ctx)
		if errors.Is(err, ErrNoIndex) {
			parent = First()
		} else if err != nil {
			return nil, err
		}
		next, changeErr := change(parent)
		switch {
		case changeErr != nil:
			return nil, changeErr
		case next == nil:
			return parent, err
		}
		if err := l.Commit(ctx, parent, next); !errors.Is(err, ErrConflict) {
			return next, err
		}
		if err := syncx.SleepUpTo(ctx, time.Duration(min(lost, 20))*10*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
