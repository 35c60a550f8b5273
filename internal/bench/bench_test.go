package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// The suites check their own answers and budgets. These tests add the counts of tiny runs.

func tiny(t *testing.T, files, rows int) config {
	return config{files: files, rows: rows, out: t.Output(), work: t.TempDir(), lookups: 1, builds: 1}
}

func TestGUIDs(t *testing.T) {
	shape, seen := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$`), map[string]bool{}
	for n := range 1000 {
		for _, id := range []string{guid(n), absentGUID(n)} {
			if !shape.MatchString(id) || seen[id] {
				t.Fatalf("%s is misshapen or repeated", id)
			}
			seen[id] = true
		}
	}
}

func TestGeneratedFileFromEveryOffset(t *testing.T) {
	want := fmt.Sprintf("request_id,status\n%s,200\n%s,200\n", guid(7), guid(8))
	for offset := range len(want) {
		got, err := io.ReadAll(io.NewSectionReader(generatedFile(7), int64(offset), int64(len(want)-offset)))
		if err != nil || string(got) != want[offset:] {
			t.Fatalf("from %d: %q, %v", offset, got, err)
		}
	}
}

func TestBillion(t *testing.T) {
	x := billionSuite(t, tiny(t, 4, 30_000))[1]
	if x.keys != 120_000 || x.chunks != 8 || x.written != 4 || x.segments != 1 || x.absent == 0 || x.falsePositives != 0 {
		t.Errorf("the index: %+v", x)
	}
	if x.listed.trips != 3 || x.listed.listings != 1 || x.indexedOnly.listings != 0 || x.indexBytes == 0 || x.indexBytes > 100_000 {
		t.Errorf("its lookups: %+v", x)
	}
}

func TestFiles(t *testing.T) {
	costs := filesSuite(t, tiny(t, 1200, 2))[1]
	create, refresh, listed, indexedOnly := costs[0], costs[1], costs[2], costs[3]
	if create.requests < 1200 || create.requests > 1250 || refresh.requests > 10 {
		t.Errorf("create: %+v; refresh: %+v", create, refresh)
	}
	if listed.trips != 3 || listed.listings < 2 || indexedOnly.trips != 3 || indexedOnly.listings != 0 {
		t.Errorf("lookups: %+v and %+v", listed, indexedOnly)
	}
}

func TestSteady(t *testing.T) {
	s := steadySuite(t, tiny(t, 28, 5))
	if s.arrived != 28 || s.expired != 14 || s.status.Files != 14 || s.probes < 600 || s.worst.trips < 3 {
		t.Errorf("%d arrived, %d expired and %d are left; the worst of %d probes is %+v", s.arrived, s.expired, s.status.Files, s.probes, s.worst)
	}
	if s.largestManifest == 0 || s.segmentBytes <= s.status.IndexBytes {
		t.Errorf("wrote %d bytes of segments and a manifest of %d", s.segmentBytes, s.largestManifest)
	}
}

func TestSecondIndex(t *testing.T) {
	if share := secondSuite(t, tiny(t, 2, 50_000)); share == 0 {
		t.Error("no read was counted")
	}
}

func TestReconciliationResumes(t *testing.T) {
	if runs := reconcileSuite(t, tiny(t, 400_000, 1)); runs < 2 {
		t.Errorf("it took only %d runs, so nothing was resumed", runs)
	}
}

func TestBloom(t *testing.T) {
	results := bloomSuite(t, tiny(t, 19, 2100))
	if with, without := results["auto"], results["none"]; with.absent >= without.absent || without.present < without.absent+1 {
		t.Errorf("requests with filters: %+v, and without: %+v", with, without)
	}
}

func TestSuitesThatRunTheProgram(t *testing.T) {
	c := tiny(t, 3, 25_000)
	c.chunkdex = c.program(t)
	t.Run("memory", func(t *testing.T) {
		m := memorySuite(t, c)
		if len(m.heap.resting) != heapRounds || m.heap.cacheBytes >= m.heap.indexBytes || len(m.peaks) != 6 {
			t.Errorf("%+v", m)
		}
		if runtime.GOOS == "linux" && m.peaks["Parquet of 2,000 columns"] == 0 {
			t.Errorf("no peak was seen: %v", m.peaks)
		}
	})
	t.Run("lookup", func(t *testing.T) {
		if os.Getenv("CHUNKDEX_MINIO") == "" {
			t.Skip("set CHUNKDEX_MINIO to the minio program to run this")
		}
		r := lookupSuite(t, c)[0]
		if r.cold.trips < 3 || r.warm.requests >= r.cold.requests || r.bytesAKey < 3 || r.bytesAKey > 6 {
			t.Errorf("%+v", r)
		}
		chart, err := os.ReadFile(filepath.Join(c.work, "lookup.svg"))
		check(t, err)
		var svg struct {
			Labels []string `xml:"text"`
		}
		if err := xml.Unmarshal(chart, &svg); err != nil || !strings.Contains(fmt.Sprint(svg.Labels), "Cold lookup chunkdex "+r.cold.printedTime()) {
			t.Errorf("the chart says %q: %v", svg.Labels, err)
		}
	})
}
