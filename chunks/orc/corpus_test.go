package orc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

var refusedInCorpus = map[string]string{
	"TestVectorOrcFile.testLzo.orc": "LZO",
	"decimal64_v2.orc":              "unstable pre-2.0",
	"decimal64_v2_cplusplus.orc":    "unstable pre-2.0",
}

// pyarrow cannot read these, whose roots are not structs. The answers are the
// first and last of the values that Apache's tests wrote.
var rootsInCorpus = map[string][2]string{
	"TestOrcFile.testTimestamp.orc":                   {`{"value":"2037-01-01T00:00:00.000999Z"}`, `{"value":"2008-10-02T00:00:00Z"}`},
	"TestOrcFile.testWithoutCompressionBlockSize.orc": {`{"value":1}`, `{"value":100}`},
}

func TestCorpus(t *testing.T) {
	var readable []string
	for _, path := range chunktest.Corpus(t, "orc/*.orc") {
		name, content := filepath.Base(path), chunktest.ReadFile(t, path)
		if !detect(content) {
			t.Errorf("%s is not detected", name)
		}
		if cause, ok := refusedInCorpus[name]; ok {
			wantFault(t, content, cause)
			continue
		}
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "demo-") && os.Getenv("CHUNKDEX_SLOW") == "" {
				t.Skip("set CHUNKDEX_SLOW to check the files of two million rows")
			}
			rows := chunktest.Check(t, Format, content, chunks.Options{})
			want, ok := rootsInCorpus[name]
			if !ok {
				readable = append(readable, path)
			} else if got := chunktest.JSON(rows); got[0] != want[0] || got[len(got)-1] != want[1] {
				t.Errorf("got %v, want the first and last to be %v", got, want)
			}
		})
	}
	chunktest.SameAsPyarrow(t, Format, readable...)
}

const writeEveryType = `
import datetime, decimal, random, sys, uuid
import pyarrow as pa, pyarrow.orc
r = random.Random(1)
decimal.getcontext().prec = 50
def column(make, kind):
    return pa.array([None if r.random() < 0.1 or 1900 < i < 3100 and i % 1000 else make(i) for i in range(4000)], kind)
def wide(bits): return r.getrandbits(r.randint(1, bits)) * r.choice([1, -1])
table = pa.table({
    "row": pa.array(range(4000)),
    "flag": column(lambda i: r.random() < 0.5, pa.bool_()),
    "tiny": column(lambda i: wide(7), pa.int8()),
    "small": column(lambda i: i // 7, pa.int16()),
    "spiky": column(lambda i: wide(30) if r.random() < 0.02 else r.randint(-20, 20), pa.int32()),
    "big": column(lambda i: wide(63), pa.int64()),
    "falling": column(lambda i: -i * i, pa.int64()),
    "single": column(lambda i: r.random(), pa.float32()),
    "double": column(lambda i: r.choice([r.random(), float("nan"), -0.0]), pa.float64()),
    "id": column(lambda i: str(uuid.UUID(int=r.getrandbits(128))), pa.string()),
    "word": column(lambda i: "é" * (i % 2) + "w" * (i // 4), pa.string()),
    "blob": column(lambda i: r.randbytes(i % 9), pa.binary()),
    "none": pa.nulls(4000, pa.string()),
    "day": column(lambda i: wide(19), pa.date32()),
    "clock": column(lambda i: wide(62), pa.timestamp("ns")),
    "instant": column(lambda i: wide(42), pa.timestamp("ms", "UTC")),
    "price": column(lambda i: decimal.Decimal(wide(59)).scaleb(-2), pa.decimal128(18, 2)),
    "huge": column(lambda i: decimal.Decimal(wide(126)).scaleb(-10), pa.decimal128(38, 10)),
    "tags": column(lambda i: [[r.choice(["a", "b", None])] * (i % 3)] * (i % 4), pa.list_(pa.list_(pa.string()))),
    "pairs": column(lambda i: [(str(k), wide(9)) for k in range(i % 3)], pa.map_(pa.string(), pa.int32())),
    "inner": column(lambda i: {"at": wide(60), "x": None if i % 5 else r.random(), "d": decimal.Decimal(i)},
        pa.struct([("at", pa.timestamp("ns")), ("x", pa.float32()), ("d", pa.decimal128(30, 0))])),
})
for path in sys.argv[1:]:
    codec, version, dictionary = path.split("_")[-3:]
    pa.orc.write_table(table, path, compression=codec, file_version=version, row_index_stride=1000,
        stripe_size=300_000, batch_size=500, dictionary_key_size_threshold=float(dictionary))
`

