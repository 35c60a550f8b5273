package delimited

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Hints are what is known of a file beside its content.
type Hints struct {
	Delimiter    byte // or 0
	Unquoted     bool
	Quoted       bool // the user says that quotes enclose cells
	Backslash    bool
	EscapeStated bool // the user has said what a backslash means
	Null         string
	NewRules     bool
	HeaderLine   int // or 0
	NoHeader     bool
	Columns      []string
	Locale       value.Locale
	Legacy       charset.Legacy
	Forced       bool // the user says that it is a table
	Named        byte // the delimiter that its name suggests, or 0
	Log          bool // its name suggests a log
}

// Stated reports whether the user has said what tables have for a header.
func (h Hints) Stated() bool { return h.NoHeader || h.HeaderLine > 0 || len(h.Columns) > 0 }

// A Shape is how a table is written.
type Shape struct {
	Dialect
	Names  []string
	Locale value.Locale
	Start  int // where in the sample the rows begin
}

const delimiters = "\x01\t,;|"

// Sniff tells a table's shape from its start. It returns nil for text that is
// no table, and a fault where a guess could lose a row.
func Sniff(sample []byte, edge rows.Edge, hints Hints) (*Shape, error) {
	shape, err := sniff(sample, edge, hints)
	// Under the first rules, no file that can be read is refused.
	if hints.NewRules && !hints.Log || err != nil {
		if dumped := refuseDump(sample, edge, hints, shape != nil); dumped != nil {
			return nil, dumped
		}
	}
	return shape, err
}

func sniff(sample []byte, edge rows.Edge, hints Hints) (*Shape, error) {
	start := 0
	if line, n := rows.CutLine(sample, edge); n > 0 {
		if match := sepLine.FindSubmatch(line[:min(len(line), 64)]); match != nil {
			start, hints.Delimiter, hints.Forced = n, match[1][0], true
		}
	}
	r, err := chooseReading(sample, start, edge, hints)
	if r == nil || err != nil {
		if start > 0 && err == nil {
			return &Shape{Dialect: Dialect{Delimiter: hints.Delimiter}, Start: start}, nil
		}
		return nil, err
	}
	named := len(hints.Columns) == width(r.records[r.top])
	described := hints.NewRules && named && r.fit() == perfectFit ||
		hints.DescribesDump() && (named || r.Delimiter == hints.Delimiter) && r.fit() > perfectFit/2
	if !hints.Forced && !described && !r.isTable(hints) {
		return nil, nil
	}
	if hints.HeaderLine > sampledRecords/2 {
		r.records, _ = parse(sample, start, edge, r.Dialect, hints.HeaderLine+sampledRecords)
	}
	header, err := r.header(hints)
	if err != nil {
		return nil, err
	}
	shape := &Shape{Dialect: r.Dialect, Start: start}
	if header >= 0 {
		top := r.records[header]
		shape.Names, shape.Start = names(sample[top.start:top.end], r.Dialect, hints.Legacy), top.end
	} else if shape.Names = slices.Clone(hints.Columns); len(shape.Names) == 0 {
		shape.Names = make([]string, width(r.records[r.top]))
	}
	shape.Names = rows.Distinct(shape.Names)
	shape.Locale = settleLocale(sample[shape.Start:], edge, r.Dialect, hints.Locale)
	return shape, nil
}

// sepLine is the line with which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^"?(?i:sep)=([\x01\t -!#-~])"?[,;\t ]*$`)

