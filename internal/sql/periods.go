//go:build cgo

package sql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A span is the whole numbers, or the microseconds since 1970, from one up to but not including another.
type span struct{ from, until int64 }

const (
	noStart = math.MinInt64
	noEnd   = math.MaxInt64

	microsInSecond = int64(time.Second / time.Microsecond)
	microsInDay    = 86400 * microsInSecond
)

// An inverse undoes a step that never turns a later input into an earlier result.
// Given a span of results, it returns one that holds all their inputs.
type inverse func(span) span

// edges returns the inverse that maps both ends of a span, and then moves them apart by slack.
// An end that is not within most of zero is given up, so that nothing overflows.
func edges(most, slack int64, edge func(int64) int64) inverse {
	return func(results span) span {
		inputs := span{noStart, noEnd}
		if -most < results.from && results.from < most {
			inputs.from = edge(results.from) - slack
		}
		if -most < results.until && results.until < most {
			inputs.until = edge(results.until) + slack
		}
		return inputs
	}
}

const mostMicros = mostSeconds * microsInSecond

func unmoved(n int64) int64 { return n }

// scaled undoes a division, however it rounds.
func scaled(divisor int64) inverse {
	return edges(min(1<<50, 1<<61/divisor), divisor, func(n int64) int64 { return n * divisor })
}

// A calendarUnit is a length of months, or else of microseconds.
type calendarUnit struct{ months, micros int64 }

var calendarUnits = map[string]calendarUnit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1}, "week": {micros: 7 * microsInDay}, "day": {micros: microsInDay},
	"hour": {micros: 3600 * microsInSecond}, "minute": {micros: 60 * microsInSecond}, "second": {micros: microsInSecond}, "millisecond": {micros: 1000},
}

