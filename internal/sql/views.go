//go:build cgo

package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/manifest"
)

// viewRules is the version of how a definition is turned into stored columns.
const viewRules = 1

// viewDetails is a view's entry in the manifest of each of its tables.
type viewDetails struct {
	ID     string      `json:"id"` // shared by the copies of one build
	Query  string      `json:"query"`
	Rows   int64       `json:"rows"`
	Inputs []viewInput `json:"inputs"`
}

type viewInput struct {
	Table  string `json:"table"` // as the query calls it
	Digest string `json:"digest"`
	Index  string `json:"index"`
	Self   bool   `json:"self,omitempty"` // this copy lies with that table
	// Coarse are the columns whose timestamps had to be read in microseconds.
	Coarse []string `json:"coarse,omitempty"`
}

// A storedView is one build of a view, with the copies that the open tables have.
type storedView struct {
	viewDetails
	name   string
	copies []viewCopy
	tables []*table // one for each input; nil unless all are open
	// whyNot is why its rows cannot be used, or "".
	whyNot  string
	deleted bool

	*parsedView
}

// A parsedView is what a session has worked out of one build.
type parsedView struct {
	definition    *syntax.Query
	draft, layout *syntax.View
	path          string // of its rows on local disk
}

type viewCopy struct {
	table  *table
	index  *manifest.Index
	inputs []viewInput
}

// storedViews returns the views that some of the tables have.
func (s *Session) storedViews(tables []*table) (views []*storedView) {
	for _, t := range s.tables {
		if !slices.Contains(tables, t) {
			continue
		}
		for i := range t.indexes {
			index := &t.indexes[i]
			if index.Kind != kinds.View {
				continue
			}
			var details viewDetails
			if json.Unmarshal(index.Details, &details) != nil {
				details = viewDetails{}
			}
			at := slices.IndexFunc(views, func(v *storedView) bool { return v.name == index.Name && v.ID == details.ID })
			if at < 0 {
				at, views = len(views), append(views, &storedView{viewDetails: details, name: index.Name})
			}
			views[at].copies = append(views[at].copies, viewCopy{t, index, details.Inputs})
		}
	}
	for _, v := range views {
		v.judge()
		key := fmt.Sprintf("%q", []string{v.ID, v.name})
		for _, t := range v.tables {
			key += duck.Name(t.name)
		}
		if s.parsed[key] == nil {
			s.parsed[key] = &parsedView{}
		}
		v.parsedView = s.parsed[key]
	}
	return views
}

// copyOf finds an input's table by the copy that it has, whatever it is called now.
func (v *storedView) copyOf(input viewInput) (found *viewCopy) {
	for i, c := range v.copies {
		holds := slices.ContainsFunc(c.inputs, func(own viewInput) bool { return own.Self && own.Table == input.Table })
		if holds && (found == nil || syntax.SameName(c.table.name, input.Table)) {
			found = &v.copies[i]
		}
	}
	return found
}

func (v *storedView) judge() {
	refresh := "; run REFRESH MATERIALIZED VIEW " + duck.Name(v.name)
	for _, c := range v.copies {
		if v.deleted = v.deleted || c.index.Deleted != 0; c.index.Rules != viewRules || len(v.Inputs) == 0 {
			v.whyNot = "it needs a newer release of chunkdex"
			return
		}
	}
	var stale string
	for _, input := range v.Inputs {
		c := v.copyOf(input)
		if c == nil {
			v.tables, stale = nil, fmt.Sprintf("it also reads the table %s, which the query does not, or whose index lacks this build of it", input.Table)
			break
		}
		switch v.tables = append(v.tables, c.table); {
		case c.table.digest != input.Digest:
			stale = fmt.Sprintf("it is stale: the files of %s have changed%s", c.table.name, refresh)
		case len(c.index.Objects) != 1:
			stale = "its rows have been purged" + refresh
		}
	}
	if v.whyNot = stale; v.deleted {
		v.whyNot = advice.Tag("it is deleted", advice.Restore)
	}
}

