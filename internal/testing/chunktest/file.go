package chunktest

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// ErrInjected is the error of a File that was told to fail.
var ErrInjected = errors.New("injected failure")

// A File counts what is read from it, and can fail.
type File struct {
	chunks.File
	// FailAt is the call to ReadRanges or Stream that returns ErrInjected,
	// counted from 1.
	FailAt int64

	trips, bytes atomic.Int64
}

// NewFile returns a File with the given content.
func NewFile(content []byte) *File { return &File{File: chunks.InMemory("test", content)} }

// Trips is the number of calls to ReadRanges and Stream so far.
func (f *File) Trips() int64 { return f.trips.Load() }

// Bytes is the number of bytes asked for so far.
func (f *File) Bytes() int64 { return f.bytes.Load() }

func (f *File) count(ranges ...wire.Range) error {
	for _, r := range ranges {
		f.bytes.Add(r.Length)
	}
	if f.trips.Add(1) == f.FailAt {
		return ErrInjected
	}
	return nil
}

// ReadRanges implements chunks.File.
func (f *File) ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
	if err := f.count(ranges...); err != nil {
		return nil, err
	}
	return f.File.ReadRanges(ctx, ranges)
}

// Stream implements chunks.File.
func (f *File) Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error) {
	if err := f.count(r); err != nil {
		return nil, err
	}
	return f.File.Stream(ctx, r)
}
