package invindex

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// readAhead is how many stored bytes of a table are fetched at a time.
const readAhead = 2 << 20

// core is the metadata that a key lookup needs.
type core struct {
	table    *table.Reader
	problems *roaring.Bitmap // the first chunk of each file that is not Indexed
}

func (r *Reader) core(ctx context.Context) (*core, error) {
	return cache.Load(ctx, r.store.cache, cacheKey{id: r.ID, what: "core"}, func() (*core, int, error) {
		c, err := r.loadCore(ctx)
		if err != nil {
			return nil, 0, r.Blame(err)
		}
		return c, c.table.Size(), nil
	})
}

func (r *Reader) loadCore(ctx context.Context) (*core, error) {
	fetch := r.fetchAt(0)
	if _, held := cache.Get[[]byte](r.store.cache, r.tailKey()); !held && r.tailAt() > r.ChunksAt && r.CoreAt-r.MetadataAt > tailSize/2 {
		// The zone maps' metadata is large, and of no use to a key lookup.
		fetch = r.fetchMain()
	}
	stored, err := fetch.One(ctx, wire.Range{Offset: r.CoreAt, Length: r.Size - r.CoreAt})
	if err != nil {
		return nil, err
	}
	d := wire.NewDecoder(stored)
	problems, err := wire.Unseal(d.Bytes(), salt(r.ID, 0))
	if err != nil {
		return nil, err
	}
	c := &core{}
	if c.problems, err = r.unmarshalBitmap(problems); err != nil {
		return nil, err
	}
	if c.table, err = table.Open(ctx, d.Take(d.Len()), salt(r.ID, 0), r.fetchAt(r.ChunksAt)); err != nil {
		return nil, err
	}
	if int64(c.table.Rows()) != r.Counts.Chunks {
		return nil, wire.Corrupt("it has %d chunks, not %d", c.table.Rows(), r.Counts.Chunks)
	}
	return c, checkColumns(c.table, chunkColumns)
}

// Prepare fetches what Entries would need a round trip of its own for. A
// lookup runs it beside the search for keys.
func (r *Reader) Prepare(ctx context.Context) error {
	if r.tailAt() <= r.ChunksAt {
		return nil
	}
	_, err := r.core(ctx)
	return err
}

// prefetch is Prepare for a segment that is likely to have a hit. It fetches a
// small chunk table whole, so that Entries needs no round trip at all.
func (r *Reader) prefetch(ctx context.Context) error {
	_, err := r.core(ctx)
	return err
}

// Warm caches the chunk table if it is small beside the cache, which saves
// every later lookup a round trip. It does so once.
func (r *Reader) Warm(ctx context.Context) error {
	if r.Size-r.ChunksAt > min(r.store.cache.Limit()/32, readAhead) {
		return nil
	}
	_, err := cache.Load(ctx, r.store.cache, cacheKey{id: r.ID, what: "warm"}, func() (bool, int, error) {
		c, err := r.core(ctx)
		if err == nil {
			_, err = r.groups(ctx, c.table, 0, numbers(0, len(c.table.Groups())), true)
		}
		return true, 0, err
	})
	return err
}

func numbers(first, end int) []int {
	all := make([]int, 0, max(end-first, 0))
	for n := first; n < end; n++ {
		all = append(all, n)
	}
	return all
}

// groups returns row groups of a section's table, or for section 0 of the
// chunk table, fetching those that are not cached in one round trip.
func (r *Reader) groups(ctx context.Context, t *table.Reader, index int, wanted []int, keep bool) ([]*table.Group, error) {
	groups := make([]*table.Group, len(wanted))
	var missing, slots []int
	for i, n := range wanted {
		var held bool
		if groups[i], held = cache.Get[*table.Group](r.store.cache, cacheKey{r.ID, "group", index, n}); !held {
			missing, slots = append(missing, n), append(slots, i)
		}
	}
	fetched, err := t.Read(ctx, missing)
	if err != nil {
		return nil, r.Blame(err)
	}
	for i, group := range fetched {
		if groups[slots[i]] = group; keep {
			r.store.cache.Put(cacheKey{r.ID, "group", index, missing[i]}, group, group.Size())
		}
	}
	return groups, nil
}

