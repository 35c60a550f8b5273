package zone

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A chunk is its facts by column.
type chunk map[string][]byte

func collect(c *Collector, batches ...*value.Batch) (facts chunk, complete bool) {
	for _, b := range batches {
		c.Add(b)
	}
	list, complete := c.EndChunk()
	facts = chunk{}
	for _, f := range list {
		facts[f.Column] = f.Data
	}
	return facts, complete
}

func factsOf(batches ...*value.Batch) chunk {
	facts, _ := collect(NewCollector(), batches...)
	return facts
}

// keeps judges one chunk, or the merger of several.
func keeps(t *testing.T, e *predicate.Expr, chunks ...chunk) bool {
	return predtest.Holds(e.Plan(), func(l *predicate.Leaf) bool {
		var facts [][]byte
		for _, c := range chunks {
			facts = append(facts, c[value.Fold(l.Column())])
		}
		data, err := facts[0], error(nil)
		if len(facts) > 1 {
			data, err = Merge(facts)
		}
		may, also := MayMatch(l, data)
		if err != nil || also != nil {
			t.Fatal(err, also)
		}
		return may
	})
}

func TestWrittenOutAnswers(t *testing.T) {
	const insideTheBounds = "a BETWEEN 1.2 AND 1.8"
	for _, c := range predtest.Cases() {
		for text, rows := range c.Answers {
			if got := keeps(t, predtest.Parse(t, text), factsOf(c.Batch)); got != (len(rows) > 0 || text == insideTheBounds) {
				t.Errorf("%s: %.60s keeps the chunk: %t", c.Name, text, got)
			}
		}
	}
}

// checkPruning makes pairs of chunks, and checks that neither they nor their
// merger are dropped when needed, and that most are when not.
func checkPruning(t *testing.T, batch func(*rand.Rand) *value.Batch, text func(*rand.Rand) string) {
	r, collector := rand.New(rand.NewPCG(3, 4)), NewCollector()
	needless, dropped := 0, 0
	for range 300 {
		first, second := []*value.Batch{batch(r), batch(r)}, batch(r)
		a, _ := collect(collector, first...)
		b, _ := collect(collector, second)
		for range 40 {
			e := predtest.Parse(t, text(r))
			needed, kept := predtest.Needed(e, first...), keeps(t, e, a)
			if needed && !kept || predtest.Needed(e, second) && !keeps(t, e, b) {
				t.Fatalf("%v drops a chunk that it matches", e)
			}
			if (kept || keeps(t, e, b)) && !keeps(t, e, a, b) {
				t.Fatalf("%v drops the merger of a chunk that it keeps", e)
			}
			if !needed {
				needless++
			}
			if !kept {
				dropped++
			}
		}
	}
	if t.Logf("dropped %d of %d needless chunks", dropped, needless); dropped < needless*2/3 || needless < 1000 {
		t.Fail()
	}
}

func TestTypedChunksAreNeverLost(t *testing.T) {
	table := predtest.NewTable(rand.New(rand.NewPCG(1, 2)), 2000)
	checkPruning(t, func(r *rand.Rand) *value.Batch {
		start := r.IntN(table.Rows - 3)
		return table.Batch(r, start, start+1+r.IntN(3))
	}, table.Predicate)
}

func TestMixedChunksAreNeverLost(t *testing.T) {
	checkPruning(t, func(r *rand.Rand) *value.Batch { return predtest.MixedBatch(r, 1+r.IntN(3)) }, predtest.MixedPredicate)
}

