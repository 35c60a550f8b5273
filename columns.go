package chunkdex

import (
	"context"
	"slices"

	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Column is a column of a dataset's files, or a member of one.
type Column struct {
	Name string `json:"name"` // with dots between a member and its parents
	// Types are those that it has in some file. Text that has no declared type is "text".
	Types []string `json:"types"`
	// Indexes are the names of those that serve it.
	Indexes []string `json:"indexes"`
}

// Columns returns the dataset's columns in order of first appearance, each before its members. It needs
// no index. Of the files that the index lacks it reads at most 256 MiB, and warns if there are more.
func (ds *Dataset) Columns(ctx context.Context) (columns []Column, warnings []string, err error) {
	survey, m, err := ds.survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	columns = []Column{}
	for _, name := range survey.Paths() {
		held, _ := survey.Find(name)
		column := Column{Name: name, Types: typeNames(held), Indexes: []string{}}
		for _, def := range kinds.Active(m) {
			if len(def.Columns) == 0 || slices.ContainsFunc(def.Columns, func(own string) bool { return value.SameName(own, name) }) {
				column.Indexes = append(column.Indexes, def.Name)
			}
		}
		columns = append(columns, column)
	}
	return columns, survey.Warnings, nil
}

// survey returns the dataset's columns, and the version that it went by.
func (ds *Dataset) survey(ctx context.Context) (survey query.Survey, m *manifest.Manifest, err error) {
	err = ds.Query(ctx, Query{Scan: true}).run(ctx, nil, func(ctx context.Context, x *query.Execution) error {
		return x.Engine.With(ctx, x.Freshness, func(ctx context.Context, state *query.ReadState) (err error) {
			x.State, m = state, state.Manifest
			survey, err = state.Survey(ctx)
			return err
		})
	})
	return survey, m, err
}

func typeNames(held value.Kinds) []string {
	plainer := map[value.Kind]string{value.Cell: "text", value.Numeral: "number"}
	names := []string{}
	for kind := value.Bool; kind <= value.Map; kind++ {
		name, renamed := plainer[kind]
		if !renamed {
			name = kind.String()
		}
		if held.Has(kind) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
