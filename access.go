package chunkdex

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

func init() {
	lend.Out(map[string]any{
		"chunkdex.record":      Row.record,
		"chunkdex.pendingKeys": (*Dataset).pendingKeys,
		"chunkdex.outline":     (*Dataset).outline,
	})
}

// record returns the row's values, with the columns of its origin if they are asked for.
func (r Row) record(origin bool) value.Value {
	if !origin {
		return r.value
	}
	return originFields.addTo(r.value, value.OfText(r.origin.File), value.OfText(r.origin.Version), value.OfInt(r.origin.Row))
}

// outline needs no index. To find the time column it reads at most maxScan bytes of the files that are not indexed.
func (ds *Dataset) outline(ctx context.Context, maxScan int64) (o query.Outline, err error) {
	err = ds.Query(ctx, Query{Scan: true}).run(ctx, nil, func(ctx context.Context, x *query.Execution) error {
		return x.Engine.With(ctx, x.Freshness, func(ctx context.Context, state *query.ReadState) (err error) {
			x.State = state
			live := state.Live()
			o = query.Outline{Data: ds.d.Data.URL(""), Files: live.Files, Rows: live.Rows, Bytes: live.Bytes}
			if !x.Freshness.WithoutIndex {
				o.Version = state.Version
			}
			if o.TimeColumn, err = state.TimeColumn(ctx, &maxScan); advice.Of(err) == advice.SetTime {
				return nil
			}
			return err
		})
	})
	return o, err
}
