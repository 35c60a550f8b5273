package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/manifest"
)

// The first file never changes, so that the columns always exist.
var fileNames = []string{"a.csv", "b.csv", "c/d.csv", "c/e.csv", "f.csv", "g.csv"}

var thinning = &chunkdex.VacuumOptions{OlderThan: 7 * grace, Thin: true}

func newestManifest(l *lake) (*manifest.Manifest, error) {
	return newLog(l).Latest(l.Context())
}

func newLog(l *lake) *manifest.Log { return manifest.NewLog(indexStore(l)) }

func indexStore(l *lake) *blobstore.Store {
	return blobstore.FromBucket(l.bucket, nil).Sub(indexFolder)
}

// begin makes the index, and starts every process.
func (s *simulation) begin() {
	for _, name := range fileNames {
		s.model.files[name] = &history{editions: []int{0}}
	}
	s.change(fileNames[0], 3)
	s.change(fileNames[1], 4)
	def := chunkdex.Definition{Keys: []string{"id"}, ChunkBytes: 128}
	ds := must(chunkdex.Open(s.Context(), "", &chunkdex.Options{DataBucket: s.bucket, TempBytes: s.weather.tempBytes}))
	must(ds.Create(s.Context(), def, nil))
	if s.weather.thins || s.weather.tempBytes == 1 { // so that there is a supplement, or a checkpoint, from the start
		must(ds.Create(s.Context(), chunkdex.Definition{Keys: []string{"team"}}, nil))
	}
	if s.weather.thins {
		must(ds.Delete(s.Context(), "zones"))
		time.Sleep(2 * grace)
		must(ds.Vacuum(s.Context(), thinning))
	}
	s.start, s.newest = time.Now(), must(newestManifest(s.lake)).Version
	s.model.acknowledgeAll(s.model.now())

	events := make(chan string, 10_000)
	var deliveries []*time.Timer
	s.repeat("uploader", 10, func(p *process) {
		name := p.upload()
		for range p.IntN(3) { // events are lost, doubled and late
			deliveries = append(deliveries, time.AfterFunc(p.upTo(span/4), func() { events <- name }))
		}
	})
	for _, name := range []string{"ingester 1", "ingester 2", "ingester 3"} {
		s.repeat(name, 8, func(p *process) { p.ingest(events) })
	}
	s.repeat("refresher", 2, func(p *process) {
		if p.IntN(6) == 0 {
			p.refreshDenied()
		} else {
			p.refresh(p.IntN(4) == 0)
		}
	})
	if s.weather.archives {
		s.repeat("archiver", 3, (*process).archive)
	}
	s.repeat("careless operator", 1, (*process).mistype)
	s.repeat("planner", 4, func(p *process) { p.plan(events) })
	s.repeat("compactor", 2, func(p *process) {
		p.do("compact", "", func(ctx context.Context) error { return errorOf(p.ds.Compact(ctx, nil)) })
	})
	s.repeat("vacuum", 5, (*process).vacuum)
	s.repeat("operator", 2, (*process).administer)
	if s.weather.thins {
		s.repeat("regretful operator", 1, (*process).rollBack)
	}
	s.running.Go(func() { s.newProcess("first reader").lookUp(byTeam("team1"), false) })
	s.repeat("warm reader", 3, (*process).read)
	s.repeat("cold reader", 3, func(p *process) {
		p.ds = nil
		p.read()
	})
	s.running.Wait()
	for _, delivery := range deliveries {
		delivery.Stop()
	}
}

// repeat starts a process that takes about so many steps within the span.
func (s *simulation) repeat(name string, steps time.Duration, step func(*process)) {
	p := s.newProcess(name)
	s.running.Go(func() {
		for time.Sleep(p.upTo(2 * span / steps)); time.Since(s.start) < span; time.Sleep(p.upTo(2 * span / steps)) {
			step(p)
		}
	})
}

func (p *process) upTo(d time.Duration) time.Duration { return time.Duration(p.Int64N(int64(d))) }

func oneOf[T any](p *process, choices ...T) T { return choices[p.IntN(len(choices))] }

// upload adds, overwrites or deletes a file, or gives it earlier content again.
func (p *process) upload() (name string) {
	name = oneOf(p, fileNames[1:]...)
	p.locked(func() {
		h, fresh := p.model.files[name], 1+p.IntN(1000)
		if edition := oneOf(p, fresh, fresh, fresh, 0, oneOf(p, h.editions...)); edition != h.present() {
			p.change(name, edition)
		}
	})
	return name
}

func (s *simulation) change(name string, edition int) {
	h := s.model.files[name]
	h.editions = append(h.editions, edition)
	if s.record("%s has edition %d", name, edition); edition == 0 {
		s.remove(name)
	} else {
		s.put(name, csvOf(rowsIn(name, edition)))
	}
}

