package query_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

var (
	keyed   = chunkdex.Definition{Keys: []string{"id"}, ChunkBytes: 128}
	covered = chunkdex.Definition{Keys: []string{"id"}, ChunkBytes: 128, Covering: []chunkdex.CoveringIndex{
		{Name: "copy", Columns: []string{"n"}, Include: []string{"id"}, Buckets: 2},
	}}
)

func idOf(n int) string { return fmt.Sprintf("id-%04d", n) }

// putRows writes a file of the rows numbered [from, until), and returns their ids.
func (l *lake) putRows(name string, from, until int) (written []string) {
	text := "id,n,padding\n"
	for n := from; n < until; n++ {
		text += fmt.Sprintf("%s,%d,some more text\n", idOf(n), n)
		written = append(written, idOf(n))
	}
	l.put(name, text)
	return written
}

func byID(values ...string) query.Query {
	return query.Query{Keys: []string{"id"}, Values: ids.NewSet(values)}
}

func where(format string, args ...any) query.Query {
	return query.Query{Where: must(predicate.Parse(fmt.Sprintf(format, args...))), Columns: []string{"id"}}
}

func (l *lake) execution(q query.Query) *query.Execution {
	return &query.Execution{Engine: &query.Engine{Dataset: l.open()}, Query: q}
}

// answer returns the ids of the matching rows, sorted and with any repeats.
func answer(ctx context.Context, x *query.Execution) (found []string, err error) {
	var mu sync.Mutex
	err = x.Rows(ctx, func() query.Visitor {
		return func(m *query.Match) error {
			mu.Lock()
			defer mu.Unlock()
			id := value.NewPath("id").Bind(m.Batch)
			for row, keep := range m.Keep {
				if keep {
					id.Each(row, func(v value.Value) { found = append(found, v.String()) })
				}
			}
			return nil
		}
	})
	slices.Sort(found)
	return found, err
}

func (l *lake) want(x *query.Execution, want ...string) {
	l.Helper()
	if got, err := answer(l.Context(), x); err != nil || !slices.Equal(got, want) {
		l.Errorf("where %v:\n got %v, %v\nwant %v", x.Query.Where, got, err, want)
	}
}

func TestAnswersAreThoseOfAScan(t *testing.T) {
	for name, def := range map[string]chunkdex.Definition{"zones": {ChunkBytes: 128}, "keys": keyed, "covering": covered} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			present := l.putRows("kept.csv", 0, 100)
			l.putRows("changed.csv", 100, 130)
			l.putRows("gone.csv", 130, 160)
			must(l.sdk.Create(t.Context(), def, nil))
			present = append(present, l.putRows("later.csv", 160, 170)...)
			must(l.sdk.Refresh(t.Context(), nil))
			present = append(present, l.putRows("changed.csv", 120, 140)...)
			present = append(present, l.putRows("new.csv", 165, 200)...)
			l.remove("gone.csv")

			random, engine := rand.New(rand.NewPCG(1, 2)), &query.Engine{Dataset: l.open()}
			agree := func(q query.Query, matches func(n int) bool) {
				var want []string
				for n := range 200 {
					for _, id := range present {
						if matches(n) && id == idOf(n) {
							want = append(want, id)
						}
					}
				}
				l.want(&query.Execution{Engine: engine, Query: q}, want...)
			}
			for range 15 {
				a, b := random.IntN(210), random.IntN(210)
				agree(byID(idOf(a), idOf(b)), func(n int) bool { return n == a || n == b })
				agree(where("n >= %d AND n < %d", a, b), func(n int) bool { return n >= a && n < b })
				agree(where("NOT (n < %d OR id = '%s')", a, idOf(b)), func(n int) bool { return n >= a && n != b })
				agree(where("id = '%s' OR n = %d", idOf(a), b), func(n int) bool { return n == a || n == b })
				both := byID(idOf(a), idOf(b))
				both.Where = where("n > %d", a).Where
				agree(both, func(n int) bool { return n == b && b > a })
			}
		})
	}
}

func TestAPlanKeepsOnlyTheChunksThatMayMatch(t *testing.T) {
	l := newLake(t)
	l.putRows("a.csv", 0, 50)
	l.putRows("b.csv", 50, 100)
	must(l.sdk.Create(t.Context(), keyed, nil))
	for _, q := range []query.Query{byID(idOf(77)), where("n = 77"), where("id = 'id-0077' OR n > 500")} {
		x := l.execution(q)
		l.want(x, idOf(77))
		if x.Files != 1 || x.Chunks != 1 || x.Scanned != 0 {
			t.Errorf("where %v: read %d chunks of %d files, and scanned %d", q.Where, x.Chunks, x.Files, x.Scanned)
		}
	}
	x := l.execution(byID(idOf(77) + "x"))
	l.want(x)
	if x.Files != 0 {
		t.Errorf("an absent id read %d files", x.Files)
	}
	if _, err := answer(t.Context(), l.execution(where("absent = 1"))); !errors.Is(err, dataset.ErrNoColumn) {
		t.Errorf("an absent column gave %v", err)
	}
}

