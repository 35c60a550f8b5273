package ids

import (
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	seed = 0x5eed
	guid = "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"
)

var text = value.OfText

func cellOf(s string) value.Value   { return value.OfCell([]byte(s), 0) }
func jsonOf(s string) value.Value   { return value.OfJSON([]byte(s)) }
func decimal(s string) value.Value  { return value.OfBytes(value.Decimal, []byte(s)) }
func rawBytes(s string) value.Value { return value.OfBytes(value.Binary, []byte(s)) }

func fromHex(kind value.Kind, digits string) value.Value {
	b, _ := hex.DecodeString(digits)
	return value.OfBytes(kind, b)
}

// layouts returns a value as the one row of column c, in each storage that can hold it.
func layouts(v value.Value) []*value.Batch {
	t := &value.Type{Kind: v.Kind()}
	vectors := []value.Vector{{Values: []value.Value{v}}}
	switch v.Kind() {
	case value.Null:
		t.Kind = value.Text
		vectors = append(vectors, value.Vector{Nulls: []bool{true}, Offsets: []uint32{0, 0}})
	case value.Int, value.Uint:
		vectors = append(vectors, value.Vector{Ints: []int64{v.Int()}})
	case value.Text, value.Cell, value.Binary, value.UUID:
		flat := value.Vector{Type: t, Locale: v.Locale(), Offsets: []uint32{0, uint32(len(v.Bytes()))}, Data: v.Bytes()}
		vectors = append(vectors, flat, value.Vector{Codes: []int32{0}, Dict: &flat})
	}
	var batches []*value.Batch
	for _, vector := range vectors {
		vector.Name, vector.Type = "c", t
		batches = append(batches, &value.Batch{Rows: 1, Columns: []value.Vector{vector}})
	}
	return batches
}

func holdsAny(stored, probes []uint64) bool {
	return slices.ContainsFunc(probes, func(p uint64) bool { return slices.Contains(stored, p) })
}

// matches reports whether id matches v. It fails the test if the storage makes
// a difference, or if an index would miss a match.
func matches(t *testing.T, v value.Value, id string, tokens bool) bool {
	t.Helper()
	set := NewSet([]string{id})
	var answers []bool
	for _, b := range layouts(v) {
		matched := false
		set.NewMatcher("c", tokens).Match(b, func(int, int) { matched = true })
		stored := NewHasher("c", tokens, seed).Append(nil, b)
		kept := holdsAny(stored, set.KeyProbes(seed))
		if tokens {
			all, _ := set.TokenProbes(seed)
			kept = !slices.ContainsFunc(all.Hashes, func(p uint64) bool { return !slices.Contains(stored, p) })
		}
		if matched && !kept {
			t.Fatalf("%q matches the %v %q, but the probes miss it", id, v.Kind(), v)
		}
		answers = append(answers, matched)
	}
	if len(slices.Compact(answers)) > 1 {
		t.Fatalf("whether %q matches the %v %q depends on its storage", id, v.Kind(), v)
	}
	return answers[0]
}

type matchCase struct {
	stored  value.Value
	yes, no []string
}

func checkCases(t *testing.T, tokens bool, cases []matchCase) {
	for _, c := range cases {
		for _, id := range slices.Concat(c.yes, c.no) {
			if got := matches(t, c.stored, id, tokens); got != slices.Contains(c.yes, id) {
				t.Errorf("%q against the %v %q: match is %v", id, c.stored.Kind(), c.stored, got)
			}
		}
	}
}

var guidSpellings = []string{
	guid, "1A2B3C4D-5E6F-4A7B-8C9D-0E1F2A3B4C5D", "{" + guid + "}",
	"1a2b3c4d5e6f4a7b8c9d0e1f2a3b4c5d", "{1A2B3C4D5E6F4a7b8c9d0e1f2a3b4c5d}",
}

