package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

var ab = []string{"a", "b"}

// tracked keeps one file's facts.
type tracked struct {
	facts    [][]byte
	unsorted string
}

func (t *tracked) MarkUnknown(uint32) {}

func (t *tracked) Add(column string, _ uint32, fact []byte) {
	if column == Unsorted {
		t.unsorted = string(fact)
	} else {
		t.facts = append(t.facts, fact)
	}
}

// track treats each batch as a chunk.
func track(columns []string, chunks ...*value.Batch) (facts [][]byte, unsorted string) {
	var got tracked
	tracker := newTracker(&manifest.Index{Columns: columns}, &got)
	for _, b := range chunks {
		if err := errors.Join(tracker.Add(0, b), tracker.EndChunk(0)); err != nil {
			panic(err)
		}
	}
	tracker.Finish(make([]uint32, len(chunks)))
	return got.facts, got.unsorted
}

func kept(t *testing.T, e *predicate.Expr, columns []string, facts [][]byte) (chunks []int) {
	ranges, _ := Ranges(e, columns)
	for i, data := range facts {
		if may, err := ranges.MayMatch(data); err != nil {
			t.Fatal(err)
		} else if may {
			chunks = append(chunks, i)
		}
	}
	return chunks
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]string{
		"a > 0 AND a <= 100":                   "(0, 100]",
		"A = 3 AND b > 7":                      "((3, 7), (3, +∞))",
		"a IN (1, 2) AND b = 'x' AND c = 1":    "[(1, 'x'), (1, 'x')] or [(2, 'x'), (2, 'x')]",
		"a >= 3 AND b > 7":                     "[3, +∞)",
		"NOT (a BETWEEN -1.5 AND 2)":           "(-∞, -1.5) or (2, +∞)",
		"a LIKE 'ab%' OR a IS NULL":            "['ab', 'ac') or [NULL, NULL]",
		"a > 'it''s\n'":                        `('it''s\n', +∞)`,
		"a < DATE '2024-01-31'":                "(-∞, 2024-01-31T00:00:00Z)",
		"a > 5 AND a < 5":                      "none",
		"a IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)": "[1, 1] or [2, 2] or [3, 3] or [4, 4] or [5, 5] or [6, 6] or [7, 7] or [8, 8] or more",
		"b = 1":                                "",
		"a = 1 OR c = 1":                       "",
		"a = b":                                "",
	} {
		if ranges, usable := Ranges(predtest.Parse(t, text), ab); usable != (want != "") || usable && ranges.String() != want {
			t.Errorf("%s gives %v, %t, want %s", text, ranges, usable, want)
		}
	}
}

func TestRemovesChunksThatZoneMapsKeep(t *testing.T) {
	chunks := []*value.Batch{
		predtest.Records(`{"a":2,"b":8}`, `{"a":2,"b":9}`, `{"a":3,"b":1}`),
		predtest.Records(`{"a":3,"b":5}`, `{"a":3,"b":8}`),
		predtest.Records(`{"a":3,"b":20}`, `{"a":4,"b":0}`),
	}
	e := predtest.Parse(t, "a = 3 AND b > 7 AND b < 10")
	for i, b := range chunks {
		collector := zone.NewCollector()
		collector.Add(b)
		facts, _ := collector.EndChunk()
		if !predtest.Holds(e.Plan(), func(l *predicate.Leaf) bool {
			may, _ := zone.MayMatch(l, facts[slices.Index(ab, l.Column())].Data)
			return may
		}) {
			t.Errorf("zone maps drop chunk %d", i)
		}
	}
	facts, _ := track(ab, chunks...)
	if got := kept(t, e, ab, facts); !slices.Equal(got, []int{1}) {
		t.Errorf("the clustered index keeps %v", got)
	}
}

