//go:build cgo

package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/sql"
)

// protectComments keeps a query that begins with a comment from being taken for a flag.
func protectComments(args []string) []string {
	protected := append([]string{}, args...)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "--") && strings.ContainsAny(name, " \n") {
			protected[i] = " " + arg
		}
	}
	return protected
}

// openTables returns the tables that it has opened even when it fails.
func openTables(ctx context.Context, tableFlags, indexFlags []string) (tables []sql.Table, err error) {
	names, locations := make([]string, len(tableFlags)), make([]string, len(tableFlags))
	for i, flag := range tableFlags {
		if names[i], locations[i], _ = strings.Cut(flag, "="); names[i] == "" || locations[i] == "" {
			return nil, fmt.Errorf("--table takes NAME=DATA, not %q", flag)
		}
	}
	indexes, err := indexesOf(names, indexFlags)
	if err != nil {
		return nil, err
	}
	var d *dataset.Dataset
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	for i, name := range names {
		if d, err = dataset.Open(ctx, locations[i], dataset.Options{Index: indexes[i], Beside: d, Logger: logger}); err != nil {
			return tables, fmt.Errorf("table %s: %w", name, err)
		}
		tables = append(tables, sql.Table{Name: name, Dataset: d})
	}
	return tables, nil
}

// indexesOf returns each table's index, or "" for the default. An index belongs
// to one dataset, so one that names no table is never given to several.
func indexesOf(names, flags []string) ([]string, error) {
	source := "--index"
	if environment := os.Getenv("CHUNKDEX_INDEX"); len(flags) == 0 && environment != "" && len(names) > 0 {
		source, flags = "CHUNKDEX_INDEX", []string{environment}
	}
	indexes := make([]string, len(names))
	for _, flag := range flags {
		name, location, named := strings.Cut(flag, "=")
		at := slices.IndexFunc(names, func(own string) bool { return strings.EqualFold(own, name) })
		switch {
		case named && at >= 0:
			indexes[at] = location
		case len(names) == 1:
			indexes[0] = flag
		default:
			return nil, fmt.Errorf("%s does not say which table %q belongs to; write --index NAME=URL", source, flag)
		}
	}
	return indexes, nil
}
