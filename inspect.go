package chunkdex

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Inspect returns a manifest or a segment as JSON, for a person to read; its
// shape may change. what is a version's number, a segment's id, the name or URI
// of one of their objects, or "" for the newest manifest.
func (ds *Dataset) Inspect(ctx context.Context, what string) ([]byte, error) {
	described, err := dataset.WithLatest(ctx, ds.d, func(s *dataset.Snapshot) (any, error) {
		base := path.Base(strings.ReplaceAll(what, `\`, "/"))
		version, err := strconv.ParseInt(what, 10, 64)
		if err != nil {
			version = manifest.VersionOf("manifests/" + base)
		}
		if what == "" || strings.HasPrefix(base, "latest") {
			return s.Manifest, nil
		}
		if err == nil || version > 0 {
			return ds.d.Log.At(ctx, s.Manifest, version)
		}
		id, _, _ := strings.Cut(base, ".")
		for m, err := range ds.d.Log.History(ctx, s.Manifest, s.Version, s.Oldest) {
			if err != nil {
				return nil, err
			}
			for _, r := range ds.d.At(m).Readers {
				if r.ID == id || r.DeadID == id {
					return inspectSegment(ctx, ds.d.At(m), r)
				}
			}
		}
		return nil, advice.With(advice.SeeStatus, fmt.Errorf("no version has a segment %q", id))
	})
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(described, "", "  ")
}

func inspectSegment(ctx context.Context, s *dataset.Snapshot, r *invindex.Reader) (any, error) {
	table, err := r.Tables(ctx, 0)
	if err != nil {
		return nil, err
	}
	dead, err := r.DeadChunks(ctx)
	if err != nil {
		return nil, err
	}
	columns, err := r.Schema(ctx)
	if err != nil {
		return nil, err
	}
	var chunks []map[string]any
	for e, err := range r.Entries(ctx, r.AllChunks()) {
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, map[string]any{
			"chunk": e.Chunk, "file": e.File.Name, "version": e.File.Version, "problem": e.File.Reason, "dead": dead.Contains(e.Chunk),
			"format": e.Format, "first_row": e.FirstRow, "rows": e.Rows, "locator_bytes": len(e.Locator),
		})
	}
	sections := map[string]any{}
	for number := range r.Sections {
		def := s.Index(number)
		if def == nil {
			continue
		}
		sections[def.Name] = r.Sections[number]
		if kind, known := kinds.Of(def); known {
			sections[def.Name], err = kind.Describe(ctx, s.Section(r, def))
		}
		if err != nil {
			return nil, err
		}
	}
	return map[string]any{"segment": r.Segment, "columns": columns.Paths(), "chunk_table": table, "chunks": chunks, "sections": sections}, nil
}
