package trigger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chunkdex/chunkdex"
)

// Maintain reconciles the index with a full listing, compacts it and vacuums it. Each step has a
// share of the time left and runs even if the one before failed, so that none starves another.
// Work that does not fit is no error: the next run goes on from there.
//
// If there is a queue, large work is first put on it in pieces, for the indexers to share.
func (h *Handler) Maintain(ctx context.Context) error {
	ctx, cancel := leaveTimeToReply(ctx)
	defer cancel()
	if err := h.ds.Ensure(ctx, h.wanted); err != nil {
		return err
	}
	return errors.Join(
		h.step(ctx, "plan", 0.3, h.plan),
		h.step(ctx, "refresh", 0.6, h.refresh),
		h.step(ctx, "compact", 0.75, h.compact),
		h.step(ctx, "vacuum", 1, h.vacuum),
	)
}

func (h *Handler) step(ctx context.Context, name string, share float64, run func(context.Context) error) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(share*float64(time.Until(deadline))))
		defer cancel()
	}
	if err := run(ctx); err != nil {
		if !errors.Is(err, context.Canceled) {
			h.log.Error("a step of maintenance failed", "step", name, "error", err)
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (h *Handler) plan(ctx context.Context) error {
	if h.queue == nil {
		return nil
	}
	pieces, err := h.ds.Plan(ctx)
	if err != nil || len(pieces) == 0 {
		return err
	}
	queued, err := h.queue.put(ctx, h.ds, pieces)
	h.log.Info("queued", "pieces", queued)
	return err
}

// maintainEvery runs Maintain until ctx ends: at once, and then an interval after each run, or sooner after a failure.
func (h *Handler) maintainEvery(ctx context.Context, interval time.Duration) {
	for {
		wait := interval
		if err := h.Maintain(ctx); err != nil && ctx.Err() == nil {
			wait = min(wait, time.Minute)
			h.log.Warn("maintenance will be tried again", "in", wait, "error", err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (h *Handler) refresh(ctx context.Context) error {
	result, err := h.ds.Refresh(ctx, nil)
	if err != nil {
		return err
	}
	h.warn(result.Warnings)
	if result.WithoutKeys > 0 {
		h.report("indexed files with no key column", result.Version, count("FilesWithoutKeys", int(result.WithoutKeys)))
	}
	// `chunkdex status` names the unreadable files, which would otherwise be logged at every run.
	h.log.Info("refreshed", "version", result.Version, "indexed", result.Indexed, "removed", result.Removed,
		"unreadable", len(result.Unreadable), "unfinished", result.Unfinished)
	return nil
}

func (h *Handler) compact(ctx context.Context) error {
	result, err := h.ds.Compact(ctx, &chunkdex.CompactOptions{Routine: true})
	if err != nil {
		return err
	}
	h.log.Info("compacted", "version", result.Version, "segments", result.SegmentsAfter, "bytes", result.BytesAfter, "unfinished", result.Unfinished)
	return nil
}

func (h *Handler) vacuum(ctx context.Context) error {
	result, err := h.ds.Vacuum(ctx, &chunkdex.VacuumOptions{Thin: !h.keepAll})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		h.log.Warn("vacuumed", "unfinished", true)
		return nil
	}
	if err != nil {
		return err
	}
	h.log.Info("vacuumed", "version", result.Version, "objects", len(result.Objects), "bytes", result.Bytes)
	return nil
}
