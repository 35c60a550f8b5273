package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// busyLake has work for every operation: two segments, a dead file, a deleted
// index, history, and files that are new, changed and gone.
func busyLake(t testing.TB) *lake {
	l := newLake(t)
	l.write("a.csv", 1, 5)
	l.write("b.csv", 2, 5)
	l.write("c.csv", 3, 5)
	l.write("d.csv", 4, 5)
	ds := l.open(nil)
	must(ds.Create(t.Context(), everyKind, nil))
	l.add("b.csv", 5, 1)
	must(ds.Delete(t.Context(), "clustered"))
	l.write("c.csv", 6, 3)
	l.write("e.csv", 7, 3)
	l.remove("d.csv")
	return l
}

func unindexedLake(t testing.TB) *lake {
	l := newLake(t)
	l.write("a.csv", 1, 5)
	l.write("b.csv", 2, 5)
	return l
}

type operation struct {
	name string
	lake func(testing.TB) *lake
	run  func(context.Context, *chunkdex.Dataset) error
	// stepwise operations commit more than once, or go on past a file that fails.
	stepwise bool
	// tidy operations leave nothing but what the newest version needs.
	tidy bool
}

func refreshed(result *chunkdex.RefreshResult, err error) error {
	if err == nil && len(result.Unreadable) > 0 {
		return errors.New(result.Unreadable[0].Reason)
	}
	return err
}

var writes = []operation{
	{name: "first create", lake: unindexedLake, stepwise: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return refreshed(ds.Create(ctx, everyKind, nil))
	}},
	{name: "create", lake: busyLake, stepwise: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return refreshed(ds.Create(ctx, chunkdex.Definition{Keys: []string{"team"}}, nil))
	}},
	{name: "refresh", lake: busyLake, stepwise: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return refreshed(ds.Refresh(ctx, nil))
	}},
	{name: "full refresh", lake: busyLake, stepwise: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return refreshed(ds.Refresh(ctx, &chunkdex.RefreshOptions{Full: true}))
	}},
	{name: "ingest", lake: busyLake, stepwise: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return ingest(ctx, ds, "c.csv", "d.csv", "e.csv")
	}},
	{name: "compact", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Compact(ctx, nil)) }},
	{name: "delete", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Delete(ctx, "key:id")) }},
	{name: "restore", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Restore(ctx, "clustered")) }},
	{name: "rollback", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Rollback(ctx, 2)) }},
	{name: "vacuum", lake: busyLake, tidy: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Vacuum(ctx, noGrace)) }},
	{name: "purge", lake: busyLake, stepwise: true, tidy: true, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Purge(ctx)) }},
}

// state describes what the newest version holds.
func (l *lake) state(withSegments bool) string {
	s, err := l.open(nil).Status(l.Context())
	if errors.Is(err, chunkdex.ErrNoIndex) {
		return "no index"
	} else if err != nil {
		l.Fatalf("status: %v", err)
	}
	text := fmt.Sprint(s.Files, s.Rows, s.New, s.Changed, s.Gone, len(s.Unreadable))
	for _, index := range s.Indexes {
		text += " " + index.Name + "=" + index.State
	}
	if withSegments {
		text += fmt.Sprint(" segments=", len(s.Segments))
	}
	return text
}

// strays returns the index's objects that the newest version does not need.
func (l *lake) strays() []string {
	m := must(newestManifest(l))
	needed := m.Objects()
	needed["latest.manifest"], needed[manifestName(m.Version)] = true, true
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.objects(indexFolder))), func(name string) bool {
		return needed[strings.TrimPrefix(name, indexFolder)]
	})
}

func manifestName(version int64) string {
	return fmt.Sprintf("manifests/%012d.manifest", 999_999_999_999-version)
}

