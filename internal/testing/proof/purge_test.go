package proof

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// The marker sorts last, so that bounds hold it, and is short enough that they hold all of it.
const (
	marker      = "zqxjkvw"
	markedToken = "feedfacefeedfacefeedfacefeedface"
	markedRows  = "id,team,n,message," + marker + "_column\n" + marker + "," + marker + ",1," + marker + " " + markedToken + ",1\n"
)

// A search decodes every object of an index, and notes where it meets the marked file.
type search struct {
	*lake
	places map[string]bool
}

func (l *lake) traces() []string {
	s, store := search{l, map[string]bool{}}, indexStore(l)
	log, segments := manifest.NewLog(store), invindex.NewStore(store, cache.New(1<<20))
	unread := l.objects(indexFolder)
	for _, content := range unread {
		s.in("stored bytes", []byte(content))
	}
	latest := must(log.Latest(l.Context()))
	for m, err := range log.History(l.Context(), latest, latest.Version, latest.Oldest) {
		check(err)
		s.inManifest(m)
		for i := range m.Segments {
			s.inSegment(m, segments.Open(&m.Segments[i]))
		}
		for name := range m.Objects() {
			delete(unread, indexFolder+name)
		}
		if own := indexFolder + manifestName(m.Version); unread[own] == unread[indexFolder+"latest.manifest"] {
			delete(unread, indexFolder+"latest.manifest")
		}
		delete(unread, indexFolder+manifestName(m.Version))
	}
	for name := range unread {
		s.places["an object that no version names: "+name] = true
	}
	return slices.Sorted(maps.Keys(s.places))
}

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// in looks in bytes, and in every zstd frame among them. So it also sees what no row refers to, such as a dictionary's spare words.
func (s search) in(place string, data []byte) {
	if bytes.Contains(data, []byte(marker)) || bytes.Contains(data, []byte(markedToken)) {
		s.places[place] = true
	}
	for at := range data {
		if bytes.HasPrefix(data[at:], zstdMagic) {
			frame := must(zstd.NewReader(bytes.NewReader(data[at:]), zstd.WithDecoderConcurrency(1)))
			plain, _ := io.ReadAll(frame) // whatever follows the frame is an error
			frame.Close()
			s.in(place, plain)
		}
	}
}

func (s search) inManifest(m *manifest.Manifest) {
	s.in("manifest", must(json.Marshal(m)))
	for _, segment := range m.Segments {
		s.in("manifest", slices.Concat(segment.FirstName, segment.LastName))
	}
	for _, r := range m.Ranges {
		s.in("manifest", r.From)
	}
	if len(m.Recent.Names)+len(m.Recent.Spans) > 0 {
		s.places["hashes of recent names"] = true
	}
}

func (s search) inSegment(m *manifest.Manifest, r *invindex.Reader) {
	ctx := s.Context()
	for e, err := range r.Entries(ctx, r.AllChunks()) {
		check(err)
		s.in("chunk table", slices.Concat([]byte(e.File.Name+e.File.Reason), e.Layout, e.Locator, e.Schema))
	}
	s.in("schema", must(r.Schema(ctx)).Marshal())
	for number, section := range r.Sections {
		switch index := m.Index(number); {
		case section.Keys != nil:
			s.inPostings(m, r, index)
		case index.Kind == kinds.Covering:
			for _, name := range r.Objects() {
				if strings.Contains(name, fmt.Sprintf(".%d-", number)) {
					s.in(index.Name, must(s.bucket.ReadAll(ctx, indexFolder+name)))
				}
			}
			s.in(index.Name, must(r.Metadata(ctx, number)))
		default:
			facts := must(r.Facts(ctx, number))
			for _, column := range facts.Columns() {
				s.in(index.Name, append([]byte(column), facts.Summary(column)...))
				for fact, err := range facts.Column(ctx, column) {
					check(err)
					s.in(index.Name, fact.Data)
				}
			}
		}
	}
}

func (s search) inPostings(m *manifest.Manifest, r *invindex.Reader, index *manifest.Index) {
	values := ids.NewSet([]string{marker, markedToken})
	tokens, _ := values.TokenProbes(m.Seed)
	hashes, spare := slices.Concat(values.KeyProbes(m.Seed), tokens.Hashes), 64-r.KeyBits(index.Number)
	check(r.AllKeys(s.Context(), index.Number, func(stored uint64, _ []uint32) error {
		if slices.ContainsFunc(hashes, func(hash uint64) bool { return hash>>spare == stored>>spare }) {
			s.places[index.Name] = true
		}
		return nil
	}))
}