// scanGroups yields row groups in bounded memory. A scan of more than one
// fetch does not push other things out of the cache.
func (r *Reader) scanGroups(ctx context.Context, t *table.Reader, index int, wanted []int) iter.Seq2[*table.Group, error] {
	return func(yield func(*table.Group, error) bool) {
		infos := t.Groups()
		for rest := wanted; len(rest) > 0; {
			n := 0
			for size := int64(0); n < len(rest) && size < readAhead; n++ {
				size += infos[rest[n]].Bytes
			}
			groups, err := r.groups(ctx, t, index, rest[:n], n == len(wanted))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, group := range groups {
				if !yield(group, nil) {
					return
				}
			}
			rest = rest[n:]
		}
	}
}

// Entries yields the entries of the given chunks, in order.
func (r *Reader) Entries(ctx context.Context, chunks *roaring.Bitmap) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if chunks.IsEmpty() {
			return
		}
		c, err := r.core(ctx)
		if err == nil && int64(chunks.Maximum()) >= r.Counts.Chunks {
			err = r.Blame(wire.Corrupt("it has no chunk %d", chunks.Maximum()))
		}
		if err != nil {
			yield(Entry{}, err)
			return
		}
		var wanted []int
		infos := c.table.Groups()
		for it := chunks.Iterator(); it.HasNext(); {
			n := c.table.GroupOf(int(it.Next()))
			wanted = append(wanted, n)
			it.AdvanceIfNeeded(uint32(infos[n].FirstRow + infos[n].Rows))
		}
		it := chunks.Iterator()
		for group, err := range r.scanGroups(ctx, c.table, 0, wanted) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for it.HasNext() && int(it.PeekNext()) < group.FirstRow+group.Rows {
				if !yield(entryAt(group, int(it.Next())-group.FirstRow), nil) {
					return
				}
			}
		}
	}
}

// Files yields the live files whose names are in [from, until), in order. An
// empty until is no bound.
func (r *Reader) Files(ctx context.Context, from, until string) iter.Seq2[File, error] {
	if from > string(r.LastName) || until != "" && until <= string(r.FirstName) {
		return func(func(File, error) bool) {}
	}
	return r.files(ctx, func(t *table.Reader) []int {
		var last []byte
		if until != "" {
			last = []byte(until)
		}
		return numbers(t.GroupsFor([]byte(from), last))
	}, func(name []byte) bool { return string(name) >= from && (until == "" || string(name) < until) })
}

// Find yields the live files that have any of the given names, which are sorted.
func (r *Reader) Find(ctx context.Context, names []string) iter.Seq2[File, error] {
	first, _ := slices.BinarySearch(names, string(r.FirstName))
	end, _ := slices.BinarySearch(names, string(r.LastName)+"\x00")
	if first >= end {
		return func(func(File, error) bool) {}
	}
	names = names[first:end]
	return r.files(ctx, func(t *table.Reader) (wanted []int) {
		for _, name := range names {
			wanted = append(wanted, numbers(t.GroupsFor([]byte(name), []byte(name)))...)
		}
		slices.Sort(wanted)
		return slices.Compact(wanted)
	}, func(name []byte) bool {
		_, found := slices.BinarySearch(names, string(name))
		return found
	})
}

func (r *Reader) files(ctx context.Context, choose func(*table.Reader) []int, wants func(name []byte) bool) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		c, err := r.core(ctx)
		if err != nil {
			yield(File{}, err)
			return
		}
		dead, err := r.DeadChunks(ctx)
		if err != nil {
			yield(File{}, err)
			return
		}
		for group, err := range r.scanGroups(ctx, c.table, 0, choose(c.table)) {
			if err != nil {
				yield(File{}, err)
				return
			}
			for i := range group.Rows {
				first := group.Int(positionColumn, i) == 0 && !dead.ContainsInt(group.FirstRow+i)
				if first && wants(group.Bytes(nameColumn, i)) && !yield(fileAt(group, i), nil) {
					return
				}
			}
		}
	}
}

// Problems returns the first chunk of each live file that is not Indexed.
func (r *Reader) Problems(ctx context.Context) (*roaring.Bitmap, error) {
	if r.Live().Problems == 0 {
		return roaring.New(), nil
	}
	c, err := r.core(ctx)
	if err != nil {
		return nil, err
	}
	dead, err := r.DeadChunks(ctx)
	if err != nil {
		return nil, err
	}
	return roaring.AndNot(c.problems, dead), nil
}