func TestFreshness(t *testing.T) {
	l := newLake(t)
	l.putRows("a.csv", 0, 1)
	first := must(l.sdk.Create(t.Context(), keyed, nil)).Version
	l.putRows("b.csv", 1, 2)
	must(l.sdk.Refresh(t.Context(), nil))
	l.putRows("c.csv", 2, 3)
	for _, c := range []struct {
		freshness query.Freshness
		want      []string
		scanned   int64
	}{
		{query.Freshness{}, []string{idOf(0), idOf(1), idOf(2)}, 1},
		{query.Freshness{NoIndexes: true}, []string{idOf(0), idOf(1), idOf(2)}, 3},
		{query.Freshness{IndexedOnly: true}, []string{idOf(0), idOf(1)}, 0},
		{query.Freshness{At: first}, []string{idOf(0)}, 0},
		{query.Freshness{Only: []string{"b*"}}, []string{idOf(1)}, 0},
	} {
		x := l.execution(byID(idOf(0), idOf(1), idOf(2)))
		x.Freshness = c.freshness
		l.want(x, c.want...)
		if x.Scanned != c.scanned {
			t.Errorf("%+v scanned %d files, want %d", c.freshness, x.Scanned, c.scanned)
		}
	}
}

func TestFilesThatAreNotReadAreNamed(t *testing.T) {
	l := newLake(t)
	l.putRows("a.csv", 10, 20)
	l.put("broken.parquet", "PAR1 cut short")
	must(l.sdk.Create(t.Context(), keyed, nil))
	l.putRows("b.csv", 20, 30)
	l.putRows("c.csv", 30, 40)
	size := must(l.bucket.Attributes(t.Context(), "b.csv")).Size
	for limit, want := range map[int64]string{
		0:          "id-0010 | b.csv broken.parquet c.csv",
		2*size - 1: "id-0010 id-0020 | broken.parquet c.csv",
		2 * size:   "id-0010 id-0020 id-0030 | broken.parquet",
	} {
		q := byID(idOf(10), idOf(20), idOf(30))
		q.MaxScan = &limit
		got, err := answer(t.Context(), l.execution(q))
		incomplete, ok := errors.AsType[*query.IncompleteError](err)
		if !ok {
			t.Fatalf("a limit of %d gave %v", limit, err)
		}
		got = append(got, "|")
		for _, problem := range incomplete.Problems {
			got = append(got, problem.Name)
			if (problem.Code == advice.RaiseScanLimit) != strings.HasSuffix(problem.Name, ".csv") {
				t.Errorf("%s has the code %q", problem.Name, problem.Code)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("a limit of %d gave %v, want %s", limit, got, want)
		}
	}
}

func TestAVisitorEndsTheRun(t *testing.T) {
	l := newLake(t)
	l.putRows("a.csv", 0, 50)
	must(l.sdk.Create(t.Context(), keyed, nil))
	failure := errors.New("the visitor failed")
	for returned, want := range map[error]error{query.ErrStop: nil, failure: failure} {
		calls := 0
		err := l.execution(query.Query{}).Rows(t.Context(), func() query.Visitor {
			return func(*query.Match) error { calls++; return returned }
		})
		if calls != 1 || !errors.Is(err, want) {
			t.Errorf("returning %q gave %d calls and %v", returned, calls, err)
		}
	}
}

// pausing starts a query, and holds up its reads of some objects until all its other work is done and during has run.
func (l *lake) pausing(q query.Query, holds func(name string) bool, during func()) (x *query.Execution, found []string, err error) {
	resume := make(chan struct{})
	bucket := l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Read && holds(op.Name) {
			<-resume
		}
		return faulty.None
	})
	x = &query.Execution{Engine: &query.Engine{Dataset: must(dataset.Open(l.Context(), "", dataset.Options{DataBucket: bucket}))}, Query: q}
	var running sync.WaitGroup
	running.Go(func() { found, err = answer(l.Context(), x) })
	synctest.Wait()
	during()
	close(resume)
	running.Wait()
	return x, found, err
}

func TestARetryGivesNoRowTwice(t *testing.T) {
	setUp := func(t *testing.T) (l *lake, want []string) {
		l = newLake(t)
		want = l.putRows("indexed.csv", 0, 2000)
		def := covered
		def.ChunkBytes = 0
		must(l.sdk.Create(t.Context(), def, nil))
		return l, append(want, l.putRows("new.csv", 2000, 2010)...)
	}
	l, want := setUp(t) // the shared compressors make their channels here, outside the bubble
	l.want(l.execution(where("n >= 0")), want...)

	synctest.Test(t, func(t *testing.T) {
		l, want := setUp(t)
		// The new file's rows are out by the time that a vacuum takes the covering index away.
		isCopy := func(name string) bool {
			return strings.Contains(name, invindex.Folder) && strings.HasSuffix(name, ".part")
		}
		x, got, err := l.pausing(where("n >= 0"), isCopy, l.collect)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %d rows, %v; want %d", len(got), err, len(want))
		}
		if newest := must(l.open().Latest(t.Context())).Version; x.State.Version != newest || x.Scanned != 1 {
			t.Errorf("it ended on version %d of %d, with %d files scanned", x.State.Version, newest, x.Scanned)
		}

		isData := func(name string) bool { return name == "indexed.csv" }
		_, got, err = l.pausing(byID(idOf(5), idOf(15)), isData, func() { l.putRows("indexed.csv", 10, 20) })
		if err != nil || !slices.Equal(got, []string{idOf(15)}) {
			t.Errorf("a file that was replaced after the listing gave %v, %v", got, err)
		}
	})
}