func (v *storedView) size() int64 { return v.copies[0].index.Objects[0].Size }

// parse returns the definition, with its tables under the names that s gives them.
func (s *Session) parse(ctx context.Context, v *storedView) (*syntax.Query, error) {
	if v.definition != nil {
		return v.definition, nil
	}
	catalog := func(name string) *syntax.Table {
		if at := slices.IndexFunc(v.Inputs, func(input viewInput) bool { return syntax.SameName(input.Table, name) }); at >= 0 {
			return v.tables[at].syntax
		}
		return nil
	}
	q, err := syntax.Parse(ctx, s.db, v.Query)
	if err == nil {
		_, err = q.Tables(catalog) // whoever wrote the index cannot make this program read anything else
	}
	if err == nil {
		err = q.PinNames(ctx, true)
	}
	if err != nil {
		return nil, fmt.Errorf("the view %s: %w", duck.Name(v.name), err)
	}
	q.Retarget(catalog)
	v.definition = q
	return q, nil
}

// declareViews lets DuckDB know the views with the given names, or all, as their
// definitions. It returns those that it was asked for.
func (s *Session) declareViews(ctx context.Context, names []string, all bool) (declared []*storedView, err error) {
	views := s.storedViews(s.tables)
	slices.SortStableFunc(views, func(a, b *storedView) int { return len(b.tables) - len(a.tables) })
	for _, v := range views {
		same := func(name string) bool { return syntax.SameName(name, v.name) }
		asked := slices.ContainsFunc(names, same)
		switch {
		case !asked && !all, v.deleted, s.table(v.name) != nil, slices.ContainsFunc(declared, func(d *storedView) bool { return same(d.name) }):
			continue
		case v.tables == nil && asked:
			return nil, advice.With(advice.GiveTable, fmt.Errorf("the view %s cannot be read: %s", duck.Name(v.name), v.whyNot))
		case v.tables == nil:
			continue
		case asked && v.whyNot != "" && !s.NoIndexes:
			s.Notice(fmt.Sprintf("the view %s is computed from its tables, because %s", duck.Name(v.name), v.whyNot))
		}
		if err := s.declare(ctx, v); err == nil {
			declared = append(declared, v)
		} else if asked {
			return nil, err
		}
	}
	return declared, nil
}

func (s *Session) declare(ctx context.Context, v *storedView) error {
	definition, err := s.parse(ctx, v)
	if err != nil {
		return err
	}
	text, err := definition.SQL(ctx)
	if err != nil {
		return err
	}
	return s.db.Exec(ctx, "CREATE VIEW IF NOT EXISTS memory.main."+duck.Name(v.name)+" AS "+text)
}

// useViews rewrites q to read every view that answers a part of it, the smallest first.
func (s *Session) useViews(ctx context.Context, q *syntax.Query, r *rewriting, tables []*table, named []*storedView, allowed bool) error {
	var usable []*storedView
	for _, v := range s.storedViews(tables) {
		switch {
		case s.NoIndexes:
			r.unused[v.name] = "indexes are turned off"
		case v.whyNot != "":
			r.unused[v.name] = v.whyNot
		case s.building:
			r.unused[v.name] = "a view is built from its tables"
		case !allowed:
			r.unused[v.name] = "DuckDB does not take the query as rewritten for it"
		default:
			usable = append(usable, v)
		}
	}
	if err := q.PinNames(ctx, len(usable)+len(named) > 0); err != nil || len(usable)+len(named) == 0 {
		return unfit(err)
	}
	for _, v := range named {
		q.Inline(v.name, v.definition)
	}
	q.Retarget(s.catalog)
	slices.SortStableFunc(usable, func(a, b *storedView) int { return cmp.Compare(a.size(), b.size()) })
	for _, v := range usable {
		for {
			whyNot, err := s.useView(ctx, q, v)
			if err != nil {
				return err
			}
			if whyNot != "" {
				r.unused[v.name] = whyNot
				break
			}
			r.views = append(r.views, v)
		}
	}
	for _, v := range r.views {
		delete(r.unused, v.name)
	}
	return nil
}

