package chunkdex_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func stateOf(t *testing.T, ds *chunkdex.Dataset, name string) string {
	for _, index := range ok(ds.Status(t.Context())).Indexes {
		if index.Name == name {
			return fmt.Sprint(index.State, " ", index.Lacking)
		}
	}
	return "none"
}

func TestDeleteAndRestore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ctx := newTestLake(t, map[string]string{"a.csv": "id\nk1\n"}), t.Context()
		def := chunkdex.Definition{Keys: []string{"id"}}
		ds := l.create(def)
		want := func(state string) {
			t.Helper()
			if got := stateOf(t, ds, "key:id"); got != state {
				t.Errorf("the index is %q, want %q", got, state)
			}
		}
		ok(ds.Delete(ctx, "id"))
		l.put("b.csv", "id\nk2\n")
		ok(0, ds.Ensure(ctx, def))
		ok(ds.Ingest(ctx, []string{"b.csv"}))
		ok(ds.Compact(ctx, nil))
		ok(ds.Vacuum(ctx, nil))
		want("deleted 1")

		ok(ds.Restore(ctx, "key:id"))
		want("behind 1")
		wantRows(t, ds, chunkdex.Query{Values: []string{"k2"}, IndexedOnly: true}, `{"id":"k2"}`)
		if caughtUp := ok(ds.Refresh(ctx, &chunkdex.RefreshOptions{Name: "id"})); caughtUp.Indexed != 1 {
			t.Errorf("catching up read %d files, want 1", caughtUp.Indexed)
		}
		want("current 0")

		ok(ds.Delete(ctx, "id"))
		time.Sleep(chunkdex.DefaultGrace + time.Hour)
		if removed := ok(ds.Vacuum(ctx, nil)).Indexes; !slices.Equal(removed, []string{"key:id"}) {
			t.Errorf("vacuum removed %v", removed)
		}
		ok(0, ds.Ensure(ctx, def))
		if _, err := ds.Restore(ctx, "id"); !errors.Is(err, chunkdex.ErrNoIndex) {
			t.Errorf("restoring after a vacuum: %v", err)
		}
		ok(ds.Create(ctx, def, nil))
		want("current 0")
	})
}

func TestHistoryAndRollback(t *testing.T) {
	l, ctx := newTestLake(t, map[string]string{"a.csv": "id\nk1\n"}), t.Context()
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	l.put("b.csv", "id\nk2\n")
	ok(ds.Refresh(ctx, nil))
	ok(ds.Compact(ctx, nil))
	both := []string{"k1", "k2"}
	wantRows(t, ds, chunkdex.Query{Values: both, At: 2}, `{"id":"k1"}`)
	ok(ds.Rollback(ctx, 2))
	var history []string
	for commit, err := range ds.History(ctx) {
		history = append(history, fmt.Sprint(ok(commit, err).Version, " ", commit.Operation, " ", commit.Files))
	}
	if want := []string{"5 rollback 1", "4 compact 2", "3 refresh 2", "2 refresh 1", "1 create 0"}; !slices.Equal(history, want) {
		t.Errorf("history: %q", history)
	}
	ok(ds.Vacuum(ctx, &chunkdex.VacuumOptions{OlderThan: -1}))
	wantRows(t, l.open(), chunkdex.Query{Values: both, IndexedOnly: true}, `{"id":"k1"}`)
	wantRows(t, ds, byValue(both...), `{"id":"k1"}`, `{"id":"k2"}`)
	if _, err := ds.Rollback(ctx, 3); !errors.Is(err, chunkdex.ErrNoVersion) {
		t.Errorf("rolling back to an expired version: %v", err)
	}
	segment := ok(ds.Status(ctx)).Segments[0].ID
	if described := ok(ds.Inspect(ctx, segment)); !json.Valid(described) || !strings.Contains(string(described), `"file": "a.csv"`) {
		t.Errorf("inspect: %s", described)
	}
}

func TestChangedTextOptionsRetireOldChunks(t *testing.T) {
	l := newTestLake(t, map[string]string{"a.csv": "id,v\nk1,x\n"})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	ok(0, ds.Ensure(t.Context(), chunkdex.Definition{Text: chunkdex.TextOptions{Header: "none", Columns: []string{"other", "id"}}}))
	for range 2 {
		wantRows(t, ds, chunkdex.Query{Values: []string{"v", "k1"}, IndexedOnly: true}, `{"other":"id","id":"v"}`)
		ok(ds.Refresh(t.Context(), nil))
	}
}

func TestFileTooLargeForADeadlineIsDeferred(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		l.create(chunkdex.Definition{Keys: []string{"id"}})
		l.put("large.csv", "id,pad\nk1,"+strings.Repeat("x", 2<<20)+"\n")
		l.put("small.csv", "id\nk2\n")
		tries := 0
		slow := ok(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: l.disk.Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
			if op.Kind == faulty.Read && op.Name == "large.csv" {
				tries++
				<-ctx.Done()
			}
			return faulty.None
		})}))
		for invocation := range 4 {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			if invocation > 0 {
				ok(slow.Refresh(ctx, nil))
			} else if result := ok(slow.Ingest(ctx, []string{"large.csv", "small.csv"})); len(result.Deferred) != 1 || result.Indexed != 1 || len(result.Failed) != 0 {
				t.Errorf("%+v", result)
			}
			cancel()
		}
		if tries != 2 {
			t.Errorf("it was tried %d times, want once by its event and once by the schedule", tries)
		}
		ds := l.open()
		wantRows(t, ds, chunkdex.Query{Values: []string{"k1"}, Columns: []string{"id"}, IndexedOnly: true}, `{"id":"k1"}`)
		if result := ok(ds.Refresh(t.Context(), nil)); result.Indexed != 1 || len(result.Unreadable) != 0 {
			t.Errorf("with no deadline: %+v", result)
		}
	})
}
