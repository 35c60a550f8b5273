package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

var byID = chunkdex.Definition{Keys: []string{"id"}, ChunkBytes: 128}

// limited returns a handle to which every merge and addition is a large one.
func (l *lake) limited(h hook, tempBytes int64) *chunkdex.Dataset {
	return must(chunkdex.Open(l.Context(), "", &chunkdex.Options{DataBucket: l.disk.Bucket(h), TempBytes: tempBytes}))
}

// keyedLake has one segment with a key index and a dead file, from below a vacuum's fence.
func keyedLake(t testing.TB) *lake {
	l := newLake(t)
	for i, name := range []string{"a.csv", "b.csv", "c.csv", "dead.csv", "empty.csv"} {
		l.write(name, i+1, 5*(4-i))
	}
	must(l.open(nil).Create(t.Context(), byID, nil))
	l.remove("dead.csv")
	check(ingest(t.Context(), l.open(nil), "dead.csv"))
	must(l.open(nil).Vacuum(t.Context(), noGrace))
	return l
}

// expectCovered checks that every index answers with no scan.
func (l *lake) expectCovered() {
	l.Helper()
	l.expectRight(true)
	for _, index := range must(l.open(nil).Status(l.Context())).Indexes {
		if index.State != "current" {
			l.Errorf("%s is %s", index.Name, index.State)
		}
	}
}

func TestAddingIndexesLeavesTheSegmentAlone(t *testing.T) {
	for _, tempBytes := range []int64{1, 1000} {
		l := keyedLake(t)
		before := must(newestManifest(l)).Objects()
		result := must(l.limited(nil, tempBytes).Create(t.Context(), everyKind, nil))
		if result.Indexed != 4 || result.Rows != 45 {
			t.Errorf("create gave %+v", result)
		}
		must(l.open(nil).Vacuum(t.Context(), noGrace))
		after := must(newestManifest(l))
		for name := range before {
			if !after.Objects()[name] || len(after.Segments) != 1 || len(after.Jobs) > 0 {
				t.Errorf("%s has been replaced: %+v", name, after)
			}
		}
		l.expectCovered()
		for name, content := range l.objects(indexFolder + "segments/") {
			damageObject(l, name, content, 1009)
		}
		if l.collect(); access.HasSupplement(&must(newestManifest(l)).Segments[0]) {
			t.Error("a compaction left the supplement")
		}
		l.expectCovered()
	}
}

func TestPiecesCanBeDoneInAnyOrderAndTwice(t *testing.T) {
	l := keyedLake(t)
	check(l.open(nil).Ensure(t.Context(), everyKind))
	pieces := must(l.limited(nil, 1).Plan(t.Context()))
	if pending := must(l.open(nil).Pending(t.Context())); len(pieces) != 4 || len(pending) > 0 {
		t.Fatalf("the pieces are %q, and the files %q", pieces, pending)
	}
	l.add("b.csv", 9, 3) // before its piece has been done
	var reads atomic.Int64
	counting := func(_ context.Context, op faulty.Op) faulty.Fault {
		if op.Kind == faulty.Read && !strings.HasPrefix(op.Name, indexFolder) {
			reads.Add(1)
		}
		return faulty.None
	}
	slices.Reverse(pieces)
	for _, piece := range slices.Concat(pieces[:2], pieces, pieces, []string{indexFolder + "jobs/none/x"}) {
		check(ingest(t.Context(), l.limited(counting, 1), piece))
	}
	if reads.Load() != 3 {
		t.Errorf("the three files with rows took %d reads", reads.Load())
	}
	l.expectCovered()
}

func TestAFileThatCannotBeReadKeepsItsOtherIndexes(t *testing.T) {
	l := keyedLake(t)
	archiving := must(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: l.disk.Refusing(nil, func(op faulty.Op) error {
		if op == (faulty.Op{Kind: faulty.Read, Name: "b.csv"}) {
			return blobstore.ErrArchived
		}
		return nil
	})}))
	result := must(archiving.Create(t.Context(), chunkdex.Definition{Keys: []string{"team"}}, nil))
	if len(result.Unreadable) != 1 || result.Unreadable[0].Name != "b.csv" || result.Indexed != 3 {
		t.Errorf("create gave %+v", result)
	}
	if err := l.ask(archiving, byIDs("a.csv~1~0"), true); err != nil {
		t.Errorf("the first index no longer rules the archived file out: %v", err)
	}
	if err := l.ask(archiving, byTeam("team1"), true); !errors.As(err, new(*chunkdex.IncompleteError)) {
		t.Errorf("the added index gives %v", err)
	}
	must(l.open(nil).Refresh(t.Context(), nil))
	check(l.ask(l.open(nil), byTeam("team1"), true))
	l.expectCovered()
}