func TestKeys(t *testing.T) {
	type ids = []string
	cases := []matchCase{
		{fromHex(value.UUID, guidSpellings[3]), guidSpellings, ids{"4d3c2b1a-6f5e-7b4a-8c9d-0e1f2a3b4c5d"}},
		{fromHex(value.UUID, "e0000000000040008000000000000009"), ids{"e0000000-0000-4000-8000-000000000009"}, ids{guid}},
		{fromHex(value.Binary, guidSpellings[3]), guidSpellings, nil},
		{fromHex(value.Binary, "9f00ff41"), ids{"9f00ff41", "9F00FF41", "0x9f00ff41"}, ids{"9f00ff", "009f00ff41", "\x9f\x00\xffA"}},
		{fromHex(value.Binary, "000000000000000000c0ffee00000042"), ids{"000000000000000000c0ffee00000042"}, ids{"c0ffee00000042"}},
		{rawBytes("k1"), ids{"k1", "6b31"}, ids{"K1"}},
		{rawBytes(guid), guidSpellings, nil},
		{text("007"), ids{"007"}, ids{"7", "07", "007 "}},
		{cellOf("7"), ids{"7"}, ids{"007", "7.0"}},
		{text("aB"), ids{"aB"}, ids{"ab", "AB", "6142"}},
		{text("ab"), ids{"ab"}, ids{"aB"}},
		{text(""), ids{""}, ids{"0", " "}},
		{value.Value{}, nil, ids{"", "null", "NULL"}},
		{jsonOf("7.0"), ids{"7", "007", "+7.00", "0.7e1"}, ids{"7.1", "7e1", "1e999999999", "1e99999999999999999999"}},
		{jsonOf("1e999999999"), ids{"10e999999998"}, ids{"1"}},
		{jsonOf("71000000000000000002"), ids{"71000000000000000002"}, ids{"71000000000000000001", "7.1e19"}},
		{value.OfInt(4611686018427387906), ids{"4611686018427387906"}, ids{"4611686018427387905"}},
		{value.OfInt(-77), ids{"-77", "-77.0"}, ids{"77", "18446744073709551539"}},
		{value.OfUint(math.MaxUint64), ids{"18446744073709551615"}, ids{"-1"}},
		{value.OfDecimal(big.NewInt(50100), 2), ids{"501", "501.000"}, ids{"50100"}},
		{decimal("12345678901234567890123456789012"), ids{"12345678901234567890123456789012"}, ids{"12345678-9012-3456-7890-123456789012"}},
		{value.OfFloat32(0.1), ids{"0.1"}, ids{"0.10000001"}},
		{value.OfFloat64(1 << 63), ids{"9223372036854775808", "9.223372036854776e18"}, ids{"9223372036854775807"}},
		{value.OfFloat64(math.Copysign(0, -1)), ids{"0", "-0.0"}, ids{""}},
		{value.OfFloat64(math.NaN()), ids{"NaN", "nan"}, ids{"inf"}},
		{value.OfBool(true), ids{"true", "TRUE"}, ids{"1", "false"}},
		{value.OfDate(20148), ids{"2025-03-01", "2025-03-01 00:00:00"}, ids{"20148", "2025-03-01T00:00:01Z"}},
		{value.OfTime(45000500000000), ids{"12:30:00.5", "12:30:00.500"}, ids{"12:30"}},
		{value.OfTimestamp(1740765600, 0), ids{"2025-02-28T18:00:00Z", "2025-03-01T03:00:00.000+09:00", "2025-02-28 18:00", "20250228T180000Z"}, ids{"2025-02-28"}},
		{text("2025-02-28T18:00:00Z"), ids{"2025-02-28T18:00:00Z"}, ids{"2025-02-28 18:00"}},
		{jsonOf(`[1,["a",null],{"k":"b"}]`), ids{"1", "a"}, ids{"b", "k"}},
		{value.OfList([]value.Value{text("d"), {}, text("f")}), ids{"d", "f"}, ids{""}},
	}
	for _, spelling := range guidSpellings {
		cases = append(cases, matchCase{cellOf(spelling), guidSpellings, ids{guid[1:], guid + "}", "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5e"}})
	}
	checkCases(t, false, cases)
}