func TestEveryStorageCallFails(t *testing.T) {
	for _, op := range writes {
		t.Run(op.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := op.lake(t)
				finished := start.clone(t)
				check(op.run(t.Context(), finished.open(nil)))
				before, after := start.state(!op.stepwise), finished.state(!op.stepwise)
				if before == after {
					t.Fatalf("the operation has nothing to do: %s", before)
				}
				for _, forGood := range []bool{false, true} {
					for n := int64(1); failAt(start.clone(t), op, n, forGood, before, after); n++ {
					}
				}
			})
		})
	}
}

// failAt fails an operation's nth call, and reports whether it made so many.
func failAt(l *lake, op operation, n int64, forGood bool, before, after string) bool {
	var calls atomic.Int64
	untouched := l.objects("")
	err := op.run(l.Context(), l.open(func(context.Context, faulty.Op) faulty.Fault {
		if call := calls.Add(1); call == n || call > n && forGood {
			return faulty.Fail
		}
		return faulty.None
	}))
	if err != nil && maps.Equal(untouched, l.objects("")) {
		return calls.Load() >= n
	}
	what := fmt.Sprintf("failing call %d (and all later ones: %t) gave the error %v", n, forGood, err)
	state := l.state(!op.stepwise)
	// A purge has done its job even if it leaves a new file for lookups to scan.
	if state != after && (err == nil && op.name != "purge" || state != before && !op.stepwise) {
		l.Fatalf("%s, and the state\n%s; want\n%s, or with an error\n%s", what, state, after, before)
	}
	if state != "no index" {
		l.expectRight(false)
	}
	if before != "no index" { // what was indexed stays so
		check(l.ask(l.open(nil), byIDs(l.files["a.csv"][4].id), true))
	}
	if err != nil {
		if again := op.run(l.Context(), l.open(nil)); again != nil || l.state(!op.stepwise) != after {
			l.Fatalf("%s; running it again gave %v and the state\n%s; want\n%s", what, again, l.state(!op.stepwise), after)
		}
	}
	if op.tidy && len(l.strays()) > 0 {
		l.Fatalf("%s, and in the end it left %v", what, l.strays())
	}
	return calls.Load() >= n
}

var reads = []operation{
	{name: "lookup", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return errorOf(idsOf(ds.Lookup(ctx, "id", "a.csv~1~0", "e.csv~7~0")))
	}},
	{name: "scan", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return errorOf(idsOf(ds.Query(ctx, byRange(0, 99).query).Rows()))
	}},
	{name: "status", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Status(ctx)) }},
	{name: "statistics", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error { return errorOf(ds.Statistics(ctx)) }},
	{name: "verify", lake: busyLake, run: func(ctx context.Context, ds *chunkdex.Dataset) error {
		return errorOf(ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true}))
	}},
}

// The store hangs from the nth call on, and then the context is cancelled. By
// the fake clock the operation must return at once, and the bubble cannot end
// while a goroutine is left.
func TestCancellingStopsWork(t *testing.T) {
	for _, op := range slices.Concat(writes, reads) {
		t.Run(op.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := op.lake(t)
				for n := int64(1); cancelAt(start.clone(t), op, n); n++ {
				}
			})
		})
	}
}

func cancelAt(l *lake, op operation, n int64) (reached bool) {
	const patience = time.Minute
	ctx, cancel := context.WithCancel(l.Context())
	defer time.AfterFunc(patience, cancel).Stop()
	var calls, hanging atomic.Int64
	began := time.Now()
	err := op.run(ctx, l.open(func(ctx context.Context, _ faulty.Op) faulty.Fault {
		if calls.Add(1) >= n {
			hanging.Add(1)
			defer hanging.Add(-1)
			<-ctx.Done()
		}
		return faulty.None
	}))
	if late := time.Since(began) - patience; late > 0 || err != nil && !errors.Is(err, context.Canceled) {
		l.Fatalf("cancelled in call %d, it returned %v later with the error %v", n, late, err)
	}
	if synctest.Wait(); hanging.Load() > 0 {
		l.Fatalf("cancelled in call %d, it left %d requests running", n, hanging.Load())
	}
	return calls.Load() >= n
}
