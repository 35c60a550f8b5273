//go:build cgo

package sql

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// changeView creates, refreshes or drops a materialized view.
func (s *Session) changeView(ctx context.Context, c syntax.Command) error {
	if s.altered != "" && c.Verb != syntax.DropView {
		return fmt.Errorf("a view must mean the same to every query, but %s", s.altered)
	}
	if s.table(c.Name) != nil {
		return fmt.Errorf("%s is a table, so no view can have that name", duck.Name(c.Name))
	}
	if err := s.open(ctx, s.tables); err != nil {
		return err
	}
	builds := slices.DeleteFunc(s.storedViews(s.tables), func(v *storedView) bool { return !syntax.SameName(v.name, c.Name) })
	live := slices.IndexFunc(builds, func(v *storedView) bool { return !v.deleted })
	if c.Verb == syntax.CreateView && live >= 0 && c.Lenient {
		return nil
	}
	var err error
	if c.Verb == syntax.CreateView {
		c.Query, err = s.definitionOf(ctx, c.Query)
	}
	switch {
	case err != nil:
	case c.Verb == syntax.CreateView && live >= 0 && !c.Replace && builds[live].Query != c.Query:
		err = errors.New("it exists with another definition; write CREATE OR REPLACE MATERIALIZED VIEW")
	case c.Verb == syntax.CreateView && live >= 0 && !c.Replace && builds[live].whyNot == "":
		s.Notice(fmt.Sprintf("the view %s is current already", duck.Name(c.Name)))
	case c.Verb == syntax.CreateView:
		err = s.createView(ctx, c.Name, c.Query)
	case len(builds) == 0 && c.Lenient:
	case len(builds) == 0:
		err = advice.With(advice.GiveTable, errors.New("none of the tables has it"))
	case c.Verb == syntax.DropView:
		err = s.dropView(ctx, c.Name, s.tables)
	case live < 0:
		err = advice.With(advice.Restore, errors.New("it is deleted"))
	default:
		err = s.refreshView(ctx, builds[live])
	}
	if err != nil {
		return fmt.Errorf("the view %s: %w", duck.Name(c.Name), err)
	}
	return s.db.Exec(ctx, "DROP VIEW IF EXISTS memory.main."+duck.Name(c.Name))
}

// definitionOf returns a view's query as it is stored. Its members are spelt out, so that no release gives them another meaning.
func (s *Session) definitionOf(ctx context.Context, text string) (string, error) {
	if err := s.db.Check(text); err != nil {
		return "", err
	}
	q, err := syntax.Parse(ctx, s.db, text)
	if err != nil || !q.Faithful(ctx) {
		return text, nil //nolint:nilerr // whoever is given the text refuses it, if need be
	}
	return s.expandMembers(ctx, q, text)
}

func (s *Session) createView(ctx context.Context, name, text string) error {
	q, err := syntax.Parse(ctx, s.db, text)
	if err != nil {
		return err
	}
	tables, err := q.Tables(s.catalog)
	if err != nil {
		return err
	}
	v := &storedView{name: name, parsedView: &parsedView{}, viewDetails: viewDetails{Query: text}}
	for _, t := range tables {
		v.Inputs, v.tables = append(v.Inputs, viewInput{Table: t.Name}), append(v.tables, s.table(t.Name))
	}
	if _, err := s.db.Describe(ctx, text); err != nil {
		return err
	}
	if !q.Faithful(ctx) {
		return errors.New("DuckDB does not print its query as it was written, so it cannot be stored")
	}
	return s.build(ctx, v)
}

// refreshView also mends a view whose copies are of different builds.
func (s *Session) refreshView(ctx context.Context, old *storedView) error {
	v := &storedView{name: old.name, parsedView: &parsedView{}, viewDetails: viewDetails{Query: old.Query, Inputs: slices.Clone(old.Inputs)}}
	for _, input := range old.Inputs {
		t := s.table(input.Table)
		if c := old.copyOf(input); c != nil {
			t = c.table
		}
		if t == nil {
			return advice.With(advice.GiveTable, fmt.Errorf("it reads the table %s", input.Table))
		}
		v.tables = append(v.tables, t)
	}
	return s.build(ctx, v)
}

