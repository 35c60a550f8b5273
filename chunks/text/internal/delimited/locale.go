package delimited

import (
	"bytes"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	decimals = value.DecimalPoint | value.DecimalComma
	orders   = value.DayFirst | value.MonthFirst
)

// settleLocale combines what the user stated, what the dialect implies, and
// what the cells of a sample's rows show without contradiction.
func settleLocale(sample []byte, edge rows.Edge, dialect Dialect, stated value.Locale) value.Locale {
	var shown value.Locale
	for s := (splitter{Dialect: dialect, skim: true}); len(sample) > 0; {
		n := s.split(sample, edge)
		if n < 0 {
			break
		}
		for _, cell := range s.cells {
			if cell = bytes.TrimSpace(cell); len(cell) >= 3 && cell[0] <= '9' {
				shown |= decimalOf(cell) | orderOf(cell)
			}
		}
		sample = sample[n:]
	}
	decimal, order := shown&decimals, shown&orders
	pointed := dialect.Delimiter == ',' || dialect.Delimiter == Hive
	switch {
	case pointed && decimal == value.DecimalPoint:
	case stated&decimals != 0:
		decimal = stated & decimals
	case decimal == 0 && dialect.Delimiter == ';':
		decimal = decimals // with both marks, 1.234 is ambiguous too
	case pointed && decimal == 0:
		decimal = value.DecimalPoint
	}
	if order == 0 || order == orders {
		order = stated & orders
	}
	return decimal | order
}

// decimalOf returns the decimal mark of a number that can be read only one way.
func decimalOf(cell []byte) value.Locale {
	if cell[0] == '-' || cell[0] == '+' {
		cell = cell[1:]
	}
	whole := digits(cell)
	if whole == 0 || whole == len(cell) {
		return 0
	}
	// Pass groups of thousands, to the last mark.
	first, at := cell[whole], whole
	for whole <= 3 && cell[at] == first && digits(cell[at+1:]) == 3 && at+4 < len(cell) {
		at += 4
	}
	mark, fraction := cell[at], digits(cell[at+1:])
	if mark != '.' && mark != ',' || fraction == 0 || at+1+fraction != len(cell) || first != '.' && first != ',' && first != ' ' {
		return 0
	}
	if at > whole && mark == first || at == whole && fraction == 3 && whole <= 3 && cell[0] != '0' {
		return 0
	}
	if mark == ',' {
		return value.DecimalComma
	}
	return value.DecimalPoint
}

// orderOf returns the order of a date such as 31/01/2024 that has only one.
func orderOf(cell []byte) value.Locale {
	var parts [2]int
	separator := cell[min(digits(cell), len(cell)-1)]
	for i := range parts {
		n := digits(cell)
		if n < 1 || n > 2 || n == len(cell) || cell[n] != separator {
			return 0
		}
		for _, c := range cell[:n] {
			parts[i] = parts[i]*10 + int(c-'0')
		}
		cell = cell[n+1:]
	}
	year := digits(cell)
	switch {
	case separator != '/' && separator != '.' && separator != '-', year != 4 && (year != 2 || separator != '/'):
	case year < len(cell) && cell[year] != ' ' && cell[year] != 'T' && cell[year] != ',':
	case min(parts[0], parts[1]) < 1 || min(parts[0], parts[1]) > 12 || max(parts[0], parts[1]) > 31:
	case parts[0] > 12:
		return value.DayFirst
	case parts[1] > 12:
		return value.MonthFirst
	}
	return 0
}

func digits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
