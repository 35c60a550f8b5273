package cell

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
)

// show gives a cell's reading, both of them as "a|b", or "" for none.
func show[T interface{ String() string }](read func(value.Value) (T, Reading), text string, locale value.Locale) string {
	v := value.OfCell([]byte(text), locale)
	switch got, r := read(v); r {
	case Yes:
		return got.String()
	case Ambiguous:
		other, _ := read(Alternatives(v)[1])
		return got.String() + "|" + other.String()
	}
	return ""
}

var numbers = map[string][]string{
	"7":                      {"7", "007", "7.0", " 7 ", "+7", "7e0", "7.", "70E-1", ".7e+01", "7,0", "\u00a07\t", "７", "$7", "7,00 €"},
	"0":                      {"0", "-0", "0.000", "0e99", "(0)"},
	"-12.5":                  {"-12.5", "−12.5", "(12.5)", "12.5-", "-12,5", "-1,25E+01", "-$12.50", "($12.50)"},
	"1234567.5":              {"1,234,567.5", "1.234.567,5", "1 234 567,5", "1\u202f234\u202f567.5", "1'234'567.5", "12,34,567.5"},
	"1234|1.234":             {"1,234"},
	"1.234":                  {"1.234", "1,234E+00"},
	"0.123":                  {"0,123", "0.123"},
	"1234.567":               {"1234,567"},
	"71000000000000000002":   {"71000000000000000002", "7.1000000000000000002e19", "71,000,000,000,000,000,002.00"},
	"1.00000000000000000001": {"1.000000000000000000010"},
	"1e300":                  {"1e300", "10E299"},
	"1.5e-300":               {"15e-301"},
	"NaN":                    {"NaN", "nan", "-nan"},
	"-Infinity":              {"-inf", "-Infinity"},
	"": {
		"", " ", "-", ".", "e5", "1e", "1e+", "--7", "-7-", "1,2,3", "1.2.3", "12,34,56", "1,234.5,6", "0x10", "1_000", "n/a", "about 7",
		"7 kg", "12%", "#DIV/0!", "2024-01-31", "10:15", "1e99999999999", "$", "$$7", "1 2", "1\x00234", "情報",
		"12345678-1234-4234-8234-123456789012",
	},
}

func TestNumber(t *testing.T) {
	for want, cells := range numbers {
		for _, text := range cells {
			if got := show(Number, text, 0); got != want {
				t.Errorf("%q reads as %q, want %q", text, got, want)
			}
		}
	}
}

var times = map[string][]string{
	"2024-01-31": {
		"2024-01-31", " 2024/01/31 ", "2024.1.31", "31.01.2024", "31. 1. 2024", "31/01/2024", "1/31/2024", "1/31/24", "31-01-2024",
		"31 Jan 2024", "31-JAN-24", "Jan 31, 2024", "January 31st, 2024", "Wednesday, 31 January 2024", "2024-Jan-31",
	},
	"2024-01-31T15:04:00Z": {
		"2024-01-31T15:04", "2024-01-31 15:04:00Z", "2024-01-31T20:34:00+05:30", "2024-01-31 10:04:00-0500", "2024-02-01T00:04+09",
		"20240131T150400Z", "1/31/2024 3:04 PM", "1/31/2024, 3:04:00\u202fpm", "31 Jan 2024 15:04", "Wed, 31 Jan 2024 15:04:00 GMT",
		"Wed, 31 Jan 2024 10:04:00 EST", "31/Jan/2024:16:04:00 +0100", "Wed Jan 31 15:04:00 2024", "Wed Jan 31 16:04:00 +0100 2024",
		"Wed Jan 31 15:04:00 UTC 2024", "2024-01-31 16:04:00 +0100 CET", "2024-01-31T16:04+01:00[Europe/Paris]", "2024-01-31 15:04:00 UTC",
		"Wed Jan 31 2024 16:04:00 GMT+0100 (Central European Standard Time)", "2024-01-31T15:23:32+00:19:32", "Jan 31, 2024 at 3:04 p.m.",
	},
	"1969-12-31T23:59:59.5Z":         {"1969-12-31 23:59:59,500", "12/31/69 11:59:59.5 PM"},
	"2024-02-29T00:00:00.123456789Z": {"2024-02-29T00:00:00.1234567891", "2/29/2024 12:00:00.123456789 AM"},
	"2024-01-02|2024-02-01":          {"01/02/2024", "01.02.2024", "1/2/24"},
	"2024-02-02":                     {"02/02/2024"},
	"12024-01-01":                    {"12024-01-01"},
	"-0001-01-01":                    {"-0001-01-01"},
	"": {
		"", "yesterday", "2023-02-29", "2024-13-01", "13/13/2024", "2024-01-31T", "2024-01-31 25:00", "2024-01-31 10:61", "2024-01-31x",
		"2024-01-31 10:00 Mars", "1706713440", "20240131", "1.2.10", "10.0.0.1", "2024-01", "31 Foo 2024", "1/2-2024", "10:15:00",
	},
}

