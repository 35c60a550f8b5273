package text

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

type entry struct {
	name    string
	content []byte
}

func zipOf(entries ...entry) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i, e := range entries {
		must(must(w.CreateHeader(&zip.FileHeader{Name: e.name, Method: []uint16{zip.Deflate, zip.Store}[i%2]})).Write(e.content))
	}
	must(0, w.Close())
	return b.Bytes()
}

func tarOf(entries ...entry) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range entries {
		must(0, w.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.content))}))
		must(w.Write(e.content))
	}
	must(0, w.Close())
	return b.Bytes()
}

var archivers = map[string]func(...entry) []byte{
	"zip": zipOf, "tar": tarOf,
	"tar.gz":  func(entries ...entry) []byte { return gzipped(tarOf(entries...)) },
	"tar.xz":  func(entries ...entry) []byte { return xzed(tarOf(entries...)) },
	"tar.zst": func(entries ...entry) []byte { return zstded(tarOf(entries...)) },
}

// origins returns each row after the name of its member, as reading the chunks gives them, and the scan's fault.
func origins(t *testing.T, content []byte, chunkBytes int64) (rows []string, fault string) {
	t.Helper()
	f := chunks.InMemory("", content)
	sink, _, fault := scanAndRead(t, f, chunks.Options{Rules: 1, ChunkBytes: chunkBytes})
	must(0, Format.Read(t.Context(), f, sink.Chunks, nil, func(b *value.Batch) error {
		for i := range b.Rows {
			rows = append(rows, fmt.Sprintf("%s %s", b.Member, b.Row(i).AppendJSON(nil)))
		}
		return nil
	}))
	for _, c := range sink.Chunks {
		if _, alone, _ := Format.Ranges(c, nil); alone || !(format{}).UsesNewRules(c) {
			t.Errorf("a member's chunk passes for a plain file's: %q, %q", c.Layout, c.Locator)
		}
	}
	return rows, fault
}

var (
	longName     = strings.Repeat("deep/", 30) + "é.log"
	mixedEntries = []entry{
		{"a.csv", []byte("id,a\n1,x\n2,y\n")},
		{"b/semicolons.csv", []byte("\xff\xfen\x00;\x00m\x00\n\x003\x00;\x00\xe9\x00\n\x00")},
		{"b/c.json.gz", gzipped(`{"id":4}` + "\n" + `{"id":5}`)},
		{"b/d.json.xz", xzed([]byte(`[{"id":6}]`))},
		{"b/e.csv.snappy", rawSnappy([]byte("id\n7\n"))},
		{"empty.csv", nil},
		{"__MACOSX/._a.csv", []byte("\x00\x05\x16\x07")},
		{"b/.DS_Store", []byte("\x00\x00\x00\x01Bud1")},
		{longName, []byte("the end\n")},
	}
	mixedRows = []string{
		`a.csv {"id":"1","a":"x"}`, `a.csv {"id":"2","a":"y"}`, `b/semicolons.csv {"n":"3","m":"é"}`, `b/c.json.gz {"id":4}`, `b/c.json.gz {"id":5}`,
		`b/d.json.xz {"id":6}`, `b/e.csv.snappy {"id":"7"}`, longName + ` {"line":"the end"}`,
	}
)

func TestMembersOfEveryKind(t *testing.T) {
	for name, archive := range archivers {
		for _, chunkBytes := range []int64{0, 1} {
			if rows, fault := origins(t, archive(mixedEntries...), chunkBytes); !slices.Equal(rows, mixedRows) || fault != "" {
				t.Errorf("%s gives\n%q, and the fault %q", name, rows, fault)
			}
		}
	}
	joined := slices.Concat(archivers["tar.gz"](mixedEntries[:2]...), archivers["tar.gz"](mixedEntries[2:]...))
	if rows, fault := origins(t, joined, 0); !slices.Equal(rows, mixedRows) || fault != "" {
		t.Errorf("two archives in a row give\n%q, and the fault %q", rows, fault)
	}
}

