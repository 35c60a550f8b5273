package predicate

import (
	"fmt"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// maxDepth limits nesting, and so the recursion of all that walks a predicate.
const maxDepth = 500

var (
	reserved = map[string]bool{
		"AND": true, "OR": true, "NOT": true, "IN": true, "IS": true, "LIKE": true, "BETWEEN": true,
		"NULL": true, "TRUE": true, "FALSE": true,
	}
	comparisons = map[string]Op{"=": Eq, "==": Eq, "!=": Ne, "<>": Ne, "<": Lt, "<=": Le, ">": Gt, ">=": Ge}

	// typeNames may stand before a string, or after it and ::.
	typeNames = map[string]struct {
		domain  order.Domain
		example string
	}{
		"DATE":        {order.Date, "2024-01-31"},
		"TIMESTAMP":   {order.Timestamp, "2024-01-31 15:04:05"},
		"TIMESTAMPTZ": {order.Timestamp, "2024-01-31 15:04:05+01:00"},
		"TIME":        {order.Clock, "15:04:05"},
		"UUID":        {order.UUID, "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"},
		"BLOB":        {order.Binary, `\x9F\x00`},
		"DOUBLE":      {order.Float64, "NaN"},
	}
)

// Parse reads the condition of an SQL WHERE clause. Its error is a *SyntaxError.
func Parse(text string) (*Expr, error) {
	p := parser{source: text}
	p.advance()
	e := p.disjunction()
	if p.token.kind != end {
		p.expected("AND, OR or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return e, nil
}

// A parser keeps its first failure, and then sees only the end of the text.
type parser struct {
	source   string
	token    token
	next     int  // the offset after token
	afterDot bool // token follows a dot, so it is a name whatever it looks like
	depth    int
	err      *SyntaxError
}

func (p *parser) fail(at int, message string) {
	if p.err == nil {
		p.err = &SyntaxError{Text: p.source, Offset: at, Message: message}
	}
	p.token.kind = end
}

func (p *parser) expected(what string) {
	message := "expected " + what
	switch t := p.token; {
	case t.kind == symbol && strings.Contains("‘’“”", t.text):
		message += ", not a curly quote: put text in 'straight quotes'"
	case t.kind == symbol && strings.Contains("-:/", t.text), t.kind == word && !reserved[strings.ToUpper(t.text)]:
		message += ` (text and times go in 'single quotes', and a name with spaces or signs in "double quotes")`
	}
	p.fail(p.token.at, message)
}

// take consumes a keyword or a symbol if it is next.
func (p *parser) take(want string) bool {
	if p.token.kind != word && p.token.kind != symbol || !strings.EqualFold(p.token.text, want) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) need(want string) {
	if !p.take(want) {
		p.expected(want)
	}
}

func (p *parser) disjunction() *Expr {
	return Or(separated(p, "OR", func() *Expr { return And(separated(p, "AND", p.negation)...) })...)
}

func separated[T any](p *parser, separator string, item func() T) []T {
	items := []T{item()}
	for p.take(separator) {
		items = append(items, item())
	}
	return items
}

func (p *parser) negation() *Expr {
	negated := false
	for p.take("NOT") {
		negated = !negated
	}
	if at := p.token.at; p.take("(") {
		if p.depth++; p.depth > maxDepth {
			p.fail(at, fmt.Sprintf("parentheses are nested more than %d deep", maxDepth))
		}
		e := p.disjunction()
		p.need(")")
		p.depth--
		return negateIf(negated, e)
	}
	return negateIf(negated, p.test())
}

func negateIf(negated bool, e *Expr) *Expr {
	if negated {
		return Not(e)
	}
	return e
}

// An operand is a column or a literal.
type operand struct {
	at       int
	isColumn bool
	column   string
	literal  literal
}

func (p *parser) test() *Expr {
	left := p.operand()
	if op, ok := comparisons[p.token.text]; ok && p.token.kind == symbol {
		p.advance()
		return p.compare(left, op, p.operand())
	}
	if p.take("IS") {
		negated := p.take("NOT")
		if p.need("NULL"); !left.isColumn {
			return constantOf(value.OfBool(left.literal.IsNull() != negated))
		}
		return negateIf(negated, IsNull(left.column))
	}
	switch negated := p.take("NOT"); {
	case p.take("BETWEEN"):
		return negateIf(negated, p.between(left))
	case p.take("IN"):
		return negateIf(negated, p.membership(left))
	case p.take("LIKE"):
		return negateIf(negated, p.like(left, false))
	case p.take("ILIKE"):
		return negateIf(negated, p.like(left, true))
	case negated:
		p.expected("BETWEEN, IN or LIKE")
	case p.token.kind != end && p.token.text != ")" && !reserved[strings.ToUpper(p.token.text)]:
		p.expected("a comparison such as =, <, BETWEEN, IN, LIKE or IS NULL")
	case left.isColumn:
		return Compare(left.column, Ne, value.OfBool(false))
	case left.literal.Kind() != value.Bool && !left.literal.IsNull():
		p.expected("a comparison after this value")
	}
	return constantOf(left.literal.Value)
}

func (p *parser) compare(left operand, op Op, right operand) *Expr {
	switch {
	case left.isColumn && right.isColumn:
		return &Expr{form: pair, column: left.column, op: op, other: right.column}
	case left.isColumn:
		return &Expr{form: comparison, column: left.column, op: op, literals: []literal{right.literal}}
	case right.isColumn:
		return p.compare(right, mirrored[op], left)
	case left.literal.IsNull() || right.literal.IsNull():
		return constantOf(value.Value{})
	}
	sign, known := compareValues(left.literal.Value, right.literal.Value)
	if !known {
		p.fail(right.at, "these two values cannot be compared")
	}
	return constantOf(value.OfBool(op.holds(sign)))
}

func (p *parser) between(left operand) *Expr {
	low := p.operand()
	p.need("AND")
	high := p.operand()
	if !left.isColumn || low.isColumn || high.isColumn {
		return And(p.compare(left, Ge, low), p.compare(left, Le, high))
	}
	return &Expr{form: between, column: left.column, literals: []literal{low.literal, high.literal}}
}

func (p *parser) membership(left operand) *Expr {
	p.need("(")
	var alternatives []*Expr
	list := &Expr{form: membership, column: left.column}
	for more := true; more; more = p.take(",") {
		if item := p.operand(); item.isColumn || !left.isColumn {
			alternatives = append(alternatives, p.compare(left, Eq, item))
		} else {
			list.literals = append(list.literals, item.literal)
		}
	}
	if !p.take(")") {
		p.expected("a comma or )")
	}
	if list.literals != nil {
		alternatives = append(alternatives, list)
	}
	return Or(alternatives...)
}

func (p *parser) like(left operand, ignoreCase bool) *Expr {
	if p.take("NULL") {
		return constantOf(value.Value{})
	}
	at := p.token.at
	text, escape := p.string(), ""
	if p.take("ESCAPE") {
		escape = p.string()
	}
	pattern, err := compilePattern(text, escape, ignoreCase)
	switch {
	case err != nil:
		p.fail(at, err.Error())
	case left.isColumn:
		return &Expr{form: like, column: left.column, pattern: pattern}
	case left.literal.Kind() == value.Text:
		return constantOf(value.OfBool(pattern.match(left.literal.Bytes())))
	case !left.literal.IsNull():
		p.fail(left.at, "LIKE needs text")
	}
	return constantOf(value.Value{})
}

func (p *parser) string() string {
	t := p.token
	if t.kind != text {
		p.expected("text in 'single quotes'")
	}
	p.advance()
	return t.text
}

func (p *parser) operand() operand {
	t := p.token
	o := operand{at: t.at}
	switch {
	case t.kind == text:
		if o.literal = stringLiteral(value.OfText(p.string())); p.take("::") {
			name := p.token
			p.advance()
			o.literal = p.typed(name, t)
		}
	case t.kind == number || t.kind == symbol && (t.text == "-" || t.text == "+"):
		o.literal = p.number()
	case p.take("NULL"):
	case p.take("TRUE") || p.take("FALSE"):
		o.literal.Value = value.OfBool(strings.EqualFold(t.text, "TRUE"))
	case t.kind == quotedName || t.kind == word && !reserved[strings.ToUpper(t.text)]:
		p.advance()
		if strings.EqualFold(t.text, "TIMESTAMP") && (p.take("WITH") || p.take("WITHOUT")) {
			p.need("TIME")
			p.need("ZONE")
		}
		if _, isType := typeNames[strings.ToUpper(t.text)]; isType && t.kind == word && p.token.kind == text {
			o.literal = p.typed(t, p.token)
			p.advance()
		} else {
			o.isColumn, o.column = true, p.name(t)
		}
	default:
		p.expected("a column or a value")
	}
	return o
}

func (p *parser) name(first token) string {
	parts := []string{first.text}
	for p.take(".") {
		if p.token.kind != word && p.token.kind != quotedName {
			p.expected("a name")
		}
		parts = append(parts, p.token.text)
		p.advance()
	}
	if first.kind == word && p.token.kind == symbol && p.token.text == "(" {
		p.fail(first.at, "functions are not supported here: use the SQL command")
	}
	return strings.Join(parts, ".")
}

func (p *parser) number() literal {
	sign := ""
	if p.take("-") {
		sign = "-"
	} else {
		p.take("+")
	}
	l, ok := numberLiteral(sign + p.token.text)
	if p.token.kind != number || !ok {
		p.fail(p.token.at, "expected a number (text and times go in 'single quotes')")
	}
	p.advance()
	return l
}

func (p *parser) typed(name, quoted token) literal {
	t, known := typeNames[strings.ToUpper(name.text)]
	if !known {
		p.fail(name.at, "expected DATE, TIMESTAMP, TIME, UUID, BLOB or DOUBLE")
	}
	l := literal{Value: convert([]byte(quoted.text), t.domain)}
	if exact, ok := cell.ParseNum([]byte(quoted.text)); ok && t.domain == order.Float64 {
		l = literal{Value: value.OfFloat64(exact.Float()), exact: exact}
	}
	if l.IsNull() {
		p.fail(quoted.at, fmt.Sprintf("expected a %s such as '%s'", strings.ToUpper(name.text), t.example))
	}
	return l
}
