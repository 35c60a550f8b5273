//go:build cgo

package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// An origin is a column that says where a row lies. A table has it only where a query names it.
type origin struct {
	value.Field
	of func(t *table, file blobstore.Object, row int64) value.Value
}

const rowColumn = "_row"

var origins = []*origin{
	{value.Field{Name: "_file", Type: textType}, func(t *table, file blobstore.Object, _ int64) value.Value {
		return value.OfText(t.dataset.Data.URL(file.Name))
	}},
	{value.Field{Name: "_version", Type: textType}, func(_ *table, file blobstore.Object, _ int64) value.Value {
		return value.OfText(file.Version)
	}},
	{value.Field{Name: rowColumn, Type: bigintType}, func(_ *table, _ blobstore.Object, row int64) value.Value { return value.OfInt(row) }},
}

// expand puts a query into plain DuckDB's terms, and returns its new text. It gives
// members of JSON their types, and tables the origins that the query names. And
// since a query is bound more than once, it saves what pipes hold.
func (s *Session) expand(ctx context.Context, q *syntax.Query, text string) (*syntax.Query, string, error) {
	original := q
	q = q.Clone()
	changed := false
	err := q.ReplaceFiles(func(name string) (string, error) {
		saved, err := s.savePipe(name)
		changed = changed || saved != name
		return saved, err
	})
	if err != nil {
		return nil, "", err
	}
	if changed {
		if text, err = q.SQL(ctx); err != nil {
			return nil, "", err
		}
		original = q.Clone()
	}
	expanded, err := s.expandMembers(ctx, q, text)
	if err == nil && slices.ContainsFunc(origins, func(o *origin) bool { return syntax.Mentions(text, o.Name) }) && (s.began || !s.binds(ctx, expanded)) {
		// Any other column of such a name comes first, unless finding that out could end a transaction.
		q = original.Clone()
		expanded, err = s.expandOrigins(ctx, q)
	}
	if err != nil || expanded == text {
		return original, text, err
	}
	if _, err := s.db.Describe(ctx, expanded); err != nil && s.binds(ctx, text) {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		s.warn("members are left as JSON, with quotes around their text, since their own types do not fit the query: %s", reason)
		return original, text, nil
	}
	q, err = syntax.Parse(ctx, s.db, expanded)
	return q, expanded, err
}

func (s *Session) binds(ctx context.Context, text string) bool {
	_, err := s.db.Describe(ctx, text)
	return err == nil
}

// savePipe returns the name of a file with all that a pipe holds. Any other name is returned as it is.
func (s *Session) savePipe(name string) (saved string, err error) {
	if saved, done := s.pipes[name]; done {
		return saved, nil
	}
	if info, err := os.Stat(name); err != nil || info.Mode()&os.ModeNamedPipe == 0 && name != "/dev/stdin" {
		return name, nil //nolint:nilerr // it may be a pattern, and DuckDB reports a file that is missing
	}
	pipe, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer pipe.Close()
	file, err := os.CreateTemp(s.db.Scratch, "*-"+globbing.ReplaceAllString(filepath.Base(name), "_"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, pipe)
	s.pipes[name] = globbing.ReplaceAllString(file.Name(), "[$0]")
	return s.pipes[name], errors.Join(err, file.Close())
}

// expandOrigins is expandMembers, after the query's scans have been given the origins that it names.
func (s *Session) expandOrigins(ctx context.Context, q *syntax.Query) (string, error) {
	for _, traced := range q.UseOrigins(s.catalog) {
		t, schema := s.table(traced.Name), "memory."+duck.Name(syntax.OriginSchema)
		err := s.db.Exec(ctx, fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; CREATE OR REPLACE VIEW %[1]s.%s AS FROM %s(%d)",
			schema, duck.Name(t.name), duck.ScanFunction, s.db.Add(s.wholeScan(ctx, t, traced))))
		if err != nil {
			return "", err
		}
	}
	text, err := q.SQL(ctx)
	if err != nil {
		return "", err
	}
	return s.expandMembers(ctx, q, text)
}

// expandMembers rewrites the members that a query takes of JSON, or of text that
// holds JSON. It returns the query's text, which is the given one if there are none.
func (s *Session) expandMembers(ctx context.Context, q *syntax.Query, text string) (string, error) {
	var changes []func()
	for _, m := range q.Members(s.catalog) {
		t := s.table(m.Table.Name)
		c, typed := t.columns[m.Column], 0
		holder := c.Type
		for ; typed < len(m.Path) && memberType(holder, m.Path[typed]) != nil; typed++ {
			holder = memberType(holder, m.Path[typed])
		}
		if holder.Kind != value.JSON && (holder.Kind != value.Text || typed == len(m.Path)) || typed == len(m.Path) && !m.BesideText {
			continue
		}
		path := strings.Join(append([]string{c.stored}, m.Path...), ".")
		function, typeName, err := s.typeOfMember(ctx, t, path, m.BesideText)
		if err != nil {
			return "", err
		}
		if m.Guessed && slices.ContainsFunc(s.tables, func(other *table) bool { return other != t && other.syntax != nil && other.mayHave(c.stored) }) {
			typeName = "" // which another table's values might not fit
		}
		changes = append(changes, func() { m.Take(typed, function, typeName) })
	}
	if changes == nil {
		return text, nil
	}
	if err := q.PinNames(ctx, true); err != nil {
		return "", err
	}
	for _, change := range changes {
		change()
	}
	return q.SQL(ctx)
}

// typeOfMember returns the function that takes a member, and any type that its result is cast to.
func (s *Session) typeOfMember(ctx context.Context, t *table, path string, besideText bool) (function, typeName string, err error) {
	kinds, certain := t.kindsAt(path)
	switch {
	case !t.mayHave(path) && (t.state.Settings.Rules > 0 || !t.found.PassesText(path)):
		s.warn("no file of %s is known to have the member %q", t.name, path)
	case !certain:
	case kinds>>value.JSON != 0 && !besideText:
		return syntax.MemberJSON, "", nil
	case kinds == value.KindsOf(value.Bool):
		typeName = "BOOLEAN"
	case kinds == value.KindsOf(value.Numeral):
		cells, err := t.cellsAt(ctx, path)
		if err != nil {
			return "", "", err
		}
		if !cells.NotInteger {
			typeName = "BIGINT"
		} else if !cells.NotNumber {
			typeName = "DOUBLE"
		}
	}
	return syntax.MemberText, typeName, nil
}

func (t *table) mayHave(path string) bool {
	_, possible := t.found.Find(path)
	return possible
}

// kindsAt returns what the members that the table's schema lists under a path hold, and whether it lists any.
func (t *table) kindsAt(path string) (kinds value.Kinds, listed bool) {
	var search func(columns []*schema.Column, path string)
	search = func(columns []*schema.Column, path string) {
		for _, c := range columns {
			if rest, ok := strings.CutPrefix(path, value.Fold(c.Name)); ok && rest == "" {
				kinds, listed = kinds|c.Kinds, true
			} else if ok && rest[0] == '.' {
				search(c.Children, rest[1:])
			}
		}
	}
	search(t.found.Columns, value.Fold(path))
	return kinds, listed
}
