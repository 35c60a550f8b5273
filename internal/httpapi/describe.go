package httpapi

import (
	"context"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/query"
)

var outlineOf = lend.Borrow[func(ds *chunkdex.Dataset, ctx context.Context, maxScan int64) (query.Outline, error)]("chunkdex.outline")

// These routes answer with one JSON value.

func (s *Service) explain(ctx context.Context, x *exchange) error {
	q, err := s.readQuestion(x, "explain")
	if err != nil {
		return err
	}
	explanation, err := s.ds.Query(ctx, q.Query).Explain()
	if err != nil {
		return err
	}
	for i, unused := range explanation.Unused {
		explanation.Unused[i].Reason = withRemedy(advice.Untag(unused.Reason))
	}
	return x.sendJSON(explanation)
}

func (s *Service) status(ctx context.Context, x *exchange) error {
	shared := s.statuses.Join(ctx, "", syncx.NewFuture[*chunkdex.Status](), func(ctx context.Context, status *syncx.Future[*chunkdex.Status]) {
		status.Set(s.ds.Status(ctx))
	})
	status, err := shared.Wait(ctx)
	if err != nil {
		return err
	}
	return x.sendJSON(status)
}

func (s *Service) columns(ctx context.Context, x *exchange) error {
	columns, warnings, err := s.ds.Columns(ctx)
	if err != nil {
		return err
	}
	if len(warnings) > 0 { // the body is the command's, which has no place for them
		x.w.Header().Set("Chunkdex-Warnings", string(mustJSON(worded(warnings))))
	}
	return x.sendJSON(columns)
}

// An about is what the page asks first.
type about struct {
	query.Outline
	Limits statedLimits `json:"limits"`
}

type statedLimits struct {
	BodyBytes        int64   `json:"body_bytes"`
	Rows             int64   `json:"rows"`
	ScanBytes        int64   `json:"scan_bytes"`
	Seconds          float64 `json:"seconds"`
	StalenessSeconds float64 `json:"staleness_seconds"`
}

func (s *Service) about(ctx context.Context, x *exchange) error {
	l := s.Limits
	limits := statedLimits{l.BodyBytes, l.Rows, max(l.ScanBytes, 0), l.Time.Seconds(), l.Staleness.Seconds()}
	outline, err := outlineOf(s.ds, ctx, limits.ScanBytes)
	if err != nil {
		return err
	}
	return x.sendJSON(about{outline, limits})
}