func TestUnusedSlotsDoNotWidenBounds(t *testing.T) {
	nulls, integer, text := []bool{false, true}, &value.Type{Kind: value.Int}, &value.Type{Kind: value.Text}
	words := value.Vector{Name: "s", Type: text, Offsets: []uint32{0, 1, 2}, Data: []byte("19")}
	facts := factsOf(&value.Batch{Rows: 2, Columns: []value.Vector{
		{Name: "i", Type: integer, Nulls: nulls, Ints: []int64{1, 9}},
		{Name: "f", Type: &value.Type{Kind: value.Float64}, Nulls: nulls, Floats: []float64{1, math.NaN()}},
		{Name: "s", Type: text, Nulls: nulls, Offsets: words.Offsets, Data: words.Data},
		{Name: "d", Type: text, Nulls: nulls, Codes: []int32{0, 1}, Dict: &words},
	}})
	if keeps(t, predtest.Parse(t, "i != 1 OR f != 1 OR s != 1 OR d != '1'"), facts) {
		t.Error("the chunk is kept")
	}
}

func TestBoundsAreExact(t *testing.T) {
	b := lakeBatch(3000)
	facts := factsOf(b, b)
	for _, c := range b.Columns {
		if c.Type.Kind != value.Text {
			continue
		}
		var texts []string
		for row := range b.Rows {
			texts = append(texts, c.At(row).String())
		}
		got, err := Describe(facts[c.Name])
		want := []Range{{Type: "text", Min: slices.Min(texts), Max: slices.Max(texts)}}
		if err != nil || got.Values != 6000 || !slices.Equal(got.Ranges, want) {
			t.Errorf("%s: got %+v, %v, want %+v", c.Name, got, err, want)
		}
	}
}

func TestColumnsPastTheCap(t *testing.T) {
	var members []string
	for i := range MaxColumns {
		members = append(members, fmt.Sprintf(`"k%d": 1`, i))
	}
	b := predtest.Records(`{"a.b": 1, `+strings.Join(members, ",")+`}`, `{"a": {"b": 2}}`)
	b.Columns = predtest.Cells("day", "1", "1").Columns
	collector := NewCollector()
	facts, complete := collect(collector, b)
	if complete || len(facts) != MaxColumns || facts["day"] == nil || facts["a"] != nil || !keeps(t, predtest.Parse(t, "a.b = 2"), facts) {
		t.Errorf("complete: %t, with %d facts", complete, len(facts))
	}
	if _, complete := collect(collector, predtest.Cells("x", "1")); !complete {
		t.Error("the next chunk is incomplete")
	}
	if _, complete := collect(collector, predtest.Cells(strings.Repeat("x", maxName+1), "1")); complete {
		t.Error("a chunk with a very long name is complete")
	}
}

