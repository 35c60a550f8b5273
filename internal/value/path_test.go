package value

import (
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "user_id": "user_id", "UserID": "userid", " A . b c ": "a.b c", "ÉTÉ": "été", "ΟΔΟΣ": "οδοσ", "οδος": "οδοσ", "Straße": "straße",
	} {
		if got := Fold(name); got != want || Fold(got) != got {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestWhatAPathReaches(t *testing.T) {
	for _, c := range []struct{ path, object, want, anySpelling string }{
		{"a", `{"a":1,"ab":2}`, "1", "1"},
		{"ab", `{"a":{"b":1}}`, "", ""},
		{"a", `{"a":null}`, "null", "null"},
		{"a", `{"a":[1,2]}`, "[1,2]", "[1,2]"},
		{"a.b", `{"a":{"b":1},"a.b":2}`, "1 2", "1 2"},
		{"a.b", `{"a":[{"b":1},[{"b":2}],{"c":3},4]}`, "1 2", "1 2"},
		{"id", `{"ID":1,"id":2}`, "2", "1 2"},
		{"Id", `{"ID":1,"id":2}`, "1 2", "1 2"},
		{"A. B", `{"a":{"b":1}}`, "1", "1"},
	} {
		check := func(path Path, want string) {
			var got []string
			found := path.Each(OfJSON([]byte(c.object)), func(v Value) { got = append(got, jsonOf(v)) })
			if strings.Join(got, " ") != want || found != (want != "") {
				t.Errorf("%+v in %s reaches %s (%v), want %s", path, c.object, got, found, want)
			}
		}
		check(NewPath(c.path), c.want)
		check(NewPath(c.path).AnySpelling(), c.anySpelling)
	}
}

func TestBinding(t *testing.T) {
	number := func(name string, n int64) Vector { return Vector{Name: name, Type: &Type{Kind: Int}, Ints: []int64{n}} }
	nested := Vector{Name: "user", Type: &Type{Kind: Struct}, Values: []Value{OfStruct([]string{"id"}, []Value{OfInt(3)})}}
	typed := &Batch{Rows: 1, Columns: []Vector{number("id", 1), number("ID", 2), nested}}
	records := &Batch{Rows: 1, Records: []Value{OfJSON([]byte(`{"id":4}`))}, Columns: []Vector{number("id", 5), number("day", 6)}}
	for _, c := range []struct {
		batch      *Batch
		path, want string
		flat       bool
	}{
		{typed, "ID", "2", true},
		{typed, "Id", "1 2", false},
		{typed, "USER.id", "3", false},
		{typed, "id.x", "", false},
		{records, "id", "4", false},
		{records, "day", "6", false},
	} {
		bound := NewPath(c.path).Bind(c.batch)
		var got []string
		bound.Each(0, func(v Value) { got = append(got, v.String()) })
		if strings.Join(got, " ") != c.want || (bound.Flat != nil) != c.flat || bound.Empty() != (c.want == "") {
			t.Errorf("%s reaches %s, flat %v, empty %v; want %s, flat %v", c.path, got, bound.Flat != nil, bound.Empty(), c.want, c.flat)
		}
	}
}
