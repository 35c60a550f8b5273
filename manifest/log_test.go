package manifest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/invindex"
)

func logOn(disk *faulty.Disk, hook func(context.Context, faulty.Op) faulty.Fault) *Log {
	return NewLog(blobstore.FromBucket(disk.Bucket(hook), nil))
}

// commitEdit commits a child of the newest version.
func commitEdit(t *testing.T, l *Log, edit func(next *Manifest)) (*Manifest, error) {
	return l.Update(t.Context(), func(parent *Manifest) (*Manifest, error) {
		next := parent.Next("test")
		edit(next)
		return next, nil
	})
}

func TestStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	for failing := range 6 { // a failure at any point must not get round the check
		disk, calls := faulty.New(), 0
		l := logOn(disk, func(ctx context.Context, op faulty.Op) faulty.Fault {
			if op.Kind == faulty.Read || op.Kind == faulty.List {
				return faulty.None
			}
			if calls++; calls == failing {
				return faulty.Fail
			}
			if op.Kind == faulty.Create {
				_ = disk.Bucket(nil).Delete(ctx, op.Name)
			}
			return faulty.None
		})
		_, err := commitEdit(t, l, func(*Manifest) {})
		if errors.Is(err, faulty.ErrInjected) {
			_, err = commitEdit(t, l, func(*Manifest) {})
		}
		if err == nil || !strings.Contains(err.Error(), "ignores conditional writes") {
			t.Errorf("with write %d failing, the commit gave %v", failing, err)
		}
		if _, err := l.Latest(t.Context()); !errors.Is(err, ErrNoIndex) {
			t.Errorf("with write %d failing, an index was left: %v", failing, err)
		}
	}
}

func TestOwnRetriedWriteIsWon(t *testing.T) {
	lost := false
	l := logOn(faulty.New(), func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Create && op.Name == nameOf(1) && !lost {
			lost = true
			return faulty.FailAfter
		}
		return faulty.None
	})
	if m, err := commitEdit(t, l, func(*Manifest) {}); err != nil || m.Version != 1 || !lost {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestFenceRefusesOlderObjects(t *testing.T) {
	l := logOn(faulty.New(), nil)
	if _, err := commitEdit(t, l, func(next *Manifest) { next.Fence = 1 }); err != nil {
		t.Fatal(err)
	}
	for base, want := range []error{ErrFenced, nil} {
		_, err := commitEdit(t, l, func(next *Manifest) {
			next.Indexes = []Index{{Objects: []NamedObject{{Name: invindex.Folder + invindex.NewID(int64(base)) + ".view"}}}}
		})
		if !errors.Is(err, want) {
			t.Errorf("an object of base %d gave %v, want %v", base, err, want)
		}
	}
}

func TestFeaturesOfALaterRelease(t *testing.T) {
	for _, unreadable := range []bool{false, true} {
		disk := faulty.New()
		if _, err := commitEdit(t, logOn(disk, nil), func(next *Manifest) {
			if next.ToWrite = []string{"teleport"}; unreadable {
				next.ToRead = next.ToWrite
			}
		}); err != nil {
			t.Fatal(err)
		}
		l := logOn(disk, nil)
		if _, err := l.Latest(t.Context()); errors.Is(err, ErrTooNew) != unreadable {
			t.Errorf("unreadable is %t, and reading gave %v", unreadable, err)
		}
		if _, err := commitEdit(t, l, func(*Manifest) {}); !errors.Is(err, ErrTooNew) || !strings.Contains(err.Error(), "teleport") {
			t.Errorf("writing gave %v", err)
		}
		if err := l.Mend(t.Context()); errors.Is(err, ErrTooNew) != unreadable {
			t.Errorf("unreadable is %t, and a repair gave %v", unreadable, err)
		}
	}
}
