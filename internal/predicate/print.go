package predicate

import (
	"fmt"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// String returns text that Parse reads as the same predicate.
func (e *Expr) String() string { return string(e.orTrue().appendTo(nil)) }

func (e *Expr) appendTo(dst []byte) []byte {
	switch e.form {
	case and, or:
		for i, operand := range e.operands {
			if i > 0 && e.form == and {
				dst = append(dst, " AND "...)
			} else if i > 0 {
				dst = append(dst, " OR "...)
			}
			if operand.form == or {
				dst = append(operand.appendTo(append(dst, '(')), ')')
			} else {
				dst = operand.appendTo(dst)
			}
		}
		return dst
	case not:
		if operand := e.operands[0]; operand.form >= membership && operand.form <= isNull {
			return operand.appendTest(dst, "NOT ")
		}
		return append(e.operands[0].appendTo(append(dst, "NOT ("...)), ')')
	case constant:
		return e.literals[0].appendTo(dst)
	}
	return e.appendTest(dst, "")
}

func (e *Expr) appendTest(dst []byte, not string) []byte {
	dst = append(appendName(dst, e.column), ' ')
	switch e.form {
	case comparison:
		return e.literals[0].appendTo(append(dst, e.op.String()+" "...))
	case pair:
		return appendName(append(dst, e.op.String()+" "...), e.other)
	case between:
		dst = e.literals[0].appendTo(append(dst, not+"BETWEEN "...))
		return e.literals[1].appendTo(append(dst, " AND "...))
	case period:
		return append(dst, "IS IN THE PERIOD"...)
	case like:
		if e.pattern.ignoreCase {
			not += "I"
		}
		if dst = appendQuoted(append(dst, not+"LIKE "...), e.pattern.text, "'"); e.pattern.escape != "" {
			dst = appendQuoted(append(dst, " ESCAPE "...), e.pattern.escape, "'")
		}
		return dst
	case finds:
		return append(dst, "HOLDS A VALUE"...) // the values stay out of messages
	case isNull:
		return append(dst, "IS "+not+"NULL"...)
	}
	dst = append(dst, not+"IN ("...)
	for i, l := range e.literals {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = l.appendTo(dst)
	}
	return append(dst, ')')
}

func appendName(dst []byte, name string) []byte {
	for part := range strings.SplitSeq(name, ".") {
		if part == "" || wordLength(part) < len(part) || isDigit(part[0]) || reserved[strings.ToUpper(part)] {
			return appendQuoted(dst, name, `"`)
		}
	}
	return append(dst, name...)
}

func appendQuoted(dst []byte, text, quote string) []byte {
	return append(dst, quote+strings.ReplaceAll(text, quote, quote+quote)+quote...)
}

func (l literal) appendTo(dst []byte) []byte {
	switch l.Kind() {
	case value.Null:
		return append(dst, "NULL"...)
	case value.Bool:
		return append(dst, strings.ToUpper(l.String())...)
	case value.Text:
		return appendQuoted(dst, l.String(), "'")
	case value.Binary:
		dst = append(dst, "BLOB '"...)
		for _, b := range l.Bytes() {
			dst = fmt.Appendf(dst, `\x%02X`, b)
		}
		return append(dst, '\'')
	case value.UUID, value.Date, value.Time, value.Timestamp:
		return fmt.Appendf(dst, "%s '%v'", strings.ToUpper(l.Kind().String()), l.Value)
	case value.Float64:
		text := l.exact.String()
		if !l.exact.IsFinite() {
			return fmt.Appendf(dst, "DOUBLE '%s'", text)
		}
		if dst = append(dst, text...); !strings.Contains(text, "e") {
			dst = append(dst, "e0"...)
		}
		return dst
	}
	return l.exact.AppendText(dst)
}
