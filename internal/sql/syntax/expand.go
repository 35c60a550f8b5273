//go:build cgo

package syntax

import (
	"encoding/json"
	"slices"
	"strings"
)

// The functions that take a member from JSON, or from text that is a JSON object.
const (
	MemberText = "member_text"
	MemberJSON = "member_json"
)

// A Member is a place where a query takes a member of a column, or compares the whole column with a string.
type Member struct {
	Table  *Table
	Column int
	Path   []string
	// BesideText says that it is compared with a string that is not JSON.
	BesideText bool
	// Guessed says that it is known only by its name, and may be of any table with such a column.
	Guessed bool

	node      node
	reference []string // the names that lead to Path's start, or into it
	own       int      // how many of Path follow the reference
	isItem    bool     // of a select list
}

// bodies returns the query, and those that it describes or summarizes.
func (q *Query) bodies() []*Query {
	bodies := []*Query{q}
	for n := range q.root.all() {
		if described := n.child("query"); n.text("type") == "SHOW_REF" && described != nil {
			bodies = append(bodies, &Query{q.db, described})
		}
	}
	return bodies
}

// Members returns the places where the query takes members of the tables' columns.
func (q *Query) Members(catalog Catalog) (members []*Member) {
	for _, body := range q.bodies() {
		guesses := body.Analyze(catalog).columnsWithMembers()
		besideText, items, taken := map[any]bool{}, map[any]bool{}, false
		for n := range body.root.walk(func(node) bool { return !taken }) {
			for _, item := range n.nodes("select_list") {
				items[item.identity()] = true
			}
			if operands := comparedIn(n); slices.ContainsFunc(operands, isPlainText) {
				for _, operand := range operands {
					besideText[operand.identity()] = true
				}
			}
			if isMethod(n) {
				guesses.uncoverSubject(n)
			}
			m := guesses.memberAt(n)
			if taken = m != nil || unquotes(n); m != nil && (m.own > 0 || besideText[n.identity()]) {
				m.BesideText, m.isItem = besideText[n.identity()], items[n.identity()]
				members = append(members, m)
			}
		}
	}
	return members
}

// comparedIn returns the operands of a comparison, a BETWEEN or an IN.
func comparedIn(n node) []node {
	if !strings.HasPrefix(n.text("type"), "COMPARE_") {
		return nil
	}
	return slices.Collect(n.children)
}

func isPlainText(n node) bool {
	text, isString, _ := Constant{n}.Literal()
	return isString && !json.Valid([]byte(text))
}

// unquotes reports whether an expression is u.name ->> '$', which takes the text from DuckDB's own member.
func unquotes(n node) bool {
	step, _ := stepOf(n)
	path, _ := step.Text()
	return step.Name == "->>" && path == "$"
}

// guesses holds, by folded name, the columns that a reference is taken to mean where it
// cannot be followed, as through a UNION. The functions take a member of any type, so little hangs on it.
type guesses map[string]origin

// columnsWithMembers returns the scans' columns that hold JSON, by the names that can mean nothing else.
func (a *Analysis) columnsWithMembers() guesses {
	g := guesses{}
	for _, s := range a.Scans {
		for _, column := range s.Table.WithMembers {
			g[fold(s.Table.Columns[column])] = origin{scan: s, column: column}
		}
	}
	for n := range a.query.root.all() {
		if r, _ := n[note].(*relation); r != nil && r.foreign || n.text("type") == "TABLE_FUNCTION" && !generators[n.child("function").function()] {
			return nil
		}
		delete(g, fold(n.text("alias")))
		delete(g, fold(n.text("table_name")))
	}
	return g
}

// guess returns the member that some names lead to, or nil.
func (g guesses) guess(n node, names []string) *Member {
	for i := range min(len(names)-1, 2) {
		if o, has := g[fold(names[i])]; has {
			return &Member{Table: o.scan.Table, Column: o.column, Path: slices.Clone(names[i+1:]), Guessed: true, node: n, reference: names[:i+1], own: len(names) - i - 1}
		}
	}
	return nil
}

// uncoverSubject turns a call such as u.name.lower() into lower(u.name).
func (g guesses) uncoverSubject(method node) {
	path := method.child("qualified_name").texts("path")
	if len(path) == 0 || g.guess(nil, path[:len(path)-1]) == nil {
		return
	}
	method["arguments"] = append(listOf(node{"name": "", "expression": columnRef(path[:len(path)-1]...)}), method.list("arguments")...)
	method["catalog"], method["schema"], method["qualified_name"] = "", "", node{"path": listOf(path[len(path)-1])}
}

