package text

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

var newRules = chunks.Options{Rules: 1}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func through(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(text []byte) []byte {
		var packed bytes.Buffer
		w := open(&packed)
		must(w.Write(text))
		must(0, w.Close())
		return packed.Bytes()
	}
}

func sized(dst, block []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(block))), block...)
}

// hadoop frames text as Hadoop's BlockCompressorStream does when each write is two blocks long.
func hadoop(compress func([]byte) []byte) func([]byte) []byte {
	return func(text []byte) (packed []byte) {
		for group := range slices.Chunk(text, 128<<10) {
			packed = binary.BigEndian.AppendUint32(packed, uint32(len(group)))
			for block := range slices.Chunk(group, 64<<10) {
				packed = sized(packed, compress(block))
			}
		}
		return packed
	}
}

func rawSnappy(text []byte) []byte { return snappy.Encode(nil, text) }

var xzed = through(func(w io.Writer) io.WriteCloser {
	return must(xz.WriterConfig{BlockSize: 64 << 10, DictCap: 64 << 10}.NewWriter(w))
})

var newCodecs = map[string]func([]byte) []byte{
	"xz": xzed,
	"lz4": through(func(w io.Writer) io.WriteCloser {
		frame := lz4.NewWriter(w)
		must(0, frame.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true)))
		return frame
	}),
	"zlib": through(func(w io.Writer) io.WriteCloser { return must(zlib.NewWriterLevel(w, 1)) }),
	"framed snappy": through(func(w io.Writer) io.WriteCloser {
		return s2.NewWriter(w, s2.WriterSnappyCompat(), s2.WriterConcurrency(1))
	}),
	"snappy-java": func(text []byte) []byte {
		packed := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
		for block := range slices.Chunk(text, 32<<10) {
			packed = sized(packed, rawSnappy(block))
		}
		return packed
	},
	"Hadoop's snappy": hadoop(rawSnappy),
	"Hadoop's lz4": hadoop(func(text []byte) []byte {
		block := make([]byte, lz4.CompressBlockBound(len(text)))
		return block[:must(lz4.CompressBlock(text, block, nil))]
	}),
}

// checkCodec holds a codec to the rows of plain text: whole, in two streams, truncated and damaged.
// If part is set, no hit may read more than half of the file.
func checkCodec(t *testing.T, name string, compress func([]byte) []byte, part bool) {
	size := 200_000
	if part {
		size = 1_200_000
	}
	text := orders(size, false)
	opts := chunks.Options{Rules: 1, ChunkBytes: int64(size / 8)}
	_, want, _ := scanAndRead(t, chunks.InMemory("", text), opts)
	whole := compress(text)
	for form, content := range map[string][]byte{"whole": whole, "in two streams": slices.Concat(compress(text[:size/2]), compress(text[size/2:]))} {
		sink, rows, fault := scanAndRead(t, chunks.InMemory(name, content), opts)
		if !slices.Equal(rows, want) || fault != "" {
			t.Fatalf("%s: %d of %d rows, and the fault %q", form, len(rows), len(want), fault)
		}
		for i, c := range sink.Chunks {
			if read := checkIDs(t, content, sink.Chunks[i:i+1]).Bytes(); part && read > int64(len(content))/2 || !(format{}).UsesNewRules(c) {
				t.Errorf("%s: chunk %d takes %d of %d bytes, and has the layout %q", form, i, read, len(content), c.Layout)
			}
		}
	}
	_, rows, fault := scanAndRead(t, chunks.InMemory(name, whole[:len(whole)*3/4]), opts)
	if part && len(rows) < len(want)/2 || !slices.Equal(rows, want[:len(rows)]) || !strings.Contains(fault, "truncated") {
		t.Errorf("truncated: %d of %d rows, and the fault %q", len(rows), len(want), fault)
	}
	if _, rows, fault := scanAndRead(t, chunks.InMemory(name, whole), chunks.Options{}); len(rows) > 0 || fault == "" {
		t.Errorf("the first rules give %d rows, and the fault %q", len(rows), fault)
	}
}

func TestNewCodecs(t *testing.T) {
	for name, compress := range newCodecs {
		t.Run(name, func(t *testing.T) {
			checkCodec(t, "", compress, name != "zlib")
			const rows = `{'id':'1','a':'x'}`
			small := compress([]byte("id,a\n1,x\n"))
			checkExamples(t, []example{{name: "small", content: string(small), rows: rows, opts: newRules}})
			for cut := 12; cut < len(small); cut++ {
				_, got, fault := scanAndRead(t, chunks.InMemory("", small[:cut]), newRules)
				if fault == "" && len(got) == 0 && (name != "snappy-java" || cut != 16) {
					t.Errorf("the first %d of %d bytes give no row and no fault", cut, len(small))
				}
			}
		})
	}
}

