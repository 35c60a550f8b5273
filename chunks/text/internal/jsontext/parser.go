// Package jsontext reads JSON records however they are laid out: in lines,
// joined, indented, in one array, or in the envelopes that AWS puts them in.
package jsontext

import (
	"bytes"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/charset"
)

// The bits of a parser's state. They are stored.
const (
	inArray   = 1 << iota // among the elements of an array that is spread into rows
	inRecords             // and that array is the Records of an object; without inArray, its records, as Azure spells it
	midLine               // something precedes the next step in its line
)

// azureRecords is the member that holds Azure's records. Paths that begin with it still reach them.
const azureRecords = "records"

// envelopeLookahead is how much of an object that begins with Records is
// searched for other members, which would make it an ordinary record.
const envelopeLookahead = 1 << 20

var (
	openBrace, closeBrace, comma = []byte("{"), []byte("}"), []byte(",")
	valueMember                  = []byte(`{"value":`)
)

// A Parser is a rows.Parser for JSON.
type Parser struct {
	out      *rows.Writer
	oneArray bool
	azure    bool // spread its records too
	state    byte
	checker  checker
	batch    logBatch

	// credit is how many more bytes may be checked in vain. A bad record is
	// left at its first line, so lines that open and never close are checked
	// many times over. Only a scan counts, since it decides where chunks end.
	credit   int64
	scanning bool
}

// NewParser returns a parser for a whole file. An array of objects always gives
// a row for each element. With oneArray, any other array does too.
func NewParser(out *rows.Writer, oneArray, azure bool) *Parser {
	return &Parser{out: out, oneArray: oneArray, azure: azure, credit: rows.MaxRecord, scanning: true}
}

// Resume implements rows.Parser.
func (p *Parser) Resume(state byte) { p.state, p.scanning = state, false }

// State implements rows.Parser.
func (p *Parser) State() byte { return p.state }

func (p *Parser) spreading() bool { return p.state&(inArray|inRecords) != 0 }

// write adds a row.
func (p *Parser) write(parts ...[]byte) error {
	if p.state&(inArray|inRecords) == inRecords {
		return p.out.AliasedRecord(azureRecords, parts...)
	}
	return p.out.Record(parts...)
}

// End implements rows.Parser.
func (p *Parser) End() error {
	if p.spreading() {
		p.out.Fault("ends the file inside a JSON array, so it may be truncated")
	}
	return nil
}

// Step implements rows.Parser.
func (p *Parser) Step(text []byte, edge rows.Edge) (int, error) {
	i := skipBlanks(text, 0)
	p.out.UsedNewRules = p.out.UsedNewRules || p.state&(inArray|inRecords) == inRecords
	switch {
	case i == len(text) && edge != rows.Final:
		return 0, nil
	case i == len(text):
		return i, nil
	case rows.IsLineEnd(text[i]):
		p.state &^= midLine
		return i + 1, nil
	case text[i] == ',' || text[i] == 0 || text[i] == 0x1a || text[i] == 0x1e: // Padding, and RFC 7464's separator.
		p.out.Irregular = true
		return i + 1, nil
	case text[i] == charset.Mark[0] && bytes.HasPrefix(text[i:], []byte(charset.Mark)):
		return i + len(charset.Mark), nil
	case p.spreading():
		if p.out.Irregular = true; text[i] == ']' {
			return p.closeArray(text, i+1, edge)
		}
	default:
		if end, state := p.openArray(text, i, edge); end == short {
			return 0, nil
		} else if end > 0 {
			p.state, p.out.Irregular = state|midLine, true
			p.out.UsedNewRules = p.out.UsedNewRules || state == inRecords
			return end, nil
		}
	}
	return p.record(text, i, edge)
}

func skipBlanks(text []byte, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
		i++
	}
	return i
}

