//go:build cgo

package sql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A subject is what a test looks at: a column or one of its members.
//
// DuckDB judges the values that it is given, and a predicate those that the
// files hold. A predicate made here is true wherever DuckDB's test is.
type subject struct {
	path        string
	*value.Type             // as DuckDB sees it
	kinds       value.Kinds // that the files hold
	// rounded says that DuckDB may see a value next to the one that is stored.
	rounded bool
	// partial says that the path may reach values that DuckDB does not see, so that no test can be negated.
	partial bool
	// reprinted says that DuckDB spells numbers anew, as ->> does.
	reprinted bool
	// insideText says that the path may lead into text that is a JSON object.
	insideText bool
	// rest are the steps that a predicate does not take by itself.
	rest []syntax.Step
}

var (
	textKinds  = value.KindsOf(value.Text, value.Cell, value.Numeral)
	jsonKinds  = value.KindsOf(value.Cell, value.Numeral, value.Bool, value.JSON)
	bigintType = &value.Type{Kind: value.Int, Bits: 64}
)

func (s *subject) holdsOnly(kinds ...value.Kind) bool { return s.kinds&^value.KindsOf(kinds...) == 0 }

// mixed reports whether DuckDB sees text or bytes where some files hold other types. The two then agree only on equality.
func (s *subject) mixed() bool {
	return s.Kind == value.Text && s.kinds&^textKinds != 0 || s.Kind == value.Binary && !s.holdsOnly(value.Binary)
}

// subjectOf follows the steps that lead to a member. It says why not where
// DuckDB and a predicate could look at different things.
func (t *table) subjectOf(index int, steps []syntax.Step) (s subject, whyNot string) {
	c := t.columns[index]
	s = subject{path: c.stored, Type: c.Type, kinds: c.kinds, rest: steps}
	if c.origin != nil {
		return s, "no index holds " + c.Name
	}
	declared := c.declared
	for len(s.rest) > 0 && whyNot == "" {
		step := s.rest[0]
		name, isText := step.Text()
		switch isJSON := s.Kind == value.JSON; {
		case !isText || step.Place > 0:
			return s, t.finish(&s, c, declared)
		case step.Name == syntax.MemberStep && (s.Kind == value.Struct || s.Kind == value.Map):
			declared, whyNot = s.enterDeclared(name, declared)
		case (step.Name == syntax.MemberText || step.Name == syntax.MemberJSON) && (isJSON || s.Kind == value.Text):
			whyNot = t.enterJSON(&s, c, name, step.Name == syntax.MemberText)
		case (step.Name == "->>" || step.Name == "json_extract_string") && (!isJSON || len(c.declared) > 0):
			whyNot = "DuckDB takes more kinds of text for JSON than the indexes do; name the member with a dot"
		case step.Name == "->>" || step.Name == "json_extract_string":
			if path := simpleJSONPath.FindStringSubmatch(name); path == nil {
				whyNot = "its JSON path is not a plain list of names"
			} else {
				s.reprinted, whyNot = true, t.enterJSON(&s, c, path[1]+path[2], true)
			}
		default:
			return s, t.finish(&s, c, declared)
		}
		s.rest = s.rest[1:]
	}
	return s, cmp.Or(whyNot, t.finish(&s, c, declared))
}

var simpleJSONPath = regexp.MustCompile(`^(?:\$\.([\pL_][\pL\w]*(?:\.[\pL_][\pL\w]*)*)|([\pL_][\pL\w-]*))$`)

// finish settles whether the subject is rounded, and makes sure that its path reaches no other column.
func (t *table) finish(s *subject, c *column, declared []*value.Type) (whyNot string) {
	path := value.NewPath(c.stored)
	if c.twin || c.stored == "" || slices.ContainsFunc(t.shown(), func(other *column) bool {
		return other != c && (path.Reaches(other.stored) || s.path != c.stored && value.NewPath(other.stored).Reaches(c.stored))
	}) {
		return "to the indexes, its column's name also means another column"
	}
	switch s.Kind {
	case value.Float32:
		s.rounded = true
	case value.Float64:
		s.rounded = !s.holdsOnly(value.Float64, value.Float32, value.Int, value.Uint)
	case value.Timestamp:
		s.rounded = s.kinds.Has(value.Cell) || slices.ContainsFunc(declared, func(d *value.Type) bool { return d.Scale > s.Scale })
	}
	return ""
}

