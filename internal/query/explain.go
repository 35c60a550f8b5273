package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

// An Amount measures data.
type Amount struct{ Files, Chunks, Bytes, Requests int64 }

// A Step is what one index, or several searched together, removed.
type Step struct {
	Index         string
	Removed, Left int64 // chunks
	Detail        string
}

// Unused says why an index was passed over, for all files or for some.
type Unused struct{ Index, Reason string }

// An Explanation is the funnel from all chunks to those that are read.
type Explanation struct {
	Total  Amount // of the indexed files; without requests
	Steps  []Step
	Unused []Unused
	Read   Amount // of the indexed files, with the bytes and requests of covering indexes
	Scan   Amount // the files that are read whole; without chunks
	// Rows estimates the indexed rows that match.
	Rows     int64
	Problems []dataset.Problem
	// FirstChunks, if it is not 0, is how many of the chunks an order and a limit read first, and perhaps alone.
	FirstChunks int

	used map[string]bool // the names of the indexes in Steps
}

// The steps that are not indexes.
const (
	narrowedStep = "only"
	listingStep  = "listing"
)

// Explain describes the plan. It reads no user's file.
func (p *Plan) Explain(ctx context.Context) (*Explanation, error) {
	unindexed, err := p.State.Unindexed(ctx)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Problems: unindexed.Damaged, used: map[string]bool{}}
	for _, s := range p.Segments {
		if live := s.Live(); p.State.Usable(s.Segment) {
			e.Total = Amount{Files: e.Total.Files + live.Files, Chunks: e.Total.Chunks + live.Chunks, Bytes: e.Total.Bytes + live.Bytes}
		}
		for _, step := range s.steps {
			e.addStep(step)
		}
	}
	for _, object := range unindexed.Scans {
		e.Scan = Amount{Files: e.Scan.Files + 1, Bytes: e.Scan.Bytes + object.Size, Requests: e.Scan.Requests + 1}
	}
	p.explainCovers(e)
	stale, err := p.uncovered().measureParts(ctx, unindexed, &e.Read)
	if err != nil {
		return nil, err
	}
	left := e.Total.Chunks
	for _, step := range e.Steps {
		left -= step.Removed
	}
	if other := left - stale - e.Read.Chunks; other > 0 {
		e.addStep(step{[]string{narrowedStep}, other, "files that are not asked for, or have no rows"})
	}
	if stale > 0 {
		e.addStep(step{[]string{listingStep}, stale, "files that have changed or gone"})
	}
	left = e.Total.Chunks
	for i := range e.Steps {
		left -= e.Steps[i].Removed
		e.Steps[i].Left = left
	}
	if p.isRanked() {
		ranked, err := p.uncovered().rankChunks(ctx)
		if err != nil {
			return nil, err
		}
		e.FirstChunks = p.firstWave(ranked)
	}
	var informed bool
	if e.Rows, informed, err = p.EstimateRows(ctx); err != nil {
		return nil, err
	}
	for i := range p.State.Indexes {
		index := &p.State.Indexes[i]
		used := e.used[index.Name] || index.Kind == kinds.Statistics && informed
		if reason := p.whyNot(index, used); reason != "" {
			e.Unused = append(e.Unused, Unused{index.Name, reason})
		}
	}
	return e, nil
}

func (e *Explanation) addStep(s step) {
	for _, name := range s.indexes {
		e.used[name] = true
	}
	title := strings.Join(s.indexes, ", ")
	at := slices.IndexFunc(e.Steps, func(own Step) bool { return own.Index == title })
	if at < 0 {
		at, e.Steps = len(e.Steps), append(e.Steps, Step{Index: title, Detail: s.detail})
	}
	e.Steps[at].Removed += s.removed
}

// measureParts adds up what the plan reads, and counts the chunks that the listing rules out.
func (p *Plan) measureParts(ctx context.Context, unindexed *Unindexed, read *Amount) (stale int64, err error) {
	var mu sync.Mutex
	columns := columnsOf(p.paths())
	err = p.EachPart(ctx, func(part *Part) error {
		ranges, _, err := part.Ranges(columns)
		bytes, requests := measure(slices.Concat(ranges...))
		mu.Lock()
		defer mu.Unlock()
		if chunks := int64(len(part.Chunks)); unindexed.Stale(part.File.Name) {
			stale += chunks
		} else {
			*read = Amount{read.Files + 1, read.Chunks + chunks, read.Bytes + bytes, read.Requests + requests}
		}
		return err
	})
	return stale, err
}

// measure returns the bytes and the requests that ranges take once near ones are joined.
func measure(ranges []wire.Range) (bytes, requests int64) {
	var end int64
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b wire.Range) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if requests == 0 || r.Offset > end+wire.JoinGap {
			requests, end = requests+1, r.Offset
		}
		bytes, end = bytes+max(r.End()-end, 0), max(r.End(), end)
	}
	return bytes, requests
}

// whyNot returns why an index was not used, or not for every file, or "".
func (p *Plan) whyNot(index *manifest.Index, used bool) string {
	for _, s := range p.Segments {
		if reason := s.reasons[index.Name]; reason != "" {
			return reason
		}
	}
	_, known := kinds.Of(index)
	switch {
	case used:
		return ""
	case index.Deleted != 0:
		return advice.Tag("it is deleted", advice.Restore)
	case index.Kind == kinds.View:
		return "views serve only SQL"
	case !known:
		return "it needs a newer release of chunkdex"
	case p.State.Freshness.NoIndexes:
		return "indexes are turned off"
	case len(p.Segments) == 0:
		return "no file is indexed yet"
	}
	for _, o := range p.offers {
		if o.def.Number == index.Number && len(o.leaves) == 0 {
			return o.whyNot
		}
	}
	return "no chunk was left for it to judge"
}
