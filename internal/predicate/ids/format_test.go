package ids

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Stored indexes hold these hashes, so a change to any of them needs a new Version.
func TestHashesAreAsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/spec/values.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		stored value.Value
		form   string
		tag    uint64
	}{
		{text(guidSpellings[1]), "\x1a\x2b\x3c\x4d\x5e\x6f\x4a\x7b\x8c\x9d\x0e\x1f\x2a\x3b\x4c\x5d", 0x4755494447554944},
		{text("007"), "007", 0},
		{decimal("-12.50"), "-12.5", 0},
		{jsonOf("15E299"), "1.5e300", 0},
		{fromHex(value.Binary, "9f00ff41"), "9f00ff41", 0},
		{value.OfTimestamp(1740765600, 5e8), "2025-02-28T18:00:00.5Z", 0},
	} {
		got := NewHasher("c", false, 1).Append(nil, layouts(c.stored)[0])
		if want := xxh3.HashStringSeed(c.form, 1^c.tag); len(got) != 1 || got[0] != want {
			t.Errorf("%q has the hashes %x, want %x", c.stored, got, want)
		} else if !strings.Contains(string(page), fmt.Sprintf("| `%016x` |", want)) {
			t.Errorf("the page lacks %016x, the hash of %q", want, c.stored)
		}
	}
}

func TestTraitsAreAsDocumented(t *testing.T) {
	for row, want := range map[string]Traits{
		`null`: 0, `7.0`: 1 << 14, `"7"`: 1 << 13, `"007"`: 1<<13 | 1<<32, `["2025-03-01 10:00",true]`: 1<<13 | 1<<33 | 1<<1,
	} {
		h := NewHasher("c", false, seed)
		if h.Append(nil, layouts(jsonOf(row))[0]); h.Traits() != want {
			t.Errorf("%s has the traits %x, want %x", row, h.Traits(), want)
		}
	}
}
