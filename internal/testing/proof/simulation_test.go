package proof

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/manifest"
)

var (
	seeds     = flag.Int("seeds", 100, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed to simulate")
)

const (
	// span is how long files keep changing, by the fake clock.
	span  = 6 * time.Second
	grace = 500 * time.Millisecond
)

func TestSimulation(t *testing.T) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds) && !t.Failed(); seed++ {
		for event, count := range simulate(t, seed).counts {
			total[event] += count
		}
	}
	for _, event := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[event], event)
	}
	for _, event := range []string{
		"stall", "crash", "lost reply", "short read", "write to a freed name", "lookup", "ingest",
		"foreign reply", "refused read", "read of an archived file", "second write in a second", "mistyped command",
		"note", "piece of a job", "part of a shared merge", "read of a supplement", "rollback to a checkpoint",
	} {
		if *seeds >= 100 && total[event] == 0 && !t.Failed() {
			t.Errorf("no seed had a %s", event)
		}
	}
}

// A seed fixes the uploads, and the delay and fault of each request. It does not
// fix the whole trace, since goroutines that wake at the same instant still race.
func TestSimulationRepeats(t *testing.T) {
	var previous []string
	for seed := range uint64(max(*seeds/6, 5)) {
		first, second := simulate(t, seed), simulate(t, seed)
		if !slices.Equal(first.uploads(), second.uploads()) {
			t.Errorf("seed %d uploaded\n%q\nand then\n%q", seed, first.uploads(), second.uploads())
		}
		if slices.Equal(first.uploads(), previous) {
			t.Errorf("seed %d uploaded the same as the seed before it", seed)
		}
		previous = first.uploads()

		shared := 0
		for request, want := range first.fates {
			got, made := second.fates[request]
			if !made {
				continue
			}
			shared++
			if got != want {
				t.Fatalf("seed %d: %s met %v and then %v", seed, request, want, got)
			}
		}
		if shared == 0 {
			t.Errorf("the two runs of seed %d had no request in common", seed)
		}
		if !slices.Equal(first.trace, second.trace) {
			t.Logf("the two runs of seed %d drifted apart, with %d of %d requests in common", seed, shared, len(first.fates))
		}
	}
}

// uploads returns the lines of the trace that tell of a change to a file.
func (s *simulation) uploads() []string {
	return slices.DeleteFunc(slices.Clone(s.trace), func(line string) bool { return !strings.Contains(line, " has edition ") })
}

// A fate is what a request meets.
type fate struct {
	delay time.Duration
	event string
}

// A simulation is many processes on one store, under a fake clock.
type simulation struct {
	*lake
	seed      uint64
	start     time.Time
	weather   weather
	running   sync.WaitGroup
	otherData string // a folder that is not the index's

	mu     sync.Mutex
	model  model
	newest int64 // the highest version that has been written
	counts map[string]int
	fates  map[string]fate // by process, time and request
	trace  []string
	faults []string

	archived string               // a file that cannot be read
	written  map[string]time.Time // when each name last was
}

// weather is the chance, in a thousand, of each fault in a request. It differs by seed.
type weather struct {
	fail, throttle, shortRead, lostReply, crash, stall, foreign int

	slowNames bool  // the store takes one write a second to a name
	archives  bool  // files move into an archive and out of it
	thins     bool  // vacuums thin history, and otherwise expire it
	tempBytes int64 // so few that merges and added indexes become jobs; 0 is no limit
}

func simulate(t *testing.T, seed uint64) *simulation {
	s := &simulation{seed: seed, counts: map[string]int{}, fates: map[string]fate{}, model: model{files: map[string]*history{}}}
	s.written, s.otherData = map[string]time.Time{}, otherData(t)
	cryptotest.SetGlobalRandom(t, seed)
	synctest.Test(t, func(t *testing.T) {
		s.lake, s.start = newLake(t), time.Now()
		random := s.random("weather")
		upTo := func(most int) int { return most * random.IntN(3) / 2 }
		s.weather = weather{
			upTo(10), upTo(40), upTo(60), upTo(60), upTo(8), upTo(20), upTo(30),
			random.IntN(4) == 0, random.IntN(4) == 0, random.IntN(3) == 0, []int64{0, 1, 1500, 3000}[random.IntN(4)],
		}
		s.begin()
		s.finish()
	})
	if len(s.faults) > 0 {
		t.Errorf("the simulation found a fault; repeat it with -seed %d -seeds 1\n%s\n\n%s", seed, strings.Join(s.faults, "\n"), strings.Join(s.trace, "\n"))
	}
	return s
}

// random returns numbers that depend only on the seed and a name, and so not on who else has drawn any.
func (s *simulation) random(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(s.seed, hash.Sum64()))
}

func (s *simulation) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// record and found need the lock.
func (s *simulation) record(format string, args ...any) {
	s.trace = append(s.trace, fmt.Sprintf("%12.6f ", time.Since(s.start).Seconds())+fmt.Sprintf(format, args...))
}

func (s *simulation) found(format string, args ...any) {
	s.record("FAULT "+format, args...)
	s.faults = append(s.faults, s.trace[len(s.trace)-1])
}

// A process does one operation at a time, and keeps its handle until it crashes.
type process struct {
	*simulation
	*rand.Rand
	name string
	ds   *chunkdex.Dataset
	calm bool // it meets no faults

	// Of the operation under way; guarded by the simulation's lock.
	began           moment
	kill            context.CancelFunc
	crashed, failed bool
	denied          bool           // it may read no user's file
	tried           map[int64]bool // the versions that it tried to write, and whether it won them
}

func (s *simulation) newProcess(name string) *process {
	return &process{simulation: s, Rand: s.random(name), name: name}
}

