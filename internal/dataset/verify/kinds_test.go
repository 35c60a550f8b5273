package verify_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/manifest"
)

var everyKind = chunkdex.Definition{
	Statistics: []string{"n", "note"},
	ClusterBy:  []string{"n"},
	Covering:   []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"id"}, Include: []string{"note", "day"}, Buckets: 3}},
	ChunkBytes: 2000,
}

// putFile writes CSV or JSON. Every third file is not sorted, and every other has too many values for exact statistics.
func (l *lake) putFile(number int) {
	rows := []int{20, 400}[number%2]
	name, text, line := "day=%d/%d.csv", "id,n,note\n", "id-%d-%d,%d,%s\n"
	if number%4 > 1 {
		name, text, line = "day=%d/%d.json", "", `{"ID":"id-%d-%d", "other":1, "n":%d, "note":[%q, null]}`+"\n"
	}
	for row := range rows {
		n := row
		if number%3 == 0 {
			n = row * 7 % rows
		}
		text += fmt.Sprintf(line, number, row%50, n, []string{"", "a", "b"}[row%3])
	}
	l.put(fmt.Sprintf(name, number%2, number), text)
}

func TestEveryKindIsSoundThroughItsLife(t *testing.T) {
	l := newLake(t)
	expect := func(stage string, files int64) {
		t.Helper()
		result, err := l.sdk.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true})
		if err != nil || result.Files != files || strings.Count(result.Unchecked, "\n") > 0 || !strings.Contains(result.Unchecked, "histograms") {
			t.Fatalf("%s: %+v, %v", stage, result, err)
		}
	}
	for number := range 4 {
		l.putFile(number)
	}
	must(l.sdk.Create(t.Context(), everyKind, nil))
	expect("new", 4)
	for number := 4; number < 9; number++ {
		l.putFile(number)
		must(l.sdk.Refresh(t.Context(), nil))
	}
	l.remove("day=1/1.csv")
	must(l.sdk.Refresh(t.Context(), nil))
	expect("with a dead file", 8)
	must(l.sdk.Compact(t.Context(), nil))
	expect("merged", 8)
	l.remove("day=0/2.json")
	must(l.sdk.Purge(t.Context()))
	expect("purged", 7)
}

// mount adds a file whose version does not change with its content.
func (l *lake) mount(name, content string) {
	l.disk.Mount(name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
}

// A file is swapped for another of the same layout while its version is kept,
// so the index is wrong under right checksums, as a writer's bug would leave it.
func TestWrongContentOfEachKind(t *testing.T) {
	const before = "id,n,note,more\na,1,x,p\nb,2,y,q\nc,3,z,r\n"
	for after, want := range map[string][]string{
		"id,n,note,more\na,1,x,p\nb,2,y,q\nc,3,z,r\n": nil,
		"id,n,note,more\na,1,x,p\nb,2,y,r\nc,3,z,q\n": nil, // no index can tell
		"id,n,note,more\na,1,x,p\nc,2,y,q\nb,3,z,r\n": {"copy"},
		"id,n,note,more\na,1,x,p\nb,2,x,q\nc,3,z,r\n": {"copy", "statistics", "zones"},
		"id,n,note,more\na,1,x,p\nb,1,y,q\nc,3,z,r\n": {"statistics", "zones"},
		"id,n,note,more\na,3,x,p\nb,2,y,q\nc,1,z,r\n": {"clustered", "statistics"},
		"id,n,note,more\na,2,x,p\nb,1,y,q\nc,3,z,r\n": {"clustered", "statistics"},
	} {
		l := newLake(t)
		l.mount("day=1/a.csv", before)
		must(l.sdk.Create(t.Context(), everyKind, nil))
		l.mount("day=1/a.csv", after)
		report := l.verifyData(l.latest())
		var got []string
		for _, damage := range report.Damage {
			_, names, _ := strings.Cut(damage.Err.Error(), "stored of it in ")
			got = append(got, strings.Split(names, ", ")...)
		}
		if !slices.Equal(got, want) || report.Files != 1 {
			t.Errorf("%q gave %+v; want damage in %v", after, report, want)
		}
	}
}

func TestWhatIsNotComparedIsSaid(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,n\na,1\n")
	l.put("broken.parquet", "PAR1 and no more")
	var wide []string
	for i := range 600 {
		wide = append(wide, fmt.Sprintf(`"c%d":1`, i))
	}
	l.put("wide.json", "{"+strings.Join(wide, ",")+"}\n")
	must(l.sdk.Create(t.Context(), chunkdex.Definition{Keys: []string{"id", "n"}}, nil))
	must(l.sdk.Delete(t.Context(), "key:n"))
	m := l.latest()
	m.Indexes = append(m.Indexes, manifest.Index{Number: 90, Name: "daily", Kind: kinds.View}, manifest.Index{Number: 91, Name: "next", Kind: "later"})
	want := []string{
		"key:n, which is deleted",
		"daily, which is a view, and only SQL can compute it",
		"next, which was made by another release",
		"files that were damaged or unreadable when they were indexed (1 file)",
		"zones, where a segment's files have too many columns for it to hold them all (3 files)",
	}
	if got := l.verifyData(m).Unchecked(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	m.Settings.Reading++
	if got := l.verifyData(m).Unchecked(); !strings.Contains(got[len(got)-1], "other options for reading") {
		t.Errorf("with other options, got %q", got)
	}
}
