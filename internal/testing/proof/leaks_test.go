package proof

import (
	"fmt"
	"iter"
	"testing"

	"go.uber.org/goleak"

	"github.com/chunkdex/chunkdex"
)

func first[T any](t *testing.T, items iter.Seq2[T, error]) (item T) {
	t.Helper()
	for item, err := range items {
		check(err)
		return item
	}
	t.Fatal("the sequence is empty")
	return item
}

func TestNoGoroutineOutlivesItsCall(t *testing.T) {
	baseline := goleak.IgnoreCurrent()
	for _, op := range append(reads, writes...) {
		check(op.run(t.Context(), op.lake(t).open(nil)))
		goleak.VerifyNone(t, baseline)
	}

	l := busyLake(t)
	for i := range 20 { // more rows than fit between the readers and the caller
		l.write(fmt.Sprint("many", i, ".csv"), i, 600)
	}
	ds := l.open(nil)
	check(ingest(t.Context(), ds, "many0.csv", "many1.csv"))
	first(t, ds.Query(t.Context(), chunkdex.Query{}).Rows())
	first(t, ds.Query(t.Context(), chunkdex.Query{Limit: 1}).Rows())
	first(t, ds.ReadChunk(t.Context(), first(t, ds.Locate(t.Context(), chunkdex.Query{})).URI))
	first(t, ds.History(t.Context()))
	goleak.VerifyNone(t, baseline)
}
