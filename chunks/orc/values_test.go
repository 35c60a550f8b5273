package orc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

func TestEveryType(t *testing.T) {
	want := []string{
		`{"id":"k1","n":-77,"ok":true,"x":"NaN","raw":"0102","price":-0.05,"long":71000000000000000002,"day":"1969-12-31",` +
			`"at":"1969-12-31T23:59:58.5Z","tags":["a",null],"pairs":{"k":1},"req":{"id":"b"}}`,
		`{"id":null,"n":501,"ok":null,"x":4.5,"raw":"","price":null,"long":-18446744073709551616,"day":null,` +
			`"at":"9999-12-31T00:00:00Z","tags":[],"pairs":null,"req":{"id":null}}`,
		`{"id":"mü","n":null,"ok":false,"x":null,"raw":null,"price":12.50,"long":null,"day":"2025-03-01",` +
			`"at":null,"tags":null,"pairs":{},"req":null}`,
	}
	for _, name := range []string{"plain-0.11", "zlib"} {
		wantRows(t, name, sample(t, name), want)
	}
}

func sample(t testing.TB, name string) []byte { return chunktest.ReadFile(t, "testdata/"+name+".orc") }

// wantRows checks a file cut as usual, and cut at every row and read byte by byte.
func wantRows(t *testing.T, name string, content []byte, want []string) {
	t.Helper()
	for _, f := range []chunks.Format{Format, cutting{chunkRows: 1, roundBytes: 1}} {
		if got := chunktest.JSON(chunktest.Check(t, f, content, chunks.Options{})); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

func groupRows() (rows []string) {
	for n := range 250 {
		word := fmt.Sprintf(`"word %020d"`, n%50)
		if n%7 == 0 {
			word = "null"
		}
		rows = append(rows, fmt.Sprintf(`{"n":%d,"word":%s}`, n, word))
	}
	return rows
}

func TestCodecs(t *testing.T) {
	for _, name := range []string{"groups-snappy", "groups-lz4", "groups-zstd"} {
		wantRows(t, name, sample(t, name), groupRows())
	}
}

func TestValuesThatPyarrowDoesNotWrite(t *testing.T) {
	// stamp stores an instant as a writer does whose 2015 began at an offset from UTC.
	stamp := func(k kind, zone string, offsetHours int64, instant string, nanos int64) handmade {
		at, err := time.Parse(time.DateTime, instant)
		if err != nil {
			t.Fatal(err)
		}
		h := single(message(1, k), 1, literals(signed, at.Unix()-1420070400+offsetHours*3600), literals(unsigned, nanos))
		h.zone = zone
		return h
	}
	julian := func(h handmade) handmade {
		h.footer = message(11, 1)
		return h
	}
	days := single(message(1, kindDate), 4, literals(signed, -141427, -141428, -719164, -171597), nil)
	const half = 5<<3 | 7

	for name, c := range map[string]struct {
		file handmade
		want []string
	}{
		"Tokyo":       {stamp(kindTimestamp, "Asia/Tokyo", 9, "2025-02-28 18:00:00", 0), []string{`"2025-03-01T03:00:00Z"`}},
		"summer":      {stamp(kindTimestamp, "PST", -8, "2050-07-01 07:00:00", 0), []string{`"2050-07-01T00:00:00Z"`}},
		"fixed zone":  {stamp(kindTimestamp, "GMT-03:00", -3, "2025-03-01 03:00:00", 0), []string{`"2025-03-01T00:00:00Z"`}},
		"no zone":     {stamp(kindTimestamp, "", 0, "2025-03-01 03:00:00", 1<<3|2), []string{`"2025-03-01T03:00:00.000001Z"`}},
		"instant":     {stamp(kindInstant, "Asia/Tokyo", 0, "2025-02-28 18:00:00", 0), []string{`"2025-02-28T18:00:00Z"`}},
		"before 1970": {stamp(kindTimestamp, "UTC", 0, "1969-12-31 23:59:59", half), []string{`"1969-12-31T23:59:58.5Z"`}},
		"Julian time": {julian(stamp(kindTimestamp, "UTC", 0, "1582-10-14 12:00:00", 0)), []string{`"1582-10-04T12:00:00Z"`}},
		"Julian days": {julian(days), []string{`"1582-10-15"`, `"1582-10-04"`, `"0001-01-01"`, `"1500-02-28"`}},
		"Gregorian":   {days, []string{`"1582-10-15"`, `"1582-10-14"`, `"0000-12-30"`, `"1500-03-09"`}},
		"narrow scales": {
			single(message(1, kindDecimal, 5, 9, 6, 2), 3, []byte{14, 13, 14}, literals(signed, 0, 2, -2)),
			[]string{"7.00", "-0.07", "700.00"},
		},
		"wide scales": {
			single(message(1, kindDecimal, 5, 38, 6, 2), 4, []byte{14, 13, 14, 0}, literals(signed, 0, 2, -2, 0)),
			[]string{"7.00", "-0.07", "700.00", "0.00"},
		},
		"over 128 bits": {
			single(message(1, kindDecimal), 1, append(slices.Repeat([]byte{0x80}, 20), 2), literals(signed, 6)),
			[]string{"1393796574908163946345982392040522594.123776"}, // 2^140
		},
		"an empty Bloom filter": {
			handmade{
				rows:    1,
				types:   [][]byte{message(1, kindBinary)},
				streams: []handmadeStream{{0, 8, message(1, message(1, 4, 3, make([]byte, 8)))}, {0, 1, []byte{1, 2}}, {0, 2, literals(unsigned, 2)}},
			},
			[]string{`"0102"`},
		},
		"char": {single(message(1, kindChar, 4, 3), 1, []byte("ab "), literals(unsigned, 3)), []string{`"ab "`}},
		"uuid": {
			single(message(1, kindBinary, 7, message(1, "iceberg.binary-type", 2, "UUID")), 1, []byte("0123456789abcdef"), literals(unsigned, 16)),
			[]string{`"30313233-3435-3637-3839-616263646566"`},
		},
		"union": {
			handmade{
				rows:  4,
				types: [][]byte{message(1, kindUnion, 2, 1, 2, 2), message(1, kindInt), message(1, kindVarchar)},
				streams: []handmadeStream{
					{0, 0, []byte{0xff, 0b1101_0000}}, {0, 1, []byte{0xfd, 0, 1, 0}},
					{1, 0, []byte{0xff, 0b1000_0000}}, {1, 1, literals(signed, 42)},
					{2, 1, []byte("hi")}, {2, 2, literals(unsigned, 2)},
				},
			},
			[]string{`{"tag":0,"field0":42,"field1":null}`, `{"tag":1,"field0":null,"field1":"hi"}`, "null", `{"tag":0,"field0":null,"field1":null}`},
		},
		"NULL root": {
			handmade{
				rows:    3,
				types:   [][]byte{message(1, kindStruct, 2, 1, 3, "value"), message(1, kindLong)},
				streams: []handmadeStream{{0, 0, []byte{0xff, 0b1010_0000}}, {1, 1, literals(signed, 1, 2)}},
			},
			[]string{"1", "null", "2"},
		},
	} {
		for i, v := range c.want {
			c.want[i] = `{"value":` + v + `}`
		}
		wantRows(t, name, c.file.bytes(), c.want)
	}
}
