package cell

import (
	"bytes"
	"math"
	"time"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	shortestDate = len("1/2/24")
	longestTime  = 96
)

// Time reads text as a Date or, if it has a time of day, as a Timestamp. One
// with no zone is in UTC. Typed dates and timestamps read as themselves.
//
// The locale settles only what has two readings, such as 01/02/2024. A bare
// number is never a time, and digits past the nanosecond are dropped.
func Time(v value.Value) (value.Value, Reading) {
	if !Textual(v.Kind()) {
		if v.Kind() == value.Date || v.Kind() == value.Timestamp {
			return v, Yes
		}
		return value.Value{}, No
	}
	b := trim(v.Bytes())
	if len(b) < shortestDate || len(b) > longestTime || LikeGUID(b) {
		return value.Value{}, No
	}
	if t, r := readTime(b, v.Locale()); r != No || bytes.IndexByte(b, 0xe2) < 0 && bytes.IndexByte(b, 0xc2) < 0 {
		return t, r
	}
	var ascii [longestTime]byte // for the narrow space before PM, and its like
	b, _ = toASCII(ascii[:0], b)
	return readTime(b, v.Locale())
}

// TimeOfDay reads text such as 15:04, 15:04:05.5 or 3:04 PM as a Time.
func TimeOfDay(v value.Value) (value.Value, Reading) {
	if v.Kind() == value.Time {
		return v, Yes
	}
	s := scanner{b: trim(v.Bytes())}
	if nanos, ok := s.clock(); ok && s.done() && Textual(v.Kind()) {
		return value.OfTime(nanos), Yes
	}
	return value.Value{}, No
}

// A stamp holds the parts of a time as written.
type stamp struct {
	year, month, day int
	eitherOrder      bool // the month and the day may have changed places
	hasClock         bool
	nanos            int64 // since midnight
	offset           int   // seconds east of UTC
}

func readTime(b []byte, locale value.Locale) (value.Value, Reading) {
	var t stamp
	s := scanner{b: b}
	if !s.date(&t) || !s.done() && !s.afterDate(&t) {
		return value.Value{}, No
	}
	first, ok := t.at(t.month, t.day)
	if t.eitherOrder && t.month != t.day {
		second, also := t.at(t.day, t.month)
		switch order := locale & (value.DayFirst | value.MonthFirst); {
		case also && (!ok || order == value.DayFirst):
			return second, Yes
		case also && order != value.MonthFirst:
			return first, Ambiguous
		}
	}
	if !ok {
		return value.Value{}, No
	}
	return first, Yes
}

func (t *stamp) at(month, day int) (value.Value, bool) {
	days, exists := daysSince1970(t.year, month, day)
	if t.hasClock {
		return value.OfTimestamp(days*86400-int64(t.offset), t.nanos), exists
	}
	return value.OfDate(days), exists
}

func daysSince1970(year, month, day int) (days int64, exists bool) {
	if month < 1 || month > 12 || day < 1 || day > 31 {
		return 0, false
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return midnight.Unix() / 86400, day <= 28 || midnight.Day() == day
}

func (s *scanner) date(t *stamp) bool {
	if isLetter(s.peek()) {
		word := s.word()
		if nameIndex(word, weekdays) > 0 {
			s.skip("., ")
			word = s.word()
		}
		if len(word) > 0 {
			t.month = nameIndex(word, months)
			return t.month > 0 && s.afterMonthName(t)
		}
	}
	beforeZero := s.take('-')
	first, width := s.number()
	separator := s.peek()
	switch {
	case width == 8 && separator == 'T' && !beforeZero:
		t.year, t.month, t.day = first/10000, first/100%100, first%100
		return true
	case width == 4 || width > 4 && width < 8 && separator == '-':
		if t.year = first; beforeZero {
			t.year = -first
		}
		return s.afterYear(t)
	case width == 0 || width > 2 || beforeZero:
		return false
	}
	s.ordinal()
	if s.skip("-/. "); isLetter(s.peek()) {
		t.day, t.month = first, nameIndex(s.word(), months)
		s.skip("-/., ")
		return s.year(t, true)
	}
	day, dayWidth := s.number()
	t.month, t.day, t.eitherOrder = first, day, true
	// Only a padded date may have a short year, so that version 1.2.10 is none.
	return isDateSeparator(separator) && dayWidth > 0 && dayWidth <= 2 && s.separator(separator) &&
		s.year(t, separator == '/' || width+dayWidth == 4)
}

func isDateSeparator(c byte) bool { return c == '-' || c == '/' || c == '.' }

// afterYear reads the rest of 2024-01-31, 2024/1/31 or 2024-Jan-31.
func (s *scanner) afterYear(t *stamp) bool {
	separator := s.peek()
	if !isDateSeparator(separator) || !s.separator(separator) {
		return false
	}
	if isLetter(s.peek()) {
		t.month = nameIndex(s.word(), months)
	} else {
		t.month = s.small()
	}
	if !s.separator(separator) {
		return false
	}
	t.day = s.small()
	return true
}

// afterMonthName reads the rest of Jan 31, 2024 or Jan 31 15:04:05 UTC 2024.
func (s *scanner) afterMonthName(t *stamp) bool {
	s.skip("-/. ")
	t.day = s.small()
	s.ordinal()
	s.skip("-/, ")
	if t.nanos, t.hasClock = s.clock(); !t.hasClock {
		return s.year(t, true)
	}
	if s.skip(" "); !isDigit(s.peek()) && !s.zone(t) {
		return false
	}
	s.skip(" ")
	return s.year(t, false) && s.done()
}

// year reads four digits, or two that stand for 1969 to 2068, as in POSIX.
func (s *scanner) year(t *stamp, mayBeShort bool) bool {
	year, width := s.number()
	if t.year = year; width == 2 {
		t.year = 1969 + (year+31)%100
	}
	return width == 4 || width == 2 && mayBeShort
}

// afterDate reads a time of day and any zone, to the end.
func (s *scanner) afterDate(t *stamp) bool {
	if s.take('T') || s.take('t') {
		if t.nanos, t.hasClock = s.clock(); !t.hasClock {
			t.nanos, t.hasClock = s.compactClock()
		}
	} else {
		if s.skip(":,_ "); s.take('a') && s.take('t') {
			s.skip(" ")
		}
		t.nanos, t.hasClock = s.clock()
	}
	s.skip(" ")
	return t.hasClock && (s.done() || s.zone(t) && s.done())
}

// UnixLimits are the sizes from which a Unix time is taken to count milliseconds,
// microseconds and nanoseconds. Each unit then covers the years 1973 to 5138.
var UnixLimits = [...]float64{1e11, 1e14, 1e17}

// UnixTime returns the time that a number stands for, in the unit that its size implies.
func UnixTime(n Num) (value.Value, bool) {
	const farOff = 1e21
	size := n.Float()
	if !n.IsFinite() || size < -UnixLimits[0] || size > farOff {
		return value.Value{}, false
	}
	unit := int64(math.Pow10(UnixDigits(size)))
	if whole, ok := n.Int64(); ok {
		return value.OfTimestamp(whole/unit, whole%unit*(1e9/unit)), true
	}
	seconds, fraction := math.Modf(size / float64(unit))
	return value.OfTimestamp(int64(seconds), int64(math.Round(fraction*1e9))), true
}

// UnixDigits returns the digits after the second that the size of a Unix time implies: 0, 3, 6 or 9.
func UnixDigits(n float64) (digits int) {
	for _, limit := range UnixLimits {
		if n >= limit {
			digits += 3
		}
	}
	return digits
}
