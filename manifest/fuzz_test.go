package manifest

import (
	"bytes"
	"errors"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const fuzzSeed = `{"version":3,"oldest":1,"source":"folder","seed":"7","later":[1],"settings":{"key_bits":44,"later":{}},
"indexes":[{"number":1,"name":"key:id","kind":"key","columns":["id"],"details":{"a":1}}],
"ranges":[{"files":1,"digest":"9"},{"from":"bQ=="}],"recent":{"names":"AQIDBAU=","notes":"AQIDBAUGBwg=","spans":[{"version":2}]},
"segments":[{"id":"000000000001-AAAAAAAAAAAAAAAA","size":90,"facts_at":8,"chunks_at":9,"metadata_at":10,"core_at":11,
"counts":{"chunks":1},"sections":{"1":{"keys":{"width":44,"parts":[{}]}}}}]}`

// The input is tried as a manifest's JSON and as its stored bytes, under a right checksum.
func FuzzDecode(f *testing.F) {
	stored := func(text []byte) []byte { return append([]byte(magic+"\x01\x00\x00\x00"), s2.Encode(nil, text)...) }
	if _, err := decode(wire.Seal(stored([]byte(fuzzSeed)), 0)); err != nil {
		f.Fatal(err)
	}
	for _, seed := range [][]byte{[]byte(fuzzSeed), stored([]byte(fuzzSeed)), []byte("null"), []byte(magic + "\x01\x00\x00\x00\xff\xff\xff\xff\x0f")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{bytes.Clone(input), stored(input)} {
			m, err := decode(wire.Seal(data, 0))
			if errors.Is(err, wire.ErrCorrupt) || errors.Is(err, ErrTooNew) {
				continue
			} else if err != nil {
				t.Fatalf("an error of no kind: %v", err)
			}
			m.Bounds(m.RangeOf("a"))
			m.Recent.Took("a")
			m.Recent.Touch(m.Version, []string{"a"})
			if !m.Recent.Touched()("a", m.Version-1) {
				t.Error("a touch was forgotten")
			}
			encoded, err := m.encode()
			if err != nil {
				t.Fatal(err)
			}
			if again, err := decode(encoded); err != nil || again.Live() != m.Live() || len(again.Objects()) != len(m.Objects()) {
				t.Fatalf("it came back as %+v, %v", again, err)
			}
		}
	})
}
