package chunkdex

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sdkaccess"
	"github.com/chunkdex/chunkdex/internal/value"
)

func init() {
	sdkaccess.RowValue = func(row any, origin bool) value.Value {
		if origin {
			return row.(Row).withOrigin()
		}
		return row.(Row).value
	}
	sdkaccess.PendingKeys = func(ctx context.Context, ds any, bucket, folder string) ([]string, error) {
		return ds.(*Dataset).pendingKeys(ctx, bucket, folder)
	}
	sdkaccess.Describe = func(ctx context.Context, ds any, maxScan int64) (sdkaccess.Outline, error) {
		return ds.(*Dataset).outline(ctx, maxScan)
	}
}

func (r Row) withOrigin() value.Value {
	return originFields.addTo(r.value, value.OfText(r.origin.File), value.OfText(r.origin.Version), value.OfInt(r.origin.Row))
}

func (ds *Dataset) outline(ctx context.Context, maxScan int64) (o sdkaccess.Outline, err error) {
	err = ds.Query(ctx, Query{Scan: true}).run(ctx, nil, func(ctx context.Context, x *query.Execution) error {
		return x.Engine.With(ctx, x.Freshness, func(ctx context.Context, state *query.ReadState) (err error) {
			x.State = state
			live := state.Live()
			o = sdkaccess.Outline{Data: ds.d.Data.URL(""), Files: live.Files, Rows: live.Rows, Bytes: live.Bytes}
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
