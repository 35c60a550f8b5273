package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// refusal gives a request for a user's file the error with which the store's backend would report a mishap.
func (p *process) refusal(op faulty.Op) error {
	if p.calm || strings.HasPrefix(op.Name, indexFolder) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var event string
	var err error
	switch {
	case op.Kind == faulty.Read && p.denied:
		event, err = "refused read", blobstore.ErrDenied
	case op.Kind == faulty.Read && p.archived == op.Name:
		event, err = "read of an archived file", blobstore.ErrArchived
	case p.random(fmt.Sprint("proxy", p.name, time.Since(p.start), op)).IntN(1000) < p.weather.foreign:
		event, err = "foreign reply", blobstore.ErrForeignReply // a proxy's page, or its own 404
	default:
		return nil
	}
	p.counts[event]++
	p.record("  %s: %s in %v", p.name, event, op)
	p.failed = true
	return err
}

// tooSoon reports whether a store that takes one write a second to a name would refuse a request. It needs the lock.
func (s *simulation) tooSoon(op faulty.Op) bool {
	if !s.weather.slowNames || op.Kind != faulty.Put && op.Kind != faulty.Create {
		return false
	}
	if time.Since(s.written[op.Name]) < time.Second {
		s.counts["second write in a second"]++
		return true
	}
	s.written[op.Name] = time.Now()
	return false
}

// archive moves one file into an archive, and restores the one that was there.
func (p *process) archive() {
	name := oneOf(p, "", oneOf(p, fileNames[1:]...))
	p.locked(func() {
		p.archived = name
		p.record("the archived file is %q", name)
	})
}

// refreshDenied runs a full refresh that may list the files and read none.
func (p *process) refreshDenied() {
	p.locked(func() { p.denied = true })
	p.refresh(true)
	p.locked(func() { p.denied = false })
}

// mistype gives a command the right index and the wrong data. It must be refused before it writes.
func (p *process) mistype() {
	p.ds = must(chunkdex.Open(p.Context(), p.otherData, &chunkdex.Options{
		IndexBucket: blob.PrefixedBucket(p.disk.Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
			if op.Kind == faulty.Put || op.Kind == faulty.Create || op.Kind == faulty.Delete {
				p.locked(func() { p.found("a command with other data made the request %v", op) })
			}
			return p.request(ctx, op)
		}), indexFolder),
	}))
	p.crashed = false // or do would open the right data
	command := oneOf(p, "lookup", "refresh", "purge", "create")
	refused := !p.do("mistyped command", command, func(ctx context.Context) error {
		switch command {
		case "lookup":
			return errorOf(idsOf(p.ds.Query(ctx, p.byPresentIDs().query).Rows()))
		case "refresh":
			return errorOf(p.ds.Refresh(ctx, nil))
		case "purge":
			return errorOf(p.ds.Purge(ctx))
		}
		return errorOf(p.ds.Create(ctx, everyKind, nil))
	}, dataset.ErrOtherData)
	if !refused {
		p.locked(func() { p.found("%s took other data for the index's own", command) })
	}
	p.ds = nil
}

// otherData returns a folder whose one file has the name of one of the simulation's.
func otherData(t testing.TB) string {
	folder := t.TempDir()
	check(os.WriteFile(filepath.Join(folder, fileNames[0]), csvOf(rowsOf("other", 1, 40)), 0o666))
	return folder
}

func TestFullRefreshThatMayReadNothingLosesNothing(t *testing.T) {
	l := newLake(t)
	l.write("a.csv", 1, 5)
	l.write("b.csv", 2, 5)
	// The index has the first rules, as the last release would have made it.
	check(l.open(nil).Ensure(t.Context(), everyKind))
	parent := must(newestManifest(l))
	next := parent.Next("create")
	next.Settings.Rules = 0
	check(newLog(l).Commit(t.Context(), parent, next))
	must(l.open(nil).Refresh(t.Context(), nil))
	before := must(newestManifest(l))

	denied := l.disk.Refusing(nil, func(op faulty.Op) error {
		if op.Kind == faulty.Read && !strings.HasPrefix(op.Name, indexFolder) {
			return blobstore.ErrDenied
		}
		return nil
	})
	result, err := must(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: denied})).Refresh(t.Context(), &chunkdex.RefreshOptions{Full: true})
	if err != nil || result.Indexed != 0 || len(result.Unreadable) != 2 {
		t.Fatalf("the refresh gave %+v, %v", result, err)
	}
	after := must(newestManifest(l))
	if after.Settings.Rules != 0 || !maps.Equal(before.Objects(), after.Objects()) || after.Live() != before.Live() {
		t.Errorf("the index was\n%+v\nand is\n%+v", before, after)
	}
	unscanned := byIDs("a.csv~1~0", "b.csv~2~4")
	unscanned.query.MaxScan = -1
	if err := errors.Join(l.ask(l.open(nil), unscanned, false), l.ask(l.open(nil), unscanned, true)); err != nil {
		t.Error(err)
	}
}
