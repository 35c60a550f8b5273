package predicate

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Period is true where a column holds a time from since up to, and not including, until. Either
// may be zero for no bound. A number is a Unix time, in the unit that its size implies.
// It has no syntax, and must not be negated.
func Period(column string, since, until time.Time) *Expr {
	const farOff = 1 << 40 // seconds
	if since.IsZero() {
		since = time.Unix(-farOff, 0)
	}
	if until.IsZero() {
		until = time.Unix(farOff, 0)
	}
	instant := func(t time.Time) value.Value { return value.OfTimestamp(t.Unix(), int64(t.Nanosecond())) }
	var numbers []value.Value
	for unit := range len(cell.UnixLimits) + 1 {
		// Each bound counts nanoseconds, and is given the scale that makes it count this unit.
		scale, from, before := 9-3*unit, unixNanos(since), unixNanos(until)
		limit := func(i int) *big.Int {
			return new(big.Int).Mul(big.NewInt(int64(cell.UnixLimits[i])), big.NewInt(int64(math.Pow10(scale))))
		}
		if unit > 0 && from.Cmp(limit(unit-1)) < 0 {
			from = limit(unit - 1)
		}
		if unit < len(cell.UnixLimits) && before.Cmp(limit(unit)) > 0 {
			before = limit(unit)
		}
		numbers = append(numbers, value.OfDecimal(from, scale), value.OfDecimal(before, scale))
	}
	return Or(
		&Expr{form: period, column: column, literals: literalsOf(instant(since), instant(until))},
		&Expr{form: period, column: column, literals: literalsOf(numbers...)},
	)
}

func unixNanos(t time.Time) *big.Int {
	nanos := new(big.Int).Mul(big.NewInt(t.Unix()), big.NewInt(1e9))
	return nanos.Add(nanos, big.NewInt(int64(t.Nanosecond())))
}

// doubtOfPeriod is Doubt for a period, which leaves out the rows that have no time.
func (l *Leaf) doubtOfPeriod(p *Profile) string {
	switch column := l.test.column; {
	case l.reading != order.TextAsTime: // its twin speaks for both
	case p.Counts[order.Text] > p.Counts[order.TextAsTime]+p.Counts[order.TextAsNumber]:
		return fmt.Sprintf("some cells of %q do not read as a time with its year, so their rows are in no period", column)
	case p.Nulls || p.Objects:
		return fmt.Sprintf("some rows have no time in %q, so they are in no period", column)
	case p.Dates > 0 || p.Counts[order.Date] > 0:
		if hasTimeOfDay(l.test.literals[0]) && l.test.literals[0].UTC().Year() > 0 {
			return fmt.Sprintf("%q holds dates, and each counts as its midnight, so the day on which the period begins is left out", column)
		}
	}
	return ""
}