// enterDeclared goes to a struct's member or a map's key, and returns the types that the files declare for it.
func (s *subject) enterDeclared(name string, parents []*value.Type) (declared []*value.Type, whyNot string) {
	if s.Kind == value.Struct && fieldNamed(s.Type, name) >= 0 {
		name = s.Fields[fieldNamed(s.Type, name)].Name
	}
	member := memberType(s.Type, name)
	if member == nil || name == "" || strings.ContainsRune(name, utf8.RuneError) {
		return nil, "the indexes know only keys that are text"
	}
	s.partial = s.partial || s.Kind == value.Map || strings.Contains(name, ".")
	s.path, s.Type, s.kinds = s.path+"."+name, member, 0
	for _, parent := range parents {
		if own := memberType(parent, name); own != nil {
			declared, s.kinds = append(declared, own), s.kinds|value.KindsOf(own.Kind)&^value.KindsOf(value.Null)
		} else if parent.Kind == value.Map {
			return nil, "the indexes know only keys that are text"
		}
	}
	return declared, ""
}

// memberType returns the type of a struct's member or of the values under a map's keys of text, or nil.
func memberType(t *value.Type, name string) *value.Type {
	if at := fieldNamed(t, name); t.Kind == value.Struct && at >= 0 {
		return t.Fields[at].Type
	}
	if t.Kind == value.Map && t.Fields[0].Type.Kind == value.Text {
		return t.Fields[1].Type
	}
	return nil
}

// enterJSON goes to a member of JSON, or with no name stays where it is.
func (t *table) enterJSON(s *subject, c *column, name string, asText bool) (whyNot string) {
	if name != "" {
		s.path += "." + name
	}
	kinds, found := t.found.Find(s.path)
	if !found || len(c.declared) > 0 { // of a typed file that is not indexed, only the start has been looked at
		kinds |= jsonKinds
	}
	if s.Type, s.kinds, s.partial = jsonType, kinds, true; asText {
		s.Type = textType
	}
	if s.insideText = t.found.PassesText(s.path); s.insideText && !s.reprinted && t.state.Settings.Rules == 0 {
		return advice.Tag("this index is too old to look inside JSON that is held as text", advice.UpgradeRules)
	}
	return ""
}

var (
	textNames    = []string{"varchar", "text", "string"}
	integerNames = []string{
		"tinyint", "smallint", "int", "integer", "bigint", "hugeint", "int2", "int4", "int8", "int16", "int32", "int64", "long",
		"utinyint", "usmallint", "uinteger", "ubigint", "uint32", "uint64",
	}
)

// passCasts takes the leading casts after which a predicate can still compare as DuckDB does.
func (t *table) passCasts(ctx context.Context, s *subject) error {
	for ; len(s.rest) > 0 && s.rest[0].Name == syntax.CastStep; s.rest, s.partial = s.rest[1:], true {
		to, isInteger := s.rest[0].Type, s.Kind == value.Int || s.Kind == value.Uint
		var fits bool
		var err error
		after := s.Type
		switch {
		case slices.Contains(textNames, to):
			after, fits = textType, s.Kind == value.Text || (isInteger || s.Kind == value.UUID) && s.holdsOnly(value.Int, value.Uint, value.UUID)
		case slices.Contains(integerNames, to) && s.Kind == value.Text:
			after = bigintType
			fits, err = t.holdsIntegers(ctx, s)
		case slices.Contains(integerNames, to):
			fits = isInteger
		case to == "double" && s.Kind == value.Text && s.holdsOnly(value.Numeral, value.Bool, value.JSON):
			after, fits, s.rounded = doubleType, true, true
		case to == "boolean" || to == "bool":
			after, fits = boolType, s.Kind == value.Bool || s.Kind == value.Text && s.holdsOnly(value.Bool)
		}
		if !fits || err != nil {
			return err
		}
		s.Type = after
	}
	return nil
}

// holdsIntegers reports whether all of a subject's text is plainly whole numbers. DuckDB would also make 7 of 7.4 or 0x7.
func (t *table) holdsIntegers(ctx context.Context, s *subject) (bool, error) {
	if !s.holdsOnly(value.Text, value.Cell, value.Numeral, value.Int, value.Uint, value.Bool, value.JSON) {
		return false, nil
	}
	cells, err := t.cellsAt(ctx, s.path)
	return !cells.NotInteger, err
}

func (t *table) cellsAt(ctx context.Context, path string) (_ query.Cells, err error) {
	cells, known := t.cells[path]
	if !known {
		if cells, err = t.state.CellsAt(ctx, path, t.found.PassesText(path)); err == nil {
			t.cells[path] = cells
		}
	}
	return cells, err
}
