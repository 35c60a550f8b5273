package delimited

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// A class is what a cell looks like.
type class uint8

const (
	empty class = iota
	word        // could be a name
	code        // a word with digits, such as k17 or address2
	year
	phrase
	// The rest are not what columns are called.
	number
	moment
	address // an id in hex, an e-mail address or a URL
	classes
)

func (c class) isData() bool { return c >= number }

func classify(cell []byte) class {
	cell = bytes.TrimSpace(cell[:min(len(cell), 200)])
	var digits, letters, hexLetters, spaces, joiners int
	for _, c := range cell {
		switch {
		case c-'0' <= 9:
			digits++
		case c|0x20-'a' <= 'z'-'a' || c >= 0x80:
			if letters++; c|0x20-'a' <= 'f'-'a' {
				hexLetters++
			}
		case c == ' ':
			spaces++
		case c == '-' || c == '/' || c == ':' || c == '.':
			joiners++
		}
	}
	switch {
	case len(cell) == 0 || len(cell) <= 4 && slices.Contains(absences, string(cell)):
		return empty
	case digits == 4 && len(cell) == 4 && (cell[0] == '1' && cell[1] >= '8' || string(cell[:2]) == "20"):
		return year
	case spaces == 0 && (digits > 0 && digits+letters >= 16 && letters == hexLetters || isLink(cell)):
		return address
	case digits >= 5 && cell[0]-'0' <= 9 && letters <= 4 && joiners+spaces >= 2:
		return moment
	case digits > 0 && (letters == 0 || letters == 1 && digits > 1 && cell[0] < 'A' && bytes.ContainsAny(cell, "eE")):
		return number
	case spaces > 5 || spaces > 1 && bytes.ContainsAny(cell[len(cell)-1:], ".!"):
		return phrase
	case digits > 0 && spaces == 0:
		return code
	}
	return word
}

// absences are what programs write for a value that is missing.
var absences = []string{`\N`, "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}

func isLink(cell []byte) bool {
	at := bytes.IndexByte(cell, '@')
	return at > 0 && bytes.IndexByte(cell[at:], '.') > 1 || bytes.Contains(cell, []byte("://"))
}

var usualNames = strings.Fields(`id ids uuid guid key name email date time timestamp type status value code title
	description amount price count city country address phone url message text note comment label category user`)

// isUsualName reports whether a cell ends in a word that columns are often called.
func isUsualName(cell []byte) bool {
	if cell = bytes.TrimSpace(cell); len(cell) > 64 || bytes.Count(cell, []byte{' '}) > 2 {
		return false
	}
	last := cell[bytes.LastIndexAny(cell, "_ .-#")+1:]
	camel := len(cell) > 2 && unicode.IsLower(rune(cell[len(cell)-3])) && (bytes.HasSuffix(cell, []byte("Id")) || bytes.HasSuffix(cell, []byte("ID")))
	return camel || slices.ContainsFunc(usualNames, func(name string) bool { return len(name) == len(last) && strings.EqualFold(name, string(last)) })
}

// isSerial reports whether a cell is a code such as ORD-764933 or 7Y4tX5Yt5t,
// whose digits are too many or too scattered for a name.
func isSerial(cell []byte) bool {
	if classify(cell) != code || bytes.ContainsAny(cell, "_.") {
		return false
	}
	runs := bytes.FieldsFunc(cell, func(c rune) bool { return c < '0' || c > '9' })
	return len(runs) > 2 || slices.ContainsFunc(runs, func(run []byte) bool { return len(run) > 4 })
}

// sameStem reports whether two codes are of one series, as k1 and k22 are, or
// two random ones of one length.
func sameStem(a, b []byte) bool {
	if len(a) == len(b) && len(a) >= 8 && isSerial(b) && !bytes.ContainsAny(a, "_.") {
		return true
	}
	const digits = "0123456789"
	stem := func(cell []byte) []byte { return cell[:max(bytes.IndexAny(cell, digits), 0)] }
	return bytes.Equal(stem(a), stem(b)) && bytes.Count(a, []byte{'_'}) == bytes.Count(b, []byte{'_'})
}

// A verdict says what a record is, judging by the records below it.
type verdict uint8

const (
	undecided verdict = iota // words above words
	isHeader
	isData
)

// judgedRows is how many records below it a record is compared with.
const judgedRows = 12

// weigh counts the cells of a record that are unlike their columns as names
// are, that are like them as data is, and that only hint at data.
func weigh(top record, below []record) (headers, data, hints int) {
	below = below[:min(len(below), judgedRows)]
	for c, cell := range top.cells {
		own := classify(cell)
		if own == empty {
			continue
		}
		usual, repeats, stems := survey(cell, c, top, below)
		switch {
		case usual == empty && (own.isData() || isSerial(cell)):
			hints++
		case own == usual && (own.isData() || own == year), own == number && usual == year:
			data++
		case own.isData() || own == year:
		case usual.isData() || usual == year:
			if own == code && usual == address && len(cell) >= 16 && bytes.IndexByte(cell, '_') < 0 {
				data++
			} else {
				headers++
			}
		case own == code && usual == code && stems:
			data++
		case repeats:
			hints++
		case own == word && usual == code:
			headers++
		}
	}
	return headers, data, hints
}

func judge(top record, below []record) verdict {
	switch headers, data, hints := weigh(top, below); {
	case headers > data:
		return isHeader
	case data+hints == 0:
		return undecided
	case slices.ContainsFunc(top.cells, isUsualName) && (headers > 0 || isUsualName(top.cells[0])):
		return isHeader // Such as id,1,2,3 above a matrix.
	}
	return isData
}

// survey returns the commonest class in a column, whether the cell recurs
// there, and whether another has its stem.
func survey(cell []byte, column int, top record, below []record) (usual class, repeats, stems bool) {
	var counts [classes]int
	for _, r := range below {
		if column >= len(r.cells) || r.hash == top.hash { // Joined files repeat their header.
			continue
		}
		if own := classify(r.cells[column]); own != empty {
			if counts[own]++; counts[own] > counts[usual] {
				usual = own
			}
			repeats = repeats || bytes.Equal(cell, r.cells[column])
			stems = stems || own == code && sameStem(cell, r.cells[column])
		}
	}
	return usual, repeats, stems
}