func (s *Session) build(ctx context.Context, v *storedView) error {
	for i, t := range v.tables {
		if t.state.Version == 0 {
			return advice.With(advice.Create, fmt.Errorf("it is kept in its tables' indexes, and %s has none", t.name))
		}
		if _, err := placeOf(t.indexes, v.name); err != nil {
			return err
		}
		v.Inputs[i] = viewInput{Table: v.Inputs[i].Table, Digest: t.digest, Index: t.dataset.Index.URL(""), Coarse: slices.Sorted(maps.Keys(t.coarse))}
	}
	definition, err := s.parse(ctx, v)
	if err != nil {
		return err
	}
	if v.layout, err = syntax.NewView(ctx, definition, s.catalog); err != nil {
		return err
	}
	v.ID = rand.Text()
	file, err := s.writeRows(ctx, v)
	if err != nil || s.Explain != nil {
		return err
	}
	defer file.Close()
	if err := s.checkInputs(ctx, v); err != nil {
		return err
	}
	for i, t := range v.tables {
		if slices.IndexFunc(v.Inputs, func(input viewInput) bool { return input.Index == v.Inputs[i].Index }) < i {
			continue // one dataset under two names
		}
		if err := s.commitView(ctx, t, v, file); err != nil {
			return err
		}
	}
	s.Notice(fmt.Sprintf("stored the view %s: %d rows, %d bytes", duck.Name(v.name), v.Rows, file.size))
	// An earlier definition may have read other tables.
	return s.dropView(ctx, v.name, slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool {
		return slices.ContainsFunc(v.Inputs, func(input viewInput) bool { return input.Index == t.dataset.Index.URL("") })
	}))
}

// checkInputs makes sure that the rows are those of the files whose digests are recorded.
func (s *Session) checkInputs(ctx context.Context, v *storedView) error {
	for _, t := range v.tables {
		if len(t.problems) > 0 {
			return errors.New("it would lack rows, so it was not stored")
		}
		now, err := (&query.Engine{Dataset: t.dataset}).State(ctx, query.Freshness{Mode: query.Full})
		if err != nil {
			return err
		}
		if digest, err := now.Digest(ctx); err != nil || digest != t.digest {
			return errors.Join(err, fmt.Errorf("the files of %s changed while it was being built; run the statement again", t.name))
		}
	}
	return nil
}

// placeOf returns where a view of that name is among indexes, or -1.
func placeOf(indexes []manifest.Index, name string) (int, error) {
	at := slices.IndexFunc(indexes, func(index manifest.Index) bool { return syntax.SameName(index.Name, name) })
	if at >= 0 && indexes[at].Kind != kinds.View {
		return 0, errors.New("an index has that name; choose another")
	}
	return at, nil
}

func (s *Session) commitView(ctx context.Context, t *table, v *storedView, file *rowsFile) error {
	details := v.viewDetails
	details.Inputs = slices.Clone(v.Inputs)
	for i := range details.Inputs {
		details.Inputs[i].Self = details.Inputs[i].Index == t.dataset.Index.URL("")
	}
	encoded, err := json.Marshal(details)
	if err != nil {
		return err
	}
	object := manifest.NamedObject{Size: file.size, Checksum: file.checksum}
	var base int64
	return s.update(ctx, t, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		at, err := placeOf(parent.Indexes, v.name)
		if err != nil {
			return nil, err
		}
		if object.Name == "" || !parent.Admits(base) {
			// A purge also raises the fence, and must not be undone by rows that were read before it.
			if parent.Fence > t.state.Version {
				if err := s.checkInputs(ctx, v); err != nil {
					return nil, err
				}
			}
			base = parent.Version
			object.Name = invindex.Folder + invindex.NewID(base) + ".view"
			if err := t.dataset.Index.PutFrom(ctx, object.Name, file, file.size); err != nil {
				return nil, err
			}
		}
		next := parent.Next("materialize")
		if next.Detail = v.name; at < 0 {
			next.LastIndex++
			at, next.Indexes = len(next.Indexes), append(next.Indexes, manifest.Index{Number: next.LastIndex})
		}
		next.Indexes[at] = manifest.Index{
			Number: next.Indexes[at].Number, Name: v.name, Kind: kinds.View, Rules: viewRules, Details: encoded, Objects: []manifest.NamedObject{object},
		}
		next.Retired = slices.DeleteFunc(next.Retired, func(name string) bool { return syntax.SameName(name, v.name) })
		return next, nil
	})
}

func (s *Session) dropView(ctx context.Context, name string, tables []*table) error {
	if s.Explain != nil {
		return s.print([]string{"The view is marked as deleted in each of its tables' indexes."})
	}
	for _, t := range tables {
		if at, err := placeOf(t.indexes, name); err != nil || at < 0 {
			continue
		}
		err := s.update(ctx, t, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
			at, err := placeOf(parent.Indexes, name)
			if err != nil || at < 0 || parent.Indexes[at].Deleted != 0 {
				return nil, err
			}
			next := parent.Next("delete")
			next.Detail, next.Indexes[at].Deleted = next.Indexes[at].Name, next.Version
			return next, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// update commits a change to a table's index, and lets the session's later statements see it.
func (s *Session) update(ctx context.Context, t *table, change func(*manifest.Manifest) (*manifest.Manifest, error)) error {
	m, err := indexer.Update(ctx, t.dataset, change)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	for _, other := range s.tables {
		if other.dataset.Index.URL("") == t.dataset.Index.URL("") {
			other.indexes = m.Indexes
		}
	}
	return nil
}
