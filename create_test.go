package chunkdex_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

var byRequest = chunkdex.Definition{Keys: []string{"request_id"}}

// The first commit's write, and the write that follows it.
var (
	firstCommit = faulty.Op{Kind: faulty.Create, Name: "_chunkdex/manifests/999999999998.manifest"}
	itsCopy     = faulty.Op{Kind: faulty.Put, Name: "_chunkdex/latest.manifest"}
)

// openStalled returns a handle in which one request waits until all else has stopped, and then calls meanwhile.
func (l *testLake) openStalled(at faulty.Op, meanwhile func(earlier []faulty.Op)) *chunkdex.Dataset {
	var mu sync.Mutex
	var ops []faulty.Op
	var first sync.Once
	l.t.Cleanup(func() { first.Do(func() { l.t.Errorf("there was no request %v", at) }) })
	return l.open(func(o *chunkdex.Options) {
		o.DataBucket = l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
			if op == at {
				first.Do(func() {
					time.Sleep(time.Second)
					mu.Lock()
					defer mu.Unlock()
					meanwhile(ops)
				})
			}
			mu.Lock()
			defer mu.Unlock()
			ops = append(ops, op)
			return faulty.None
		})
	})
}

func TestCreateReadsFilesButStoresNothingBeforeItsFirstCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		ids := fillWithRequests(l, 5, 10)
		ds := l.openStalled(firstCommit, func(earlier []faulty.Op) {
			read := map[string]bool{}
			for _, op := range earlier {
				if op.Kind == faulty.Read && strings.HasSuffix(op.Name, ".csv") {
					read[op.Name] = true
				}
				if (op.Kind == faulty.Put || op.Kind == faulty.Create) && !strings.HasSuffix(op.Name, ".probe") {
					t.Errorf("%s was stored before the first manifest", op.Name)
				}
			}
			if len(read) != 5 {
				t.Errorf("%d of 5 files were read meanwhile", len(read))
			}
		})
		if made := ok(ds.Create(t.Context(), byRequest, nil)); made.Indexed != 5 || made.Version != 2 {
			t.Errorf("got %+v", made)
		}
		wantIndexed(t, l, chunkdex.Query{Values: ids}, len(ids))
	})
}

func TestCreateThatLosesTheFirstCommitBuildsOnTheWinners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, nil)
		ids := fillWithRequests(l, 5, 10)
		ds := l.openStalled(firstCommit, func([]faulty.Op) {
			if err := l.open().Ensure(t.Context(), chunkdex.Definition{Keys: []string{"serial"}}); err != nil {
				t.Error(err)
			}
		})
		if made := ok(ds.Create(t.Context(), byRequest, nil)); made.Indexed != 5 {
			t.Errorf("got %+v", made)
		}
		wantIndexed(t, l, chunkdex.Query{Values: ids}, len(ids))
		wantIndexed(t, l, byWhere("serial = 17"), 1)
	})
}

func TestCreateDoesNotUndoAnUploadThatOvertookItsEarlyScan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTestLake(t, map[string]string{"a.csv": "request_id\nold\n"})
		ds := l.openStalled(itsCopy, func([]faulty.Op) {
			l.put("a.csv", "request_id\nnew\n")
			ok(l.open().Ingest(t.Context(), []string{"a.csv"}))
		})
		ok(ds.Create(t.Context(), byRequest, nil))
		wantIndexed(t, l, byValue("new"), 1)
		wantIndexed(t, l, byValue("old"), 0)
	})
}

func TestCreateWithAMisspeltColumnLeavesNothing(t *testing.T) {
	l := newTestLake(t, nil)
	fillWithRequests(l, 5, 10)
	if _, err := l.open().Create(t.Context(), chunkdex.Definition{Keys: []string{"reqest_id"}}, nil); !errors.Is(err, chunkdex.ErrNoColumn) {
		t.Errorf("got %v", err)
	}
	for objects := l.direct.List(nil); ; {
		object, err := objects.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return
		}
		if !strings.HasSuffix(ok(object, err).Key, ".csv") {
			t.Errorf("%s was left", object.Key)
		}
	}
}

func wantIndexed(t *testing.T, l *testLake, q chunkdex.Query, want int) {
	t.Helper()
	q.IndexedOnly = true
	if rows := ok(gathered(l.open().Query(t.Context(), q).Rows())); len(rows) != want {
		t.Errorf("the index gives %d of %d rows", len(rows), want)
	}
}
