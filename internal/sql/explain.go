//go:build cgo

package sql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"

	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/manifest"
)

func (s *Session) print(lines []string) error {
	for _, line := range lines {
		if err := s.Explain(line); err != nil {
			return err
		}
	}
	return nil
}

// longestLine is about how much of a condition or a filter is printed.
const longestLine = 300

func shortened(text string) string {
	if runes := []rune(text); len(runes) > longestLine {
		return string(runes[:longestLine]) + "…"
	}
	return text
}

// noteUnused names the conditions that no index is asked about. It comes before the scans are put into the query.
func (s *Session) noteUnused(ctx context.Context, analysis *syntax.Analysis, scans []*scan) error {
	unreached := analysis.Unreached()
	for _, sc := range scans {
		for _, test := range unreached[sc.Scan] {
			sc.unused = append(sc.unused, unusedTest{test, test.Why})
		}
		var tests []*syntax.Test
		for _, unused := range sc.unused {
			tests = append(tests, unused.Test)
		}
		conditions, err := syntax.Conditions(ctx, s.db, tests)
		if err != nil {
			return unfit(err)
		}
		for i, condition := range conditions {
			sc.notes = append(sc.notes, fmt.Sprintf("cannot use %s: %s", shortened(condition), sc.unused[i].why))
		}
	}
	return nil
}

func (s *Session) explain(ctx context.Context, r *rewriting, tables []*table) error {
	var lines []string
	for _, v := range slices.Compact(r.views) {
		lines = append(lines, fmt.Sprintf("view %s: used (%d rows, %d bytes)", v.name, v.Rows, v.size()))
	}
	for _, name := range slices.Sorted(maps.Keys(r.unused)) {
		lines = append(lines, fmt.Sprintf("view %s: not used: %s", name, r.unused[name]))
	}
	for _, sc := range r.scans {
		cost, err := sc.explain(ctx)
		if err != nil {
			return err
		}
		sc.table.report(cost.Problems)
		lines = append(lines, sc.describe(cost)...)
	}
	for _, t := range s.tables {
		if !slices.Contains(tables, t) || slices.ContainsFunc(r.scans, func(sc *scan) bool { return sc.table == t }) {
			continue
		}
		lines = append(lines, "table "+t.name+": not read")
		for _, def := range t.indexes {
			if def.Kind != kinds.View {
				lines = append(lines, fmt.Sprintf("  %s: not used: the table is not read", def.Name))
			}
		}
	}
	if lines == nil {
		lines = []string{"The query reads no table."}
	}
	return s.print(lines)
}

func (sc *scan) describe(cost *query.Explanation) []string {
	t := sc.table
	lines := []string{"table " + t.name}
	if sc.Alias != t.name {
		lines[0] += " as " + sc.Alias
	}
	add := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	var names []string
	for _, i := range sc.columns {
		names = append(names, t.columns[i].Name)
	}
	if names != nil {
		add("columns: %s", strings.Join(names, ", "))
	}
	if sc.filter != nil {
		add("filter: %s", shortened(sc.filter.String()))
	}
	for _, note := range sc.notes {
		add("%s", note)
	}
	for _, step := range cost.Steps {
		if slices.ContainsFunc(t.indexes, func(def manifest.Index) bool { return def.Kind == kinds.Covering && def.Name == step.Index }) {
			add("%s: used: %s", step.Index, step.Detail)
			continue
		}
		add("%s: used: removed %d chunks, leaving %d%s", step.Index, step.Removed, step.Left, strings.TrimSuffix(" ("+step.Detail+")", " ()"))
	}
	if sc.informed {
		add("%s: used: for the estimate of rows", kinds.Statistics)
	}
	for _, unused := range cost.Unused {
		if unused.Reason == index.NoPredicate && sc.unused != nil {
			unused.Reason = "no condition can be used"
		}
		if at, err := placeOf(t.indexes, unused.Index); err != nil || at < 0 {
			add("%s: not used: %s", unused.Index, unused.Reason)
		}
	}
	if t.state.Version == 0 {
		add("it has no index")
	} else if !t.noIndexes {
		add("reads %d of %d chunks: %d bytes in %d requests", cost.Read.Chunks, cost.Total.Chunks, cost.Read.Bytes, cost.Read.Requests)
	}
	if cost.Scan.Files > 0 {
		add("scans %d files that are not indexed: up to %d bytes", cost.Scan.Files, cost.Scan.Bytes)
	}
	add("about %d rows", sc.rows)
	return lines
}