func TestChecksumsOfNewCodecs(t *testing.T) {
	for _, name := range []string{"xz", "lz4", "zlib", "framed snappy"} {
		whole := newCodecs[name](orders(100_000, false))
		for _, at := range []int{len(whole) / 2, len(whole) - 60} {
			content := bytes.Clone(whole)
			content[at] ^= 1
			if _, err := chunktest.Scan(Format, content, newRules); !isFault(err) {
				t.Errorf("%s with a flipped bit at %d of %d gives %v", name, at, len(whole), err)
			}
		}
	}
}

func TestCodecsWithNoMark(t *testing.T) {
	text := []byte("id,a\n1,x\n")
	deflated := through(func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 6)) })(text)
	const rows = `{'id':'1','a':'x'}`
	for _, e := range []example{
		{file: "a.csv.snappy", content: string(rawSnappy(text)), rows: rows},
		{file: "a.deflate", content: string(deflated), rows: rows},
		{file: "plain.csv.snappy", content: string(text), rows: rows},
		{file: "plain.csv.deflate", content: string(text), rows: rows},
		{file: "zlib's header.csv", content: "x^2,y\n4,2\n", rows: `{'x^2':'4','y':'2'}`},
		{file: "Hive's", content: "x\x01a\ny\x01b\n", rows: `{'column1':'x','column2':'a'} {'column1':'y','column2':'b'}`},
		{file: "Hadoop's lengths", content: "\x00\x00\x00h\x00\x00\x00i\x00\x00\x00!\x00\x00\x00\n", rows: `{'line':'hi!'}`},
	} {
		_, got, fault := scanAndRead(t, chunks.InMemory(e.file, []byte(e.content)), newRules)
		if strings.ReplaceAll(strings.Join(got, " "), `"`, "'") != e.rows || fault != "" {
			t.Errorf("%s gives %s, and the fault %q", e.file, got, fault)
		}
	}
}

// piped returns what a program makes of its input, or skips the test if the program is not there.
func piped(t *testing.T, program string, args ...string) func([]byte) []byte {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%q is not installed; CHUNKDEX_PYTHON names the Python", program)
	}
	return func(text []byte) []byte {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Stdin = bytes.NewReader(text)
		return must(cmd.Output())
	}
}

func TestCodecsOfRealPrograms(t *testing.T) {
	for command, part := range map[string]bool{
		"bzip2 -1": true, "xz -0 -T1": false, "xz -0 -T2 --block-size=100k --check=sha256": true,
		"lz4 -B4": true, "lz4 -B4 -BD -BX --no-frame-crc": false, "lz4 -l": false,
	} {
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			checkCodec(t, "", piped(t, words[0], append(words[1:], "-c")...), part)
		})
	}
	for _, call := range []string{
		"import bz2; out = bz2.compress(text)", "import lzma; out = lzma.compress(text, preset=0)", "import zlib; out = zlib.compress(text, 4)",
		"import pyarrow; out = pyarrow.compress(text, 'lz4', asbytes=True)",
	} {
		t.Run(call, func(t *testing.T) {
			script := "import sys; text = sys.stdin.buffer.read(); " + call + "; sys.stdout.buffer.write(out)"
			checkCodec(t, "", piped(t, os.Getenv("CHUNKDEX_PYTHON"), "-c", script), false)
		})
	}
}

func TestExpansionIsLimitedInEveryCodec(t *testing.T) {
	lines := bytes.Repeat([]byte(strings.Repeat("x", 1023)+"\n"), 4096)
	for name, compress := range newCodecs {
		if name == "xz" {
			continue // it is slow, and shares the others' limit
		}
		content := zstded(bytes.Repeat(compress(lines), 64))
		if err := Format.Scan(t.Context(), chunks.InMemory("", content), newRules, nil, new(counter)); !isFault(err) || !strings.Contains(err.Error(), "limit of 500 times") {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func FuzzNewCodecsAndArchives(f *testing.F) {
	text := []byte("id,a\n1,x\n2,y\n")
	for _, compress := range newCodecs {
		f.Add(compress(text))
	}
	f.Add([]byte("BZh91AY&SY\x17\x72\x45\x38\x50\x90"))
	f.Add(zipOf(entry{"a.csv", text}, entry{"b.gz", gzipped(text)}))
	f.Add(tarOf(entry{"a.csv", text}, entry{"b.gz", gzipped(text)}))
	f.Fuzz(func(t *testing.T, content []byte) {
		scanAndRead(t, chunks.InMemory("a.snappy", content), chunks.Options{Rules: 1, ChunkBytes: 4})
	})
}