func TestMembersThatAreNotReadAreNamed(t *testing.T) {
	good := entry{"z.csv", []byte("id\n1\n")}
	for name, archive := range archivers {
		rows, fault := origins(t, archive(
			entry{"p.parquet", []byte("PAR1\x15\x00\x15\x04PAR1")}, entry{"inner.zip", zipOf(good)}, entry{"inner.tgz", gzipped(tarOf(good))},
			entry{"cut.gz", gzipped("id\n2\n")[:12]}, entry{"logo.png", []byte("\x89PNG\r\n\x1a\n\x00\x00")}, good,
		), 0)
		for _, want := range []string{
			`"p.parquet", it is a Parquet file inside an archive`, `"inner.zip", it is a zip archive inside an archive`, `"inner.tgz", it is a tar archive inside an archive`,
			`"cut.gz", its gzip data is truncated`, `"logo.png", it is a PNG image`,
		} {
			if !strings.Contains(fault, want) || !slices.Equal(rows, []string{`z.csv {"id":"1"}`}) {
				t.Errorf("%s gives %q, and a fault without %q: %s", name, rows, want, fault)
			}
		}
	}
	damaged := zipOf(good, entry{"stored.csv", []byte("id\nabc\n")})
	for want, content := range map[string][]byte{
		"an Excel (xlsx) or other Office file": zipOf(entry{"word/document.xml", []byte("<a/>")}, entry{"[Content_Types].xml", []byte("<b/>")}),
		"a Java archive":                       zipOf(entry{"META-INF/MANIFEST.MF", []byte("Manifest-Version: 1.0")}),
		"a zip archive inside a compressed":    gzipped(zipOf(good)),
		`as "_out/a.csv" is`:                   tarOf(entry{"_out/a.csv", good.content}),
		`"stored.csv", the data does not fit`:  bytes.Replace(damaged, []byte("abc"), []byte("abd"), 1),
		"other data follows its tar":           append(tarOf(good), "id\n2\n"...),
	} {
		if _, fault := origins(t, content, 0); !strings.Contains(fault, want) {
			t.Errorf("the fault is %q, without %q", fault, want)
		}
	}
	if _, rows, fault := scanAndRead(t, chunks.InMemory("", zipOf(good)), chunks.Options{}); len(rows) > 0 || !strings.Contains(fault, "refresh --full") {
		t.Errorf("the first rules give %q, and the fault %q", rows, fault)
	}
}

func TestTruncatedArchivesAreReported(t *testing.T) {
	for name, archive := range archivers {
		content := archive(mixedEntries[:3]...)
		start, end := 8, len(content)
		if name == "tar" { // before, only a name could tell; after, only zeros are cut off
			start, end = 300, end-2*tarBlock+1
		}
		for cut := start; cut < end; cut += 1 + cut%2*6 {
			rows, fault := origins(t, content[:cut], 0)
			if fault == "" || !slices.Equal(rows, mixedRows[:len(rows)]) {
				t.Fatalf("the first %d of %d bytes of a %s give %q, and the fault %q", cut, len(content), name, rows, fault)
			}
		}
	}
}

