package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestExampleInDocs(t *testing.T) {
	s := &stored{}
	w := NewWriter(s, Options{Columns: []Column{{Name: "name", Kind: Bytes, Encoding: Prefix}, {Name: "rows"}}})
	check(errors.Join(
		w.Add([]Cell{text("ab"), {Int: 5}}), w.Add([]Cell{text("ac"), {Int: 5}}), w.Add([]Cell{text("ac"), {Int: 7}}),
		w.EndGroup([]byte("s"))))
	got := fmt.Sprintf("% x ", slices.Concat(s.data, get(w.Finish())))
	want := ""
	for _, line := range regexp.MustCompile(`(?m)^((?:[0-9a-f]{2} )+) `).FindAllSubmatch(get(os.ReadFile("../../../docs/spec/table.md")), -1) {
		want += string(line[1])
	}
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestEveryFlippedByteIsCaught(t *testing.T) {
	for _, after := range []bool{false, true} {
		s := write(Options{Columns: chunkColumns, GroupRows: 10, StripeGroups: 2, FootersAfterStripes: after, Salt: 9}, chunkRows("a", 50))
		expectDamage := func(what string) {
			r, err := Open(t.Context(), s.metadata, s.salt, s.fetch)
			if err == nil {
				_, err = r.Read(t.Context(), []int{0, 1, 2, 3, 4})
				copied := NewWriter(&stored{}, Options{Columns: chunkColumns}).CopyStripes(t.Context(), r)
				if !errors.Is(verify(t.Context(), r), wire.ErrCorrupt) || !errors.Is(copied, wire.ErrCorrupt) {
					t.Fatalf("%s passed Verify or CopyStripes", what)
				}
			}
			if !errors.Is(err, wire.ErrCorrupt) {
				t.Fatalf("%s gave %v", what, err)
			}
		}
		for _, data := range [][]byte{s.data, s.metadata} {
			for i := range data {
				data[i] ^= 1 << (i % 8)
				expectDamage(fmt.Sprint("byte ", i))
				data[i] ^= 1 << (i % 8)
			}
		}
		s.data = write(Options{Columns: chunkColumns, GroupRows: 10, StripeGroups: 2, FootersAfterStripes: after}, chunkRows("a", 50)).data
		expectDamage("another table's data")
	}
}

// The fuzz targets go behind the checksums, to reach the decoders.

func FuzzMetadata(f *testing.F) {
	s := write(Options{Columns: chunkColumns[:4], GroupRows: 2, StripeGroups: 2}, nil)
	f.Add(get(unpack(s.metadata, metadataSalt(0))))
	s = write(Options{Columns: chunkColumns, GroupRows: 2, StripeGroups: 2}, chunkRows("a", 5))
	f.Add(get(unpack(s.metadata, metadataSalt(0))))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := Open(t.Context(), wire.Seal(append([]byte{formatVersion, byte(None)}, body...), metadataSalt(0)), 0, s.fetch)
		if err == nil {
			r.Describe()
			r.GroupsFor(body, nil)
			err = verify(t.Context(), r)
		}
		if err != nil && !errors.Is(err, wire.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

func FuzzStream(f *testing.F) {
	values := [][]byte{[]byte("ab"), []byte("ab"), []byte("ac")}
	for e := Varint; e <= Prefix; e++ {
		f.Add(appendInts(nil, []int64{1, 1, 300}, e), uint8(2), uint8(e))
		f.Add(appendBytes(nil, values, e), uint8(2), uint8(e))
	}
	f.Fuzz(func(t *testing.T, raw []byte, rows, encoding uint8) {
		n, e := int(rows)+1, Encoding(encoding)
		d := wire.NewDecoder(raw)
		if ints := decodeInts(d, n, e); d.Err() == nil && !slices.Equal(ints, decodeList(wire.NewDecoder(appendList(nil, ints)), n)) {
			t.Fatal("integers changed in a round trip")
		}
		d = wire.NewDecoder(raw)
		if cells, _ := decodeBytes(d, n, e, values); d.Err() == nil {
			again, _ := decodeBytes(wire.NewDecoder(appendBytes(nil, cells, Prefix)), n, Prefix, nil)
			if !slices.EqualFunc(cells, again, bytes.Equal) {
				t.Fatal("bytes changed in a round trip")
			}
		}
	})
}