var markedIndexes = chunkdex.Definition{
	Keys: []string{"id", "team"}, Tokens: []string{"message"}, ClusterBy: []string{"id"}, Statistics: []string{"team"},
	Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"id"}, Include: []string{"message"}, Buckets: 2}},
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	for _, c := range []struct {
		name, file string
		erase      func(l *lake, file string)
	}{
		{"deleted", marker + ".csv", (*lake).remove},
		{"overwritten", "m.csv", func(l *lake, file string) { l.write(file, 1, 3) }},
		{"deleted and refreshed", marker + ".csv", func(l *lake, file string) {
			l.remove(file)
			must(l.open(nil).Refresh(l.Context(), nil))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := unindexedLake(t)
			l.put(c.file, []byte(markedRows))
			ds := l.open(nil)
			must(ds.Create(t.Context(), markedIndexes, nil))
			l.add("c.csv", 3, 5)
			must(ds.Compact(t.Context(), nil))
			must(ds.Delete(t.Context(), "key:team"))
			c.erase(l, c.file)

			want := []string{"chunk table", "clustered", "copy", "hashes of recent names", "key:id", "key:team", "schema", "statistics", "stored bytes", "tokens:message", "zones"}
			if strings.Contains(c.file, marker) {
				want = append(want, "manifest")
			}
			if got := l.traces(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("before the purge, the search finds traces in\n%q; want\n%q", got, want)
			}
			must(ds.Purge(t.Context()))
			if got := l.traces(); len(got) > 0 {
				t.Errorf("after the purge, there are traces in %q", got)
			}
			l.expectSameStatisticsAsANewIndex()
			must(ds.Restore(t.Context(), "key:team"))
			l.expectRight(true)
			check(l.ask(ds, byTeam("team1"), true))
		})
	}
}

// Sketches also hold counts and hashes, in which no marker shows.
func (l *lake) expectSameStatisticsAsANewIndex() {
	fresh := l.clone(l.TB)
	for name := range fresh.objects(indexFolder) {
		fresh.remove(name)
	}
	must(fresh.open(nil).Create(l.Context(), markedIndexes, nil))
	if got, want := must(l.open(nil).Statistics(l.Context())), must(fresh.open(nil).Statistics(l.Context())); !reflect.DeepEqual(got, want) {
		l.Errorf("the statistics are\n%+v; want\n%+v", got, want)
	}
}

func TestPurgeForgetsNamesThatBoundRanges(t *testing.T) {
	l := newLake(t)
	for i := range 1100 {
		l.write(fmt.Sprintf("%s%04d.csv", []string{"a", marker, marker}[i%3], i), 1, 0)
	}
	l.write("a.csv", 1, 1)
	ds := l.open(nil)
	must(ds.Create(t.Context(), chunkdex.Definition{}, nil))
	if ranges := must(newestManifest(l)).Ranges; !bytes.HasPrefix(ranges[len(ranges)-1].From, []byte(marker)) {
		t.Fatalf("no range begins at a marked name: %v", ranges)
	}
	for name := range l.objects(marker) {
		l.remove(name)
	}
	must(ds.Purge(t.Context()))
	if got := l.traces(); len(got) > 0 {
		t.Errorf("after the purge, there are traces in %q", got)
	}
}

// Rival commits keep the purge looking again at a file that never holds still.
func TestPurgeFailsRatherThanLeaveATrace(t *testing.T) {
	scripted(t, "", func(l *lake) {
		l.put("m.csv", []byte(markedRows))
		check(ingest(l.Context(), l.open(nil), "m.csv"))
		edition := 1
		l.write("m.csv", edition, 1)
		_, err := l.open(func(ctx context.Context, op faulty.Op) faulty.Fault {
			if requestOf(faulty.Put, ".segment")(op) {
				edition++
				l.write("m.csv", edition, 1)
				must(l.open(nil).Rollback(ctx, must(newestManifest(l)).Version))
			}
			return faulty.None
		}).Purge(l.Context())
		if got := l.traces(); err == nil && len(got) > 0 {
			l.Errorf("the purge succeeded, and left traces in %q", got)
		}
	})
}

// The writer read the file before it was deleted, and commits after the purge has listed the folder.
func TestPurgeBesideASlowWriter(t *testing.T) {
	scripted(t, "", func(l *lake) {
		l.put(marker+".csv", []byte(markedRows))
		resumeWriter := l.pausing(requestOf(faulty.Put, ".segment"), func(ds *chunkdex.Dataset) error { return ingest(l.Context(), ds, marker+".csv") })
		l.remove(marker + ".csv")
		var listed atomic.Bool
		resumePurge := l.pausing(func(op faulty.Op) bool {
			if op.Kind == faulty.List && op.Name == "" {
				listed.Store(true)
			}
			return isManifestWrite(op) && listed.Load()
		}, func(ds *chunkdex.Dataset) error { return errorOf(ds.Purge(l.Context())) })
		check(resumeWriter())
		check(resumePurge())
		if got := l.traces(); len(got) > 0 {
			l.Errorf("after the purge, there are traces in %q", got)
		}
	})
}

// A store that takes one write a second to a name may give them all to busy writers.
func TestTheCopyNeedNotBeRenewedIfAnotherWriterHas(t *testing.T) {
	l := smallLake(t)
	refusing := l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Put {
			return faulty.Fail
		}
		return faulty.None
	})
	log := manifest.NewLog(blobstore.FromBucket(refusing, nil).Sub(indexFolder))
	purged := must(newestManifest(l)).Next("purge")
	if log.RenewCopy(t.Context(), purged) == nil {
		t.Error("an older copy was taken for a renewed one")
	}
	l.add("d.csv", 4, 5)
	if err := log.RenewCopy(t.Context(), purged); err != nil {
		t.Error(err)
	}
}
