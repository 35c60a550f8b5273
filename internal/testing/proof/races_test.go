package proof

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func requestOf(kind faulty.Kind, part string) func(faulty.Op) bool {
	return func(op faulty.Op) bool { return op.Kind == kind && strings.Contains(op.Name, part) }
}

// pausing starts work on a handle of its own, and returns once that is held up
// in requests that match. resume lets it go on, and returns its error. It needs a synctest bubble.
func (l *lake) pausing(matches func(faulty.Op) bool, work func(*chunkdex.Dataset) error) (resume func() error) {
	l.Helper()
	paused, resumed, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	pause := sync.OnceFunc(func() { close(paused) })
	ds := l.open(func(ctx context.Context, op faulty.Op) faulty.Fault {
		if matches(op) {
			pause()
			select {
			case <-resumed:
			case <-ctx.Done():
			}
		}
		return faulty.None
	})
	go func() { ended <- work(ds) }()
	select {
	case <-paused:
	case err := <-ended:
		l.Fatalf("the work never made the request to pause in, and ended with %v", err)
	}
	synctest.Wait()
	return func() error {
		close(resumed)
		return <-ended
	}
}

// collect rewrites the segments, and removes the old ones and all history.
func (l *lake) collect() {
	ds := l.open(nil)
	must(ds.Compact(l.Context(), nil))
	must(ds.Vacuum(l.Context(), noGrace))
}

// scripted runs a test under the fake clock, on a small index.
func scripted(t *testing.T, name string, script func(*lake)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { script(smallLake(t)) }) })
}

func TestReaderOvertakenByVacuum(t *testing.T) {
	for _, indexedOnly := range []bool{false, true} {
		for segment := range 2 {
			// With no values there is nothing to plan, so the other segment's rows are out before the pause.
			for kind, q := range map[string]question{"ids": byIDs("a.csv~1~0", "b.csv~10~0"), "all": everything()} {
				scripted(t, fmt.Sprint(kind, indexedOnly, segment), func(l *lake) {
					held := must(newestManifest(l)).Segments[segment].Objects()[0]
					resume := l.pausing(requestOf(faulty.Read, held), func(ds *chunkdex.Dataset) error { return l.ask(ds, q, indexedOnly) })
					if l.collect(); len(l.objects(indexFolder+held)) > 0 {
						l.Fatal("the segment is still there")
					}
					if err := resume(); err != nil {
						l.Error(err)
					}
				})
			}
		}
	}
}

// A copy spreads a file's rows over buckets, so some are out when the rest go missing.
func TestReaderOfACoveringIndexOvertakenByVacuum(t *testing.T) {
	for skipped := range int64(2) {
		synctest.Test(t, func(t *testing.T) {
			l := unindexedLake(t)
			l.write("large.csv", 1, 3000)
			must(l.open(nil).Create(t.Context(), chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"id"}, Include: []string{"n"}}}}, nil))
			l.add("c.csv", 1, 3)
			l.add("b.csv", 3, 3)
			var reads atomic.Int64
			resume := l.pausing(func(op faulty.Op) bool { return requestOf(faulty.Read, ".part")(op) && reads.Add(1) > skipped },
				func(ds *chunkdex.Dataset) error { return l.ask(ds, covered(0, 9999), false) })
			l.collect()
			if err := resume(); err != nil && !errors.As(err, new(*chunkdex.IncompleteError)) {
				t.Error(err)
			}
		})
	}
}

func TestWriterOvertakenByVacuum(t *testing.T) {
	writers := map[string]func(context.Context, *chunkdex.Dataset) error{
		"ingest":  func(ctx context.Context, ds *chunkdex.Dataset) error { return ingest(ctx, ds, "k.csv") },
		"refresh": func(ctx context.Context, ds *chunkdex.Dataset) error { return refreshed(ds.Refresh(ctx, nil)) },
	}
	for name, write := range writers {
		for _, vacuums := range []int{1, 2} { // the second frees the name of the writer's manifest
			scripted(t, fmt.Sprint(name, vacuums), func(l *lake) {
				l.write("k.csv", 1, 3)
				resume := l.pausing(isManifestWrite, func(ds *chunkdex.Dataset) error { return write(l.Context(), ds) })
				for range vacuums {
					l.collect()
				}
				if strays := l.strays(); len(strays) > 0 {
					l.Fatalf("the writer's objects are still there: %v", strays)
				}
				if err := resume(); err != nil {
					l.Fatal(err)
				}
				l.expectRight(true)
			})
		}
	}
}

func TestRollbackOvertakenByVacuum(t *testing.T) {
	scripted(t, "", func(l *lake) {
		resume := l.pausing(isManifestWrite, func(ds *chunkdex.Dataset) error { return errorOf(ds.Rollback(l.Context(), 2)) })
		l.collect()
		if err := resume(); !errors.Is(err, chunkdex.ErrNoVersion) {
			l.Errorf("the rollback gave %v", err)
		}
		l.expectRight(true)
	})
}

// stallOnFreedName stalls a writer on the next version. write has it store its
// manifest there, once a vacuum has freed the name, and die.
func (l *lake) stallOnFreedName() (write func()) {
	ctx, kill := context.WithCancel(l.Context())
	var written atomic.Bool
	resume := l.pausing(func(op faulty.Op) bool {
		if written.Load() {
			kill()
		}
		return isManifestWrite(op) && !written.Swap(true)
	}, func(ds *chunkdex.Dataset) error { return errorOf(ds.Delete(ctx, "zones")) })
	return func() { _ = resume() }
}