func names(header []byte, dialect Dialect, legacy charset.Legacy) []string {
	decoder, s := charset.NewDecoder(legacy), splitter{Dialect: dialect}
	header, _ = decoder.Decode(header)
	s.Padded = true
	s.split(header, rows.Final)
	names := make([]string, len(s.cells))
	for i, cell := range s.cells {
		names[i] = strings.TrimSpace(strings.Trim(string(cell), charset.Mark+"\x00"))
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}

func read(sample []byte, start int, edge rows.Edge, delimiter byte, hints Hints) (*reading, error) {
	r := &reading{Dialect: hints.dialect(delimiter)}
	var wide bool
	if r.records, wide = parse(sample, start, edge, r.Dialect, sampledRecords); len(r.records) == 0 {
		if wide {
			return nil, chunks.Faultf("its first line has more than the limit of %d columns", rows.MaxColumns)
		}
		return nil, nil
	}
	divided := count(r.records, func(c record) bool { return c.filled > 1 })
	if spaces := count(r.records, spaced); delimiter != Hive && !hints.Backslash && spaces*4 > divided*3 {
		padded := r.Dialect
		padded.Padded = true
		if records, _ := parse(sample, start, edge, padded, sampledRecords); len(records) > 0 {
			r.Dialect, r.records = padded, records
		}
	}
	r.findTop()
	return r, nil
}

const perfectFit = 401

// fit scores a reading: 0 if its top record is one cell, and otherwise more as
// more records agree with that one in width.
func (r *reading) fit() int {
	titles := max(r.top, r.rival)
	top, body := r.records[titles], r.records[titles:]
	if width(top) < 2 {
		return 0
	}
	score := 0
	for _, c := range body {
		switch {
		case c.strays:
			score++
		case width(c) == width(top):
			score += 4
		case width(c) > 1:
			score += 2
		}
	}
	return 1 + 100*score/(len(body)+min(titles, 1))
}

// chooseReading returns the reading that fits best, or else one of one column.
func chooseReading(sample []byte, start int, edge rows.Edge, hints Hints) (*reading, error) {
	if hints.Delimiter != 0 {
		if r, err := read(sample, start, edge, hints.Delimiter, hints); err != nil || start > 0 || r != nil && r.fit() > 0 {
			return r, err
		}
	}
	var found []*reading
	for _, delimiter := range []byte(delimiters) {
		if bytes.IndexByte(sample, delimiter) < 0 {
			continue
		}
		r, err := read(sample, start, edge, delimiter, hints)
		if err != nil {
			return nil, err
		} else if r != nil {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b *reading) int { return b.compare(a, hints) })
	switch {
	case len(found) > 0 && found[0].fit() > 0:
		if len(found) > 1 && found[0].compare(found[1], hints) == 0 && found[0].isTable(hints) {
			return nil, advice.With(advice.SetDelimiter, chunks.Faultf("its delimiter could be %q or %q", found[0].Delimiter, found[1].Delimiter))
		}
		return found[0], nil
	case len(found) > 0 && hints.Delimiter == 0 && found[0].hasDecimalCommas():
		return read(sample, start, edge, ';', hints)
	case len(found) > 0 && hints.Delimiter == 0 && usual(found[0].records, filled) > 1:
		return found[0], nil
	}
	return read(sample, start, edge, cmp.Or(hints.Delimiter, hints.Named, ','), hints)
}

// compare is positive if r is the likelier reading.
func (r *reading) compare(other *reading, hints Hints) int {
	by := func(test func(*reading) bool) int {
		if a, b := test(r), test(other); a == b {
			return 0
		} else if a {
			return 1
		}
		return -1
	}
	return cmp.Or(
		by(func(r *reading) bool { return r.fit() > perfectFit/2 }),
		by(func(r *reading) bool {
			return r.fit() > 0 && !hints.NoHeader && r.verdict != isData && !hidesData(r.records[r.top])
		}),
		by(func(r *reading) bool { return r.fit() > perfectFit/2 && width(r.records[r.top]) == len(hints.Columns) }),
		by(func(r *reading) bool { return r.fit() > 0 || usual(r.records, filled) > 1 }),
		by(func(r *reading) bool { return r.verdict == isData || !hidesData(r.records[r.top]) }),
		by(func(r *reading) bool { return r.fit() == perfectFit }),            // It passes over no line.
		by(func(r *reading) bool { return r.fit() > 0 && r.Delimiter < ' ' }), // People do not type these in cells.
		cmp.Compare(r.fit()*10/perfectFit, other.fit()*10/perfectFit),
		by(func(r *reading) bool { return !r.Padded }),
		cmp.Compare(width(r.records[r.top]), width(other.records[other.top])),
		cmp.Compare(r.fit(), other.fit()),
		by(func(r *reading) bool { return r.Delimiter == hints.Named && r.Delimiter != ',' }), // A .csv may have any.
	)
}

// hasDecimalCommas reports whether commas divide only the numbers of one column.
func (r *reading) hasDecimalCommas() bool {
	return r.Delimiter == ',' && count(r.records[1:], func(c record) bool {
		return c.quoted || width(c) > 2 || slices.ContainsFunc(c.cells, func(cell []byte) bool { return classify(cell) != number && classify(cell) != year })
	}) == 0 && width(r.records[0]) == 1
}
