package cell

import (
	"bytes"
	"strings"
)

var (
	months = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

	// zoneHours has the names of RFC 822, and others that have one meaning.
	zoneHours = map[string]int{
		"z": 0, "ut": 0, "utc": 0, "gmt": 0,
		"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
		"wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3,
		"hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13,
	}
)

// nameIndex returns the place, from 1, of the name that word is or abbreviates, or 0.
func nameIndex(word []byte, names []string) int {
	if len(word) < 3 {
		return 0
	}
	for i, name := range names {
		if name[0] == word[0]|0x20 && len(word) <= len(name) && bytes.EqualFold(word, []byte(name[:len(word)])) {
			return i + 1
		}
	}
	return 0
}

// A scanner reads the parts of a time.
type scanner struct {
	b  []byte
	at int
}

func (s *scanner) done() bool { return s.at >= len(s.b) }

func (s *scanner) peek() byte {
	if s.done() {
		return 0
	}
	return s.b[s.at]
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) skip(set string) {
	for !s.done() && strings.IndexByte(set, s.peek()) >= 0 {
		s.at++
	}
}

// separator takes c, and a space after a dot as in 31. 1. 2024.
func (s *scanner) separator(c byte) bool {
	found := s.take(c)
	if c == '.' {
		s.take(' ')
	}
	return found
}

func (s *scanner) word() []byte {
	start := s.at
	for isLetter(s.peek()) {
		s.at++
	}
	return s.b[start:s.at]
}

// number reads digits. Their value means nothing if there are more than nine.
func (s *scanner) number() (n, width int) {
	for _, c := range s.b[s.at:] {
		if !isDigit(c) {
			break
		}
		n, width = n*10+int(c-'0'), width+1
	}
	s.at += width
	return n, width
}

// small reads one or two digits, or returns -1.
func (s *scanner) small() int {
	if n, width := s.number(); width == 1 || width == 2 {
		return n
	}
	return -1
}

// ordinal skips the letters of 1st, 2nd, 3rd or 4th.
func (s *scanner) ordinal() {
	start := s.at
	switch string(s.word()) {
	case "st", "nd", "rd", "th":
	default:
		s.at = start
	}
}

// clock reads 15:04, 15:04:05.5 or 3:04 PM, or else reads nothing.
func (s *scanner) clock() (nanos int64, ok bool) {
	start := s.at
	if hour := s.small(); hour >= 0 && s.take(':') {
		minute, second, fraction := s.small(), 0, int64(0)
		if s.take(':') {
			second, fraction = s.small(), s.fraction()
		}
		if nanos, ok = sinceMidnight(s.meridiem(hour), minute, second, fraction); ok {
			return nanos, true
		}
	}
	s.at = start
	return 0, false
}

// compactClock reads 15, 1504 or 150405.5.
func (s *scanner) compactClock() (nanos int64, ok bool) {
	switch n, width := s.number(); width {
	case 2:
		return sinceMidnight(n, 0, 0, 0)
	case 4:
		return sinceMidnight(n/100, n%100, 0, 0)
	case 6:
		return sinceMidnight(n/10000, n/100%100, n%100, s.fraction())
	}
	return 0, false
}

// sinceMidnight allows 24:00:00 and a leap second.
func sinceMidnight(hour, minute, second int, fraction int64) (nanos int64, ok bool) {
	nanos = int64(hour*3600+minute*60+second)*1e9 + fraction
	return nanos, min(hour, minute, second) >= 0 && minute < 60 && second <= 60 && (hour < 24 || nanos == 86400e9)
}

func (s *scanner) fraction() (nanos int64) {
	if c := s.peek(); c != '.' && c != ',' || s.at+1 == len(s.b) || !isDigit(s.b[s.at+1]) {
		return 0
	}
	digits := 0
	for s.at++; isDigit(s.peek()); s.at++ {
		if digits < 9 {
			nanos, digits = nanos*10+int64(s.peek()-'0'), digits+1
		}
	}
	return nanos * int64(powersOfTen[9-digits])
}

// meridiem applies any AM or PM to the hour.
func (s *scanner) meridiem(hour int) int {
	start := s.at
	s.take(' ')
	if half := s.peek() | 0x20; (half == 'a' || half == 'p') && hour <= 12 {
		s.at++
		s.take('.')
		if word := s.word(); len(word) == 1 && word[0]|0x20 == 'm' {
			if s.take('.'); half == 'p' {
				return hour%12 + 12
			}
			return hour % 12
		}
	}
	s.at = start
	return hour
}

// zone reads a name, an offset, or both, as in GMT+0100 (CET) or +0100 CET.
func (s *scanner) zone(t *stamp) bool {
	if s.at+1 == len(s.b) && s.take('Z') {
		return true
	}
	if word := s.word(); len(word) > 0 {
		var buf [8]byte
		hours, known := zoneHours[string(appendLower(buf[:0], word))]
		t.offset = hours * 3600
		if c := s.peek(); !known || hours != 0 || c != '+' && c != '-' {
			s.zoneName()
			return known
		}
	}
	west := s.take('-')
	if !west && !s.take('+') {
		return false
	}
	hours, width := s.number()
	minutes, seconds := 0, 0
	if width == 4 {
		hours, minutes, width = hours/100, hours%100, 2
	} else if s.take(':') {
		if minutes = s.small(); s.take(':') {
			seconds = s.small()
		}
	}
	nanos, ok := sinceMidnight(hours, minutes, seconds, 0)
	if t.offset = int(nanos / 1e9); west {
		t.offset = -t.offset
	}
	s.skip(" ")
	s.word()
	s.zoneName()
	return ok && width > 0 && width <= 2
}

// zoneName skips a name in brackets, which only repeats what an offset said.
func (s *scanner) zoneName() {
	if c, last := s.peek(), s.b[len(s.b)-1]; c == '[' && last == ']' || c == '(' && last == ')' {
		s.at = len(s.b)
	}
}