func (p *process) ingest(events <-chan string) {
	var names []string
	for len(events) > 0 && len(names) < 4 {
		names = append(names, <-events)
	}
	if len(names) == 0 {
		return
	}
	p.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	p.do("ingest", fmt.Sprint(names), func(ctx context.Context) error {
		result, err := p.ds.Ingest(ctx, names)
		if err != nil {
			return err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, name := range names {
			if err = errors.Join(err, result.Failed[name]); result.Failed[name] == nil && p.model.files[name] != nil {
				p.model.acknowledge(p.began, name)
			}
		}
		if result.Conflicts > 0 && result.Conflicts > len(p.tried)-p.wins() {
			p.found("a commit that was won was taken for lost: %d conflicts in %v", result.Conflicts, p.tried)
		}
		return err
	})
}

// plan puts the pieces of large work among the events. Some are lost, and some doubled.
func (p *process) plan(events chan<- string) {
	if p.IntN(2) == 0 { // as a deployment does that has been given another index
		def := chunkdex.Definition{Keys: []string{oneOf(p, "team", "n", "message")}}
		p.do("ensure", fmt.Sprint(def.Keys), func(ctx context.Context) error { return p.ds.Ensure(ctx, def) })
	}
	p.do("plan", "", func(ctx context.Context) error {
		pieces, err := p.ds.Plan(ctx)
		for _, piece := range pieces {
			for range oneOf(p, 0, 1, 1, 1, 2) {
				events <- piece
			}
		}
		return err
	})
}

func (p *process) refresh(full bool) {
	if p.do("refresh", fmt.Sprint("full=", full), func(ctx context.Context) error {
		return errorOf(p.ds.Refresh(ctx, &chunkdex.RefreshOptions{Full: full}))
	}) {
		p.locked(func() { p.model.acknowledgeAll(p.began) })
	}
}

func (p *process) vacuum() {
	opts := &chunkdex.VacuumOptions{OlderThan: oneOf(p, grace, -1)}
	if p.weather.thins {
		opts = thinning
	}
	p.do("vacuum", opts.OlderThan.String(), func(ctx context.Context) error { return errorOf(p.ds.Vacuum(ctx, opts)) })
}

func (p *process) administer() {
	index := oneOf(p, "key:id", "key:id", "key:team", "zones")
	switch oneOf(p, "create", "create", "delete", "delete", "restore", "rollback", "purge", "vacuum", "verify") {
	case "create":
		def := oneOf(p, everyKind, chunkdex.Definition{Keys: []string{"team", "id"}}, chunkdex.Definition{All: true, Substrings: []string{"message"}})
		p.do("create", fmt.Sprint(def.Keys), func(ctx context.Context) error { return errorOf(p.ds.Create(ctx, def, nil)) })
	case "delete":
		p.do("delete", index, func(ctx context.Context) error { return errorOf(p.ds.Delete(ctx, index)) }, chunkdex.ErrNoIndex)
	case "restore":
		p.do("restore", index, func(ctx context.Context) error { return errorOf(p.ds.Restore(ctx, index)) }, chunkdex.ErrNoIndex)
	case "rollback":
		p.rollBack()
	case "purge":
		p.do("purge", "", func(ctx context.Context) error { return errorOf(p.ds.Purge(ctx)) })
	case "vacuum":
		p.vacuum()
	case "verify":
		p.do("verify", "", func(ctx context.Context) error { return errorOf(p.ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true})) })
	}
}

func (p *process) rollBack() {
	var version int64
	p.locked(func() {
		p.model.beginRollback()
		version = max(p.newest-p.Int64N(3), 2)
		if kept := must(newestManifest(p.lake)).Thinned.Kept; len(kept) > 0 && kept[len(kept)-1].Version > 1 {
			version = max(oneOf(p, kept...).Version, 2)
			p.counts["rollback to a checkpoint"]++
		}
	})
	p.do("rollback", fmt.Sprint(version), func(ctx context.Context) error { return errorOf(p.ds.Rollback(ctx, version)) }, chunkdex.ErrNoVersion)
	p.locked(func() {
		if p.model.rollingBack--; p.wins() > 1 {
			p.found("one rollback was committed twice: %v", p.tried)
		}
	})
}

func (p *process) read() {
	some := rowsOf("a.csv", p.IntN(100), 1)[0]
	if p.IntN(7) == 0 { // with no listing, a copy rightly gives the rows of a file that has since changed
		p.lookUp(covered(some.n, some.n+30), false)
		return
	}
	p.lookUp(oneOf(p, p.byPresentIDs(), p.byPresentIDs(), byTeam(some.team), byToken(some.token), anywhere(some.token),
		containing(some.token[20:]), byRange(some.n, some.n+30), everything()), p.IntN(2) == 0)
}

// byPresentIDs asks for the first and last rows of each file's last two editions.
func (p *process) byPresentIDs() question {
	var ids []string
	p.locked(func() {
		for _, name := range fileNames {
			editions := p.model.files[name].editions
			for _, edition := range editions[max(len(editions)-2, 0):] {
				if rows := rowsIn(name, edition); len(rows) > 0 {
					ids = append(ids, rows[0].id, rows[len(rows)-1].id)
				}
			}
		}
	})
	return byIDs(slices.Compact(ids)...)
}

func (p *process) lookUp(q question, indexedOnly bool) {
	q.query.IndexedOnly = indexedOnly
	p.do("lookup", fmt.Sprint(q.query.Keys, q.query.Values, q.query.Where, " indexed only=", indexedOnly), func(ctx context.Context) error {
		ids, err := idsOf(p.ds.Query(ctx, q.query).Rows())
		p.locked(func() {
			if wrong := p.model.judge(p.began, q, ids, err, p.failed || p.crashed); wrong != nil {
				p.found("%s: %v", p.name, wrong)
			}
		})
		if errors.As(err, new(*chunkdex.IncompleteError)) {
			return nil
		}
		return err
	})
}
