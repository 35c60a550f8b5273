package text

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomText(random *rand.Rand, pieces int, choices ...string) string {
	var text strings.Builder
	for range random.IntN(pieces) {
		text.WriteString(pick(random, choices...))
	}
	return text.String()
}

// repack cuts text anywhere, and compresses the parts in one of several ways.
func repack(random *rand.Rand, text []byte) []byte {
	for range random.IntN(3) {
		compress, cut := codecs[pick(random, "gzip", "zstd")], random.IntN(len(text)+1)
		text = append(compress(text[:cut]), compress(text[cut:])...)
	}
	return text
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := [][]string{[]string{"id", "a", "b", "c"}[:2+random.IntN(3)]}
		for id := range 1 + random.IntN(20) {
			row := []string{strconv.Itoa(id)}
			for range table[0][1:] {
				row = append(row, randomText(random, 6, "a", "é", "7", ",", ";", "|", "\t", `"`, "\n", " ", `\`, "word"))
			}
			table = append(table, row)
		}
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = pick(random, ',', ';', '\t', '|')
		if err := w.WriteAll(table); err != nil {
			t.Fatal(err)
		}
		rows := chunktest.Check(t, Format, repack(random, text.Bytes()), chunks.Options{ChunkBytes: random.Int64N(200)})
		got := [][]string{nil}
		for _, row := range rows {
			var cells []string
			for _, cell := range row.Items() {
				cells = append(cells, string(cell.Bytes()))
			}
			got = append(got, cells)
			got[0] = row.Names()
		}
		if !slices.EqualFunc(got, table, slices.Equal) {
			t.Fatalf("seed %d: %q gave %q", seed, text.String(), got)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(6); {
	case depth == 0 || kind == 0 && depth < 4:
		object := map[string]any{}
		for range random.IntN(4) {
			object[pick(random, "a", "b\"", "", "logEvents")] = randomValue(random, depth+1)
		}
		return object
	case kind == 1 && depth < 4:
		return []any{randomValue(random, depth+1), randomValue(random, depth+1)}[:random.IntN(3)]
	}
	return pick[any](random, nil, true, false, random.NormFloat64()*1e20, random.Int64(), randomText(random, 9, "}{", `"`, `\`, "\n", "é", "<", "]", "word"))
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want []string
		indent := pick(random, "", "  ")
		for range 1 + random.IntN(20) {
			record, _ := json.Marshal(randomValue(random, 0))
			if indent != "" {
				record, _ = json.MarshalIndent(json.RawMessage(record), "", indent)
			}
			want = append(want, string(record))
		}
		form := pick(random, [3]string{"", "\n", "\n"}, [3]string{}, [3]string{"[", ",", "]"}, [3]string{`{"Records": [`, ",\r\n", "]}"})
		text := form[0] + strings.Join(want, form[1]) + form[2]
		var got []string
		for _, row := range chunktest.Check(t, Format, repack(random, []byte(text)), chunks.Options{ChunkBytes: random.Int64N(200)}) {
			got = append(got, string(row.Bytes()))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: %q gave %q", seed, text, got)
		}
	}
}

// checkAnyText checks what holds of every input: the rows and the fault do not
// depend on the chunk size, Read agrees with Scan, and rows are UTF-8.
func checkAnyText(t *testing.T, content []byte, chunkBytes int64) {
	file := chunks.InMemory("", content)
	_, whole, wholeFault := scanAndRead(t, file, chunks.Options{})
	sink, rows, fault := scanAndRead(t, file, chunks.Options{ChunkBytes: chunkBytes})
	if !slices.Equal(rows, whole) || fault != wholeFault {
		t.Fatalf("%q gave %q and %q, but in one chunk %q and %q", content, rows, fault, whole, wholeFault)
	}
	for _, row := range sink.Rows {
		record := row.Bytes()
		python := bytes.Contains(record, []byte("NaN")) || bytes.Contains(record, []byte("Infinity"))
		if record != nil && (!utf8.Valid(record) || !python && !json.Valid(record)) {
			t.Fatalf("%q gave the record %q", content, record)
		}
	}
}

func TestBrokenTextIsReadAlikeInAnyChunks(t *testing.T) {
	for seed := range uint64(4000) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := pick(random,
			"id,a\n1,2\n"+randomText(random, 40, "a", ",", `"`, `"`, "\n", "\n", "\r", " ", `\`, "\xe9", "\x00"),
			"{}{}"+randomText(random, 40, "{", "}", "[", "]", "]}", `{"a":1}`, `"a":`, `{"Records":[`, "1", ",", `"`, "\n", "\n", "\r", " ", "\x00"),
			randomText(random, 30, "id", "1", ",", ";", "\t", `"`, "\n", "#", " ", "[", "{", "sep=", "#Fields: a"))
		checkAnyText(t, []byte(text), 1+random.Int64N(12))
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		"Title\nid;a\n1;\"x\ny\"\n2;\"a\\\"b\"\r\n", "\xff\xfei\x00d\x00\n\x001\x00", "{\"a\":[1,{\"b\":-2e3}]}\nbad\n[{},2]",
		`{"Records":[{"a":1},{}],"b":1}{"owner":1,"logGroup":2,"logEvents":[{"id":3}]}`, balancerLine, bucketLine,
		"#Fields: a b\n1\t-\n", "version srcaddr\n2 -\n", string(gzipped(gzipped("id\n1\n"))), string(zstded("id\n1\n")),
	} {
		f.Add([]byte(seed), uint8(3))
	}
	f.Fuzz(func(t *testing.T, content []byte, chunkBytes uint8) { checkAnyText(t, content, int64(chunkBytes)) })
}

// FuzzJSON checks that whatever encoding/json takes is a record.
func FuzzJSON(f *testing.F) {
	f.Add(`[1.5e-3,"\u00e9",{"b":null}]`)
	f.Fuzz(func(t *testing.T, member string) {
		record := `{"a":` + member + "}"
		if _, rows, fault := scanAndRead(t, chunks.InMemory("", []byte(record)), chunks.Options{}); json.Valid([]byte(member)) &&
			utf8.ValidString(member) && len(member) < 1000 && (len(rows) != 1 || fault != "") {
			t.Fatalf("%q gave %q and %q", record, rows, fault)
		}
	})
}

// FuzzRead checks that no stored bytes make Read panic.
func FuzzRead(f *testing.F) {
	content := gzipped("id,a\n1,2\n")
	sink, _ := chunktest.Scan(Format, content, chunks.Options{})
	f.Add(sink.Chunks[0].Layout, sink.Chunks[0].Locator)
	f.Fuzz(func(t *testing.T, layout, locator []byte) {
		rows, err := chunktest.Read(Format, chunks.InMemory("", content), []chunks.Chunk{{Rows: 1, Layout: layout, Locator: locator}}, nil)
		if err == nil && len(rows) != 1 {
			t.Fatalf("got %d rows and no error", len(rows))
		}
	})
}
