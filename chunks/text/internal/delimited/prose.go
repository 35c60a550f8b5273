package delimited

import (
	"bytes"
	"regexp"
	"slices"
)

// isTable tells a table from lines of text. Where content cannot, the name does.
func (r *reading) isTable(hints Hints) bool {
	top, body := r.records[r.top], r.records[r.top:]
	if hints.Named == 0 && !hints.Stated() && r.Delimiter != Hive && r.isLog(hints) {
		return false
	}
	prose := count(body, isProse)*2 > len(body)
	if width(top) == 1 {
		return r.isOneColumn(hints, prose)
	}
	divided := count(body, func(c record) bool { return width(c) > 1 })*2 > len(body)
	even := count(body, func(c record) bool { return width(c) == width(top) })
	hasSentence := func(c record) bool {
		return slices.ContainsFunc(c.cells, func(cell []byte) bool {
			return classify(cell) == phrase || r.Padded && bytes.ContainsAny(cell[max(len(cell)-1, 0):], ".!?")
		})
	}
	// People put a space after a comma, and programs that write tables do not.
	typed := r.Padded || spaced(top) && !top.quoted
	switch {
	case r.Delimiter == Hive:
		return divided
	case hints.Named != 0:
		return true
	case r.verdict == isData:
		return even*4 > len(body)*3 && !prose && (!typed || count(body, hasSpaces)*2 <= len(body))
	case r.verdict == isHeader && even*2 > len(body) && (!prose || !typed):
		return true
	case !typed && even == len(body) && (len(body) > 1 || hasUsualName(top)) && !slices.ContainsFunc(top.cells, isMessage):
		return true
	case !typed && width(top) > 2 && hasUsualName(top) && even*2 > len(body) && !slices.ContainsFunc(top.cells, isPair):
		return true
	case hasSentence(top) || isProse(top) && (prose || typed) && !hasUsualName(top),
		isMessage(top.cells[0]) && !top.quoted && !hasUsualName(top):
		return false
	case typed && !hasUsualName(top):
		return r.Padded && even == len(body) && len(body) > 1 && !hasSpaces(top) && count(body, hasSentence) == 0
	}
	return hasUsualName(top) && (!isProse(top) || !prose) || divided && (!prose || !hasSpaces(top)) && !isProse(top)
}

// isLog reports whether the record that would be the header is rather a line of
// a log, which would be lost as one.
func (r *reading) isLog(hints Hints) bool {
	top, body := r.records[r.top], r.records[r.top:]
	headers, data, _ := weigh(top, body[1:])
	even := count(body, func(c record) bool { return width(c) == width(top) })*4 > len(body)*3
	if headers > data && even && !hasData(top) && !tellsOfEvent(top) {
		return false
	}
	if hints.Log && (hasData(top) || !hasUsualName(top) && (hasSpaces(top) || spaced(top) || !even)) {
		return true
	}
	return r.verdict != isData && tellsOfEvent(top) && count(body, tellsOfEvent)*2 > len(body)
}

// particular matches a GUID, a time of day, or digits that are no year.
var particular = regexp.MustCompile(`[[:xdigit:]]{8}-[[:xdigit:]]{4}-|\d\d:\d\d:\d\d|\d{5}|[03-9]\d{3}`)

// tellsOfEvent reports whether a record has an id or a time amid other words.
func tellsOfEvent(r record) bool {
	return slices.ContainsFunc(r.cells, func(cell []byte) bool {
		cell = bytes.TrimSpace(cell[:min(len(cell), 200)])
		return bytes.ContainsAny(cell, " \t\"") && !classify(cell).isData() && particular.Match(cell)
	})
}

func (r *reading) isOneColumn(hints Hints, prose bool) bool {
	top, body := r.records[r.top], r.records[r.top:]
	named, wider := hints.Named != 0, usual(body, filled) > 1
	switch {
	case len(hints.Columns) == 1 && !prose:
		return true
	case isMessage(top.cells[0]):
		return named && wider
	case named || r.verdict == isData:
		return named
	case isUsualName(top.cells[0]):
		return !isProse(top) || !prose
	}
	return !prose && (r.verdict == isHeader && !isProse(top) || top.quoted || wider && len(body) > 2)
}

// isProse reports whether a record reads as a sentence or a message that
// happens to hold delimiters.
func isProse(r record) bool {
	if r.quoted {
		return false
	}
	several := 0
	for _, cell := range r.cells {
		if hasSpace(bytes.TrimSpace(cell)) || isPair(cell) {
			several++
		}
	}
	return several*2 > r.filled || several > 0 && (spaced(r) || bytes.Count(r.cells[0], []byte{' '}) > 2)
}

// isMessage reports whether a cell says too much to be a column's name.
func isMessage(cell []byte) bool {
	return bytes.Count(bytes.TrimSpace(cell), []byte{' '}) > 2 || classify(cell) == phrase || isPair(cell) ||
		hasSpace(cell) && bytes.ContainsAny(cell, ":[")
}

func isPair(cell []byte) bool { return bytes.IndexByte(bytes.TrimRight(cell, "="), '=') > 0 }

func hasSpace(cell []byte) bool { return bytes.IndexByte(cell, ' ') > 0 && classify(cell) != moment }

func hasSpaces(r record) bool { return slices.ContainsFunc(r.cells, hasSpace) }