// cheapView is the size up to which a view is read without weighing it against its tables.
const cheapView = 1 << 20

// likelyViews returns the objects of some small views whose tables a statement
// all mentions. Of a view's copies, only that of its first table is returned.
func likelyViews(indexes []manifest.Index, statement string) (objects []manifest.NamedObject) {
	room := int64(2 * cheapView)
	for _, index := range indexes {
		var details viewDetails
		if index.Kind != kinds.View || index.Deleted != 0 || len(index.Objects) != 1 || json.Unmarshal(index.Details, &details) != nil {
			continue
		}
		unmentioned := func(input viewInput) bool { return !syntax.Mentions(statement, input.Table) }
		if object := index.Objects[0]; len(details.Inputs) > 0 && details.Inputs[0].Self && object.Size <= min(cheapView, room) && !slices.ContainsFunc(details.Inputs, unmentioned) {
			objects, room = append(objects, object), room-object.Size
		}
	}
	return objects
}

// useView rewrites the outermost parts of q that a view answers, or says why there is none.
func (s *Session) useView(ctx context.Context, q *syntax.Query, v *storedView) (whyNot string, err error) {
	analysis := q.Analyze(s.catalog)
	if len(analysis.Scans) == 0 {
		return "a smaller view answers the query", nil
	}
	definition, err := s.parse(ctx, v)
	if err != nil {
		return err.Error(), ctx.Err()
	}
	if v.draft == nil {
		v.draft = syntax.DraftView(definition, s.catalog)
	}
	if matches, whyNot := analysis.Matches(v.draft); matches == nil {
		return whyNot, nil
	}
	if err := v.checkRanges(); err != nil {
		return "", err
	}
	var fetching sync.WaitGroup
	defer fetching.Wait()
	fetch := sync.OnceValue(func() error { return s.download(ctx, v) })
	if v.size() <= cheapView {
		fetching.Go(func() { _ = fetch() })
	}
	if v.layout == nil {
		if v.layout, err = syntax.NewView(ctx, definition, s.catalog); err != nil {
			return "", unfit(err)
		}
	}
	matches, whyNot := analysis.Matches(v.layout)
	var cheaper []*syntax.Match
	for _, match := range matches {
		direct := v.size()
		if v.size() > cheapView {
			if direct, err = s.bytesRead(ctx, match.Scans); err != nil {
				return "", err
			}
		}
		if direct < v.size() {
			whyNot = fmt.Sprintf("it has %d bytes, and the tables' own indexes lead to only %d", v.size(), direct)
		} else {
			cheaper = append(cheaper, match)
		}
	}
	if cheaper == nil {
		return whyNot, nil
	}
	if err := fetch(); err != nil {
		return "", err
	}
	stored, err := syntax.Parse(ctx, s.db, readStored(v.path, v.layout.Columns))
	if err != nil {
		return "", unfit(err)
	}
	for _, match := range cheaper {
		match.Apply(stored)
	}
	return "", nil
}

// checkRanges fails as reading the view's tables did, so that their columns get the types that it was built with.
func (v *storedView) checkRanges() error {
	for i, t := range v.tables {
		for _, c := range t.columns {
			if slices.Contains(v.Inputs[i].Coarse, c.stored) && !t.coarse[c.stored] {
				return &columnError{c, duck.ErrRange}
			}
		}
	}
	return nil
}

func (s *Session) bytesRead(ctx context.Context, mentions []*syntax.Scan) (total int64, err error) {
	scans, err := s.planScans(ctx, mentions)
	if err != nil {
		return 0, err
	}
	for _, sc := range scans {
		cost, err := sc.explain(ctx)
		if err != nil {
			return 0, err
		}
		total += bytesOf(cost)
	}
	return total, nil
}
