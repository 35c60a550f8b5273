package avro_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile/avro"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	. "github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

func record(fields ...string) string {
	for i, field := range fields {
		fields[i] = fmt.Sprintf(`{"name":"%c","type":%s}`, 'a'+i, field)
	}
	return `{"type":"record","name":"r","namespace":"n","fields":[` + strings.Join(fields, ",") + `]}`
}

func logical(kind, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, kind, name)
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ schema, encoded, want string }{
		{record(`"null"`, `"boolean"`, `"float"`), "\x01\x00\x00\xc0\x3f", `{"a":null,"b":true,"c":1.5}`},
		{record(`["string","null"]`, `["null","long"]`), Long(1) + Long(1) + Long(-1<<63), `{"a":null,"b":-9223372036854775808}`},
		{record(`["int","string"]`, `["int",{"type":"array","items":"int"}]`), Long(0) + Long(5) + Long(1) + Long(0), `{"a":5,"b":[]}`},
		{record(logical("int", "date"), logical("long", "timestamp-nanos"), logical("int", "time-millis"), logical("long", "new")),
			Long(-1) + Long(1) + Long(1500) + Long(7), `{"a":"1969-12-31","b":"1970-01-01T00:00:00.000000001Z","c":"00:00:01.5","d":7}`},
		{record(`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`), Bytes("\xff\x01"), `{"a":-2.55}`},
		{record(`{"type":"enum","name":"e","symbols":["X","Y"]}`, `"n.e"`), Long(1) + Long(0), `{"a":"Y","b":"X"}`},
		{record(`{"type":"map","values":"int"}`), Long(-1) + Long(3) + Bytes("k") + Long(1) + Long(0), `{"a":{"k":1}}`},
		{record(`"int"`, `["null","r"]`), Long(1) + Long(1) + Long(2) + Long(0), `{"a":1,"b":{"a":2,"b":null}}`},
		{`"string"`, Bytes("alone"), `{"value":"alone"}`},
	} {
		rows := chunktest.Check(t, avro.Format, []byte(Avro(c.schema, []string{c.encoded, c.encoded})), chunks.Options{})
		if got := chunktest.JSON(rows); !slices.Equal(got, []string{c.want, c.want}) {
			t.Errorf("%s gave %v, not %s", c.schema, got, c.want)
		}
	}
}

func numbered() []byte {
	var blocks [][]string
	for block := range 6 {
		blocks = append(blocks, nil)
		for row := range block % 4 {
			blocks[block] = append(blocks[block], Long(1)+Bytes("text")+Long(0)+Long(10*block+row))
		}
	}
	return []byte(Avro(record(`{"type":"array","items":"string"}`, `"int"`), blocks...))
}

func TestChunksAreWholeBlocks(t *testing.T) {
	chunktest.Check(t, avro.Format, numbered(), chunks.Options{ChunkRows: 2})
	sink, _ := chunktest.Scan(avro.Format, numbered(), chunks.Options{ChunkRows: 2})
	var sizes []int64
	for _, c := range sink.Chunks {
		sizes = append(sizes, c.Rows)
	}
	rows, err := chunktest.Read(avro.Format, chunks.InMemory("", numbered()), sink.Chunks[2:], func(name string) bool { return name == "b" })
	if got := chunktest.JSON(rows); !slices.Equal(sizes, []int64{3, 3, 1}) || err != nil || !slices.Equal(got, []string{`{"b":50}`}) {
		t.Errorf("the chunks have %v rows, and the last gave %v, %v", sizes, got, err)
	}
}

// The example of docs/spec/avro.md.
func TestStoredBytes(t *testing.T) {
	sink, err := chunktest.Scan(avro.Format, []byte(Avro(`"int"`, []string{Long(1), Long(2)})), chunks.Options{})
	if err != nil {
		t.Fatal(err)
	}
	spec := strings.ReplaceAll(string(chunktest.ReadFile(t, "../../../docs/spec/avro.md")), " ", "")
	for _, stored := range [][]byte{sink.Chunks[0].Layout, sink.Chunks[0].Locator} {
		if !strings.Contains(spec, "`"+hex.EncodeToString(stored)+"`") {
			t.Errorf("the specification lacks % x", stored)
		}
	}
}

func TestDamageIsAFaultAndKeepsTheRowsBeforeIt(t *testing.T) {
	whole := numbered()
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x81
		for i, content := range [][]byte{whole[:at], flipped} {
			sink, err := chunktest.Scan(avro.Format, content, chunks.Options{})
			if _, fault := errors.AsType[*chunks.FormatError](err); !fault && (err != nil || i == 0 && !bytes.HasSuffix(content, []byte(Sync))) {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
			rows, err := chunktest.Read(avro.Format, chunks.InMemory("", content), sink.Chunks, nil)
			if err != nil || !slices.Equal(chunktest.JSON(rows), chunktest.JSON(sink.Rows)) {
				t.Fatalf("damage at byte %d: %d rows were scanned, and %d read: %v", at, len(sink.Rows), len(rows), err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := `"int"`
	for level := range 30 {
		doubling = fmt.Sprintf(`{"type":"record","name":"d%d","fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`, level, doubling, strings.Replace(fmt.Sprintf(`"d%d"`, level-1), "d-1", "int", 1))
	}
	for words, content := range map[string]string{
		"limit of 100000 fields": Avro(doubling),
		"limit on its values":    Avro(`{"type":"array","items":"null"}`, []string{Long(1 << 60)}),
		"their depth":            Avro(record(`"r"`), []string{""}),
		"more rows than":         Avro(`"null"`) + Long(1<<60) + Long(0) + Sync,
		`codec "lzo"`:            "Obj\x01" + Long(1) + Bytes("avro.codec") + Bytes("lzo") + Avro(`"int"`)[4:],
	} {
		if _, err := chunktest.Scan(avro.Format, []byte(content), chunks.Options{}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v; want %q", err, words)
		}
	}
}

func TestPublicFiles(t *testing.T) {
	for _, path := range chunktest.Corpus(t, "tables/avro/*.avro") {
		if rows := chunktest.Check(t, avro.Format, chunktest.ReadFile(t, path), chunks.Options{}); len(rows) < 5 {
			t.Errorf("%s has %d rows", path, len(rows))
		}
	}
}

func TestEveryCodecOfFastavro(t *testing.T) {
	python, folder := os.Getenv("CHUNKDEX_DELTALAKE"), t.TempDir()
	if python == "" {
		t.Skip("set CHUNKDEX_DELTALAKE to a Python that has fastavro, cramjam and zstandard")
	}
	codecs := []string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"}
	writer := exec.CommandContext(t.Context(), python, append([]string{"testdata/write.py", folder}, codecs...)...)
	writer.Stderr = t.Output()
	want, err := writer.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, codec := range codecs {
		rows := chunktest.Check(t, avro.Format, chunktest.ReadFile(t, filepath.Join(folder, codec)), chunks.Options{ChunkRows: 300})
		if !slices.Equal(chunktest.JSON(rows), strings.Fields(string(want))) {
			t.Errorf("%s gave other rows than were written", codec)
		}
	}
}