// ceiling returns the first start of a unit that is not before a time.
func (u calendarUnit) ceiling(at int64) int64 {
	if u.months == 0 {
		const monday = -3 * microsInDay
		return at + ((monday-at)%u.micros+u.micros)%u.micros
	}
	year, month, _ := time.UnixMicro(at - 1).UTC().Date()
	return time.Date(year, time.Month((int64(month-1)/u.months+1)*u.months+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// partOf returns the part of a time that a step takes or cuts to, as date_part and date_trunc spell it.
func partOf(step syntax.Step) string {
	if text, ok := step.Text(); ok && step.Place == 1 {
		return strings.TrimSuffix(strings.ToLower(text), "s")
	}
	return ""
}

// takenBy returns the part of a time that a step gives as a number, such as "year".
func takenBy(step syntax.Step) string {
	switch {
	case step.Name == "date_part" || step.Name == "datepart":
		return partOf(step)
	case len(step.Arguments) > 0:
		return ""
	case step.Name == "dayofmonth":
		return "day"
	}
	return step.Name
}

// The microseconds in each function's unit of Unix time.
var (
	toUnixTime   = map[string]int64{"epoch": microsInSecond, "epoch_ms": 1000, "epoch_us": 1}
	fromUnixTime = map[string]int64{"to_timestamp": microsInSecond, "epoch_ms": 1000, "make_timestamp_ms": 1000, "make_timestamp": 1}
)

// undoOnTime returns the inverse of a step that takes a time, or nil, and whether its result is one too.
func (tr *translation) undoOnTime(step syntax.Step) (undo inverse, givesTime bool) {
	zone, _ := step.Text()
	switch unit, isUnit := calendarUnits[partOf(step)]; {
	case step.Name == syntax.CastStep && step.Type == "date":
		return edges(mostMicros, 0, calendarUnits["day"].ceiling), true
	case step.Name == syntax.CastStep && slices.Contains([]string{"timestamp", "datetime", "timestamptz", "timestamp with time zone"}, step.Type),
		step.Name == "timezone" && strings.EqualFold(zone, "UTC"):
		return edges(mostMicros, 0, unmoved), true
	case step.Name == "timezone" && zone != "":
		return edges(mostMicros, microsInDay, unmoved), true
	case (step.Name == "date_trunc" || step.Name == "datetrunc") && isUnit:
		return edges(mostMicros, 0, unit.ceiling), true
	case step.Name == "time_bucket" && step.Place == 1 && len(step.Arguments) == 1:
		return bucketsOf(tr.later(step.Arguments[0].Cast("INTERVAL").PassedTo("epoch"))), true
	case takenBy(step) == "year":
		return edges(10_000, 0, func(year int64) int64 { return time.Date(int(year), 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() }), false
	case toUnixTime[takenBy(step)] > 0:
		return scaled(toUnixTime[takenBy(step)]), false
	}
	return nil, false
}

// bucketsOf undoes time_bucket, whose width is given in seconds.
func bucketsOf(width *operand) inverse {
	return func(results span) span {
		seconds := width.Float()
		if seconds >= 28*86400 { // DuckDB counts 30 days for a month
			seconds *= 31.0 / 30
		}
		if width.IsNull() || seconds >= mostSeconds || results.until > mostMicros {
			return span{results.from, noEnd}
		}
		return span{results.from, results.until + int64(math.Ceil(seconds))*microsInSecond}
	}
}

// undoOnNumber is undoOnTime for a step that takes a number.
func undoOnNumber(step syntax.Step) (undo inverse, givesTime bool) {
	if unit := fromUnixTime[step.Name]; unit > 0 && len(step.Arguments) == 0 {
		return edges(mostMicros, 2, func(at int64) int64 { return at / unit }), true
	}
	if (step.Name == "/" || step.Name == "//") && step.Place == 0 && len(step.Arguments) == 1 {
		text, _, _ := step.Arguments[0].Literal()
		if divisor, err := strconv.ParseFloat(text, 64); err == nil && divisor >= 1 && divisor <= 1e12 && divisor == math.Trunc(divisor) {
			return scaled(int64(divisor)), false
		}
	}
	return nil, false
}

// datePattern matches the formats of strftime that name one period.
var datePattern = regexp.MustCompile(`^%Y(?:[-/]?%m(?:[-/]?%d(?:[-/ T]?%H(?::?%M)?)?)?)?$`)

var (
	goLayout  = strings.NewReplacer("%Y", "2006", "%m", "01", "%d", "02", "%H", "15", "%M", "04")
	lastUnits = map[byte]string{'Y': "year", 'm': "month", 'd': "day", 'H': "hour", 'M': "minute"}
)

// printedSpans returns the times that strftime prints as one of some texts.
func printedSpans(format string, test *syntax.Test, operands []*operand) (spans []span, ok bool) {
	for _, o := range operands {
		start, err := time.Parse(goLayout.Replace(format), o.String())
		if err != nil || o.Type.Kind != value.Text || start.Year() < 1000 {
			return nil, false
		}
		spans = append(spans, span{start.UnixMicro(), calendarUnits[lastUnits[format[len(format)-1]]].ceiling(start.UnixMicro() + 1)})
	}
	return spans, isEquality(test)
}

// period translates a test of a function of a time, such as its date or its year, into ranges of the column.
func (tr *translation) period(s subject, test *syntax.Test) outcome {
	isTime := isInstant(s.Type)
	if !isTime && !isFloat(s.Type) && s.Kind != value.Int && s.Kind != value.Uint {
		return refused(unknownStep(s.rest[0]))
	}
	var inverses []inverse
	var format string
	for i, step := range s.rest {
		var undo inverse
		switch text, _ := step.Text(); {
		case isTime && step.Name == "strftime" && i == len(s.rest)-1 && datePattern.MatchString(text):
			format = text
			continue
		case isTime:
			undo, isTime = tr.undoOnTime(step)
		case s.Kind != value.Float32:
			undo, isTime = undoOnNumber(step)
		}
		if part := takenBy(step); undo == nil && slices.Contains(calendarParts, part) {
			return refused(fmt.Sprintf("the same %s comes round again; test each larger part with = too, or write a range", part))
		} else if undo == nil {
			return refused(unknownStep(step))
		}
		inverses = append(inverses, undo)
	}
	operands, whyNot := tr.operands(test, func(c syntax.Constant) *operand { return tr.later(c.Beside(duck.TypeName(s.Type), s.rest)) })
	if test.Negated || test.Form == syntax.IsNull || test.Form == syntax.Compare && test.Op == predicate.Ne {
		whyNot = onlyWhatIsThere
	}
	if whyNot != "" {
		return refused(whyNot)
	}
	return func() (*predicate.Expr, string) {
		if len(operands) > 0 && isTime && format == "" {
			tr.warnOfConstants(s, operands[0].Type, test)
		}
		spans, ok := spansOf(test, operands, isTime)
		if format != "" {
			spans, ok = printedSpans(format, test, operands)
		}
		if !ok {
			return nil, "its constants do not mark out a range of the column"
		}
		var ranges []*predicate.Expr
		for _, within := range spans {
			for _, undo := range slices.Backward(inverses) {
				within = undo(within)
			}
			ranges = append(ranges, s.within(within))
		}
		return predicate.Or(ranges...), ""
	}
}

// spansOf returns the results that pass a test.
func spansOf(test *syntax.Test, operands []*operand, isTime bool) (spans []span, ok bool) {
	for _, o := range operands {
		equal, ok := spanOf(o, isTime)
		if !ok {
			return nil, false
		}
		spans = append(spans, equal)
	}
	switch {
	case test.Form == syntax.Between:
		return []span{{spans[0].from, spans[1].until}}, true
	case isEquality(test):
		return spans, true
	case test.Op == predicate.Lt:
		return []span{{noStart, spans[0].from}}, true
	case test.Op == predicate.Le:
		return []span{{noStart, spans[0].until}}, true
	case test.Op == predicate.Gt:
		return []span{{spans[0].until, noEnd}}, true
	}
	return []span{{spans[0].from, noEnd}}, true
}

// spanOf returns the whole numbers, or the microseconds, that equal an operand: one or none.
func spanOf(o *operand, isTime bool) (equal span, ok bool) {
	if o.Value.Kind() != o.Type.Kind {
		return span{}, false
	}
	if isTime {
		seconds, nanos := o.Instant()
		at := seconds*microsInSecond + int64(nanos)/1000
		return span{at, at + 1}, isInstant(o.Type) && nanos%1000 == 0 && max(seconds, -seconds) < mostSeconds && o.UTC().Year() > 1
	}
	n, _ := cell.Number(o.Value)
	f := n.Float()
	return span{int64(math.Ceil(f)), int64(math.Floor(f)) + 1}, (isExact(o.Type) || o.Type.Kind == value.Float64) && math.Abs(f) < mostWhole
}

// within returns a predicate that is true of the subject's values in a span.
func (s *subject) within(inputs span) *predicate.Expr {
	literal := value.OfInt
	if isInstant(s.Type) {
		literal = func(at int64) value.Value {
			t := time.UnixMicro(at)
			return value.OfTimestamp(t.Unix(), int64(t.Nanosecond()))
		}
	}
	var bounds []*predicate.Expr
	if inputs.from != noStart {
		if s.Scale == duck.Nanos || s.rounded && !s.kinds.Has(value.Cell) { // nanoseconds may have been rounded up
			inputs.from--
		}
		bounds = append(bounds, predicate.Compare(s.path, predicate.Ge, literal(inputs.from)))
	}
	if inputs.until != noEnd {
		bounds = append(bounds, predicate.Compare(s.path, predicate.Lt, literal(inputs.until)))
	}
	return predicate.And(bounds...)
}

var calendarParts = []string{"year", "month", "day", "hour"}

// calendarPeriods turns tests such as year(ts) = 2025 AND month(ts) = 3, which
// mark out one period only together, into ranges. It returns the other tests too.
func (t *table) calendarPeriods(tests []*syntax.Test) (periods []*predicate.Expr, rest []*syntax.Test) {
	type parts struct {
		subject
		numbers [4]int
		tests   [4]*syntax.Test
	}
	var columns []*parts
	for _, test := range tests {
		if test.Form != syntax.Compare || test.Op != predicate.Eq || len(test.Steps) == 0 {
			continue
		}
		text, _, isInteger := test.Constants[0].Literal()
		number, err := strconv.Atoi(text)
		place := slices.Index(calendarParts, takenBy(test.Steps[len(test.Steps)-1]))
		s, whyNot := t.subjectOf(test.Column, test.Steps)
		if !isInteger || err != nil || number < 0 || number > 9999 || place < 0 || whyNot != "" || len(s.rest) != 1 || !isInstant(s.Type) {
			continue
		}
		at := slices.IndexFunc(columns, func(p *parts) bool { return p.path == s.path })
		if at < 0 {
			at, columns = len(columns), append(columns, &parts{subject: s})
		}
		columns[at].numbers[place], columns[at].tests[place] = number, test
	}
	rest = slices.Clone(tests)
	for _, p := range columns {
		given := slices.Index(append(p.tests[:], nil), nil)
		if given < 2 {
			continue
		}
		n := [4]int{0, 1, 1, 0}
		copy(n[:given], p.numbers[:])
		start := time.Date(n[0], time.Month(n[1]), n[2], n[3], 0, 0, 0, time.UTC).UnixMicro()
		periods = append(periods, p.within(span{start, calendarUnits[calendarParts[given-1]].ceiling(start + 1)}))
		rest = slices.DeleteFunc(rest, func(test *syntax.Test) bool { return slices.Contains(p.tests[:given], test) })
	}
	return periods, rest
}