func TestFilesFromPyarrow(t *testing.T) {
	var paths []string
	dir := t.TempDir()
	for i, codec := range []string{"uncompressed", "zlib", "snappy", "lz4", "zstd"} {
		for j, version := range []string{"0.11", "0.12"} {
			paths = append(paths, filepath.Join(dir, fmt.Sprintf("all_%s_%s_%d", codec, version, (i+j)%2)))
		}
	}
	chunktest.Python(t, writeEveryType, paths...)
	chunktest.SameAsPyarrow(t, Format, paths...)
	for _, path := range paths {
		content := chunktest.ReadFile(t, path)
		want := chunktest.JSON(chunktest.Check(t, Format, content, chunks.Options{}))
		if got := chunktest.JSON(chunktest.Check(t, cutting{chunkRows: 331, roundBytes: 5000}, content, chunks.Options{})); !slices.Equal(got, want) {
			t.Errorf("%s gives other rows through small windows", path)
		}
	}
}

const writeLargeStripe = `
import sys
import numpy as np, pyarrow as pa, pyarrow.orc
n, r = 2_000_000, np.random.default_rng(1)
def guids(count):
    text = np.frombuffer(r.bytes(18 * count).hex().encode(), "u1").reshape(count, 36).copy()
    text[:, [8, 13, 18, 23]] = ord("-")
    return pa.array(text.view("S36").ravel()).cast(pa.string())
pa.orc.write_table(pa.table({
    "id": guids(n), "row": np.arange(n), "amount": r.random(n), "at": pa.array(np.arange(n) * 1001, pa.timestamp("ms")),
    "kind": pa.array([f"kind{i}" for i in range(100)]).take(r.integers(0, 100, n)),
}), sys.argv[1], compression="zstd", stripe_size=1 << 30)
ordered = pa.concat_arrays([pa.array([""]), guids(200_000).sort()])
pa.orc.write_table(pa.table({"id": ordered.take(np.arange(400_000) // 2 * (np.arange(400_000) % 100 > 0))}),
    sys.argv[2], compression="zstd", dictionary_key_size_threshold=1.0)
`

func TestLargeStripe(t *testing.T) {
	plain, coded := filepath.Join(t.TempDir(), "plain"), filepath.Join(t.TempDir(), "coded")
	chunktest.Python(t, writeLargeStripe, plain, coded)

	content := chunktest.ReadFile(t, plain)
	if most := mostFetched(t, content, 200); len(content) < 55e6 || most > 2e6 {
		t.Errorf("a chunk fetches %d of %d bytes", most, len(content))
	}
	file := chunktest.NewFile(content)
	if err := Format.Scan(t.Context(), file, chunks.Options{}, func(name string) bool { return name == "row" }, new(counter)); err != nil {
		t.Fatal(err)
	}
	if file.Bytes() > 200e3 || file.Trips() != 3 {
		t.Errorf("a scan of one small column fetches %d bytes in %d trips", file.Bytes(), file.Trips())
	}

	content = chunktest.ReadFile(t, coded)
	if most := mostFetched(t, content, 40); most > int64(len(content))/8 {
		t.Errorf("a chunk that uses little of its dictionary fetches %d of %d bytes", most, len(content))
	}
	chunktest.Check(t, Format, content, chunks.Options{})
}

// mostFetched returns the most bytes that reading one of a stripe's chunks takes.
func mostFetched(t *testing.T, content []byte, wantChunks int) (most int64) {
	t.Helper()
	sink, file := new(counter), chunktest.NewFile(content)
	if err := Format.Scan(t.Context(), file, chunks.Options{}, nil, sink); err != nil || len(sink.chunks) != wantChunks {
		t.Fatalf("Scan gave %d chunks and %v", len(sink.chunks), err)
	}
	if ft, _ := readFooter(t.Context(), chunktest.NewFile(content)); len(ft.stripes) != 1 {
		t.Fatalf("the file has %d stripes", len(ft.stripes))
	}
	if file.Bytes() > int64(len(content))+tailGuess || file.Trips() > 4+file.Bytes()/roundBytes {
		t.Errorf("Scan fetched %d of %d bytes in %d trips", file.Bytes(), len(content), file.Trips())
	}
	for i := range sink.chunks {
		file := chunktest.NewFile(content)
		if err := Format.Read(t.Context(), file, sink.chunks[i:i+1], nil, new(counter).Batch); err != nil || file.Trips() != 1 {
			t.Fatalf("chunk %d took %d trips and gave %v", i, file.Trips(), err)
		}
		most = max(most, file.Bytes())
	}
	all := chunktest.NewFile(content)
	if err := Format.Read(t.Context(), all, sink.chunks, nil, new(counter).Batch); err != nil || all.Trips() > 1+int64(len(content))/tripBytes {
		t.Errorf("all chunks took %d trips and gave %v", all.Trips(), err)
	}
	t.Logf("%d bytes: Scan takes %d trips; a chunk fetches at most %d bytes; a locator has %d",
		len(content), file.Trips(), most, len(sink.chunks[wantChunks/2].Locator))
	return most
}
