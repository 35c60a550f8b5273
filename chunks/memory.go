package chunks

import (
	"bytes"
	"context"
	"io"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// InMemory returns a File with the given content.
func InMemory(name string, content []byte) File { return &memoryFile{name, content} }

type memoryFile struct {
	name    string
	content []byte
}

func (f *memoryFile) Name() string { return f.name }
func (f *memoryFile) Size() int64  { return int64(len(f.content)) }

func (f *memoryFile) ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
	parts := make([][]byte, len(ranges))
	for i, r := range ranges {
		if r.Offset < 0 || r.Length < 0 || r.Length > f.Size()-r.Offset {
			return nil, Faultf("it refers to %d bytes at %d, but has only %d", r.Length, r.Offset, f.Size())
		}
		parts[i] = f.content[r.Offset:r.End():r.End()]
	}
	return parts, ctx.Err()
}

func (f *memoryFile) Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error) {
	parts, err := f.ReadRanges(ctx, []wire.Range{r})
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(parts[0])), nil
}