func TestTime(t *testing.T) {
	for want, cells := range times {
		for _, text := range cells {
			if got := show(Time, text, 0); got != want {
				t.Errorf("%q reads as %q, want %q", text, got, want)
			}
		}
	}
}

func TestLocaleSettlesOnlyWhatIsAmbiguous(t *testing.T) {
	for _, c := range [][2]string{
		{show(Number, "1,234", value.DecimalPoint), "1234"},
		{show(Number, "1,234", value.DecimalComma), "1.234"},
		{show(Number, "1.234", value.DecimalComma), "1234"},
		{show(Number, "1.234", value.DecimalComma|value.DecimalPoint), "1.234|1234"},
		{show(Number, "1.5", value.DecimalComma), "1.5"},
		{show(Time, "01/02/2024", value.DayFirst), "2024-02-01"},
		{show(Time, "01/02/2024", value.MonthFirst), "2024-01-02"},
		{show(Time, "31/01/2024", value.MonthFirst), "2024-01-31"},
		{show(TimeOfDay, "3:04:05.5 PM", 0), "15:04:05.5"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestOfInt(t *testing.T) {
	for _, n := range []int64{0, 1, -9, 10, 99, 1000, 1e18 - 1, 1e18, math.MaxInt64, math.MinInt64} {
		if got, ok := OfInt(n, 0).Int64(); got != n || !ok || OfInt(n, 0).String() != big.NewInt(n).String() {
			t.Errorf("%d became %v and %d", n, OfInt(n, 0), got)
		}
	}
	for _, text := range []string{"1.5", "9223372036854775808", "-9223372036854775809", "inf", "1e19"} {
		n, _ := ParseNum([]byte(text))
		if got, ok := n.Int64(); ok {
			t.Errorf("%s fits as %d", text, got)
		}
	}
}

// checkShortcuts checks what loops over many cells assume.
func checkShortcuts(t *testing.T, v value.Value) {
	n, asNumber := Number(v)
	when, asTime := Time(v)
	_, asClock := TimeOfDay(v)
	_, asBool := Bool(v)
	if Opaque(v.Bytes()) && max(asNumber, asTime, asClock, asBool) != No {
		t.Errorf("%q is opaque, yet reads as something", v)
	}
	if min(asNumber, 1)+min(asTime, 1)+asClock > 1 {
		t.Errorf("%q reads as two things", v)
	}
	if unscaled, scale, ok := PlainNumber(v.Bytes(), v.Locale()); ok && (asNumber != Yes || OfInt(unscaled, scale) != n) {
		t.Errorf("%q is plainly %v, but reads as %v", v, OfInt(unscaled, scale), n)
	}
	if seconds, nanos, ok := PlainTimestamp(v.Bytes()); ok && (asTime != Yes || value.OfTimestamp(seconds, nanos).String() != when.String()) {
		t.Errorf("%q is plainly %v, but reads as %v", v, value.OfTimestamp(seconds, nanos), when)
	}
}

func FuzzCell(f *testing.F) {
	for _, table := range []map[string][]string{numbers, times} {
		for want, cells := range table {
			f.Add(want, "7", uint8(value.DecimalComma))
			for _, text := range cells {
				f.Add(text, want, uint8(0))
			}
		}
	}
	for _, word := range slices.Concat(months, weekdays) {
		f.Add(word+" 31 2024", "", uint8(0))
		f.Add(word+" 31 Jan 2024", "", uint8(0))
	}
	for _, word := range []string{"TRUE", "false", "yes", "no ", "t  ", "inf"} {
		f.Add(word, "", uint8(0))
	}
	f.Fuzz(func(t *testing.T, text, other string, locale uint8) {
		v := value.OfCell([]byte(text), value.Locale(locale))
		if when, r := Time(v); r != No && when.UTC().Year() < 1e7 && when.UTC().Year() > -1e7 {
			if again := show(Time, when.String(), 0); again != when.String() {
				t.Errorf("%v reads back as %q", when, again)
			}
		}
		checkShortcuts(t, v)
		n, r := Number(v)
		if again, _ := ParseNum([]byte(n.String())); again != n {
			t.Errorf("%v reads back as %v", n, again)
		}
		if back := NumOfKey(n.AppendKey(nil)); back != n {
			t.Errorf("the key of %v reads back as %v", n, back)
		}
		m, ok := ParseNum([]byte(other))
		if bytes.Compare(n.AppendKey(nil), m.AppendKey(nil)) != n.Compare(m) {
			t.Errorf("the keys of %v and %v are out of order", n, m)
		}
		if r == No || !ok || !n.IsFinite() || !m.IsFinite() || strings.Contains(n.String()+m.String(), "e") {
			return
		}
		a, _ := new(big.Rat).SetString(n.String())
		if b, ok := new(big.Rat).SetString(other); ok && n.Compare(m) != a.Cmp(b) {
			t.Errorf("%v against %s is %d", n, other, n.Compare(m))
		}
	})
}