// largeSegments are due for a merge that is too large for the returned limit.
func largeSegments(t testing.TB) (l *lake, tempBytes int64) {
	l = newLake(t)
	for i := range 3 {
		// The names interleave, so the chunks' new numbers take the chunk tables to work out.
		l.write(fmt.Sprintf("a%d.csv", i), 1, 2000)
		l.write(fmt.Sprintf("b%d.csv", i), 1, 2000)
		must(l.limited(nil, 1).Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}, Tokens: []string{"message"}}, nil))
	}
	return l, 16 << 10
}

func TestEveryRequestOfASharedMergeFails(t *testing.T) {
	base, tempBytes := largeSegments(t)
	for failAt := int64(1); ; failAt += 7 {
		l := base.clone(t)
		var requests atomic.Int64
		_, err := l.limited(func(context.Context, faulty.Op) faulty.Fault {
			if requests.Add(1) >= failAt {
				return faulty.Fail
			}
			return faulty.None
		}, tempBytes).Compact(t.Context(), nil)
		if result := must(l.limited(nil, tempBytes).Compact(t.Context(), nil)); result.SegmentsAfter != 1 || result.Unfinished {
			t.Fatalf("after a failure in request %d, the compaction gave %+v", failAt, result)
		}
		check(l.ask(l.open(nil), l.questions()[0], true))
		if err == nil {
			l.expectCovered()
			return
		}
	}
}

func TestAStalledPieceDoesNoHarm(t *testing.T) {
	scripted(t, "", func(small *lake) {
		l, tempBytes := largeSegments(small.TB)
		pieces := must(l.limited(nil, tempBytes).Plan(l.Context()))
		resume := l.pausing(requestOf(faulty.Put, ".part"), func(ds *chunkdex.Dataset) error { return ingest(l.Context(), ds, pieces[1]) })
		must(l.limited(nil, tempBytes).Compact(l.Context(), nil))
		before := l.objects(indexFolder)
		if check(resume()); !maps.Equal(before, l.objects(indexFolder)) {
			l.Error("the late writer changed the index")
		}
		l.expectCovered()
	})
}

// The vacuum takes the receipts and the claims, so the stalled writer does every piece again, and finds a file changed.
func TestAWriterThatOutlastsAVacuumLeavesTheJobsResultAlone(t *testing.T) {
	scripted(t, "", func(small *lake) {
		l := keyedLake(small.TB)
		check(l.open(nil).Ensure(l.Context(), everyKind))
		pieces := must(l.limited(nil, 1).Plan(l.Context()))
		readsData := func(op faulty.Op) bool { return op.Kind == faulty.Read && !strings.HasPrefix(op.Name, indexFolder) }
		resume := l.pausing(readsData, func(ds *chunkdex.Dataset) error { return errorOf(ds.Refresh(l.Context(), nil)) })
		check(ingest(l.Context(), l.limited(nil, 1), pieces...))
		must(l.open(nil).Vacuum(l.Context(), noGrace))
		before := l.objects(indexFolder + "segments/")
		l.write("b.csv", 9, 3)
		check(resume())
		after := l.objects(indexFolder + "segments/")
		for name, content := range before {
			if after[name] != content {
				l.Errorf("%s was written again, with other bytes", name)
			}
		}
		l.add("b.csv", 9, 3) // it changed after the refresh had listed it
		l.expectCovered()
	})
}

func TestAPieceThatFindsAStalledWritersManifestForItsBaseHasNothingToDo(t *testing.T) {
	scripted(t, "", func(small *lake) {
		l := keyedLake(small.TB)
		stalled := l.clone(l.TB)
		stalled.add("z.csv", 1, 3)
		check(l.open(nil).Ensure(l.Context(), everyKind))
		base := fmt.Sprintf("%smanifests/%012d.manifest", indexFolder, 999_999_999_999-must(newestManifest(l)).Version)
		pieces := must(l.limited(nil, 1).Plan(l.Context()))
		resume := l.pausing(requestOf(faulty.Read, base), func(ds *chunkdex.Dataset) error { return ingest(l.Context(), ds, pieces[0]) })
		check(ingest(l.Context(), l.limited(nil, 1), pieces...))
		must(l.open(nil).Vacuum(l.Context(), noGrace))
		l.put(base, must(stalled.bucket.ReadAll(l.Context(), base)))
		if err := resume(); err != nil {
			l.Error(err)
		}
		l.expectCovered()
	})
}

func TestAJobWhoseWritersDisagreeIsPlannedAgain(t *testing.T) {
	l, tempBytes := largeSegments(t)
	must(l.limited(nil, tempBytes).Plan(t.Context()))
	job := must(newestManifest(l)).Jobs[0].ID
	l.put(indexFolder+"segments/"+job+".00-0.part", []byte("1 00000000"))
	must(l.limited(nil, tempBytes).Compact(t.Context(), nil))
	if after := must(newestManifest(l)); len(after.Segments) != 1 || after.Segments[0].ID == job {
		t.Errorf("the merge gave %+v", after.Segments)
	}
	l.expectCovered()
}
