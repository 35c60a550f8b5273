package logs

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/chunkdex/chunkdex/chunks/text/internal/jsontext"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/value"
)

const timeColumn = "time"

// LineRules say which columns a line gets beside its whole text.
type LineRules struct {
	// Pattern, if not nil, gives the lines that fit it a column for each named group.
	Pattern *regexp.Regexp
	// Objects gives a line that begins with a time, and ends with a JSON object, that time and the object's members.
	Objects bool
	// Times gives every line that begins with a time that time.
	Times bool
}

// A LineParser is a rows.Parser for any text, with a row for each line.
type LineParser struct {
	rows.Stateless
	rules LineRules
	out   *rows.Writer
	table *rows.Table
	// places holds the cell of each of the pattern's groups, or 0 if it has no name.
	places []int
	cells  [][]byte
	record []byte
}

// NewLineParser returns a parser of lines.
func NewLineParser(out *rows.Writer, rules LineRules, locale value.Locale) *LineParser {
	p, names := &LineParser{rules: rules, out: out}, []string{lineColumn}
	if rules.Pattern != nil {
		for _, name := range rules.Pattern.SubexpNames() {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
			p.places = append(p.places, max(slices.Index(names, name), 0))
		}
	}
	p.table, p.cells = rows.NewTable(names, locale), make([][]byte, len(names))
	return p
}

// Step implements rows.Parser.
func (p *LineParser) Step(text []byte, edge rows.Edge) (int, error) {
	line, n := rows.CutLine(text, edge)
	if n == 0 || rows.IsBlank(line) {
		return n, nil
	}
	line, _ = p.out.Decode(line)
	clear(p.cells)
	if p.cells[0] = line; !p.divide(line) && !p.divideUncoloured(line) && p.rules.Objects {
		if time, object := stampOf(line, p.rules.Times); object != nil || p.rules.Times {
			p.out.UsedNewRules, p.out.Irregular = true, true
			return n, p.writeRecord(line, time, object)
		}
	}
	return n, p.out.Cells(p.table, p.cells)
}

// End implements rows.Parser.
func (p *LineParser) End() error { return nil }

// divide fills the cells from the pattern's groups, and reports whether the line fits.
// Of groups that share a name, as alternatives do, the one that took part counts.
func (p *LineParser) divide(line []byte) bool {
	if p.rules.Pattern == nil {
		return false
	}
	bounds := p.rules.Pattern.FindSubmatchIndex(line)
	for group := 1; 2*group < len(bounds); group++ {
		if start, end := bounds[2*group], bounds[2*group+1]; p.places[group] > 0 && start < end {
			p.cells[p.places[group]] = line[start:end]
		}
	}
	return bounds != nil
}

// divideUncoloured is divide for a line that may fit once its terminal's colours are gone.
func (p *LineParser) divideUncoloured(line []byte) bool {
	if p.rules.Pattern == nil {
		return false
	}
	bare := uncoloured(line)
	return len(bare) < len(line) && p.divide(bare)
}

var colours = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)

// uncoloured returns a line without the codes that colour it on a terminal.
func uncoloured(line []byte) []byte {
	if bytes.IndexByte(line, 0x1b) < 0 {
		return line
	}
	return colours.ReplaceAll(line, nil)
}

// writeRecord adds a line with its time and its object, either of which may be nil.
// The object's own line and time are kept, as line_2 and time_2.
func (p *LineParser) writeRecord(line, time, object []byte) error {
	member := func(name string, v value.Value) {
		p.record = v.AppendJSON(append(value.OfText(name).AppendJSON(append(p.record, ',')), ':'))
	}
	p.record = p.record[:0]
	if member(lineColumn, value.OfBytes(value.Text, line)); time != nil {
		member(timeColumn, value.OfBytes(value.Text, time))
	}
	if object != nil {
		for name, own := range value.OfJSON(object).Members {
			if name == lineColumn || name == timeColumn {
				name += "_2"
			}
			member(name, own)
		}
	}
	p.record[0] = '{'
	return p.out.Record(p.record, []byte("}"))
}

// leadingTime matches a date and a time of day, in ISO's order, perhaps in brackets.
var leadingTime = regexp.MustCompile(`^\[?(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[-+]\d\d:?\d\d| UTC)?)(?:[\]\s\x{a0}:|]|$)`)

// stampOf returns the time that a line begins with, and the object that such a line ends
// with. Unless always is set, the time is looked for only where there may be an object.
func stampOf(line []byte, always bool) (time, object []byte) {
	const longestTime = 48
	if line = bytes.TrimRight(uncoloured(line), " \t"); !always && !bytes.HasSuffix(line, []byte("}")) {
		return nil, nil
	}
	match := leadingTime.FindSubmatch(line[:min(len(line), longestTime)])
	if match == nil {
		return nil, nil
	}
	if start := jsontext.TrailingObject(line); start >= 0 {
		object = line[start:]
	}
	return match[1], object
}

// IsStamped reports whether a text begins with a time, as no header does, and has a line with a time and a JSON object.
func IsStamped(sample []byte, edge rows.Edge) bool {
	const mostLines = 256
	for i, line := range rows.Lines(sample, edge, mostLines) {
		if time, object := stampOf(line, i == 0); object != nil || i == 0 && time == nil {
			return object != nil
		}
	}
	return false
}
