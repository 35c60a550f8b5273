package ids

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/internal/value"
)

var pieces = slices.Concat(guidSpellings, []string{
	"0", "1", "7", "00", "255", "10.0.0.1", "e", "E3", "a", "ff", "Root", ".", ".", "-", "-", "=", " ", ",", "{", "}", "é", "注",
	`\`, `\n`, `\"`, `\u0041`, `\x2d`, "%", "%3D", "%25", "%5C", "0x", "2025-03-01", "T00:00:00Z", "12:30", "true", "NaN",
})

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomText(r *rand.Rand, most int) string {
	var s strings.Builder
	for range 1 + r.IntN(most) {
		s.WriteString(pick(r, pieces))
	}
	return s.String()
}

// valuesOf returns values of every scalar kind that are made from s and n.
func valuesOf(s string, n int64) []value.Value {
	f := math.Float64frombits(uint64(n))
	return []value.Value{
		text(s), cellOf(s), rawBytes(s), value.OfBytes(value.UUID, []byte(fmt.Sprintf("%-16s", s) + strings.Repeat(" ", 16))[:16]),
		value.OfInt(n), value.OfUint(uint64(n)), value.OfBool(n%2 == 0), jsonOf(fmt.Sprintf("%d.0e%d", n, n%3)),
		value.OfFloat64(f), value.OfFloat64(float64(n)), value.OfFloat32(float32(n) / 10),
		(&value.Type{Kind: value.Decimal, Scale: 2}).OfInt(n),
		value.OfDate(int64(int32(n))), value.OfTime(int64(uint64(n) % 86400e9)), value.OfTimestamp(n/1000, n%1000*1e6),
	}
}

func checkKeys(t *testing.T, s, id string, n int64) {
	for _, v := range valuesOf(s, n) {
		matches(t, v, id, false)
		if !matches(t, v, v.String(), false) || !matches(t, v, v.String(), true) {
			t.Fatalf("the %v %q is not found as it prints", v.Kind(), v)
		}
	}
}

func TestKeyProbesFindWhatMatches(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		checkKeys(t, randomText(r, 2), randomText(r, 2), int64(r.Uint64())>>r.IntN(64))
	}
}

func FuzzKeys(f *testing.F) {
	f.Add(guid, guidSpellings[4], int64(7))
	f.Add("7", "007", int64(math.MinInt64))
	f.Fuzz(checkKeys)
}

var (
	guidPattern = `(?i:[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})`
	wholeGUID   = regexp.MustCompile(`^(` + guidPattern + `|\{` + guidPattern + `\})$`)
	edge        = regexp.MustCompile(`^[0-9A-Za-z]{2}$`)
)

// occurs is the token rule for one reading, written the slow way.
func occurs(reading, id string) bool {
	spellings := []string{id}
	if wholeGUID.MatchString(id) {
		dashed := uuid.MustParse(strings.Trim(id, "{}")).String()
		spellings = []string{dashed, strings.ReplaceAll(dashed, "-", "")}
		reading = strings.NewReplacer("A", "a", "B", "b", "C", "c", "D", "d", "E", "e", "F", "f").Replace(reading)
	}
	padded := " " + reading + " "
	for _, s := range spellings {
		for at := range len(reading) {
			if s != "" && strings.HasPrefix(reading[at:], s) && !edge.MatchString(padded[at:at+2]) && !edge.MatchString(padded[at+len(s):][:2]) {
				return true
			}
		}
	}
	return reading == "" && id == ""
}

func checkTokens(t *testing.T, s, id string) bool {
	want := false
	new(reader).read([]byte(s), func(reading []byte) { want = want || occurs(string(reading), id) })
	if got := matches(t, text(s), id, true); got != want {
		t.Fatalf("%q in %q: match is %v", id, s, got)
	}
	return want
}

func TestTokenProbesFindWhatMatches(t *testing.T) {
	const trials = 8000
	r, found := rand.New(rand.NewPCG(3, 4)), 0
	for range trials {
		id := randomText(r, 3)
		if checkTokens(t, randomText(r, 4)+pick(r, []string{id, id, strings.ToUpper(id)})+randomText(r, 4), id) {
			found++
		}
	}
	if found < trials/5 || found > trials*4/5 {
		t.Errorf("%d of %d matched, so one outcome is hardly tested", found, trials)
	}
}

func FuzzTokens(f *testing.F) {
	f.Add(`a\n`+guid+"%3D1.2.3.4:5", guidSpellings[4])
	f.Add("x=1.2.3.4.5", "=1.2.3.4.")
	f.Fuzz(func(t *testing.T, s, id string) { checkTokens(t, s, id) })
}

func TestManyValuesMatchAsEachDoesAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var values []string
	for range 300 {
		values = append(values, randomText(r, 3))
	}
	set := NewSet(values)
	for range 100 {
		s := randomText(r, 8)
		got := make([]bool, len(values))
		set.NewMatcher("c", true).Match(layouts(text(s))[0], func(_, id int) { got[id] = true })
		for i, id := range values {
			want := false
			NewSet([]string{id}).NewMatcher("c", true).Match(layouts(text(s))[0], func(int, int) { want = true })
			if got[i] != want {
				t.Fatalf("%q in %q: match is %v among others", id, s, got[i])
			}
		}
	}
}

func TestGUIDWithAnyOneByteChanged(t *testing.T) {
	for _, spelling := range guidSpellings {
		for at := range len(spelling) {
			for c := range 256 {
				changed := []byte(spelling)
				changed[at] = byte(c)
				var got [16]byte
				ok := parseGUID(&got, changed)
				if ok != wholeGUID.Match(changed) || ok && got != uuid.MustParse(strings.Trim(string(changed), "{}")) {
					t.Fatalf("%q gives %x, %v", changed, got, ok)
				}
			}
		}
	}
}
