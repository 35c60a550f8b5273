package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

// sampledRecords is how many records a dialect and a header are judged by.
const sampledRecords = 64

// A record is one of a sample's, and is not blank.
type record struct {
	cells      [][]byte
	hash       uint64
	filled     int // cells that are not blank
	line       int // where it begins, from 1
	start, end int
	quoted     bool
	strays     bool
}

// parse splits the first records of a sample, from start on. It reports whether
// it stopped at one with too many cells.
func parse(sample []byte, start int, edge rows.Edge, dialect Dialect, limit int) (records []record, wide bool) {
	s := splitter{Dialect: dialect, skim: true}
	records = make([]record, 0, min(limit, sampledRecords))
	for line := 1 + countLines(sample[:start]); start < len(sample) && len(records) < limit; {
		n := s.split(sample[start:], edge)
		if n < 0 {
			return records, n == tooWide
		}
		text := sample[start : start+n]
		if !s.blank() {
			r := record{
				cells: slices.Clone(s.cells), hash: xxh3.Hash(bytes.TrimRight(text, "\r\n")),
				line: line, start: start, end: start + n, quoted: s.quoted > 0, strays: s.strays > 0,
			}
			for _, cell := range r.cells {
				if !rows.IsBlank(cell) {
					r.filled++
				}
			}
			records = append(records, r)
		}
		start, line = start+n, line+countLines(text)
	}
	return records, false
}

func countLines(text []byte) int {
	if n := bytes.Count(text, []byte{'\n'}); n > 0 {
		return n
	}
	return bytes.Count(text, []byte{'\r'})
}

// Enough reports whether a sample has records enough to judge a table by.
func Enough(sample []byte) bool {
	const few = 4
	s, records := splitter{Dialect: Dialect{Delimiter: ','}, skim: true}, 0
	for len(sample) > 0 && records < few {
		n := s.split(sample, rows.Open)
		if n < 0 {
			return n == tooWide
		}
		if sample = sample[n:]; !s.blank() {
			records++
		}
	}
	return records == few
}

// usual returns the measure that accounts for the most cells in the later half
// of the records, which is below any titles.
func usual(records []record, measure func(record) int) (best int) {
	weights := map[int]int{}
	for _, r := range records[len(records)/2:] {
		m := measure(r)
		if weights[m] += min(m, 2); weights[m] > weights[best] || weights[m] == weights[best] && m > best {
			best = m
		}
	}
	return best
}

func width(r record) int  { return len(r.cells) }
func filled(r record) int { return r.filled }

func count(records []record, test func(record) bool) (n int) {
	for _, r := range records {
		if test(r) {
			n++
		}
	}
	return n
}

// spaced reports whether a record has delimiters, and a space after each that
// a bare cell follows.
func spaced(r record) bool {
	spaces, others := 0, 0
	for _, cell := range r.cells[1:] {
		if len(cell) > 0 && cell[0] == ' ' {
			spaces++
		} else if len(cell) > 0 {
			others++
		}
	}
	return spaces > 0 && (others == 0 || r.quoted)
}

func isComment(r record) bool {
	first := r.cells[0]
	sentence := bytes.HasPrefix(first, []byte("# ")) && bytes.Count(first, []byte(" ")) > 2 && !hasUsualName(r)
	return sentence || bytes.HasPrefix(first, []byte("#")) && (r.filled == 1 || bytes.Contains(first, []byte(": ")))
}

func hasData(r record) bool {
	return slices.ContainsFunc(r.cells, func(cell []byte) bool { return classify(cell).isData() })
}

// hidesData reports whether another delimiter would divide a cell into parts
// of which one is data, as when a row is split at the semicolon in a user agent.
func hidesData(r record) bool {
	return slices.ContainsFunc(r.cells, func(cell []byte) bool {
		if !bytes.ContainsAny(cell, delimiters) {
			return false
		}
		parts := bytes.FieldsFunc(cell, func(c rune) bool { return c == '"' || strings.ContainsRune(delimiters, c) })
		return slices.ContainsFunc(parts, func(part []byte) bool { return classify(part).isData() || isSerial(part) })
	})
}

func hasUsualName(r record) bool { return slices.ContainsFunc(r.cells, isUsualName) }
