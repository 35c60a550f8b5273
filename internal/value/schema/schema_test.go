package schema

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func records(lines ...string) *value.Batch {
	b := &value.Batch{Rows: len(lines)}
	for _, line := range lines {
		b.Records = append(b.Records, value.OfJSON([]byte(line)))
	}
	return b
}

func observed(b *value.Batch) *Schema {
	s := new(Schema)
	s.Observe(b)
	return s
}

func typed(name string, t value.Type) *value.Batch {
	return &value.Batch{Columns: []value.Vector{{Name: name, Type: &t}}}
}

func TestFindInRecords(t *testing.T) {
	s := observed(records(
		`{"Id": 1, "req.id":"a\"\\", "tags":[{"k":true},[{"v":-1e3}],"x"], "gone":null}`,
		`{"req":{"id":2,"e":{}},"\u0069d":"b"}`))
	if got, want := strings.Join(s.Paths(), " "), "Id req.id tags tags.k tags.v gone req req.e id"; got != want {
		t.Errorf("paths are %s, want %s", got, want)
	}
	for path, want := range map[string]value.Kinds{
		" ID ": value.KindsOf(value.Numeral, value.Cell), "req.id": value.KindsOf(value.Numeral, value.Cell),
		"tags": value.KindsOf(value.JSON, value.Cell), "tags.k": value.KindsOf(value.Bool),
		"tags.V": value.KindsOf(value.Numeral), "gone": 0,
	} {
		if kinds, found := s.Find(path); !found || kinds != want {
			t.Errorf("Find(%q) = %b, %v; want %b", path, kinds, found, want)
		}
	}
	for _, path := range []string{"", "re", "req.", "k", "tags.x", "id.x"} {
		if _, found := s.Find(path); found {
			t.Errorf("found %q", path)
		}
	}
}

func TestDeclaredTypesAndMapKeys(t *testing.T) {
	text := &value.Type{Kind: value.Text}
	element := &value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "n", Type: text}}}
	s := observed(typed("l", value.Type{Kind: value.List, Fields: []value.Field{{Type: element}}}))
	for _, bits := range []int{32, 64, 32} {
		s.Merge(observed(typed("i", value.Type{Kind: value.Int, Bits: bits})))
	}
	m := typed("m", value.Type{Kind: value.Map, Fields: []value.Field{{Name: "key", Type: text}, {Name: "value", Type: text}}})
	m.Rows, m.Columns[0].Values = 1, []value.Value{value.OfMap([]value.Value{value.OfText("k"), value.OfText("v")})}
	s.Observe(m)
	if got := strings.Join(s.Paths(), " "); got != "l l.n i m m.k" || len(s.Columns[1].Types) != 2 {
		t.Errorf("paths are %s, and i has %d types", got, len(s.Columns[1].Types))
	}
}

func TestMapKeyedByIDsCrowdsOutNothing(t *testing.T) {
	var lines []string
	for i := range 6000 {
		lines = append(lines, fmt.Sprintf(`{"by":{"%036d":{"a":1,"b":2}},"user":{"name":"x"}}`, i))
	}
	lines = append(lines, `{"late":1,"user":{"age":3}}`)
	merged := new(Schema)
	for part := range slices.Chunk(lines, 7) {
		merged.Merge(observed(records(part...)))
	}
	for _, s := range []*Schema{observed(records(lines...)), merged} {
		data := s.Marshal()
		s, err := Unmarshal(data)
		if err != nil || len(data) > 1200 || s.Partial {
			t.Fatalf("%d bytes, error %v", len(data), err)
		}
		for path, want := range map[string]bool{"late": true, "user.age": true, "by.any.a": true, "typo": false, "user.typo": false} {
			if kinds, found := s.Find(path); found != want || kinds.Has(value.Numeral) != want {
				t.Errorf("Find(%q) = %b, %v", path, kinds, found)
			}
		}
	}
}

func TestTooManyColumns(t *testing.T) {
	s := new(Schema)
	for i := range maxNames + 1 {
		s.Observe(typed(fmt.Sprint("c", i), value.Type{Kind: value.Cell}))
	}
	if kinds, found := s.Find("other"); !s.Partial || len(s.Columns) != maxNames || !found || !kinds.Has(value.Cell) {
		t.Errorf("partial %v, %d columns, found %v", s.Partial, len(s.Columns), found)
	}
}

func TestMergeSharesNothing(t *testing.T) {
	from, into := observed(records(`{"a":{"b":1}}`)), new(Schema)
	before := from.Marshal()
	into.Merge(from)
	into.Observe(records(`{"a":{"b":"x","c":1}}`))
	if !bytes.Equal(from.Marshal(), before) {
		t.Error("the merged schema changed")
	}
}

func TestSuggest(t *testing.T) {
	s := observed(records(`{"ts":1,"request_id":1,"status":1,"userIdentity":{"accessKeyId":1}}`))
	for typed, want := range map[string]string{
		"requestId": "request_id", "reqeust_id": "request_id", "stauts": "status", "http.status": "status",
		"access_key_id": "userIdentity.accessKeyId", "request": "request_id", "zzz": "ts request_id status userIdentity",
	} {
		if got := strings.Join(s.Suggest(typed), " "); got != want {
			t.Errorf("Suggest(%q) = %s, want %s", typed, got, want)
		}
	}
}

func TestObserveAllocatesNothingForARecord(t *testing.T) {
	b := records(slices.Repeat([]string{`{"a":"x\ny","b":{"c":[1,2]}}`, `{"b":null,"a":1}`}, 500)...)
	s := observed(b)
	if n := testing.AllocsPerRun(5, func() { s.Observe(b) }); n > 2 {
		t.Errorf("%v allocations for 1,000 records", n)
	}
}

// The example of docs/spec/values.md.
func TestStoredBytes(t *testing.T) {
	data := observed(typed("id", value.Type{Kind: value.Int, Bits: 64})).Marshal()
	if got, want := hex.EncodeToString(data), "010001"+"0269640401"+"020040000000"+"0000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for n := 1; n < len(data); n++ {
		if _, err := Unmarshal(data[:n]); !errors.Is(err, wire.ErrCorrupt) {
			t.Errorf("cut to %d bytes: %v", n, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(observed(records(`{"a":{"b":[1]}}`)).Marshal())
	f.Add(observed(typed("d", value.Type{Kind: value.Decimal, Precision: 9, Scale: 2})).Marshal())
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Unmarshal(data)
		if err != nil {
			return
		}
		if again, err := Unmarshal(s.Marshal()); err != nil || !bytes.Equal(again.Marshal(), s.Marshal()) {
			t.Errorf("the schema does not read back: %v", err)
		}
		new(Schema).Merge(s)
	})
}

// Whatever a value.Path reaches, Find finds, with its kind.
func FuzzObserve(f *testing.F) {
	f.Add(`{"a":[{"B":1},[{"b":"\\"}]],"a.b":false}`, "a.b")
	f.Add(`{"a":`+strings.Repeat(`{"a":`, 70)+`1`+strings.Repeat("}", 71), strings.Repeat("a.", 70)+"a")
	f.Add(`{"a":[[}}},"`, "a")
	f.Fuzz(func(t *testing.T, line, path string) {
		b := records(line)
		kinds, found := observed(b).Find(path)
		if !json.Valid([]byte(line)) {
			return
		}
		value.NewPath(path).AnySpelling().Each(b.Records[0], func(v value.Value) {
			if !found || !v.IsNull() && !kinds.Has(v.Kind()) {
				t.Errorf("reached a %v, but Find = %b, %v", v.Kind(), kinds, found)
			}
		})
	})
}
