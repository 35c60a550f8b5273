package jsontext

import (
	"bytes"
	"fmt"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

const invalidReason = "is not valid JSON"

var tooDeepReason = fmt.Sprintf("nests more deeply than the limit of %d levels", MaxDepth)

// skipBad passes the bad record at i. Where it ends is judged by its look
// alone, since how the check failed depends on how far the text extends.
func (p *Parser) skipBad(text []byte, i int, edge rows.Edge, failure int) (int, error) {
	end := recordEndInLine(text, i, p.spreading())
	state := p.state | midLine
	if end == len(text) || rows.IsLineEnd(text[end]) {
		line := bytes.TrimRight(text[i:end], " \t")
		if end = rows.PastLineEnd(text, end, edge); end > 0 && (line[len(line)-1] == '{' || line[len(line)-1] == '[') {
			end = indentedEnd(text, end, i, edge)
		}
		// An array that was written as one line ends with it.
		if state = p.state; state&midLine != 0 {
			state = 0
		}
	}
	if end == 0 {
		return 0, nil
	}
	p.state = state
	switch failure {
	case tooDeep:
		p.out.Fault(tooDeepReason)
	case short:
		p.out.Fault("has a JSON record that is cut short")
	default:
		p.out.Fault(invalidReason)
	}
	if p.credit += int64(8*end - p.checker.reached); p.credit < 0 && p.scanning {
		return 0, p.out.Stop("and those before it are too broken to read on")
	}
	return end, nil
}

// recordEndInLine returns where the next record seems to begin in the same
// line, or else where the line ends.
func recordEndInLine(text []byte, start int, element bool) int {
	depth, quoted := 0, false
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case rows.IsLineEnd(c):
			return i
		case c == '}' && bytes.HasPrefix(text[i:], []byte(`}{"`)):
			return i + 1
		case !element:
		case c == '\\' && i+1 < len(text) && !rows.IsLineEnd(text[i+1]):
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case depth <= 0 && i > start && (c == ',' || c == ']'):
			return i
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(text)
}

// indentedEnd passes the rest of an indented record, whose second line begins
// at i. It returns 0 if more text is needed.
func indentedEnd(text []byte, i, indent int, edge rows.Edge) int {
	for {
		first := skipBlanks(text, i)
		switch {
		case first == len(text) && edge == rows.Final:
			return first
		case first == len(text):
			return 0
		case first-i > indent || rows.IsLineEnd(text[first]):
			i = min(rows.FieldEnd(text, first, '\n')+1, len(text))
		case first-i == indent && (text[first] == '}' || text[first] == ']'):
			return first + 1
		default:
			return i
		}
	}
}