func TestOrderIsFound(t *testing.T) {
	second := func(b *value.Batch) *value.Batch {
		b.FirstRow = 2
		return b
	}
	for want, chunks := range map[string][]*value.Batch{
		`[{"column":0,"type":"text as number","first":"9","last":"10"}]`: {predtest.Cells("a", "9", "10"), predtest.Cells("a", "11", "")},
		`[{"column":0,"type":"text as time","descending":true,"nulls_first":true,"first":null,"last":"2024-02-13T00:00:00Z"}]`: {
			predtest.Cells("a", "", "13.02.2024"), predtest.Cells("a", "31.01.2024", "14.01.2024"),
		},
		`[{"column":0,"type":"null","first":null,"last":null}]`: {predtest.Cells("other", "1")},

		`column "a" is out of order at row 2`:                {predtest.Cells("a", "1", "3"), second(predtest.Cells("a", "2"))},
		`column "a" has NULLs out of order at row 2`:         {predtest.Cells("a", "1", "", "2")},
		`column "a" changes type at row 1`:                   {predtest.Records(`{"a":1}`, `{"a":true}`)},
		`column "a" holds more than a single value at row 0`: {predtest.Records(`{"a":1,"A":2}`)},
		`column "a" holds an ambiguous number or date at row 2 [advice:set-locale]`: {
			predtest.Cells("a", "13/01/2024", "31/01/2024", "01/02/2024"),
		},
	} {
		facts, got := track(ab[:1], chunks...)
		if facts != nil {
			keys, _ := Describe(facts[0])
			text, _ := json.Marshal(keys)
			got += string(text)
		}
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// A sortColumn is random values, with a way to sort and to test them.
type sortColumn struct {
	predtest.Column
	compare func(x, y value.Value) int
	test    func(*rand.Rand) string
}

func newSortColumn(r *rand.Rand, table *predtest.Table, name string) sortColumn {
	c := sortColumn{Column: table.Columns[r.IntN(len(table.Columns))]}
	c.Name = name
	domain := order.OfType(c.Type)
	c.test = c.Test
	if r.IntN(3) == 0 {
		domain, c.Type, c.Values = order.Text+order.Domain(r.IntN(3)), &value.Type{Kind: value.Cell}, []value.Value{{}}
		for len(c.Values) < table.Rows {
			v := value.OfCell([]byte(predtest.Cell(r)), 0)
			if _, reading := order.AppendKey(nil, domain, v); reading == cell.Yes {
				c.Values = append(c.Values, v)
			}
		}
		c.test = func(r *rand.Rand) string { return predtest.UntypedTest(r, name) }
	}
	direction, nulls := r.IntN(2)*2-1, r.IntN(2)*2-1
	c.compare = func(x, y value.Value) int {
		if x.IsNull() || y.IsNull() {
			return nulls * int(value.OfBool(x.IsNull()).Int()-value.OfBool(y.IsNull()).Int())
		}
		xKey, _ := order.AppendKey(nil, domain, x)
		yKey, _ := order.AppendKey(nil, domain, y)
		return direction * bytes.Compare(xKey, yKey)
	}
	return c
}

func TestSortedChunksAreNeverLost(t *testing.T) {
	r, names := rand.New(rand.NewPCG(5, 6)), []string{"a", "b", "c"}
	needless, dropped := 0, 0
	for range 150 {
		source := predtest.NewTable(r, 48)
		columns := []sortColumn{newSortColumn(r, source, "a"), newSortColumn(r, source, "b"), newSortColumn(r, source, "c")}
		rows := r.Perm(source.Rows)
		slices.SortFunc(rows, func(i, j int) (sign int) {
			for at := 0; at < len(columns) && sign == 0; at++ {
				sign = columns[at].compare(columns[at].Values[i], columns[at].Values[j])
			}
			return sign
		})
		sorted := &predtest.Table{Rows: source.Rows}
		for _, c := range columns {
			values := make([]value.Value, len(rows))
			for i, row := range rows {
				values[i] = c.Values[row]
			}
			sorted.Columns = append(sorted.Columns, predtest.Column{Name: c.Name, Type: c.Type, Values: values})
		}
		var chunks []*value.Batch
		for start := 0; start < sorted.Rows; start += chunks[len(chunks)-1].Rows {
			chunks = append(chunks, sorted.Batch(r, start, min(start+r.IntN(7), sorted.Rows)))
		}
		facts, unsorted := track(names, chunks...)
		if unsorted != "" {
			t.Errorf("a sorted file is reported: %s", unsorted)
			continue
		}
		for range 30 {
			e := predtest.Parse(t, columns[0].test(r)+" AND "+predtest.Combine(r, func() string { return columns[r.IntN(3)].test(r) }))
			keep := kept(t, e, names, facts)
			dropped += len(chunks) - len(keep)
			for i, b := range chunks {
				if !predtest.Needed(e, b) {
					needless++
				} else if !slices.Contains(keep, i) {
					keys, _ := Describe(facts[i])
					text, _ := json.Marshal(keys)
					t.Fatalf("%v drops %s", e, text)
				}
			}
		}
	}
	if t.Logf("dropped %d of %d needless chunks", dropped, needless); dropped < needless*2/3 {
		t.Fail()
	}
}

func TestManyAlternatives(t *testing.T) {
	e := predtest.Parse(t, strings.Repeat("(a = 1 OR a = 2 OR b = 3) AND ", 100)+"a < 5")
	facts, _ := track(ab, predtest.Records(`{"a":1,"b":1}`), predtest.Records(`{"a":7,"b":3}`))
	if got := kept(t, e, ab, facts); !slices.Equal(got, []int{0}) {
		t.Errorf("kept %v", got)
	}
}

func documentedFact() []byte {
	b := predtest.Cells("a", "ab", "ab")
	b.Columns = append(b.Columns, predtest.OneColumn("b", value.OfInt(3), value.OfInt(2)).Columns...)
	facts, _ := track(ab, b)
	return facts[0]
}

func TestStoredBytesAreAsDocumented(t *testing.T) {
	if got, want := fmt.Sprintf("% x", documentedFact()), predtest.DocumentedBytes(t, "cluster"); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func FuzzFact(f *testing.F) {
	f.Add(documentedFact())
	f.Add(documentedFact()[:9])
	ranges, _ := Ranges(predtest.Parse(f, "a = '3' AND b > 7 OR a IS NULL"), ab)
	f.Fuzz(func(t *testing.T, data []byte) {
		may, err := ranges.MayMatch(data)
		if _, also := Describe(data); errors.Is(err, wire.ErrCorrupt) != (also != nil) || err != nil && !may {
			t.Fatal(may, err, also)
		}
	})
}
