package stats

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func collect(values []value.Value) []byte {
	c := collector{path: value.NewPath("c")}
	_ = c.Add(0, &value.Batch{Rows: len(values), Columns: []value.Vector{{Name: "c", Type: &value.Type{Kind: value.JSON}, Values: values}}})
	return c.state.encode()
}

func generate(n int, at func(i int) value.Value) []value.Value {
	values := make([]value.Value, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func cellOf(a ...any) value.Value { return value.OfCell(fmt.Append(nil, a...), 0) }

func cells(texts ...string) []value.Value {
	return generate(len(texts), func(i int) value.Value { return cellOf(texts[i]) })
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func estimate(where string, s *Sketch) float64 {
	return Estimate(must(predicate.Parse(where)).Plan(), func(column string) *Sketch {
		if column == "unknown" {
			return nil
		}
		return s
	})
}

func TestFewValuesAreExact(t *testing.T) {
	uuid := value.OfBytes(value.UUID, []byte("0123456789abcdef"))
	for want, values := range map[string][]value.Value{
		"{0 0 0   [] []}": nil,
		"{5 1 3 9 100 [{9 9 1} {10 10 2} {100 100 1}] [{10 2}]}":                                               append(cells("10", "9", "100", "10"), value.Value{}),
		"{3 0 3 - 9 [{- - 1} {10 10 1} {9 9 1}] []}":                                                           cells("10", "9", "-"),
		"{2 0 2 31/1/24 13/2/24 [{31/1/24 31/1/24 1} {13/2/24 13/2/24 1}] []}":                                 cells("13/2/24", "31/1/24"),
		"{3 0 2 7 NaN [{7 7 2} {NaN NaN 1}] [{7 2}]}":                                                          {value.OfFloat64(math.NaN()), value.OfInt(7), cellOf("7")},
		"{3 1 2 1 2 [{1 1 1} {2 2 2}] [{2 2}]}":                                                                {value.OfJSON([]byte("[2,[1,2]]")), value.OfJSON([]byte("[]")), value.OfJSON([]byte("{}"))},
		fmt.Sprintf("{1 0 1 %[1]v %[1]v [{%[1]v %[1]v 1}] []}", uuid):                                          {uuid},
		fmt.Sprintf("{2 0 2 %[1]v… %[1]v… [{%[1]v… %[1]v… 1} {%[1]v… %[1]v… 1}] []}", strings.Repeat("é", 63)): cells(strings.Repeat("é", 99)+"a", strings.Repeat("é", 99)+"b"),
	} {
		if got := fmt.Sprint(must(Open(collect(values))).Summary()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestValuesKeepTheirKinds(t *testing.T) {
	for _, v := range []value.Value{
		value.OfBool(true), value.OfInt(math.MinInt64), value.OfUint(math.MaxUint64), value.OfFloat32(0.1), value.OfFloat64(math.Inf(-1)),
		value.OfBytes(value.Decimal, []byte("-1.50")), value.OfText(""), value.OfBytes(value.Binary, []byte{0, 255}), value.OfDate(-1),
		value.OfTime(1), value.OfTimestamp(-1, 1), value.OfCell([]byte("1,5"), value.DecimalComma), value.OfJSON([]byte("1E3")),
	} {
		if got := must(Open(collect([]value.Value{v}))).Summary().Min; got.Kind() != v.Kind() || got.String() != v.String() || got.Locale() != v.Locale() {
			t.Errorf("the %v %v came back as the %v %v", v.Kind(), v, got.Kind(), got)
		}
	}
}

func TestEstimates(t *testing.T) {
	// A tenth is NULL, a tenth is "-", a fifth is 5, and the rest count up.
	for _, n := range []int{100, 50_000} {
		s := must(Open(collect(generate(n, func(i int) value.Value {
			return [...]value.Value{{}, cellOf("-"), cellOf(5), cellOf(5), cellOf(1000+i*1000.0/n, ".", i)}[min(i%10, 4)]
		}))))
		for where, want := range map[string]float64{
			"c IS NULL": 0.1, "c IS NOT NULL": 0.9, "c = 5": 0.2, "c = '-'": 0.1, "c != 5": 0.6, "c = 9999": 0, "c IN (5, 6)": 0.2,
			"c >= 1500": 0.3, "c >= 1200 AND C < 1700": 0.3, "NOT c BETWEEN 1200 AND 1700": 0.5, "c > 1600 AND c < 1400": 0,
			"c < 1100 OR c >= 1900 OR c = 7": 0.32, "c LIKE '1%'": 0.6, "c = '-' OR c IS NULL": 0.2,
			"c >= 1500 AND d = 5": 0.06, "c >= 1500 OR d = 5": 0.44, "c = 5 AND unknown = 1": 0.2, "c = 5 OR unknown = 1": 1,
		} {
			if got := estimate(where, s); math.Abs(got-want) > 0.01 {
				t.Errorf("%d rows: %s is estimated at %.3f, want %v", n, where, got, want)
			}
		}
		if got := estimate("c = 1040.4", s); math.Abs(got*float64(n)-1) > 0.05 {
			t.Errorf("%d rows: a rare value is estimated at %v rows", n, got*float64(n))
		}
	}
}

// The example of docs/spec/values.md.
func TestStoredBytes(t *testing.T) {
	got := hex.EncodeToString(collect([]value.Value{value.OfInt(42), {}, value.OfInt(42)}))
	if want := "01030101" + "0402003432" + "02"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func manyCells(n int) []byte {
	return collect(generate(n, func(i int) value.Value { return cellOf(i * i % 9973) }))
}

func TestSameRowsGiveSameBytes(t *testing.T) {
	a, b := manyCells(9000), manyCells(9000)
	if !bytes.Equal(a, b) || !bytes.Equal(must(Merge([][]byte{a, manyCells(300)})), must(Merge([][]byte{b, manyCells(300)}))) {
		t.Error("the bytes differ")
	}
}

func TestDamageIsAnError(t *testing.T) {
	for _, data := range [][]byte{manyCells(20), manyCells(300)} {
		for n := range data {
			if _, err := Merge([][]byte{data[:n]}); !errors.Is(err, wire.ErrCorrupt) {
				t.Fatalf("cut to %d of %d bytes: %v", n, len(data), err)
			}
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(manyCells(20), false)
	f.Add(manyCells(300), false)
	f.Add(must(decode(manyCells(300))).rough.encode(), true)
	f.Fuzz(func(t *testing.T, data []byte, isBody bool) {
		if isBody { // or the frame's checksum would stop every change
			data = compressor().EncodeAll(data, []byte{roughFormat, 100, 0, 100})
		}
		s, err := Open(data)
		if err != nil {
			return
		}
		s.Summary()
		for _, share := range []float64{estimate("c > 3", s), estimate("c = 'a'", s)} {
			if !(share >= 0 && share <= 1) {
				t.Errorf("a share of %v", share)
			}
		}
		if _, err := Merge([][]byte{data, data}); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkCollect(b *testing.B) {
	for _, distinct := range []int{100, 1_000_000} {
		values := generate(1_000_000, func(i int) value.Value { return value.OfInt(int64(mix(uint64(i%distinct)) >> 20)) })
		b.Run(fmt.Sprint("distinct=", distinct), func(b *testing.B) {
			for b.Loop() {
				collect(values)
			}
		})
	}
}