func TestTokens(t *testing.T) {
	type ids = []string
	cases := []matchCase{
		{text("Self=1-x;Root=1-5e1b4151-5ac6c58f5b5daa6532e4f2e0"),
			ids{"Root=1-5e1b4151-5ac6c58f5b5daa6532e4f2e0", "1-5e1b4151-5ac6c58f5b5daa6532e4f2e0", "5ac6c58f5b5daa6532e4f2e0", ";Root="},
			ids{"5ac6c58f", "oot=1", "root", "1-5e1b415", "5AC6C58F5B5DAA6532E4F2E0", ""}},
		{text("10.0.0.12:4431"), ids{"10.0.0.12", "10.0.0.12:4431", "4431", "0.0.12"}, ids{"10.0.0.1", "0.0.0.12"}},
		{text("1.2.3.4.5"), ids{"1.2.3.4", "2.3.4.5"}, ids{"1.2.3.5"}},
		{text(`done\nk1 \u0022k2\x22k3\\\\tk4`), ids{"k1", "k2", "k3", "k4", "nk1", "done\nk1"}, ids{"k"}},
		{text("/p?q=id%3Dk1%2522k2%5Cnk3&e=a%40b.c"), ids{"k1", "id=k1", "k2", "k3", "a@b.c", "a%40b.c"}, ids{"Dk1"}},
		{text(`\na%20b \ud83d\ude00`), ids{"a%20b", "a b", "😀"}, nil},
		{text("注文k1番 -- é"), ids{"k1", "注文", "文k1番", "--", "é"}, ids{"---", "文番"}},
		{text("x" + guid + " " + guid + "0"), ids{"5e6f-4a7b"}, guidSpellings},
		{text("req-" + guid), ids{"req-" + guid, "1a2b3c4d"}, ids{"req-" + guidSpellings[1]}},
		{text(""), ids{""}, ids{"-"}},
		{value.Value{}, nil, ids{"", "null"}},
		{value.OfInt(-501), ids{"501", "-501"}, ids{"50", "501.0"}},
		{fromHex(value.UUID, guidSpellings[3]), guidSpellings, nil},
		{rawBytes("id=k1\xff"), ids{"k1", "69643d6b31ff"}, nil},
		{jsonOf(`{"a":[{"b":"see k1"},7],"` + guid + `":null}`), ids{"k1", "7", guidSpellings[1]}, ids{"null", `k1"`}},
	}
	for _, spelling := range guidSpellings {
		cases = append(cases, matchCase{text(`{\"id\":\"` + spelling + `\"}`), guidSpellings, nil}, matchCase{text("id%3D" + spelling + "_2"), guidSpellings, nil})
	}
	checkCases(t, true, cases)
}

func TestProbeCounts(t *testing.T) {
	for id, want := range map[string]int{guid: 1, guidSpellings[4]: 1, "user-42": 1, "42": 1, "9f00ff41": 1, "2025-03-01T10:00:00Z": 1, "007": 2} {
		if got := len(NewSet([]string{id}).KeyProbes(seed)); got != want {
			t.Errorf("%q takes %d key probes, want %d", id, got, want)
		}
	}
	all, ok := NewSet([]string{guidSpellings[2], "10.0.0.1", "user-42", "Root=1-5e1b4151-5ac6c58f5b5daa6532e4f2e0", "a b c d e", "注文", ""}).TokenProbes(seed)
	var counts []int
	for probes := range all.Groups {
		counts = append(counts, len(probes))
	}
	if want := []int{1, 1, 2, 2, 3}; !slices.Equal(counts, want) || ok {
		t.Errorf("token probes are %v and ok is %v, want %v and false", counts, ok, want)
	}
}

func TestEveryValueIsReportedInRecords(t *testing.T) {
	b := &value.Batch{Rows: 3, Records: []value.Value{
		jsonOf(`{"req.id":"` + guid + `"}`), jsonOf(`{"id":"b"}`), jsonOf(`{"Req":[{"ID":"b"}]}`),
	}}
	set := NewSet([]string{guid, "b", guidSpellings[1], "b"})
	for _, tokens := range []bool{false, true} {
		var got []int
		set.NewMatcher("req.id", tokens).Match(b, func(row, id int) { got = append(got, row*10+id) })
		slices.Sort(got)
		if want := []int{0, 2, 21, 23}; !slices.Equal(slices.Compact(got), want) {
			t.Errorf("tokens %v: got %v, want %v", tokens, got, want)
		}
	}
}

func TestDictionaryEntriesAreGivenOnceABatch(t *testing.T) {
	kind := &value.Type{Kind: value.Text}
	dict := &value.Vector{Type: kind, Offsets: []uint32{0, 1, 2, 3}, Data: []byte("abc")}
	other := &value.Vector{Type: kind, Offsets: []uint32{0, 1, 2, 3}, Data: []byte("xyz")}
	for _, tokens := range []bool{false, true} {
		h := NewHasher("c", tokens, seed)
		for _, d := range []*value.Vector{dict, dict, other} {
			b := &value.Batch{Rows: 4, Columns: []value.Vector{
				{Name: "C", Type: kind, Dict: d, Codes: []int32{2, 99, 0, 2}, Nulls: []bool{false, true, false, false}},
			}}
			if got, want := h.Append(nil, b), []uint64{hashText(d.Data[2:], seed), hashText(d.Data[:1], seed)}; !slices.Equal(got, want) {
				t.Errorf("tokens %v, dictionary %s: got %x, want %x", tokens, d.Data, got, want)
			}
		}
	}
}
