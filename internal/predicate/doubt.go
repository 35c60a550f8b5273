package predicate

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A Profile says what sorts of value a column holds in some files.
type Profile struct {
	// Counts holds the number of values in each domain.
	Counts map[order.Domain]int64
	// These count the cells that SQL would give a type. Numbers includes Integers.
	Integers, Numbers, Dates, Timestamps, Booleans int64
	LowerCaseBooleans                              bool
	Objects                                        bool    // some rows hold an object
	Nulls                                          bool    // some have no value
	Greatest                                       float64 // of the numbers
}

// Doubt returns a warning if the leaf is unlikely to mean what its author did, given what
// its column holds, or "". Such a test would otherwise end in a silent "no match".
func (l *Leaf) Doubt(p *Profile) string {
	t := l.test
	if t.form == period {
		return l.doubtOfPeriod(p)
	}
	first := slices.IndexFunc(t.literals, func(l literal) bool { return !l.IsNull() })
	if t.form == like {
		return doubtOfPattern(p, t.column, t.pattern)
	}
	if t.form != comparison && t.form != between && t.form != membership {
		return ""
	}
	if first < 0 || l.negated && slices.ContainsFunc(t.literals, literal.IsNull) && t.form == membership {
		return fmt.Sprintf("nothing is equal or unequal to NULL; write %s IS NULL or IS NOT NULL", appendName(nil, t.column))
	}
	literal, name := t.literals[first], string(appendName(nil, t.column))
	typed, numbers := false, false
	var misfits []string
	for d := range p.Counts {
		numbers, typed = numbers || d.Numeric(), typed || !d.Textual()
		if !d.Textual() && !literal.fits(d) {
			misfits = append(misfits, d.String())
		}
	}
	slices.Sort(misfits)
	switch cells := p.Counts[order.Text]; {
	case len(p.Counts) == 0 && p.Objects:
		return fmt.Sprintf("%q holds objects, which equal no value; name a member, as in %s.id, or use LIKE", t.column, name)
	case l.reading == order.TextAsTime && numbers:
		return fmt.Sprintf("in some files no cell of %q reads as a time, since they are numbers; if they are Unix times, write %d in place of %s",
			t.column, literal.unixTime(cell.UnixDigits(p.Greatest)), literal.appendTo(nil))
	case len(misfits) > 0:
		return fmt.Sprintf("in some files %q holds %s values, which cannot be compared with %s", t.column, misfits[0], literal.appendTo(nil))
	case p.Counts[order.Integer] > 0 && slices.ContainsFunc(t.literals, isQuotedFraction):
		return fmt.Sprintf("%q holds whole numbers, so a fraction in quotes is rounded; leave the quotes out", t.column)
	case (p.Timestamps > 0 || p.Counts[order.Timestamp] > 0) && l.endsAtABareDate():
		return fmt.Sprintf("%q holds times, and a date alone means its midnight; to take in a whole day, compare with >= that day and < the next", t.column)
	case cells == 0:
		return ""
	case l.reading == order.Text:
		return l.doubtOfString(p, literal, name)
	case l.orText && p.Dates == cells && slices.ContainsFunc(t.literals, hasTimeOfDay):
		return fmt.Sprintf("%q holds dates, and each is compared with a time as its midnight; write a date alone to mean the whole day", t.column)
	case l.reading == order.TextAsNumber && p.Counts[order.TextAsTime] > 0 && p.Counts[l.reading] > 0:
		return fmt.Sprintf("%q also holds times, which are not compared with a number", t.column)
	case p.Counts[l.reading] == 0 && !typed && !l.orText:
		return fmt.Sprintf("in some files no cell of %q reads as a %s, so none can be compared with one", t.column, strings.TrimPrefix(l.reading.String(), "text as "))
	}
	return ""
}

var dateAndSpace = regexp.MustCompile(`^\d{4}-\d\d-\d\d `)

// doubtOfPattern is Doubt for LIKE, which no typed value matches.
func doubtOfPattern(p *Profile, column string, like *pattern) string {
	if p.Timestamps > 0 && dateAndSpace.MatchString(like.prefix()) {
		return fmt.Sprintf("%q holds times, and a pattern sees them as they are spelt, perhaps with a T; compare them with >= and <", column)
	}
	for _, d := range slices.Sorted(maps.Keys(p.Counts)) {
		if !d.Textual() {
			return fmt.Sprintf("in some rows %q holds %s values, and a pattern matches only text", column, d)
		}
	}
	return ""
}

// endsAtABareDate reports whether the test leaves out the rest of a day that it names.
func (l *Leaf) endsAtABareDate() bool {
	t := l.test
	last, reading := cell.Time(t.literals[len(t.literals)-1].Value)
	return reading == cell.Yes && last.Kind() == value.Date && (t.form != comparison || t.op == Eq || t.op == Le)
}

func isQuotedFraction(l literal) bool {
	_, scale, isNumber := cell.PlainNumber(l.Bytes(), value.DecimalPoint)
	return l.Kind() == value.Text && isNumber && scale > 0
}

// doubtOfString is Doubt where cells that all have a type are compared letter by letter.
func (l *Leaf) doubtOfString(p *Profile, first literal, name string) string {
	t, cells := l.test, p.Counts[order.Text]
	ordered := t.form == between || t.form == comparison && t.op != Eq && t.op != Ne
	all := func(test func(text string) bool) bool {
		return !slices.ContainsFunc(t.literals, func(l literal) bool { return !test(l.String()) })
	}
	isInteger := func(text string) bool {
		_, scale, ok := cell.PlainNumber([]byte(text), value.DecimalPoint)
		return ok && scale == 0
	}
	var holds, remedy string
	switch {
	case p.Numbers == cells && (ordered || p.Integers < cells || !all(isInteger)):
		holds, remedy = "numbers", "write a number without quotes, as in "+name+" > 5"
	case p.Dates+p.Timestamps == cells, ordered && p.Counts[order.TextAsTime] >= cells:
		holds, remedy = "times", "write a time as '2024-01-31 15:04:05'"
	case p.Booleans == cells && (!p.LowerCaseBooleans || !all(func(text string) bool { return text == "true" || text == "false" })):
		holds, remedy = "booleans", "write TRUE or FALSE without quotes"
	case ordered && p.Counts[order.TextAsClock] == cells:
		holds, remedy = "times of day", "write TIME '15:04:05'"
	default:
		return ""
	}
	return fmt.Sprintf("%q holds %s, which are compared with %s letter by letter; %s", t.column, holds, first.appendTo(nil), remedy)
}

func hasTimeOfDay(l literal) bool {
	at, _ := cell.Time(l.Value)
	seconds, nanos := at.Instant()
	return seconds%86400 != 0 || nanos != 0
}

// unixTime returns a literal's time since 1970, with so many digits after the second.
func (l literal) unixTime(digits int) int64 {
	at, _ := cell.Time(l.Value)
	seconds, nanos := at.Instant()
	return seconds*int64(math.Pow10(digits)) + int64(nanos)/int64(math.Pow10(9-digits))
}