// request decides how long a request takes and what goes wrong with it.
func (p *process) request(ctx context.Context, op faulty.Op) faulty.Fault {
	key := fmt.Sprint(p.name, time.Since(p.start), op)
	random := p.random(key)
	delay := time.Millisecond + time.Duration(random.Int64N(int64(60*time.Millisecond)))
	w, fault, event := p.weather, faulty.None, ""
	if isManifestWrite(op) { // most can go wrong around a commit
		w.stall, w.lostReply = 6*w.stall, 3*w.lostReply
	}
	strikes := func(chance int) bool { return !p.calm && random.IntN(1000) < chance }
	switch {
	case strikes(w.crash):
		event = "crash"
	case strikes(w.fail):
		fault, event = faulty.Fail, "error"
	case strikes(w.throttle):
		fault, event = faulty.Throttle, "throttle"
	case strikes(w.shortRead) && op.Kind == faulty.Read:
		fault, event = faulty.ShortRead, "short read"
	case strikes(w.lostReply):
		fault, event = faulty.FailAfter, "lost reply"
	case strikes(w.stall):
		delay, event = grace+time.Duration(random.Int64N(int64(8*grace))), "stall"
	}
	p.locked(func() { p.fates[key] = fate{delay, event} })
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return faulty.None
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if event != "" {
		p.counts[event]++
		p.record("  %s: %s in %v", p.name, event, op)
	}
	if p.failed = p.failed || fault == faulty.Fail; event == "crash" {
		p.crashed = true
		p.kill()
	}
	if p.crashed {
		return faulty.Fail
	}
	if !p.calm && fault != faulty.Fail && fault != faulty.Throttle && p.tooSoon(op) {
		fault = faulty.Throttle
	}
	p.countPath(op)
	if isManifestWrite(op) {
		p.noteCommit(op.Name, fault != faulty.Fail && fault != faulty.Throttle)
	}
	return fault
}

var (
	receiptName = regexp.MustCompile(`\.0-\d+\.part$`)
	claimName   = regexp.MustCompile(`\.0[1-9]\d*-\d+\.part$`)
)

// countPath counts the requests that show a path of the writers to have been taken. It needs the lock.
func (p *process) countPath(op faulty.Op) {
	switch {
	case op.Kind == faulty.Put && strings.HasSuffix(op.Name, ".note"):
		p.counts["note"]++
	case op.Kind == faulty.Create && receiptName.MatchString(op.Name):
		p.counts["piece of a job"]++
	case op.Kind == faulty.Create && claimName.MatchString(op.Name):
		p.counts["part of a shared merge"]++
	case op.Kind == faulty.Read && strings.HasSuffix(p.name, "reader") && strings.HasPrefix(op.Name, indexFolder+"segments/"):
		for _, segment := range must(newestManifest(p.lake)).Segments {
			for _, section := range segment.Sections {
				if section.Supplement != nil && strings.Contains(op.Name, section.Supplement.ID) {
					p.counts["read of a supplement"]++
				}
			}
		}
	}
}

func (p *process) noteCommit(name string, arrives bool) {
	version := manifest.VersionOf(strings.TrimPrefix(name, indexFolder))
	if p.tried[version] = p.tried[version] || arrives && version > p.newest; !arrives {
		return
	}
	if version > p.newest {
		p.newest = version
		p.counts["commit"]++
		p.record("  %s: commits version %d", p.name, version)
	} else if !p.exists(name) {
		p.counts["write to a freed name"]++
		p.record("  %s: writes the freed version %d", p.name, version)
	}
}

func (s *simulation) exists(name string) bool { return must(s.bucket.Exists(s.Context(), name)) }

// wins counts the versions that the operation committed and that have not
// expired. A writer has no excuse for not knowing of these.
func (p *process) wins() (wins int) {
	oldest := must(newestManifest(p.lake)).Oldest
	for version, won := range p.tried {
		if won && version >= oldest {
			wins++
		}
	}
	return wins
}

// do runs an operation. An error that no injected fault explains is a finding, unless it is allowed.
func (p *process) do(kind, detail string, work func(context.Context) error, allowed ...error) (succeeded bool) {
	if p.ds == nil || p.crashed {
		p.ds = must(chunkdex.Open(p.Context(), "", &chunkdex.Options{DataBucket: p.disk.Refusing(p.request, p.refusal), TempBytes: p.weather.tempBytes}))
	}
	ctx, cancel := context.WithCancel(p.Context())
	defer cancel()
	p.locked(func() {
		p.began, p.kill, p.crashed, p.failed, p.tried = p.model.now(), cancel, false, false, map[int64]bool{}
		p.counts[kind]++
		p.record("%s begins %s %s", p.name, kind, detail)
	})
	err := work(ctx)
	p.locked(func() {
		p.record("%s ends %s: %v", p.name, kind, err)
		if err != nil && !p.crashed && !p.failed && !slices.ContainsFunc(allowed, func(e error) bool { return errors.Is(err, e) }) {
			p.found("%s failed with no fault to explain it: %v", kind, err)
		}
	})
	return err == nil
}

// finish checks the end state with no more faults: first as the writers left it, then after a refresh.
func (s *simulation) finish() {
	p := s.newProcess("auditor")
	p.calm = true
	p.lookUp(everything(), true)
	p.refresh(false)
	for _, h := range s.model.files {
		h.acknowledged = len(h.editions)
	}
	p.do("verify", "", func(ctx context.Context) error { return errorOf(p.ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true})) })
	p.do("vacuum", "", func(ctx context.Context) error { return errorOf(p.ds.Vacuum(ctx, noGrace)) })
	p.ds = nil
	p.lookUp(p.byPresentIDs(), true)
}