// openArray returns the index after the bracket, if the value at i is to be
// spread into rows. It is short only if more text can be had.
func (p *Parser) openArray(text []byte, i int, edge rows.Edge) (end int, state byte) {
	end, state = i+1, inArray
	if text[i] != '[' {
		end, state = expect(text, i, "{", `"Records"`, ":", "["), inArray|inRecords
		if end == invalid && p.azure {
			end, state = expect(text, i, "{", `"`+azureRecords+`"`, ":", "["), inRecords
		}
	} else if p.oneArray {
		return end, state
	}
	if end >= 0 {
		if first := skipSpace(text, end); first == len(text) || text[first] != '{' && text[first] != ']' {
			end = failure(text, first)
		}
	}
	if end >= 0 && state&inRecords != 0 {
		ahead := text[:min(len(text), i+envelopeLookahead)]
		after := invalid
		if end <= len(ahead) {
			after = p.checker.value(ahead, end-1, 1)
		}
		if after >= 0 {
			after = expect(ahead, after, ",", `"`)
		}
		if after >= 0 {
			return invalid, 0
		} else if after == short && edge == rows.Open && len(ahead) < i+envelopeLookahead {
			return short, 0
		}
	}
	if end == short && edge != rows.Open {
		return invalid, 0
	}
	return end, state
}

// closeArray takes the text after a closing bracket. Members that follow a long
// Records array become a row of their own.
func (p *Parser) closeArray(text []byte, i int, edge rows.Edge) (int, error) {
	if p.state&inRecords == 0 {
		p.state = midLine
		return i, nil
	}
	var members []byte
	end := expect(text, i, "}")
	if start := expect(text, i, ","); start >= 0 {
		if end = p.checker.members(text, skipSpace(text, start), 1); end >= 0 {
			if members, _ = p.out.Decode(text[start:end]); p.checker.members(members, skipSpace(members, 0), 1) != len(members) {
				end = invalid
			}
		}
	}
	if end == short && edge != rows.Final {
		return 0, nil
	}
	p.state = midLine
	switch {
	case end < 0:
		p.out.Fault("is not valid JSON after its Records")
		return i, nil
	case members != nil:
		return end, p.out.Record(openBrace, members)
	}
	return end, nil
}

func (p *Parser) record(text []byte, i int, edge rows.Edge) (int, error) {
	p.checker.logEvents = false
	end := p.checker.value(text, i, 0)
	if end >= 0 && text[i] != '{' {
		end = p.standsAlone(text, i, end, edge)
	}
	if end == short && edge != rows.Final {
		return 0, nil
	} else if end < 0 {
		return p.skipBad(text, i, edge, end)
	}

	// A line's end goes with its record, so that chunks are whole lines.
	next, state := end, p.state|midLine
	if after := skipBlanks(text, end); after == len(text) || rows.IsLineEnd(text[after]) {
		if past := rows.PastLineEnd(text, after, edge); past > after {
			next, state = past, p.state&^midLine
		} else if edge == rows.Open {
			return 0, nil
		}
	}
	p.state = state
	p.credit += int64(next)
	record, converted := p.out.Decode(text[i:end])
	switch {
	case converted && p.checker.value(record, 0, 0) != len(record): // A double-byte character took in a backslash.
		p.out.Fault(invalidReason)
		return next, nil
	case text[i] != '{':
		return next, p.write(valueMember, record, closeBrace)
	case p.checker.logEvents && p.state&(inArray|inRecords) != inRecords && p.batch.parse(record):
		p.out.Irregular = true
		return next, p.batch.write(p.out)
	}
	return next, p.write(record)
}

// standsAlone returns end unless text[i:end], which is no object, is only the
// start of something else, such as the line "[404] not found".
func (p *Parser) standsAlone(text []byte, i, end int, edge rows.Edge) int {
	after := skipBlanks(text, end)
	if after == len(text) {
		if edge == rows.Final {
			return end
		}
		return short
	}
	switch c := text[after]; {
	case rows.IsLineEnd(c), c == '{', c == '[', c == '"' && text[i] == '"':
		return end
	case p.spreading() && (c == ',' || c == ']'):
		return end
	}
	return invalid
}