// memberAt returns nil unless an expression is a table's column, or a member of one.
func (g guesses) memberAt(n node) *Member {
	if step, is := stepOf(n); is && n.is("OPERATOR") {
		name, isText := step.Text()
		m := g.memberAt(step.input)
		if m == nil || !isText {
			return nil
		}
		m.node, m.Path, m.own = n, append(m.Path, name), m.own+1
		return m
	}
	o := originOf(n)
	if o.scan == nil {
		return g.guess(n, n.texts("column_names"))
	}
	names, own := n.texts("column_names"), len(bindingOf(n).members)
	return &Member{Table: o.scan.Table, Column: o.column, Path: slices.Clone(o.members), node: n, reference: names[:len(names)-own], own: own}
}

// Take has a function take the member, from Path[typed] on. Its result is cast to a type, unless that is "".
func (m *Member) Take(typed int, function, typeName string) {
	taken, rest := columnRef(m.reference...), m.Path[len(m.Path)-m.own:]
	for ; len(rest) > len(m.Path)-typed; rest = rest[1:] {
		taken = operator("ARRAY_EXTRACT", taken, constant("STRING", rest[0]))
	}
	if taken = call(function, taken, constant("STRING", strings.Join(rest, "."))); typeName != "" {
		taken = cast(taken, typeName)
	}
	if taken["alias"] = m.node.text("alias"); m.isItem && taken["alias"] == "" && m.own > 0 {
		taken["alias"] = m.Path[len(m.Path)-1]
	}
	m.node.become(taken)
}

// OriginSchema holds each table's Traced form, under the table's name.
const OriginSchema = "#origin"

// UseOrigins makes the scans whose hidden columns the query names read the
// tables' Traced forms, and keeps those columns out of *. It returns the tables.
func (q *Query) UseOrigins(catalog Catalog) (tables []*Table) {
	traced := func(name string) *Table {
		if t := catalog(name); t != nil {
			return t.Traced
		}
		return nil
	}
	for _, body := range q.bodies() {
		for _, s := range body.Analyze(traced).Scans {
			r, shown := s.relation, len(s.Table.Columns)-s.Table.Hidden
			if r.owner == nil || r.owner.natural || !slices.ContainsFunc(s.Columns, func(column int) bool { return column >= shown }) {
				continue
			}
			r.retarget(OriginSchema)
			if tables = append(tables, s.Table); slices.Contains(r.owner.from.visible(), r) {
				r.hideFromStars(r.columns[shown:])
			}
		}
	}
	return tables
}

func (r *relation) hideFromStars(columns []string) {
	for star := range (node{"items": r.owner.node["select_list"]}).own() {
		if name := star.text("relation_name"); !star.is("STAR") || star.child("expr") != nil || name != "" && !SameName(name, r.alias) {
			continue
		}
		for _, column := range columns {
			star["qualified_exclude_list"] = append(star.list("qualified_exclude_list"), node{"catalog": "", "schema": "", "table": r.alias, "column": column})
		}
	}
}

// shown returns a star as it was before hideFromStars.
func (b *block) shown(star node) node {
	excluded := star.nodes("qualified_exclude_list")
	isHidden := func(entry node) bool {
		return slices.ContainsFunc(b.relations, func(r *relation) bool {
			return r.scan != nil && SameName(r.alias, entry.text("table")) && slices.Contains(r.columns[len(r.columns)-r.scan.Table.Hidden:], entry.text("column"))
		})
	}
	if excluded != nil {
		star = named(star, star.text("alias"))
		star["qualified_exclude_list"] = listOf(slices.DeleteFunc(excluded, isHidden)...)
	}
	return star
}

// ReplaceFiles passes the name of each file that the query may read to a function, and puts its answer in that place.
func (q *Query) ReplaceFiles(replace func(name string) (string, error)) (err error) {
	for reader := range q.root.all() {
		if reader.text("type") != "TABLE_FUNCTION" || !strings.HasPrefix(reader.child("function").function(), "read_") {
			continue
		}
		arguments := reader.child("function").arguments()
		for n := range (node{"files": listOf(arguments[:min(len(arguments), 1)]...)}).all() {
			if name, isString, _ := (Constant{n}).Literal(); isString {
				if n.child("literal")["text"], err = replace(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
