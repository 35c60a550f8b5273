package predicate

import (
	"fmt"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Check returns an error if a test can be made of none of the kinds that its
// column has, so that a slip such as ts > 'yesterdy' is not taken for no
// match. A column with no known kinds passes.
func (e *Expr) Check(kinds func(column string) value.Kinds) error {
	for test := range e.tests {
		has := comparedKinds(kinds(test.column))
		if len(has) == 0 || test.form == period || test.form == like && test.pattern.mayMatchJSON() && kinds(test.column)>>value.JSON != 0 { // LIKE sees nested values as JSON
			continue
		}
		fits := func(fit func(order.Domain) bool) bool {
			for _, kind := range has {
				if fit(order.OfType(&value.Type{Kind: kind})) {
					return true
				}
			}
			return false
		}
		var misfit string
		switch test.form {
		case like:
			if !fits(order.Domain.Textual) {
				misfit = "a LIKE pattern, which needs text"
			}
		case pair:
			others := comparedKinds(kinds(test.other))
			if len(others) > 0 && !fits(func(d order.Domain) bool { return fitsAny(d, others) }) {
				misfit = fmt.Sprintf("column %q, which holds %s", test.other, describeKinds(others))
			}
		default:
			for _, l := range test.literals {
				if !l.IsNull() && !fits(l.fits) {
					misfit = string(l.appendTo(nil)) + hintFor(has[0], l)
					break
				}
			}
		}
		if misfit != "" {
			return fmt.Errorf("column %q holds %s, and cannot be compared with %s", test.column, describeKinds(has), misfit)
		}
	}
	return nil
}

// comparedKinds leaves out NULL, and what may be a list, whose elements are
// what is compared.
func comparedKinds(set value.Kinds) (kinds []value.Kind) {
	for kind := value.Bool; kind <= value.Map; kind++ {
		if set.Has(kind) && kind != value.List && kind != value.JSON {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (l literal) fits(d order.Domain) bool {
	_, _, ok := l.span(d, false)
	return ok || d == order.Text
}

func fitsAny(d order.Domain, kinds []value.Kind) bool {
	for _, kind := range kinds {
		other := order.OfType(&value.Type{Kind: kind})
		if d != order.None && other != order.None && (d == order.Text || other == order.Text || family(d) == family(other)) {
			return true
		}
	}
	return false
}

// family returns one of the typed domains that can be compared with d.
func family(d order.Domain) order.Domain {
	switch {
	case d.Numeric():
		return order.Bool
	case d.Instants():
		return order.Date
	case d == order.UUID:
		return order.Binary
	}
	return d
}

func describeKinds(kinds []value.Kind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.String()
	}
	return strings.Join(names, " or ") + " values"
}

func hintFor(kind value.Kind, l literal) string {
	if order.OfType(&value.Type{Kind: kind}).Numeric() && l.reading() == order.TextAsTime {
		return fmt.Sprintf(": if they are Unix times, write %d for seconds or %d for milliseconds", l.unixTime(0), l.unixTime(3))
	}
	switch kind {
	case value.Date:
		return ": write a date as '2024-01-31'"
	case value.Timestamp:
		return ": write a time as '2024-01-31 15:04:05' or '2024-01-31T15:04:05+01:00'"
	case value.Time:
		return ": write a time of day as '15:04:05'"
	case value.Binary:
		return `: write bytes as '\x9F\x00'`
	case value.Struct, value.Map:
		return ": name one of its members, as in a.b"
	}
	return ""
}
