package ids

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// served reports whether a key index serves a test of v, and whether the test
// passes. It fails if the index would lose the row.
func served(t *testing.T, v value.Value, test *predicate.Expr, probe func(Traits) ([]uint64, bool)) (ok, passes bool) {
	t.Helper()
	for _, b := range layouts(v) {
		h := NewHasher("c", false, seed)
		stored := h.Append(nil, b)
		keep := []bool{true}
		ambiguous := predicate.NewFilter(test).Apply(b, keep) != nil
		var probes []uint64
		probes, ok = probe(h.Traits())
		if passes = keep[0] || ambiguous; passes && ok && !holdsAny(stored, probes) {
			t.Fatalf("%v passes the %v %q, but the probes miss it", test, v.Kind(), v)
		}
	}
	return ok, passes
}

func servedEqual(t *testing.T, v, literal value.Value) (ok, passes bool) {
	t.Helper()
	test := predicate.Compare("c", predicate.Eq, literal)
	return served(t, v, test, func(traits Traits) ([]uint64, bool) { return LeafProbes(test.Plan().Leaf, traits, seed) })
}

func TestEqualProbes(t *testing.T) {
	seven, day := value.OfInt(7), value.OfDate(20148)
	for _, c := range []struct {
		stored, literal value.Value
		ok              bool
	}{
		{text("007"), text("007"), true},
		{cellOf("007"), text("007"), true},
		{cellOf(guid), text(guid), true},
		{fromHex(value.UUID, guidSpellings[3]), text(guidSpellings[1]), true},
		{fromHex(value.Binary, "9f00"), text(`\x9F\x00`), true},
		{seven, seven, true},
		{seven, text("7"), true},
		{seven, text("6.5"), true},
		{decimal("1.24"), text("1.235"), true},
		{cellOf("7"), seven, true},
		{jsonOf("7.0"), seven, true},
		{jsonOf("7.0"), text("7.0"), true},
		{jsonOf("71000000000000000002"), jsonOf("71000000000000000002"), true},
		{jsonOf(`[3,"7"]`), seven, true},
		{day, text("2025-03-01"), true},
		{cellOf("2025-03-01"), day, true},
		{cellOf("2025-03-01T00:00:00Z"), day, true},
		{cellOf("007"), seven, false},
		{cellOf("7.0"), seven, false},
		{text(" 7"), seven, false},
		{cellOf("1,234"), value.OfInt(1234), false},
		{cellOf("03/01/2025"), day, false},
		{value.OfInt(1<<62 + 1), value.OfFloat64(1 << 62), false},
	} {
		if ok, passes := servedEqual(t, c.stored, c.literal); ok != c.ok || !passes {
			t.Errorf("the %v %q = the %v %q: served %v, passes %v", c.stored.Kind(), c.stored, c.literal.Kind(), c.literal, ok, passes)
		}
	}
}

// checkEquals compares one of the values made from s and n, typed or as text,
// with literals of every kind. It returns how many tests were served and true.
func checkEquals(t *testing.T, s, literal string, n int64, choice uint8) (found int) {
	values := valuesOf(s, n)
	v := values[int(choice/4)%len(values)]
	v = []value.Value{v, text(v.String()), cellOf(v.String()), value.OfCell([]byte(v.String()), value.DecimalComma)}[choice%4]
	for _, l := range append(valuesOf(literal, n), text(v.String()), text(fmt.Sprint(n, ".4"))) {
		if ok, passes := servedEqual(t, v, l); ok && passes {
			found++
		}
	}
	for _, list := range []string{literal, fmt.Sprint(n, ", 1e0"), fmt.Sprint(n, "e-2"), "'" + v.String() + "'"} {
		if test, err := predicate.Parse("c IN (" + list + ")"); err == nil && test.Plan().Leaf != nil && test.Plan().Leaf.Column() == "c" {
			served(t, v, test, func(traits Traits) ([]uint64, bool) { return LeafProbes(test.Plan().Leaf, traits, seed) })
		}
	}
	return found
}

func TestEqualProbesFindWhatPasses(t *testing.T) {
	const trials = 2400
	r, found := rand.New(rand.NewPCG(7, 8)), 0
	for i := range trials {
		s := randomText(r, 2)
		found += checkEquals(t, s, pick(r, []string{s, strings.ToUpper(s)}), int64(r.Uint64())>>r.IntN(64), uint8(i))
	}
	if found < trials {
		t.Errorf("only %d comparisons were served and true", found)
	}
}

func FuzzEqualProbes(f *testing.F) {
	f.Add("007", "7", int64(7), uint8(2))
	f.Add("1.234", "1234", int64(1234), uint8(3))
	f.Add(guid, guidSpellings[4], int64(1<<62+1), uint8(16))
	f.Add("2025-03-01 00:00", "DATE '2025-03-01'", int64(0), uint8(2))
	f.Fuzz(func(t *testing.T, s, literal string, n int64, choice uint8) { checkEquals(t, s, literal, n, choice) })
}
