package cell

import "github.com/chunkdex/chunkdex/internal/value"

// The functions here answer for the commonest cells only, and as the general
// ones would. They are for loops over every row.

// Opaque reports that b surely reads as nothing, as a GUID, a path or most
// words do.
func Opaque(b []byte) bool { return LikeGUID(b) || isWord(b) }

// LikeGUID reports whether b has a GUID's length and dashes, which makes it Opaque.
func LikeGUID(b []byte) bool {
	return len(b) == 36 && b[8] == '-' && b[13] == '-' && b[18] == '-' && b[23] == '-'
}

func isWord(b []byte) bool {
	if len(b) < 3 || !isLetter(b[0]) || b[1]-'!' > '~'-'!' || b[2]-'!' > '~'-'!' {
		return len(b) == 0 || b[0] == '/'
	}
	switch start := [3]byte{b[0] | 0x20, b[1] | 0x20, b[2] | 0x20}; string(start[:]) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
		"mon", "tue", "wed", "thu", "fri", "sat", "sun", "nan", "inf", "tru", "fal", "yes":
		return false
	}
	return true
}

// PlainNumber reads up to 18 characters such as 7 or -0.25, with no needless
// leading zero, as unscaled × 10^-scale.
func PlainNumber(b []byte, locale value.Locale) (unscaled int64, scale int, ok bool) {
	sign := int64(1)
	if len(b) > 0 && b[0] == '-' {
		b, sign = b[1:], -1
	}
	if len(b) == 0 || len(b) > 18 || b[0] == '0' && len(b) > 1 && b[1] != '.' {
		return 0, 0, false
	}
	for i, c := range b {
		if isDigit(c) {
			unscaled = unscaled*10 + int64(c-'0')
		} else if c == '.' && scale == 0 && i > 0 && i+1 < len(b) && locale&value.DecimalComma == 0 {
			scale = len(b) - i - 1
		} else {
			return 0, 0, false
		}
	}
	return sign * unscaled, scale, true
}

// PlainTimestamp reads 2024-01-31T15:04:05, with any fraction, and Z or no zone.
func PlainTimestamp(b []byte) (seconds, nanos int64, ok bool) {
	const length = len("2024-01-31T15:04:05")
	if len(b) < length || len(b) > longestTime || b[4] != '-' || b[7] != '-' || b[10] != 'T' && b[10] != ' ' || b[13] != ':' || b[16] != ':' {
		return 0, 0, false
	}
	ok = true
	pair := func(at int) int {
		ok = ok && isDigit(b[at]) && isDigit(b[at+1])
		return int(b[at]-'0')*10 + int(b[at+1]-'0')
	}
	year, month, day, hour, minute, second := pair(0)*100+pair(2), pair(5), pair(8), pair(11), pair(14), pair(17)
	s := scanner{b: b, at: length}
	nanos = s.fraction()
	s.take('Z')
	days, exists := daysSince1970(year, month, day)
	return days*86400 + int64(hour*3600+minute*60+second), nanos, ok && exists && s.done() && hour < 24 && minute < 60 && second < 60
}
