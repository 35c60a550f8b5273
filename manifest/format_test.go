package manifest

import (
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/chunkdex/chunkdex/internal/testing/doctest"
)

func TestExampleInDocs(t *testing.T) {
	m := First().Next("create")
	m.Commit, m.Time, m.Seed = "C", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 7
	m.Settings.KeyBits, m.LastIndex = 44, 1
	m.Indexes = []Index{{Number: 1, Name: "key:id", Kind: "key", Rules: 1, Columns: []string{"id"}}}
	stored, err := m.encode()
	if err != nil {
		t.Fatal(err)
	}
	end := len(stored) - 4
	text, err := s2.Decode(nil, stored[8:end])
	if want := strings.ReplaceAll(doctest.Block(t, "../docs/spec/format.md", "json manifest"), "\n", ""); err != nil || string(text) != want {
		t.Errorf("the writer gives\n%s, %v\nand the page\n%s", text, err, want)
	}
	sum := crc32.Checksum(stored[:end], crc32.MakeTable(crc32.Castagnoli))
	if string(stored[:8]) != "CDXM\x01\x00\x00\x00" || binary.LittleEndian.Uint32(stored[end:]) != sum || nameOf(1) != "manifests/999999999998.manifest" {
		t.Errorf("%s is framed as % x ... % x", nameOf(1), stored[:8], stored[end:])
	}
}
