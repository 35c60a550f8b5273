package parquet

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go/format"
	"go.uber.org/goleak"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A chunkSink keeps chunks and not rows. With check set, it wants the rows of largeFile.
type chunkSink struct {
	chunks []chunks.Chunk
	check  bool
	rows   int64
}

func (s *chunkSink) EndChunk(c chunks.Chunk) error {
	s.chunks = append(s.chunks, c)
	return nil
}

func (s *chunkSink) Batch(b *value.Batch) error {
	s.rows += int64(b.Rows)
	for i := 0; s.check && i < b.Rows; i++ {
		for c := range b.Columns {
			v, row := b.Columns[c].At(i), b.FirstRow+int64(i)
			if filler := v.Bytes(); v.Kind() == value.Int && v.Int() != row || len(filler) > 0 && filler[len(filler)-1] != byte(row) {
				return errors.New("a row has the wrong value")
			}
		}
	}
	return nil
}

const largeRows = 40_000

// largeFile has 40 MB in the given number of row groups. Its column n counts
// rows, and each value of its column filler ends with the low byte of n.
func largeFile(groups int) []byte {
	file := newFile(scalar(required, format.Int32, "n"), scalar(required, format.FixedLenByteArray, "filler").sized(1000))
	file.data = slices.Grow(file.data, 41e6)
	random, row := rand.New(rand.NewPCG(1, 2)), 0
	for range groups {
		var numbers, fillers pages
		for left := largeRows / groups; left > 0; {
			n := min(left, 1+random.IntN(1<<random.IntN(15)))
			number, filler := []byte{}, make([]byte, 1000*n)
			for i := range n {
				number, filler[1000*i+999] = append(number, plain(row)...), byte(row)
				row++
			}
			numbers, fillers, left = append(numbers, dataPage(n, "", "", number)), append(fillers, dataPage(n, "", "", filler)), left-n
		}
		if groups == 4 && row == largeRows { // a header that crosses windows
			fillers[0].DataPageHeader.V.Statistics.MaxValue = make([]byte, windowBytes)
		}
		file.rows(int64(largeRows/groups), numbers, fillers)
	}
	return file.bytes()
}

var largeFiles = sync.OnceValue(func() map[int][]byte {
	return map[int][]byte{1: largeFile(1), 4: largeFile(4), 1000: largeFile(1000)}
})

func only(name string) chunks.Columns { return func(n string) bool { return n == name } }

func TestLargeFilesAreReadOnceInFewRequests(t *testing.T) {
	for groups, content := range largeFiles() {
		file, sink := chunktest.NewFile(content), &chunkSink{check: true}
		if err := Format.Scan(t.Context(), file, chunks.Options{ChunkRows: 1000}, nil, sink); err != nil || sink.rows != largeRows {
			t.Fatalf("%d groups gave %d rows and %v", groups, sink.rows, err)
		}
		if file.Trips() < 8 || file.Trips() > 16 || file.Bytes() > file.Size()+footerGuess {
			t.Errorf("%d groups: Scan took %d requests and %d bytes", groups, file.Trips(), file.Bytes())
		}
		file, read := chunktest.NewFile(content), &chunkSink{check: true}
		if err := Format.Read(t.Context(), file, sink.chunks, nil, read.Batch); err != nil || read.rows != largeRows || file.Trips() != 2 {
			t.Errorf("%d groups: Read gave %d rows and %v in %d trips", groups, read.rows, err, file.Trips())
		}
	}
}

func TestOnlyChosenColumnsAreFetched(t *testing.T) {
	content, all := largeFiles()[4], new(chunkSink)
	if err := Format.Scan(t.Context(), chunks.InMemory("", content), chunks.Options{}, nil, all); err != nil {
		t.Fatal(err)
	}
	for name, most := range map[string]int64{"n": 5 * largeRows, "no such column": 0} {
		file, sink := chunktest.NewFile(content), &chunkSink{check: true}
		if err := Format.Scan(t.Context(), file, chunks.Options{}, only(name), sink); err != nil || sink.rows != largeRows || file.Bytes() > footerGuess+most {
			t.Errorf("Scan of %s gave %d rows and %v for %d bytes", name, sink.rows, err, file.Bytes())
		}
		file, sink = chunktest.NewFile(content), &chunkSink{check: true}
		if err := Format.Read(t.Context(), file, all.chunks, only(name), sink.Batch); err != nil || sink.rows != largeRows || file.Bytes() > most {
			t.Errorf("Read of %s gave %d rows and %v for %d bytes", name, sink.rows, err, file.Bytes())
		}
	}
}