func TestAHitReadsOnlyItsPartOfAnArchive(t *testing.T) {
	text := orders(9<<20, true)
	lines := bytes.SplitAfter(text, []byte("\n"))
	for _, c := range []struct{ linesEach, gzipEvery int }{{40, 3}, {len(lines)/2 + 1, 2}} {
		var entries []entry
		for some := range slices.Chunk(lines, c.linesEach) {
			e := entry{fmt.Sprint(len(entries)), bytes.Join(some, nil)}
			if len(entries)%c.gzipEvery == 1 {
				e.content = gzipped(e.content)
			}
			entries = append(entries, e)
		}
		for _, name := range []string{"zip", "tar", "tar.gz"} {
			content, sink, stored := archivers[name](entries...), new(counter), 0
			must(0, Format.Scan(t.Context(), chunks.InMemory("", content), newRules, nil, sink))
			check := func(list []chunks.Chunk, most int) {
				file, next := chunktest.NewFile(content), list[0].FirstRow
				must(0, Format.Read(t.Context(), file, list, nil, func(b *value.Batch) error {
					if got := b.Records[0].Bytes(); b.FirstRow != next || !bytes.HasPrefix(lines[next], got) || b.Member != fmt.Sprint(int(next)/c.linesEach) {
						return fmt.Errorf("%s: row %d, in %q, is %s", name, next, b.Member, got)
					}
					next += int64(b.Rows)
					return nil
				}))
				if last := list[len(list)-1]; next != last.FirstRow+last.Rows || file.Bytes() > int64(most) || file.Trips() != 1 {
					t.Errorf("%s: %d chunks up to row %d take %d of %d bytes in %d trips", name, len(list), next, file.Bytes(), len(content), file.Trips())
				}
			}
			most := 2 << 20
			if c.linesEach == 40 && name != "tar.gz" {
				most = 5000
			}
			for i, chunk := range sink.chunks {
				if stored += len(chunk.Locator); i%17 == 0 || len(sink.chunks)-i < 10 {
					check(sink.chunks[i:i+1], most)
				}
			}
			if check(sink.chunks, len(content)); stored*20 > len(content) {
				t.Errorf("%s: %d chunks have %d bytes of locators, for a file of %d", name, len(sink.chunks), stored, len(content))
			}
		}
	}
}

func TestMembersShareTheLimitOnExpansion(t *testing.T) {
	member := entry{"a.zst", zstded(bytes.Repeat([]byte(strings.Repeat("x", 1023)+"\n"), 16<<10))}
	for _, name := range []string{"zip", "tar.gz"} {
		content := archivers[name](slices.Repeat([]entry{member}, 1000)...)
		if err := Format.Scan(t.Context(), chunks.InMemory("", content), newRules, nil, new(counter)); !isFault(err) || strings.Count(err.Error(), "limit of 500 times") != 1 {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAFailedRequestIsNoFaultOfAnArchive(t *testing.T) {
	content := zipOf(entry{"a", orders(1<<20, false)}, entry{"b", orders(1<<20, true)})
	for call := int64(1); ; call++ {
		file := chunktest.NewFile(content)
		file.FailAt = call
		err := Format.Scan(t.Context(), file, newRules, nil, new(counter))
		if err == nil && file.Trips() < call {
			return
		}
		if !errors.Is(err, chunktest.ErrInjected) {
			t.Fatalf("with request %d failing, the scan gives %v", call, err)
		}
	}
}

func TestArchivesOfRealPrograms(t *testing.T) {
	folder := t.TempDir()
	for _, e := range mixedEntries {
		path := filepath.Join(folder, e.name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, e.content, 0o666)))
	}
	for command, fault := range map[string]string{
		"zip -qr OUT .": "", "zip -qr -fz OUT .": "", "zip -qr -Z bzip2 OUT .": "", "zip -qr -P secret OUT .": `"a.csv", the data is encrypted`,
		"tar -cf OUT .": "", "tar -czf OUT --format=pax .": "", "tar -cjf OUT .": "", "tar -cJf OUT .": "", "tar -cf OUT -I lz4 .": "",
	} {
		t.Run(command, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out.zip")
			words := strings.Fields(command)
			words[slices.Index(words, "OUT")] = out
			cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
			if cmd.Dir = folder; cmd.Run() != nil {
				t.Skipf("%s, or the compressor that it calls, is not installed", words[0])
			}
			rows, got := origins(t, must(os.ReadFile(out)), 1)
			for i := range rows {
				rows[i] = strings.TrimPrefix(rows[i], "./")
			}
			if slices.Sort(rows); !strings.Contains(got, fault) || fault == "" && (got != "" || !slices.Equal(rows, slices.Sorted(slices.Values(mixedRows)))) {
				t.Errorf("it gives\n%q, and the fault %q", rows, got)
			}
		})
	}
}
