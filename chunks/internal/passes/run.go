package passes

import (
	"context"
	"errors"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Scan gives sink the chunks of one row group. scan reads one pass's columns, and
// must cut the same chunks in each. join makes a chunk's locator of the passes' own.
// After a fault, the rows that every pass could read are delivered first.
func (p *Plan) Scan(ctx context.Context, scan func(pass int, sink chunks.Sink) error, join func(locators [][]byte) ([]byte, error), sink chunks.Sink) error {
	s := newStore(p)
	defer s.close()
	sinks := make([]*passSink, p.passes)
	var shortest *passSink // which has the fault, if any has
	for pass := range sinks {
		own := &passSink{store: s, pass: pass}
		if own.fault = scan(pass, own); own.fault != nil && !isFault(own.fault) {
			return own.fault
		}
		if shortest == nil || own.rows < shortest.rows || own.rows == shortest.rows && shortest.fault == nil {
			shortest = own
		}
		sinks[pass] = own
	}
	rows := newJoiner(s)
	locators := make([][]byte, p.passes)
	for i, c := range shortest.chunks {
		for pass, own := range sinks {
			locators[pass] = own.chunks[i].Locator
		}
		var err, fault error
		if c.Locator, err = join(locators); err != nil {
			return err
		}
		if c.Rows, fault, err = rows.deliver(ctx, c, sink.Batch); err == nil && c.Rows > 0 {
			err = sink.EndChunk(c)
		}
		if err != nil {
			return err
		}
		if fault != nil {
			return fault
		}
	}
	return shortest.fault
}

// Read gives visit the rows of chunks. read gives one pass's columns of them all.
func (p *Plan) Read(ctx context.Context, list []chunks.Chunk, read func(pass int, visit func(*value.Batch) error) error, visit func(*value.Batch) error) error {
	s := newStore(p)
	defer s.close()
	for pass := range p.passes {
		if err := read(pass, func(b *value.Batch) error { return s.add(pass, b) }); err != nil {
			return err
		}
	}
	rows := newJoiner(s)
	for _, c := range list {
		if _, fault, err := rows.deliver(ctx, c, visit); err != nil {
			return err
		} else if fault != nil {
			return fault
		}
	}
	return nil
}

func isFault(err error) bool { return errors.As(err, new(*chunks.FormatError)) }

// A passSink takes what one pass of a scan gives.
type passSink struct {
	store  *store
	pass   int
	chunks []chunks.Chunk
	rows   int64 // in those
	fault  error
}

func (s *passSink) Batch(b *value.Batch) error { return s.store.add(s.pass, b) }

func (s *passSink) EndChunk(c chunks.Chunk) error {
	s.chunks, s.rows = append(s.chunks, c), s.rows+c.Rows
	return nil
}
