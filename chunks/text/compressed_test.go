package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

var codecs = map[string]func([]byte) []byte{"gzip": gzipped[[]byte], "zstd": zstded[[]byte]}

func TestManyMembers(t *testing.T) {
	for inner, compress := range codecs {
		var members []byte
		for k := 1; k <= 1000; k++ {
			members = append(members, compress(fmt.Appendf(nil, `{"id":%d}`, k))...)
		}
		for name, content := range map[string][]byte{inner: members, inner + " in gzip": gzipped(members), inner + " in zstd": zstded(members)} {
			rows := chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{ChunkBytes: 900}))
			if len(rows) != 1000 || rows[999] != `{"id":1000}` {
				t.Errorf("%s gave %d rows", name, len(rows))
			}
		}
	}
}

func TestFraming(t *testing.T) {
	const skippable = "\x5a\x2a\x4d\x18\x03\x00\x00\x00abc"
	first, second := string(gzipped("id,a\n1,\"x")), string(gzipped("\ny\"\n2,z\n"))
	named := "\x1f\x8b\x08\x1e" + first[4:10] + "\x02\x00ab" + "name\x00" + "comment\x00" + "cc" + first[10:]
	const rows = `{'id':'1','a':'x\ny'} {'id':'2','a':'z'}`
	checkExamples(t, []example{
		{name: "a record in two members", content: first + string(gzipped("")) + second, rows: rows},
		{name: "every header field", content: named + "\n" + second + "\x00\x00", rows: rows},
		{name: "skippable frames", content: skippable + string(zstded("id,a\n1,\"x")) + skippable + string(zstded("\ny\"\n2,z\n")) + skippable, rows: rows},
		{name: "other data after", content: first + second + "some text here", rows: rows, fault: "other data follows"},
		{name: "bad checksum", content: first + second[:len(second)-8] + "12345678", rows: rows, fault: "checksum"},
		{name: "no trailer", content: first + second[:len(second)-3], rows: rows, fault: "truncated"},
		{name: "too many layers", content: string(gzipped(gzipped(gzipped(gzipped(first))))), fault: "limit of 4 times"},
	})
}

// orders returns a table, or JSON Lines, of about the given size.
func orders(size int, asJSON bool) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	text, form := []byte("id,request_id,amount,country,note\n"), "%d,%016x%016x,%d.50,NZ,\"paid by card, thanks\"\n"
	if asJSON {
		text, form = nil, `{"id":%d,"request_id":"%016x%016x","amount":%d.50,"country":"NZ","note":"paid by card, thanks"}`+"\n"
	}
	for id := 0; len(text) < size; id++ {
		text = fmt.Appendf(text, form, id, random.Uint64(), random.Uint64(), random.IntN(1000))
	}
	return text
}

func TestTruncationGivesWhatCameBefore(t *testing.T) {
	text := orders(600_000, false)
	whole := chunktest.JSON(chunktest.Check(t, Format, text, chunks.Options{}))
	for name, compress := range codecs {
		content := compress(text)
		_, rows, fault := scanAndRead(t, chunks.InMemory("", content[:len(content)*3/4]), chunks.Options{ChunkBytes: 100_000})
		if len(rows) < len(whole)/2 || !slices.Equal(rows, whole[:len(rows)]) || !strings.Contains(fault, name+" data is truncated") {
			t.Errorf("%s gave %d of %d rows and the fault %q", name, len(rows), len(whole), fault)
		}
	}
}

// counter is a Sink that keeps no rows.
type counter struct{ chunks []chunks.Chunk }

func (*counter) Batch(*value.Batch) error { return nil }

func (c *counter) EndChunk(chunk chunks.Chunk) error {
	c.chunks = append(c.chunks, chunk)
	return nil
}

// checkIDs reads chunks of orders, whose ids are their rows' numbers.
func checkIDs(t *testing.T, content []byte, list []chunks.Chunk) *chunktest.File {
	t.Helper()
	file, missing := chunktest.NewFile(content), int64(0)
	for _, c := range list {
		missing += c.Rows
	}
	err := Format.Read(t.Context(), file, list, func(name string) bool { return name == "id" }, func(b *value.Batch) error {
		missing -= int64(b.Rows)
		if got := string(b.Columns[0].At(b.Rows - 1).Bytes()); got != fmt.Sprint(b.FirstRow+int64(b.Rows)-1) || len(b.Columns) != 1 {
			return fmt.Errorf("the batch at row %d ends with the id %s", b.FirstRow, got)
		}
		return nil
	})
	if err != nil || missing != 0 {
		t.Fatalf("%d rows are missing: %v", missing, err)
	}
	return file
}