func TestADictionaryIsFetchedOnlyIfNeeded(t *testing.T) {
	content := oneColumn(scalar(required, format.Int32, "x"), 3, dictionaryPage(7), codesPage("", "0"), codesPage("", "0"), dataPage(1, "", "", plain(8))).bytes()
	for i, c := range scanAll(t, content, 1).Chunks {
		ranges, _, err := Format.Ranges(c, nil)
		if fetched := ranges[0].Offset == int64(len(magic)); err != nil || fetched != (i < 2) || len(ranges) != 1+i%2 {
			t.Errorf("chunk %d has the ranges %v (%v)", i, ranges, err)
		}
	}
}

// A slowFile takes a second to answer.
type slowFile struct{ *chunktest.File }

func (f slowFile) ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
	time.Sleep(time.Second)
	return f.File.ReadRanges(ctx, ranges)
}

func TestLargeFilesKeepRequestsInFlight(t *testing.T) {
	for groups, content := range largeFiles() {
		synctest.Test(t, func(t *testing.T) { // where only sleeping moves the clock
			file, start := slowFile{chunktest.NewFile(content)}, time.Now()
			err := Format.Scan(t.Context(), file, chunks.Options{}, nil, new(chunkSink))
			if trips := int64(time.Since(start).Seconds()); err != nil || trips > 6 {
				t.Errorf("%d groups: %d requests took %d round trips (%v)", groups, file.Trips(), trips, err)
			}
		})
	}
}

func TestOtherErrorsArePassedOn(t *testing.T) {
	wantPlain := func(err, want error) {
		t.Helper()
		if _, fault := errors.AsType[*chunks.FormatError](err); fault || !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	for _, content := range [][]byte{largeFiles()[4], shapeSamples()[0].file.bytes()} {
		clean, sink := chunktest.NewFile(content), new(chunkSink)
		if err := Format.Scan(t.Context(), clean, chunks.Options{}, nil, sink); err != nil {
			t.Fatal(err)
		}
		for call := range clean.Trips() {
			file := chunktest.NewFile(content)
			file.FailAt = call + 1
			wantPlain(Format.Scan(t.Context(), file, chunks.Options{}, nil, new(chunkSink)), chunktest.ErrInjected)
		}
		file := chunktest.NewFile(content)
		file.FailAt = 1
		wantPlain(Format.Read(t.Context(), file, sink.chunks, nil, sink.Batch), chunktest.ErrInjected)

		refuse := batchSink(func(*value.Batch) error { return errEnough })
		wantPlain(Format.Scan(t.Context(), clean, chunks.Options{}, nil, refuse), errEnough)
		wantPlain(Format.Read(t.Context(), clean, sink.chunks, nil, refuse), errEnough)

		ctx, cancel := context.WithCancel(t.Context())
		wantPlain(Format.Scan(ctx, clean, chunks.Options{ChunkRows: 1}, nil, batchSink(func(*value.Batch) error {
			cancel()
			return nil
		})), context.Canceled)
	}
}

// benchFile is the file that CHUNKDEX_BENCH_PARQUET names, or a generated one.
func benchFile(b *testing.B) chunks.File {
	if path := os.Getenv("CHUNKDEX_BENCH_PARQUET"); path != "" {
		return chunks.InMemory(path, chunktest.ReadFile(b, path))
	}
	return chunks.InMemory("", libraryFiles(b, 100_000)["ZSTD"])
}

func benchmarkScan(b *testing.B, file chunks.File) {
	b.ReportAllocs()
	var rows int64
	for b.Loop() {
		sink := new(chunkSink)
		if err := Format.Scan(b.Context(), file, chunks.Options{}, nil, sink); err != nil {
			b.Fatal(err)
		}
		rows += sink.rows
	}
	b.ReportMetric(float64(b.Elapsed())/float64(rows), "ns/row")
}

func BenchmarkScan(b *testing.B) { benchmarkScan(b, benchFile(b)) }

func BenchmarkScan50Rows(b *testing.B) {
	benchmarkScan(b, chunks.InMemory("", libraryFiles(b, 50)["ZSTD"]))
}

func BenchmarkReadChunk(b *testing.B) {
	file, sink := benchFile(b), new(chunkSink)
	if err := Format.Scan(b.Context(), file, chunks.Options{}, nil, sink); err != nil {
		b.Fatal(err)
	}
	middle := sink.chunks[len(sink.chunks)/2:][:1]
	b.ReportAllocs()
	for b.Loop() {
		if err := Format.Read(b.Context(), file, middle, nil, sink.Batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(middle[0].Locator)), "locator-bytes")
}
