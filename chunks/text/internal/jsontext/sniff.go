package jsontext

import (
	"bytes"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

// A Likeness says how much a text looks like JSON.
type Likeness uint8

// The degrees of likeness.
const (
	Unlike   Likeness = iota
	Possible          // some line is a JSON value
	Probable          // it is JSON with faults
	Certain
)

const sniffedLines = 64

// Sniff judges a text by its start, and gives NewParser's oneArray.
func Sniff(sample []byte, edge rows.Edge) (likeness Likeness, oneArray bool) {
	var c checker
	start := skipSpace(sample, 0)
	for start < len(sample) && (sample[start] == 0x1e || isComment(sample[start:])) {
		if sample[start] != 0x1e {
			start, likeness = rows.FieldEnd(sample, start, '\n'), Possible
		}
		start = skipSpace(sample, min(start+1, len(sample)))
	}
	commented, container := likeness == Possible, start < len(sample) && (sample[start] == '{' || sample[start] == '[')

	end, next := invalid, len(sample)
	if container {
		if end = c.value(sample, start, 0); end >= 0 {
			next = skipSpace(sample, end)
		}
	}
	// The first value is the only one, or the next one is sound.
	sound := end == short && edge != rows.Final || end >= 0 && next == len(sample)
	oneArray = container && sample[start] == '[' && (sound || end == short)
	if end >= 0 && next < len(sample) {
		if sample[next] == ',' || sample[next] == 0x1e {
			next = skipSpace(sample, next+1)
		}
		sound = next == len(sample) || (sample[next] == '{' || sample[next] == '[') && c.value(sample, next, 0) >= short &&
			(sample[next] == '{' && sample[start] == '{' || fillsLine(sample, next))
	}
	if sound && !commented {
		return Certain, oneArray
	}

	// A record that begins with a name and is broken, or has its line to itself.
	named := expect(sample, start, "{", `"`) >= 0 || expect(sample, start, "[", "{", `"`) >= 0
	alone := end < 0 || rows.IsBlank(sample[end:rows.FieldEnd(sample, end, '\n')]) || sample[skipBlanks(sample, end)] == '{'
	objects, values, lines := countLines(sample, edge)
	switch {
	case sound, named && alone, end == tooDeep, objects > 0 && objects*2 >= lines:
		return Probable, oneArray
	case container && values*2 > lines, end == short && c.reached > start+1:
		return Probable, oneArray
	case values > 0:
		return Possible, oneArray
	}
	return Unlike, false
}

// fillsLine reports whether the values from next on fill their line, as
// "[1] [2] started" does not.
func fillsLine(sample []byte, next int) bool {
	var c checker
	for next < len(sample) && !rows.IsLineEnd(sample[next]) {
		end := c.value(sample, next, 0)
		if end < 0 {
			return end == short
		}
		next = skipBlanks(sample, end)
	}
	return true
}

func isComment(text []byte) bool {
	for _, opener := range [...]string{"//", "/*", "```", "#"} {
		if bytes.HasPrefix(text, []byte(opener)) {
			return true
		}
	}
	return false
}

// countLines counts the first lines, and those that are one value or object.
func countLines(sample []byte, edge rows.Edge) (objects, values, lines int) {
	var c checker
	for _, line := range rows.Lines(sample, edge, sniffedLines) {
		lines++
		if line = bytes.TrimSpace(line); len(line) > 0 && c.value(line, 0, 0) == len(line) {
			if values++; line[0] == '{' {
				objects++
			}
		}
	}
	return objects, values, lines
}
