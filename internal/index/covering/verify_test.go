package covering

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

func (s *shelf) verify(r *invindex.Reader) (*index.Audit, error) {
	return Kind.Verify(s.t.Context(), index.Section{Reader: r, Def: s.stored()})
}

func TestRowsOfEveryTypeBalance(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := slices.Clone(assortedColumns)
		r.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
		s := newShelf(t, 1+r.IntN(4), columns...)
		s.def.Indexed = 1 + r.IntN(2)
		batches := []*value.Batch{assorted(r, 1+r.IntN(300)), assorted(r, 1+r.IntN(300))}
		audit, err := s.verify(s.merge(s.build(1<<20, 2, func(chunk int) *value.Batch { return batches[chunk] })))
		if err != nil || slices.Contains(audit.Balance, 0) {
			t.Fatalf("seed %d: %+v, %v", seed, audit, err)
		}
		s.check(audit.File().Add(0, batches[0]))
		batches[1].FirstRow++
		s.check(audit.File().Add(1, batches[1]))
		if audit.Balance[0] != 0 || audit.Balance[1] == 0 {
			t.Errorf("seed %d: the same rows leave %d, and misnumbered ones %d", seed, audit.Balance[0], audit.Balance[1])
		}
	}
}

// Each of these faults would hide rows that are stored rightly.
func TestMisdescribedGroupsAreFound(t *testing.T) {
	const rows = 3 * minGroupRows
	for want, spoil := range map[string]func(s *Section, a, b *Group){
		"buckets":       func(_ *Section, a, b *Group) { a.runs[0].bucket = b.runs[0].bucket },
		"bounds":        func(_ *Section, a, b *Group) { a.bounds = b.bounds },
		"Bloom filter":  func(_ *Section, a, b *Group) { a.filter, a.filterChecksum = b.filter, b.filterChecksum },
		"kinds of keys": func(s *Section, _, _ *Group) { s.traits[0] = 0 },
	} {
		s := newShelf(t, 2, "k")
		sound := s.build(1<<20, 1, func(int) *value.Batch {
			return &value.Batch{Rows: rows, Columns: []value.Vector{texts("k", value.Cell, rows, func(i int) string { return fmt.Sprint("0", i) })}}
		})
		section := ok(Open(t.Context(), sound, 1, s.def))
		spoil(section, section.groups[0], section.groups[1])

		w := s.store.NewWriter(0, 0, nil)
		ok(w.MergeEntries(t.Context(), []*invindex.Reader{sound}))
		fetch, _ := sound.Object(1, 0)
		object := ok(fetch.One(t.Context(), wire.Range{Length: sound.Sections[1].Objects[0].Size}))
		ok(w.PutObject(t.Context(), 1, bytes.NewReader(object), int64(len(object))))
		w.SetMetadata(1, section.marshal())
		_, err := s.verify(s.store.Open(new(ok(w.Finish(t.Context())))))
		w.Close()
		if !errors.Is(err, wire.ErrCorrupt) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("wrong %s gave %v", want, err)
		}
	}
}

func TestBoundsAreUnknownOnlyWhereAPathEntersText(t *testing.T) {
	record := func(text string) []value.Value { return []value.Value{value.OfJSON([]byte(text))} }
	log := func(text string) []value.Vector {
		return []value.Vector{texts("Log", value.Text, 1, func(int) string { return text })}
	}
	for name, c := range map[string]struct {
		batch value.Batch
		known bool
	}{
		"an object":            {value.Batch{Records: record(`{"log":{"a":{"id":1}}}`)}, true},
		"prose":                {value.Batch{Columns: log("{not JSON")}, true},
		"the first rules":      {value.Batch{Columns: log(`{"a":{"id":1}}`), OpaqueText: true}, true},
		"a column":             {value.Batch{Columns: log(`{"a":{"id":1}}`)}, false},
		"a list, further in":   {value.Batch{Records: record(`{"log":{"a":["{\"id\":1}"]}}`)}, false},
		"behind a like member": {value.Batch{Records: record(`{"log":1}`), Columns: log(`{"a":{"id":1}}`)}, false},
	} {
		c.batch.Rows = 1
		if got := boundsOf(&c.batch, []string{"log.A.id"})[0].known; got != c.known {
			t.Errorf("%s: known is %v", name, got)
		}
	}
}

func TestTextStaysOpaqueUnderTheFirstRules(t *testing.T) {
	const rows = 100
	s := newShelf(t, 8, "log.id")
	built := s.build(1<<20, 1, func(int) *value.Batch {
		log := texts("log", value.Text, rows, func(i int) string { return fmt.Sprintf(`{"id":%d}`, i) })
		return &value.Batch{Rows: rows, Columns: []value.Vector{log}, OpaqueText: true}
	})
	for _, r := range []*invindex.Reader{built, s.merge(built)} {
		s.read(r, func(got *Rows) {
			if g := got.Group; !got.Batch.OpaqueText || !g.bounds[0].known || !slices.Equal(g.runs, []run{{bucketOf(0, 8), rows}}) {
				t.Errorf("the rows should all be NULL in log.id, and their group is %+v", g)
			}
		})
	}
}
