package invindex

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxFactColumns bounds a segment's metadata when schemas keep changing. The
// columns that the fewest chunks have are left out, and those chunks are unknown.
const maxFactColumns = 2048

// A facts table is sorted by column and then by chunk, and its row groups end
// with each column. So a predicate reads only its own columns, and a column
// costs nothing in the chunks that lack it.
var factColumns = []table.Column{
	{Name: "column", Kind: table.Bytes},
	{Name: "chunk", Kind: table.Int},
	{Name: "fact", Kind: table.Bytes},
}

// A Fact is what one kind of index knows of one column in one chunk.
type Fact struct {
	Chunk uint32
	Data  []byte
}

// Summaries says how facts combine. The zero value keeps no summaries.
type Summaries struct {
	// Merge makes one fact that stands for several, for a column as a whole.
	Merge func([][]byte) ([]byte, error)
	// ForGroups keeps one for each row group too.
	ForGroups bool
}

// A FactBuffer gathers a new segment's facts. It is safe for concurrent use.
type FactBuffer struct {
	mu      sync.Mutex
	columns map[string][]Fact
	unknown []uint32
	size    int64
}

// Add keeps a fact. There is at most one for a column and a chunk.
func (b *FactBuffer) Add(column string, chunk uint32, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.columns == nil {
		b.columns = map[string][]Fact{}
	}
	b.columns[column] = append(b.columns[column], Fact{chunk, data})
	b.size += int64(len(data)) + 64
}

// MarkUnknown says that the lack of a fact about this chunk means nothing.
func (b *FactBuffer) MarkUnknown(chunk uint32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unknown = append(b.unknown, chunk)
}

// Size is about the memory that the buffer holds.
func (b *FactBuffer) Size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// WriteFacts adds a facts section from a buffer, which it uses up. renumber
// maps the buffer's chunk numbers to the segment's.
func (w *Writer) WriteFacts(index int, summaries Summaries, b *FactBuffer, renumber []uint32) error {
	counts := map[string]int{}
	for column, facts := range b.columns {
		for i := range facts {
			facts[i].Chunk = renumber[facts[i].Chunk]
		}
		slices.SortFunc(facts, compareFacts)
		counts[column] = len(facts)
	}
	return w.writeFacts(index, summaries, counts, renumbered(b.unknown, renumber), func(column string) iter.Seq2[Fact, error] {
		return syncx.Values(b.columns[column])
	})
}

func compareFacts(a, b Fact) int { return cmp.Compare(a.Chunk, b.Chunk) }

func renumbered(chunks, renumber []uint32) *roaring.Bitmap {
	result := roaring.New()
	for _, chunk := range chunks {
		result.Add(renumber[chunk])
	}
	result.Remove(Dropped)
	return result
}

// MergeFacts adds a facts section that holds the inputs' live facts.
func (w *Writer) MergeFacts(ctx context.Context, index int, summaries Summaries, inputs []Input) error {
	counts, unknown := map[string]int{}, roaring.New()
	tables := make([]*Facts, len(inputs))
	for i, input := range inputs {
		facts, err := input.Facts(ctx, index)
		if err != nil {
			return err
		}
		for _, group := range facts.table.Groups() {
			counts[string(group.FirstKey)] += group.Rows
		}
		tables[i] = facts
		unknown.Or(renumbered(facts.unknown.ToArray(), input.Renumber))
		if err := facts.preload(ctx); err != nil {
			return err
		}
	}
	return w.writeFacts(index, summaries, counts, unknown, func(column string) iter.Seq2[Fact, error] {
		sources := make([]iter.Seq2[Fact, error], len(inputs))
		for i, input := range inputs {
			sources[i] = func(yield func(Fact, error) bool) {
				for fact, err := range tables[i].Column(ctx, column) {
					if err == nil {
						fact.Chunk = input.Renumber[fact.Chunk]
					}
					if fact.Chunk != Dropped && !yield(fact, err) {
						return
					}
				}
			}
		}
		return syncx.Merge(sources, compareFacts)
	})
}

func (w *Writer) writeFacts(index int, summaries Summaries, counts map[string]int, unknown *roaring.Bitmap, facts func(column string) iter.Seq2[Fact, error]) error {
	columns := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, column := range columns[min(len(columns), maxFactColumns):] {
		for fact, err := range facts(column) {
			if err != nil {
				return err
			}
			unknown.Add(fact.Chunk)
		}
	}
	unknown.Remove(Dropped)
	columns = columns[:min(len(columns), maxFactColumns)]
	slices.Sort(columns)

	options := w.tuning.tableOptions(factColumns, salt(w.segment.ID, index))
	options.ManualGroups = true
	// Summaries and the group that they point to then grow alike.
	options.GroupRows = max(options.GroupRows, int(math.Sqrt(float64(w.segment.Counts.Chunks))))
	start := w.facts.Size()
	t := table.NewWriter(&w.facts, options)
	var wholes []byte
	for _, column := range columns {
		whole, err := writeColumn(t, column, summaries, facts(column))
		if err != nil {
			return err
		}
		if whole != nil {
			wholes = wire.AppendBytes(wire.AppendBytes(wholes, column), whole)
		}
	}
	metadata, err := t.Finish()
	w.segment.Sections[index] = Section{TableAt: start, Size: w.facts.Size() - start}
	w.SetMetadata(index, append(wire.AppendBytes(wire.AppendBytes(nil, marshalBitmap(unknown)), wholes), metadata...))
	return err
}

// writeColumn writes one column's groups. It returns the column's summary,
// unless there is none or its only group has it.
func writeColumn(t *table.Writer, column string, summaries Summaries, facts iter.Seq2[Fact, error]) (whole []byte, err error) {
	var group, merged [][]byte
	var first, last uint32
	groups := 0
	endGroup := func() error {
		if len(group) == 0 {
			return nil
		}
		stored := wire.AppendSizes(nil, first, last-first)
		if summaries.Merge != nil {
			summary, err := summaries.Merge(group)
			if err != nil {
				return err
			}
			if summaries.ForGroups {
				stored = append(stored, summary...)
			}
			if merged = append(merged, summary); len(merged) == 256 {
				if merged[0], err = summaries.Merge(merged); err != nil {
					return err
				}
				merged = merged[:1]
			}
		}
		group, groups = group[:0], groups+1
		return t.EndGroup(stored)
	}
	name := []byte(column)
	for fact, err := range facts {
		if err == nil && fact.Chunk == Dropped {
			continue
		}
		if err == nil && t.Full() {
			err = endGroup()
		}
		if err == nil {
			err = t.Add([]table.Cell{{Bytes: name}, {Int: int64(fact.Chunk)}, {Bytes: fact.Data}})
		}
		if err != nil {
			return nil, err
		}
		if len(group) == 0 {
			first = fact.Chunk
		}
		group, last = append(group, fact.Data), fact.Chunk
	}
	if err := endGroup(); err != nil || len(merged) == 0 || groups == 1 && summaries.ForGroups {
		return nil, err
	}
	return summaries.Merge(merged)
}
