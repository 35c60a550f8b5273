package delimited

import (
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/value"
)

// maxUnprovenTitles is how many titles may stand above a header that is told
// from the rows below it only by being the first wide line.
const maxUnprovenTitles = 6

// A reading is a sample as one dialect divides it.
type reading struct {
	Dialect
	records []record
	top     int     // the record that would be the header
	verdict verdict // on that record
	rival   int     // a later record that is as likely to be the header, or 0
}

// findTop passes over titles: records that are narrower than the table and
// than a later record that could be a header.
func (r *reading) findTop() {
	records := r.records
	full, wide := usual(records, filled), usual(records, width)
	for next := 1; next < len(records); next++ {
		top, candidate := records[r.top], records[next]
		padded := top.filled == 1 && width(top) > 1 && len(top.cells[0]) > 0 && candidate.filled > 1
		named := (padded || candidate.filled > width(top) && hasUsualName(candidate)) && !hasUsualName(top) && judge(candidate, records[next+1:]) == isHeader
		if !isComment(top) && top.filled >= full && width(top) >= wide && !named {
			break
		}
		if isComment(candidate) || candidate.filled <= top.filled && !isComment(top) {
			continue
		}
		verdict := judge(candidate, records[next+1:])
		if verdict == isData || r.couldBeRows(next) {
			break
		}
		proven := verdict == isHeader || hasUsualName(candidate) && !hasUsualName(top)
		followed := next+1 < len(records) && width(records[next+1]) > 1
		title := isComment(top) || top.filled == 1 && (len(top.cells[0]) > 0 || wide > 2)
		// A year, a number or a sentence is seldom the name of a column.
		title = title || width(candidate) == wide && candidate.filled > width(top) && !hasUsualName(top) &&
			slices.ContainsFunc(top.cells, func(cell []byte) bool { return classify(cell) >= year })
		switch {
		case proven && !title && hasUsualName(top) && !hasUsualName(candidate) && !hasData(top):
			r.rival = next
		case proven, isComment(top), title && followed && next <= maxUnprovenTitles:
			r.top = next
			continue
		case followed && width(candidate) > width(top) && candidate.filled > top.filled && (title || !hasUsualName(top)):
			r.rival = next
		}
		break
	}
	r.verdict = judge(records[r.top], records[r.top+1:])

	// The top may be a title as wide as the table, such as "Exported,2024-01-31".
	top, next := records[r.top], r.top+1
	if next+1 < len(records) && r.verdict != isData && width(top) > 1 && !hasUsualName(top) && records[next].filled >= full {
		headers, data, _ := weigh(records[next], records[next+1:])
		if data == 0 && (headers > 1 || headers > 0 && hasUsualName(records[next])) {
			r.rival = next
		}
	}
}

// couldBeRows reports whether any record from the top to next begins as the
// rows below next do.
func (r *reading) couldBeRows(next int) bool {
	below := r.records[next+1:]
	for _, title := range r.records[r.top:next] {
		title.cells = title.cells[:1]
		if own := classify(title.cells[0]); own != word && own != phrase && len(below) > 0 && judge(title, below) == isData {
			return true
		}
	}
	return false
}

// header returns the index of the header among the records, or -1 for none.
func (r *reading) header(hints Hints) (int, error) {
	top := r.records[r.top]
	stated := slices.IndexFunc(r.records, func(c record) bool { return c.line == hints.HeaderLine })
	switch {
	case len(hints.Columns) > 0 && slices.EqualFunc(top.cells, hints.Columns, sameName):
		return r.top, nil
	case hints.NoHeader:
		return -1, nil
	case stated >= 0 && r.takesStated(stated):
		return stated, nil
	case r.Delimiter == Hive && (r.verdict != isHeader || !hasUsualName(top)):
		return -1, nil
	case len(hints.Columns) > 0 && (r.verdict == isData || r.verdict == undecided && !hasUsualName(top) && width(top) == len(hints.Columns)):
		return -1, nil
	case r.verdict == isData:
		return 0, advice.With(advice.SetColumns, chunks.Faultf("line %d looks like data, not a header", top.line))
	case r.rival > 0:
		return 0, advice.With(advice.SetHeader, chunks.Faultf("the header could be line %d or line %d", top.line, r.records[r.rival].line))
	case top.filled == 1 && width(top) == 1 && len(r.records) > r.top+1 && !isUsualName(top.cells[0]) &&
		usual(r.records, filled) > 1 && r.records[len(r.records)-1].filled > 1:
		return 0, advice.With(advice.SetHeader, chunks.Faultf("line %d has one cell and the rows have more", top.line))
	}
	return r.top, nil
}

// takesStated reports whether the stated header line can be meant for this file, and not
// only for others beside it: it cannot if the header is plainly elsewhere.
func (r *reading) takesStated(stated int) bool {
	if stated == r.top || r.rival > 0 || r.verdict == isData {
		return true
	}
	if stated < r.top {
		return r.records[stated].filled > 1
	}
	switch judge(r.records[stated], r.records[stated+1:]) {
	case isHeader:
		return true
	case isData:
		return false
	}
	return r.verdict != isHeader && !hasUsualName(r.records[r.top]) || hasUsualName(r.records[stated])
}

func sameName(cell []byte, name string) bool {
	return value.Fold(strings.TrimSpace(string(cell))) == value.Fold(name)
}
