package layout

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	label = `(?:[^/]*[^/0-9])?` // what may come before a number in a folder's name, such as "dt="
	year  = `((?:19|20)\d\d)`
	month = `(0[1-9]|1[0-2])`
	day   = `(0[1-9]|[12]\d|3[01])`
)

// dateForms find a date in a folder's path. Each ends at a slash, and has a group for a year and perhaps a month and a day.
var dateForms = []*regexp.Regexp{
	// dt=2026-01-31/, 20260131/, 2026-01-31T05/, 2026013105/; but not twelve digits, which are an AWS account
	regexp.MustCompile(`(?:^|/)` + label + year + `[-_.]?` + month + `[-_.]?` + day + `(?:\d\d|\d{6})?(?:[^/0-9][^/]*)?/`),
	// 2026/01/31/, year=2026/month=1/day=31/, 2026-01/31/, 2026/01/
	regexp.MustCompile(`(?i)(?:^|/)` + label + year + `(?:[-_.]|/(?:\w*m\w*=)?)(0?[1-9]|1[0-2])/(?:(?:\w*d\w*=)?(0?[1-9]|[12]\d|3[01])/)?`),
}

// A date is a folder of one day, or of one month, in a series of such folders.
type date struct {
	folder string
	series string // the folder's name up to its year
	// numbers are the year, month and day, and starts say where each is written. A month has a day of 0.
	numbers, starts [3]int
}

// dateOf finds the outermost date in a folder's name.
func dateOf(folder string) (d date, found bool) {
	var first []int
	for _, form := range dateForms {
		if at := form.FindStringSubmatchIndex(folder); at != nil && (first == nil || at[2] < first[2]) {
			first = at
		}
	}
	if first == nil {
		return d, false
	}
	d.folder, d.series = folder[:first[1]], folder[:first[2]]
	for i := range d.numbers {
		if start, end := first[2+2*i], first[3+2*i]; start >= 0 {
			d.starts[i] = start
			d.numbers[i], _ = strconv.Atoi(folder[start:end]) // the forms admit only digits
		}
	}
	return d, true
}

// Active returns the folder that counts as being written when a file arrives:
// the file's own or, if that lies within the folder of a date, the date's.
func Active(name string) string {
	folder := FolderOf(name)
	for !utf8.ValidString(folder) { // JSON could not hold it
		folder = Parent(folder)
	}
	if d, dated := dateOf(folder); dated {
		return d.folder
	}
	return folder
}

// Reach returns the names at which files are expected while a folder is active: the
// folder and the siblings that sort after it and, for a date, every later date of its series.
func Reach(folder string) []Span {
	d, dated := dateOf(folder)
	if !dated {
		return []Span{{folder, Under(Parent(folder)).Until}}
	}
	spans := []Span{{folder, Under(FolderOf(d.series)).Until}}
	// Where numbers have no leading zero, month=10 sorts before month=9, and day=10 to day=31 among the single digits.
	for i, end := range map[int]string{1: "13", 2: "32"} {
		if start := d.starts[i]; d.numbers[i] > 0 && folder[start] != '0' && d.numbers[i] < 10 {
			spans = append(spans, Span{folder[:start] + "10", folder[:start] + end})
		}
	}
	// And month=2 to month=9, which are past, sort after month=10. Tools that write key=value folders often pad nothing.
	if start := d.starts[1]; d.numbers[1] >= 10 && d.numbers[2] > 0 && folder[start-1] == '=' {
		nextYear := Span{Under(FolderOf(folder[:start])).Until, spans[0].Until}
		spans[0].Until = folder[:start] + "13"
		spans = append(spans, nextYear)
	}
	return Union(spans)
}

// Covers reports whether all that the second folder reaches, the first does.
func Covers(first, second string) bool {
	if first == second {
		return true
	}
	outer := Reach(first)
	return !slices.ContainsFunc(Reach(second), func(inner Span) bool {
		return !slices.ContainsFunc(outer, func(s Span) bool { return s.Holds(inner) })
	})
}

// SameDateForm reports whether two values begin with a date, year first, and differ only in their digits.
// Such values sort alike as text and as times.
func SameDateForm(a, b string) bool {
	shape := func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}
	return yearFirst.MatchString(a) && strings.Map(shape, a) == strings.Map(shape, b)
}

var yearFirst = regexp.MustCompile(`^\d{4}-\d\d(?:-\d\d(?:[ T]\d\d(?::\d\d){0,2}Z?)?)?$`)
