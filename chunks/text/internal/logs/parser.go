// Package logs reads text that has a record in each line: the access and flow
// logs of AWS, and any other text.
package logs

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Kind is a kind of log. The numbers are stored.
type Kind uint8

// The kinds of log.
const (
	Lines Kind = iota // any text
	LoadBalancer
	S3Access
	Extended // CloudFront's, and others of the W3C's format with #Fields
	Flow
	Stamped // lines that begin with a time, of which some end with a JSON object
)

const lineColumn = "line"

// A Parser is a rows.Parser for the logs of AWS.
type Parser struct {
	rows.Stateless
	kind  Kind
	names []string
	out   *rows.Writer
	cells [][]byte

	table   *rows.Table
	misfits *rows.Table // has one more column, for the whole line
}

// NewParser returns a parser for a log with the columns that Sniff gave.
func NewParser(out *rows.Writer, kind Kind, names []string, locale value.Locale) *Parser {
	return &Parser{kind: kind, names: names, out: out, table: rows.NewTable(names, locale)}
}

// Step implements rows.Parser.
func (p *Parser) Step(text []byte, edge rows.Edge) (int, error) {
	line, n := rows.CutLine(text, edge)
	if n == 0 || rows.IsBlank(line) {
		return n, nil
	}
	line, _ = p.out.Decode(line)
	if names, ok := header(p.kind, line); ok {
		// Files that were joined repeat their headers.
		if p.out.Irregular = true; names != nil && !slices.Equal(names, p.names) {
			return 0, p.out.Stop("names other fields than the first header does: keep such logs in separate files")
		}
		return n, nil
	}
	var clean bool
	if p.cells, clean = split(p.cells[:0], line, p.kind); len(p.cells) > rows.MaxColumns {
		return 0, p.out.TooWide()
	}
	begins, whole := p.fits()
	if begins && whole && clean {
		return n, p.out.Cells(p.table, p.cells)
	}
	if !begins {
		p.cells = p.cells[:0]
	}
	return n, p.misfit(line)
}

// fits reports whether the cells begin as this log's do, and are enough.
func (p *Parser) fits() (begins, whole bool) {
	switch p.kind {
	case LoadBalancer:
		return beginsLoadBalancer(p.cells), len(p.cells) >= oldestLoadBalancerFields
	case S3Access:
		return beginsS3Access(p.cells), len(p.cells) >= oldestS3AccessFields
	}
	return true, len(p.cells) >= len(p.names)
}

// misfit writes a row with what fields the line has, and with its whole text.
func (p *Parser) misfit(line []byte) error {
	if p.misfits == nil {
		p.misfits = rows.NewTable(rows.Distinct(append(slices.Clone(p.names), lineColumn)), value.DecimalPoint)
	}
	for len(p.cells) < len(p.names) {
		p.cells = append(p.cells, nil)
	}
	p.cells = append(p.cells[:len(p.names)], line)
	return p.out.Cells(p.misfits, p.cells)
}

// End implements rows.Parser.
func (p *Parser) End() error { return p.out.Announce(p.table) }

// split appends a line's fields to cells, and stops once there are too many.
// It is clean unless a quote or bracket is out of place.
func split(cells [][]byte, line []byte, kind Kind) (_ [][]byte, clean bool) {
	tabs := kind == Extended && bytes.IndexByte(line, '\t') >= 0
	for clean = true; len(line) > 0 && len(cells) <= rows.MaxColumns; {
		var cell []byte
		switch end := enclosedEnd(line, kind, clean && !tabs); {
		case tabs:
			cell, line, _ = bytes.Cut(line, []byte{'\t'})
		case line[0] == ' ':
			line = line[1:]
			continue
		case end > 0:
			cell, line = line[1:end], line[end+1:]
		default:
			cell, line, _ = bytes.Cut(line, []byte{' '})
			clean = clean && bytes.IndexByte(cell, '"') < 0 && end == 0
		}
		if string(cell) == "-" {
			cell = nil
		}
		cells = append(cells, cell)
	}
	return cells, clean
}

// enclosedEnd returns the index of the quote or bracket that closes the field
// at the start of line, 0 if the field is bare, or -1 if nothing closes it.
// User agents may hold quotes that are not escaped, mostly in pairs.
func enclosedEnd(line []byte, kind Kind, wanted bool) int {
	if wanted && line[0] == '[' && kind == S3Access {
		return bytes.IndexByte(line, ']')
	}
	if !wanted || line[0] != '"' {
		return 0
	}
	end, inner := -1, 0
	for i := 1; ; i++ {
		next := bytes.IndexByte(line[i:], '"')
		if next < 0 {
			return end
		}
		i += next
		if end > 0 && line[i-1] == ' ' {
			return end // The next field has opened.
		}
		escaped := line[i-1] == '\\'
		if i+1 == len(line) || line[i+1] == ' ' {
			if end = i; inner%2 == 0 && !escaped {
				return end
			}
		}
		if !escaped {
			inner++
		}
	}
}
