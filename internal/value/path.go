package value

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold returns the form in which column names are the same without regard to
// letter case or to spaces around each dotted part. It is stored.
func Fold(name string) string {
	plain := true
	for i := 0; i < len(name) && plain; i++ {
		c := name[i]
		plain = c > ' ' && c < utf8.RuneSelf && (c < 'A' || c > 'Z')
	}
	if plain {
		return name
	}
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, strings.Join(parts, "."))
}

// SameName reports whether two names of columns are the same after Fold.
func SameName(a, b string) bool { return Fold(a) == Fold(b) }

// A Path is a column's name as a user gives it. "a.b" reaches the member b of
// a, also through arrays, and a column that is really named "a.b".
//
// It also goes on into text that is a JSON object, unless a batch has OpaqueText.
//
// A path matches exactly or, where that finds nothing in a row, after Fold.
// An index must serve every spelling, so it is built with AnySpelling.
type Path struct {
	name, folded string
	anySpelling  bool
	opaqueText   bool
}

// NewPath returns the path for a name.
func NewPath(name string) Path { return Path{name: name, folded: Fold(name)} }

// AnySpelling returns a path that reaches all that any spelling of p does.
func (p Path) AnySpelling() Path {
	p.anySpelling = true
	return p
}

func (p Path) String() string { return p.name }

// Folded returns Fold of the name.
func (p Path) Folded() string { return p.folded }

// Reaches reports whether the path may lead into the top-level column name.
func (p Path) Reaches(name string) bool {
	_, _, ok := step(p.folded, name, true)
	return ok
}

// step follows path into the member name.
func step(path, name string, fold bool) (rest string, arrived, ok bool) {
	if fold {
		name = Fold(name)
	}
	if rest, ok = strings.CutPrefix(path, name); !ok || rest == "" {
		return "", ok, ok
	}
	return rest[1:], false, rest[0] == '.'
}

// Each calls visit with what the path reaches in an object, as it is: NULLs
// and arrays too. It reports whether it reached anything.
func (p Path) Each(object Value, visit func(Value)) bool {
	return !p.anySpelling && p.descend(object, p.name, false, visit) || p.descend(object, p.folded, true, visit)
}

// In reports whether the path reaches anything in an object.
func (p Path) In(object Value) bool { return p.Each(object, func(Value) {}) }

func (p *Path) descend(v Value, path string, fold bool, visit func(Value)) (found bool) {
	if !p.opaqueText {
		v, _ = ObjectInText(v)
	}
	for element := range v.Elements {
		found = p.descend(element, path, fold, visit) || found
	}
	for name, member := range v.Members {
		found = p.enter(name, member, path, fold, visit) || found
	}
	return found
}

func (p *Path) enter(name string, member Value, path string, fold bool, visit func(Value)) bool {
	rest, arrived, ok := step(path, name, fold)
	if arrived {
		visit(member)
		return true
	}
	return ok && p.descend(member, rest, fold, visit)
}

// Flatten calls visit with v or, if it is an array, with its elements at any depth.
func Flatten(v Value, visit func(Value)) {
	if !v.IsArray() {
		visit(v)
		return
	}
	for element := range v.Elements {
		Flatten(element, visit)
	}
}

// A Binding is a path resolved against one batch.
type Binding struct {
	// Flat is set when the path names exactly one scalar column, so that a
	// caller may work on the vector and never call Each.
	Flat *Vector

	path    Path
	records []Value
	columns []*Vector
}

// Bind resolves the path against a batch.
func (p Path) Bind(b *Batch) Binding {
	p.opaqueText = b.OpaqueText
	bound := Binding{path: p, records: b.Records}
	scalars := b.Records == nil
	var exact []*Vector
	for i := range b.Columns {
		column := &b.Columns[i]
		if _, arrived, ok := step(p.folded, column.Name, true); arrived || ok && (column.Type.Kind.Nested() || !p.opaqueText && column.MayHoldObjectText()) {
			bound.columns = append(bound.columns, column)
			scalars = scalars && arrived && !column.Type.Kind.Nested()
			if column.Name == p.name && !p.anySpelling {
				exact = append(exact, column)
			}
		}
	}
	if scalars && len(exact) > 0 {
		bound.columns = exact
	}
	if scalars && len(bound.columns) == 1 {
		bound.Flat = bound.columns[0]
	}
	return bound
}

// Empty reports that the path reaches nothing in any row.
func (b *Binding) Empty() bool { return b.records == nil && len(b.columns) == 0 }

// Each is Path.Each for one row of the batch. A record's own member hides a column.
func (b *Binding) Each(row int, visit func(Value)) bool {
	if b.records != nil && b.path.Each(b.records[row], visit) {
		return true
	}
	search := func(path string, fold bool) (found bool) {
		for _, column := range b.columns {
			found = b.path.enter(column.Name, column.At(row), path, fold, visit) || found
		}
		return found
	}
	return !b.path.anySpelling && search(b.path.name, false) || search(b.path.folded, true)
}
