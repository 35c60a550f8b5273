package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/chunkdex/chunkdex/internal/base/charset"
)

// maxListBytes is room for some 25 million GUIDs.
const maxListBytes = 1 << 30

// A list is the values of one --values-from.
type list struct {
	name   string
	values []string
	// guessed means that some lines were not Unicode, and were read as Windows-1252.
	guessed bool
}

func readList(name string) (*list, error) {
	in := os.Stdin
	if name != "-" {
		var err error
		if in, err = os.Open(name); err != nil {
			return nil, err
		}
		defer in.Close()
	} else {
		name = "standard input"
	}
	// The start is tried first, so that a data file given by mistake is refused at once.
	var data bytes.Buffer
	for _, limit := range []int64{64 << 10, maxListBytes} {
		_, err := io.CopyN(&data, in, limit)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		l, parseErr := parseList(name, data.Bytes())
		if err != nil || parseErr != nil {
			return l, parseErr
		}
	}
	return nil, fmt.Errorf("%s is larger than the limit of 1 GiB; split it", name)
}

// parseList reads a value from each line that is not blank. A line is taken
// without the spaces around it and, as a spreadsheet saves a column, without quotes around it.
func parseList(name string, data []byte) (*list, error) {
	data, _ = io.ReadAll(charset.SniffForm(data[:min(len(data), 1024)], charset.Bytes).Reader(bytes.NewReader(data))) // a last character may be cut
	if bytes.ContainsFunc(data, func(r rune) bool { return r < '\t' }) {
		return nil, fmt.Errorf("%s is not plain text; give a file with one value a line", name)
	}
	l := &list{name: name}
	var decoder charset.Decoder
	for raw := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		text, verdict := decoder.Decode(raw)
		l.guessed = l.guessed || verdict != charset.Unchanged
		line := strings.TrimFunc(string(text), isPadding)
		if len(l.values) == 0 && len(line) == len("sep=,") && strings.HasPrefix(line, "sep=") {
			continue
		}
		if line != "" {
			l.values = append(l.values, line)
		}
	}
	dropSeparators(l.values)
	for i, line := range l.values {
		l.values[i] = unquote(line)
	}
	l.values = slices.DeleteFunc(l.values, func(v string) bool { return v == "" })
	return l, nil
}

// dropSeparators removes the commas or semicolons that end every line, or all but the last.
func dropSeparators(lines []string) {
	for _, separator := range []string{",", ";"} {
		at := slices.IndexFunc(lines, func(line string) bool { return !strings.HasSuffix(line, separator) })
		if at >= 0 && (at < len(lines)-1 || at < 2) {
			continue
		}
		for i, line := range lines {
			lines[i] = strings.TrimRight(line, separator+" ")
		}
	}
}

func isPadding(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\x1a'
}

func unquote(line string) string {
	if len(line) < 2 || line[0] != '"' || line[len(line)-1] != '"' {
		return line
	}
	if inner := line[1 : len(line)-1]; !strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`) {
		return strings.ReplaceAll(inner, `""`, `"`)
	}
	return line
}

// doubts says why the list may not mean what its author did.
func (l *list) doubts() (doubts []string) {
	if len(l.values) == 0 {
		return []string{l.name + " holds no values"}
	}
	if l.guessed {
		doubts = append(doubts, l.name+" is not UTF-8, and was read as Windows-1252")
	}
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		if !slices.ContainsFunc(l.values, func(v string) bool { return !strings.Contains(v, delimiter) }) {
			return append(doubts, fmt.Sprintf("every line of %s has a %q, and is taken whole as one value; of a table, give only the column of ids", l.name, delimiter))
		}
	}
	return doubts
}
