package delimited

import (
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// A Parser is a rows.Parser for the records below a header.
type Parser struct {
	rows.Stateless
	splitter splitter
	table    *rows.Table
	out      *rows.Writer
}

// NewParser returns a parser that writes rows of the table.
func NewParser(out *rows.Writer, dialect Dialect, table *rows.Table) *Parser {
	return &Parser{splitter: splitter{Dialect: dialect}, table: table, out: out}
}

// Step implements rows.Parser.
func (p *Parser) Step(text []byte, edge rows.Edge) (int, error) {
	s := &p.splitter
	n := s.split(text, edge)
	if n == short {
		return 0, nil
	}
	if n > 0 {
		if record, converted := p.out.Decode(text[:n]); converted && s.split(record, rows.Final) == tooWide {
			n = tooWide
		}
	}
	switch {
	case n == tooWide:
		return 0, p.out.TooWide()
	case s.blank():
		return n, nil
	case s.unclosed:
		p.out.AdvisedFault(advice.SetQuote, "opens a quote that is not closed")
	case p.table.Reorders(s.cells):
		p.out.Fault("has the header's names in another order, as if two files were joined: split the file there")
	}
	if s.Delimiter == Hive {
		for i, cell := range s.cells {
			if string(cell) == `\N` {
				s.cells[i] = nil
			}
		}
	}
	return n, p.out.Cells(p.table, s.cells)
}

// End implements rows.Parser.
func (p *Parser) End() error { return p.out.Announce(p.table) }