func TestDescribe(t *testing.T) {
	first := factsOf(predtest.Cells("c", "12", "007", "-1.5", "71000000000000000002", "NaN", ""))
	second := factsOf(predtest.Cells("c", "2024-01-31", "2024-02-01T03:00+09:00", "01/02/2024", "False", "y"))
	merged, err := Merge([][]byte{first["c"], second["c"]})
	if err != nil {
		t.Fatal(err)
	}
	bounds, err := Describe(merged)
	got, _ := json.Marshal(bounds)
	want := `{"rows":11,"nulls":1,"values":10,"nans":1,"ranges":[{"type":"text","min":"-1.5","max":"y"},` +
		`{"type":"text as number","min":"-1.5","max":"71000000000000000002"},` +
		`{"type":"text as time","min":"2024-01-02T00:00:00Z","max":"2024-02-01T00:00:00Z"},` +
		`{"type":"text as boolean","min":"false","max":"true"}],"cells":10,"integers":1,"numbers":3,"dates":1,"timestamps":1,"booleans":1}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestStoredBytesAreAsDocumented(t *testing.T) {
	facts := factsOf(predtest.Cells("c", "12", "", "9"))
	if got, want := fmt.Sprintf("% x", facts["c"]), predtest.DocumentedBytes(t, "zone"); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestNoAllocationForEachRow(t *testing.T) {
	records := predtest.Records(slices.Repeat([]string{
		`{"Id": 7, "é": "1,234.5", "at": "31 Jan 2024 10:00 GMT", "tags": ["a", {"b": -1.5e3}], "ok": true, "none": null}`,
	}, 1000)...)
	for _, b := range []*value.Batch{records, lakeBatch(1000)} {
		collector := NewCollector()
		if allocations := testing.AllocsPerRun(3, func() { collector.Add(b) }); allocations > 10 {
			t.Errorf("%v allocations for %d rows", allocations, b.Rows)
		}
	}
}

func FuzzFact(f *testing.F) {
	for _, c := range predtest.Cases() {
		for _, data := range factsOf(c.Batch) {
			f.Add(data)
		}
	}
	leaf := predtest.Parse(f, "x > 5").Plan().Leaf
	f.Fuzz(func(t *testing.T, data []byte) {
		may, err := MayMatch(leaf, data)
		if _, also := Describe(data); errors.Is(err, wire.ErrCorrupt) != (also != nil) || err != nil && !may {
			t.Fatal(may, err, also)
		}
		merged, also := Merge([][]byte{data, data})
		if again, last := MayMatch(leaf, merged); err == nil && (also != nil || last != nil || again != may) {
			t.Fatal(may, again, also, last)
		}
	})
}

// lakeBatch returns request logs: a GUID, four numbers and two dictionaries.
func lakeBatch(rows int) *value.Batch {
	r, text := rand.New(rand.NewPCG(1, 2)), &value.Type{Kind: value.Text}
	texts := func(n int, item func(int) string) *value.Vector {
		v := &value.Vector{Name: "request_id", Type: text, Offsets: []uint32{0}}
		for i := range n {
			v.Data = append(v.Data, item(i)...)
			v.Offsets = append(v.Offsets, uint32(len(v.Data)))
		}
		return v
	}
	c := []value.Vector{
		*texts(rows, func(int) string { return fmt.Sprintf("%08x-1234-4234-8234-%012x", r.Uint32(), r.Uint32()) }),
		{Name: "ts", Type: &value.Type{Kind: value.Timestamp, Scale: 6}},
		{Name: "user_id", Type: &value.Type{Kind: value.Int}},
		{Name: "status", Type: &value.Type{Kind: value.Int}},
		{Name: "latency_ms", Type: &value.Type{Kind: value.Float64}},
		{Name: "service", Type: text, Dict: texts(8, func(i int) string { return fmt.Sprint("service", i) })},
		{Name: "path", Type: text, Dict: texts(5000, func(i int) string { return fmt.Sprintf("/v%d/items/%d", i%3, i*7919%100_003) })},
	}
	for i := range int64(rows) {
		c[1].Ints, c[2].Ints, c[3].Ints = append(c[1].Ints, 1767225600e6+i*36e3), append(c[2].Ints, r.Int64N(2e6)), append(c[3].Ints, 200)
		c[4].Floats, c[5].Codes, c[6].Codes = append(c[4].Floats, r.ExpFloat64()), append(c[5].Codes, r.Int32N(8)), append(c[6].Codes, r.Int32N(5000))
	}
	return &value.Batch{Rows: rows, Columns: c}
}

func BenchmarkAdd(b *testing.B) {
	typed, cells, records := lakeBatch(4096), &value.Batch{Rows: 4096}, &value.Batch{Rows: 4096}
	for _, c := range typed.Columns {
		v := value.Vector{Name: c.Name, Type: &value.Type{Kind: value.Cell}, Offsets: []uint32{0}}
		for row := range typed.Rows {
			v.Data = c.At(row).AppendText(v.Data)
			v.Offsets = append(v.Offsets, uint32(len(v.Data)))
		}
		cells.Columns = append(cells.Columns, v)
	}
	for row := range typed.Rows {
		records.Records = append(records.Records, value.OfJSON(typed.Row(row).AppendJSON(nil)))
	}
	for name, batch := range map[string]*value.Batch{"typed": typed, "cells": cells, "records": records} {
		b.Run(name, func(b *testing.B) {
			collector := NewCollector()
			for b.Loop() {
				collect(collector, batch, batch, batch, batch, batch)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*5*batch.Rows), "ns/row")
		})
	}
}
