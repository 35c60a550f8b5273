package orc

import (
	"context"
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func detect(content []byte) bool {
	return Format.Detect(content[:min(64, len(content))], content[max(0, len(content)-64):])
}

func wantFault(t *testing.T, content []byte, cause string) {
	t.Helper()
	if _, err := chunktest.Scan(Format, content, chunks.Options{}); !isFault(err) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a fault that says %q", err, cause)
	}
}

// cutting is the format with chunks and windows of any size.
type cutting struct {
	format
	chunkRows, roundBytes int64
}

func (c cutting) Scan(ctx context.Context, f chunks.File, _ chunks.Options, columns chunks.Columns, sink chunks.Sink) error {
	ft, err := readFooter(ctx, f)
	if err != nil {
		return err
	}
	s := scan{file: f, sink: sink, footer: ft, chosen: ft.layout.choose(columns), chunkRows: c.chunkRows, roundBytes: c.roundBytes, limits: c.limits}
	return s.run(ctx)
}

var errEnough = errors.New("enough rows")

// A counter is a sink that keeps no rows.
type counter struct {
	chunks         []chunks.Chunk
	rows, mostRows int
}

func (c *counter) Batch(b *value.Batch) error {
	c.rows, c.mostRows = c.rows+b.Rows, max(c.mostRows, b.Rows)
	return nil
}

func (c *counter) EndChunk(chunk chunks.Chunk) error {
	c.chunks = append(c.chunks, chunk)
	return nil
}

// message encodes field numbers and values that alternate.
func message(fields ...any) (b []byte) {
	for i := 0; i < len(fields); i += 2 {
		id := protowire.Number(fields[i].(int))
		switch v := fields[i+1].(type) {
		case int:
			b = protowire.AppendVarint(protowire.AppendTag(b, id, protowire.VarintType), uint64(v))
		case kind:
			b = append(b, message(fields[i], int(v))...)
		case string:
			b = protowire.AppendString(protowire.AppendTag(b, id, protowire.BytesType), v)
		case []byte:
			b = protowire.AppendBytes(protowire.AppendTag(b, id, protowire.BytesType), v)
		}
	}
	return b
}

// literals encodes integers in the first run-length encoding.
func literals(sign signedness, numbers ...int64) []byte {
	b := []byte{byte(-len(numbers))}
	for _, n := range numbers {
		if sign {
			n = int64(protowire.EncodeZigZag(n))
		}
		b = protowire.AppendVarint(b, uint64(n))
	}
	return b
}

// A handmade is an uncompressed file of one stripe, for what pyarrow does not write.
type handmade struct {
	rows               int
	types              [][]byte
	streams            []handmadeStream
	zone               string
	dictionarySize     int    // of every column, if not 0
	footer, postscript []byte // more fields
}

type handmadeStream struct {
	column, kind int
	content      []byte
}

func (h handmade) bytes() []byte {
	file, stripeFooter := []byte(magic), message(3, h.zone)
	for _, s := range h.streams {
		file = append(file, s.content...)
		stripeFooter = append(stripeFooter, message(1, message(1, s.kind, 2, s.column, 3, len(s.content)))...)
	}
	var ft []byte
	for _, typ := range h.types {
		stripeFooter = append(stripeFooter, message(2, message(1, min(h.dictionarySize, 1), 2, h.dictionarySize))...)
		ft = append(ft, message(4, typ)...)
	}
	ft = append(ft, message(3, message(1, 3, 2, 0, 3, len(file)-3, 4, len(stripeFooter), 5, h.rows))...)
	ft = append(ft, h.footer...)
	ps := append(message(1, len(ft), 8000, magic), h.postscript...)
	return append(append(append(append(file, stripeFooter...), ft...), ps...), byte(len(ps)))
}

// single returns a file whose root is its only column. second is the column's
// LENGTH or SECONDARY stream.
func single(typ []byte, rows int, data, second []byte) handmade {
	return handmade{rows: rows, types: [][]byte{typ}, streams: []handmadeStream{{0, 1, data}, {0, 2, second}}}
}
