package value

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func jsonOf(v Value) string { return string(v.AppendJSON(nil)) }

func TestStoredKindsKeepTheirNumbers(t *testing.T) {
	stored := []Kind{Null, Bool, Int, Uint, Float32, Float64, Decimal, Text, Binary, UUID, Date, Time, Timestamp, Cell, Numeral, JSON, List, Struct, Map}
	for number, kind := range stored {
		if int(kind) != number {
			t.Errorf("%v is %d, and was stored as %d", kind, kind, number)
		}
	}
}

func TestPrinting(t *testing.T) {
	const bare, quoted = "%", `"%"` // % stands for the text
	for _, c := range []struct {
		value      Value
		text, json string
	}{
		{Value{}, "", "null"},
		{OfBool(true), "true", bare},
		{OfInt(math.MinInt64), "-9223372036854775808", bare},
		{OfUint(math.MaxUint64), "18446744073709551615", bare},
		{OfFloat32(0.1), "0.1", bare},
		{OfFloat64(1e20), "100000000000000000000", bare},
		{OfFloat64(1e21), "1e+21", bare},
		{OfFloat64(math.NaN()), "NaN", quoted},
		{OfFloat64(math.Inf(-1)), "-Infinity", quoted},
		{OfDecimal(big.NewInt(-1250), 2), "-12.50", bare},
		{OfDecimal(big.NewInt(5), 3), "0.005", bare},
		{OfDecimal(big.NewInt(5), -2), "500", bare},
		{OfDecimal(big.NewInt(0), -2), "0", bare},
		{OfText("a\"\n\x01\xff"), "a\"\n\x01\xff", `"a\"\n\u0001` + "\ufffd\""},
		{OfCell([]byte("007"), 0), "007", quoted},
		{OfBytes(Binary, []byte{0, 0xab}), "00ab", quoted},
		{OfBytes(UUID, []byte("0123456789abcdef")), "30313233-3435-3637-3839-616263646566", quoted},
		{OfDate(-1), "1969-12-31", quoted},
		{OfTime(3661_500_000_000), "01:01:01.5", quoted},
		{OfTimestamp(0, -1), "1969-12-31T23:59:59.999999999Z", quoted},
		{OfJSON([]byte("1.50e3")), "1.50e3", bare},
		{OfJSON([]byte("NaN")), "NaN", quoted},
		{OfJSON([]byte(`{ "a b" : [1, -Infinity] }`)), `{"a b":[1,"-Infinity"]}`, bare},
		{OfList(nil), "[]", bare},
		{OfStruct([]string{"a", "b"}, []Value{{}, OfList([]Value{OfInt(1), OfText("x")})}), `{"a":null,"b":[1,"x"]}`, bare},
		{OfMap([]Value{OfInt(1), OfBool(false)}), `{"1":false}`, bare},
	} {
		if got := c.value.String(); got != c.text {
			t.Errorf("a %v prints as %q, want %q", c.value.Kind(), got, c.text)
		}
		if got, want := jsonOf(c.value), strings.Replace(c.json, "%", c.text, 1); got != want || !json.Valid([]byte(got)) {
			t.Errorf("a %v has the JSON %s, want %s", c.value.Kind(), got, want)
		}
	}
}

func TestMembersOfJSON(t *testing.T) {
	object := OfJSON([]byte(` { "s" : "}\\" , "\u00e9\ud83d\ude00":-1.0, "o":{"x":"]"},"a":[ [], null ],"t":true,"s":null}`))
	var got []string
	for name, member := range object.Members {
		got = append(got, name+" "+member.Kind().String()+" "+member.String())
	}
	want := []string{`s cell }\`, "é😀 json number -1.0", `o json {"x":"]"}`, "a json [[],null]", "t boolean true", "s null "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestStringsAgreeWithEncodingJSON(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a\\\"/\b\n\t\x00\x7f<é\u2028😀u,]")
	for range 1000 {
		var text string
		for range random.IntN(8) {
			text += string(alphabet[random.IntN(len(alphabet))])
		}
		theirs, err := json.Marshal([]string{text, text})
		if got := slices.Collect(OfJSON(theirs).Elements); err != nil || len(got) != 2 || got[0].String() != text || got[1].String() != text {
			t.Fatalf("%s is read as %v, %v", theirs, got, err)
		}
		var back string
		if err := json.Unmarshal(AppendQuoted(nil, text), &back); err != nil || back != text {
			t.Fatalf("%q is written as %s: %v", text, AppendQuoted(nil, text), err)
		}
	}
}

func TestVectorsOfEachStorage(t *testing.T) {
	text := &Vector{Type: &Type{Kind: Text}, Data: []byte("abc"), Offsets: []uint32{0, 1, 3}}
	for want, vector := range map[string]*Vector{
		`"a" "bc"`:     text,
		`"bc" null`:    {Type: text.Type, Dict: text, Codes: []int32{1, 0}, Nulls: []bool{false, true}},
		`-0.05 1.00`:   {Type: &Type{Kind: Decimal, Scale: 2}, Ints: []int64{-5, 100}},
		`0.1`:          {Type: &Type{Kind: Float32}, Floats: []float64{float64(float32(0.1))}},
		`[] null`:      {Type: &Type{Kind: List}, Values: []Value{OfList(nil), {}}},
		`"00:00:01.5"`: {Type: &Type{Kind: Time, Scale: 3}, Ints: []int64{1500}},

		`"1969-12-31T23:59:59.999Z"`: {Type: &Type{Kind: Timestamp, Scale: 3}, Ints: []int64{-1}},
	} {
		var got []string
		for i := range vector.Len() {
			got = append(got, jsonOf(vector.At(i)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARowOutlivesItsBatch(t *testing.T) {
	record, cells := []byte(`{"Day": 1 }`), []byte("x")
	column := func(name string) Vector {
		return Vector{Name: name, Type: &Type{Kind: Cell}, Data: cells, Offsets: []uint32{0, 1}}
	}
	batch := Batch{Rows: 1, Columns: []Vector{column("day"), column("zone")}}
	flat := batch.Row(0)
	batch.Records = []Value{OfJSON(record)}
	joined := batch.Row(0)
	clear(record)
	clear(cells)
	if got, want := jsonOf(flat)+jsonOf(joined), `{"day":"x","zone":"x"}{"Day":1,"zone":"x"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