func TestLargeFilesAreReadInPart(t *testing.T) {
	text := orders(16<<20, false)
	var frames []byte
	for part := range slices.Chunk(text, 1<<20) {
		frames = append(frames, zstded(part)...)
	}
	member := gzipped(text)
	for name, content := range map[string][]byte{"plain": text, "gzip": member, "gzip in gzip": gzipped(member), "zstd frames": frames} {
		var sink counter
		if err := Format.Scan(t.Context(), chunks.InMemory("", content), chunks.Options{}, nil, &sink); err != nil {
			t.Fatal(err)
		}
		stored := 0
		for i, c := range sink.chunks {
			stored += len(c.Locator)
			if file := checkIDs(t, content, sink.chunks[i:i+1]); file.Bytes() > 3<<20 || file.Trips() != 1 {
				t.Errorf("%s: chunk %d took %d bytes in %d trips", name, i, file.Bytes(), file.Trips())
			}
		}
		if stored*50 > len(content) || len(sink.chunks) < 3 {
			t.Errorf("%s: %d chunks have %d bytes of locators, for a file of %d", name, len(sink.chunks), stored, len(content))
		}
		if file := checkIDs(t, content, sink.chunks); file.Bytes() > int64(len(content)) || file.Trips() > 1 {
			t.Errorf("%s: all chunks took %d of %d bytes in %d trips", name, file.Bytes(), len(content), file.Trips())
		}
	}
}

func TestMoreThanOneWave(t *testing.T) {
	text, note := []byte("id,note\n"), strings.Repeat("x", 1000)
	for id := 0; len(text) < waveBytes+1<<20; id++ {
		text = fmt.Appendf(text, "%d,%s\n", id, note)
	}
	for _, chunkBytes := range []int64{0, waveBytes + 1} {
		var sink counter
		if err := Format.Scan(t.Context(), chunks.InMemory("", text), chunks.Options{ChunkBytes: chunkBytes}, nil, &sink); err != nil {
			t.Fatal(err)
		}
		if trips := checkIDs(t, text, sink.chunks).Trips(); trips != 2 {
			t.Errorf("%d chunks took %d trips", len(sink.chunks), trips)
		}
	}
}

// atOnce is a file whose reads take a second, and that notes how many were in flight together.
type atOnce struct {
	chunks.File
	mu        sync.Mutex
	now, most int
}

func (f *atOnce) ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
	count := func(n int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.now += n
		f.most = max(f.most, f.now)
	}
	count(1)
	defer count(-1)
	time.Sleep(time.Second)
	return f.File.ReadRanges(ctx, ranges)
}

func TestAHitFarIntoOneFrameIsFetchedThroughSeveralConnections(t *testing.T) {
	// A frame of uncompressed blocks, which is quick to make.
	content, note, rows := []byte("\x28\xb5\x2f\xfd\x00\x58"), strings.Repeat("x", 1000), 0
	for block := []byte("id,note\n"); len(content) < waveBytes+3*pieceBytes; block = block[:0] {
		for ; len(block) < 100_000; rows++ {
			block = fmt.Appendf(block, "%d,%s\n", rows, note)
		}
		header := len(block) << 3
		content = append(append(content, byte(header), byte(header>>8), byte(header>>16)), block...)
	}
	content = append(content, 1, 0, 0) // the last block
	var sink counter
	if err := Format.Scan(t.Context(), chunks.InMemory("", content), chunks.Options{}, nil, &sink); err != nil {
		t.Fatal(err)
	}
	last := sink.chunks[len(sink.chunks)-1:]
	if fetched := checkIDs(t, content, last).Bytes(); fetched != int64(len(content)) || last[0].FirstRow+last[0].Rows != int64(rows) {
		t.Errorf("fetched %d of %d bytes, for %+v", fetched, len(content), last)
	}
	ignore := func(*value.Batch) error { return nil }
	synctest.Test(t, func(t *testing.T) {
		file := &atOnce{File: chunks.InMemory("", content)}
		if err := Format.Read(t.Context(), file, last, nil, ignore); err != nil || file.most != waveBytes/pieceBytes {
			t.Errorf("%d reads at once: %v", file.most, err)
		}
	})
	failing := chunktest.NewFile(content)
	failing.FailAt = 10
	if err := Format.Read(t.Context(), failing, last, nil, ignore); !errors.Is(err, chunktest.ErrInjected) || isFault(err) {
		t.Errorf("a failed piece gave %v", err)
	}
}

func TestLimits(t *testing.T) {
	repeated := func(start string, unit []byte, mebibytes int) []byte {
		return append(zstded(start), bytes.Repeat(zstded(bytes.Repeat(unit, 1<<20/len(unit))), mebibytes)...)
	}
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{repeated("{}\n{\"a\":\"", []byte("x"), 70), "line 2 is longer than the limit of 64 MiB"},
		{repeated("id,a\n1,b\n2,c\n3,d\n", []byte("1,"), 1), "line 5 has more than the limit of 65536 columns"},
		{repeated("", []byte("a,"), 1), "limit of 65536 columns"},
		{repeated("", []byte("["), 1), "limit of 1000 levels"},
		{repeated("{}\n{}\n", []byte("[1,\n"), 16), "too broken"},
		{repeated("", []byte(strings.Repeat("x", 1023)+"\n"), 4000), "limit of 500 times its size"},
		{[]byte("\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00"), "window is larger than the limit"},
	} {
		err := Format.Scan(t.Context(), chunks.InMemory("", c.content), chunks.Options{}, nil, new(counter))
		if !isFault(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, without %q", err, c.want)
		}
	}
}
