package text

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// An example is a file, its rows as JSON with ' for ", and a part of its fault.
type example struct {
	name, content string
	rows          string
	fault         string
	opts          chunks.Options
	file          string
}

// wrapped is a file whose streams pass through a function.
type wrapped struct {
	chunks.File
	wrap func(io.Reader) io.Reader
}

func (f wrapped) Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error) {
	body, err := f.File.Stream(ctx, r)
	return io.NopCloser(f.wrap(body)), err
}

// scanAndRead returns the rows and the fault of a scan, having checked that each
// chunk alone, and all of them together, give those rows again.
func scanAndRead(t testing.TB, f chunks.File, opts chunks.Options) (*chunktest.Sink, []string, string) {
	t.Helper()
	sink, fault := new(chunktest.Sink), new(chunks.FormatError)
	scanErr := Format.Scan(t.Context(), f, opts, nil, sink)
	if scanErr != nil && !errors.As(scanErr, &fault) {
		t.Fatalf("Scan: %v", scanErr)
	}
	rows := chunktest.JSON(sink.Rows)
	same := func(list []chunks.Chunk, want []string) {
		t.Helper()
		got, err := chunktest.Read(Format, f, list, nil)
		if err != nil || !slices.Equal(chunktest.JSON(got), want) {
			t.Fatalf("with chunks of %d bytes, Read gave %.300q, %v\nand Scan %.300q", opts.ChunkBytes, chunktest.JSON(got), err, want)
		}
	}
	for i, c := range sink.Chunks {
		same(sink.Chunks[i:i+1], rows[c.FirstRow:c.FirstRow+c.Rows])
	}
	same(sink.Chunks, rows)
	return sink, rows, hint.Append(fault.Reason, advice.Of(scanErr))
}

// checkExamples reads each example at every chunk size, in short reads, and compressed.
func checkExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			check := func(f chunks.File, chunkBytes int) {
				t.Helper()
				e.opts.ChunkBytes = int64(chunkBytes)
				_, rows, fault := scanAndRead(t, f, e.opts)
				if got := strings.ReplaceAll(strings.Join(rows, " "), `"`, "'"); got != e.rows {
					t.Fatalf("with chunks of %d bytes\n got %s\nwant %s\nfault: %s", chunkBytes, got, e.rows, fault)
				}
				if !strings.Contains(fault, e.fault) || (fault == "") != (e.fault == "") {
					t.Fatalf("the fault is %q, and should have %q", fault, e.fault)
				}
			}
			file := chunks.InMemory(e.file, []byte(e.content))
			for size := range min(len(e.content), 150) + 1 {
				check(file, size)
			}
			check(wrapped{file, iotest.OneByteReader}, 1)
			check(wrapped{chunks.InMemory(e.file, gzipped(e.content)), iotest.OneByteReader}, 1)
			check(wrapped{chunks.InMemory(e.file, zstded(e.content)), iotest.DataErrReader}, 1)
		})
	}
}

var (
	gzipWriter, _ = gzip.NewWriterLevel(nil, 2)
	zstdWriter, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
)

func gzipped[T string | []byte](content T) []byte {
	var b bytes.Buffer
	gzipWriter.Reset(&b)
	_, _ = gzipWriter.Write([]byte(content))
	_ = gzipWriter.Close()
	return b.Bytes()
}

func zstded[T string | []byte](content T) []byte { return zstdWriter.EncodeAll([]byte(content), nil) }