func TestReaderDoesNotTrustAManifestUnderAFreedName(t *testing.T) {
	scripted(t, "", func(l *lake) {
		write := l.stallOnFreedName()
		l.add("k.csv", 1, 1)
		l.remove(indexFolder + "latest.manifest")
		segments := l.objects(indexFolder + "segments/")
		resume := l.pausing(requestOf(faulty.Read, "manifests/"), func(ds *chunkdex.Dataset) error { return l.ask(ds, byIDs("k.csv~1~0"), true) })
		must(l.open(nil).Vacuum(l.Context(), noGrace))
		for name, content := range segments { // as if the vacuum had not reached them yet
			l.put(name, []byte(content))
		}
		write()
		if err := resume(); err != nil {
			l.Error(err)
		}
	})
}

func TestVacuumDoesNotTrustAManifestUnderAFreedName(t *testing.T) {
	scripted(t, "", func(l *lake) {
		write := l.stallOnFreedName()
		l.add("k.csv", 1, 1)
		version, ds := must(newestManifest(l)).Version, l.open(nil)
		time.Sleep(time.Hour)
		must(ds.Refresh(l.Context(), &chunkdex.RefreshOptions{Full: true}))
		resume := l.pausing(requestOf(faulty.Read, manifestName(version)), func(ds *chunkdex.Dataset) error {
			return errorOf(ds.Vacuum(l.Context(), &chunkdex.VacuumOptions{OlderThan: time.Minute}))
		})
		must(ds.Rollback(l.Context(), version))
		must(ds.Vacuum(l.Context(), noGrace))
		write()
		check(resume())
		l.expectRight(true)
	})
}

func TestSlowWriterDoesNotUndoNewerWork(t *testing.T) {
	scripted(t, "an overwrite", func(l *lake) {
		l.write("k.csv", 1, 3)
		resume := l.pausing(isManifestWrite, func(ds *chunkdex.Dataset) error { return ingest(l.Context(), ds, "k.csv") })
		l.add("k.csv", 2, 3)
		check(resume())
		l.expectRight(true)
	})
	scripted(t, "an empty file in a later batch", func(l *lake) {
		l.write("j1.csv", 1, 3)
		l.write("j2.csv", 1, 3)
		l.write("k.csv", 1, 0)
		// With room for one file at a time, the rest wait behind the first until its batch is over.
		slowed := l.disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
			if op.Name == "j1.csv" {
				l.add("k.csv", 2, 3)
				time.Sleep(2 * time.Minute)
			}
			return faulty.None
		})
		must(must(chunkdex.Open(l.Context(), "", &chunkdex.Options{DataBucket: slowed, Concurrency: 1})).Refresh(l.Context(), nil))
		l.expectRight(true)
	})
	scripted(t, "an index made anew", func(l *lake) {
		l.write("k.csv", 1, 3)
		resume := l.pausing(requestOf(faulty.Put, ".segment"), func(ds *chunkdex.Dataset) error { return refreshed(ds.Refresh(l.Context(), nil)) })
		for name := range l.objects(indexFolder) {
			l.remove(name)
		}
		check(l.open(nil).Ensure(l.Context(), everyKind))
		check(resume())
		l.expectRight(true)
	})
}

// A writer that wins every race never learns of the inbox, so the writers there have to win one.
func TestABusyLoneWriterDoesNotStarveTheInbox(t *testing.T) {
	scripted(t, "", func(l *lake) {
		const waiting, mostLoneCommits = 16, 60
		name := func(n int) string { return fmt.Sprintf("n%d.csv", n) }
		for n := range waiting + mostLoneCommits {
			l.write(name(n), 1, 3)
		}
		// The others' requests take 30 ms each. Their direct commits are held up, so that they all lose.
		var acknowledged atomic.Int64
		var writers sync.WaitGroup
		for n := range waiting {
			holdUp := sync.OnceFunc(func() { time.Sleep(time.Second) })
			ds := l.open(func(_ context.Context, op faulty.Op) faulty.Fault {
				if isManifestWrite(op) {
					holdUp()
				}
				time.Sleep(30 * time.Millisecond)
				return faulty.None
			})
			writers.Go(func() {
				check(ingest(l.Context(), ds, name(n)))
				acknowledged.Add(1)
			})
		}
		lone, commits := l.open(nil), 0
		for ; commits < mostLoneCommits && acknowledged.Load() < waiting; commits++ {
			check(ingest(l.Context(), lone, name(waiting+commits)))
			time.Sleep(155 * time.Millisecond) // five requests' time: faster than a real writer
		}
		writers.Wait()
		if commits == mostLoneCommits {
			l.Errorf("the other writers waited for all %d commits of the lone one", commits)
		}
		l.expectRight(false)
	})
}

func TestAFailedWriteToAFreedNameIsALostRace(t *testing.T) {
	l := smallLake(t)
	l.write("k.csv", 1, 3)
	var overtaken atomic.Bool
	ds := l.open(func(_ context.Context, op faulty.Op) faulty.Fault {
		if !isManifestWrite(op) || overtaken.Swap(true) {
			return faulty.None
		}
		l.add("j.csv", 1, 3)
		must(l.open(nil).Vacuum(t.Context(), noGrace))
		return faulty.Fail
	})
	if err := ingest(t.Context(), ds, "k.csv"); err != nil {
		t.Fatal(err)
	}
	l.expectRight(true)
}
