//go:build cgo

package tpch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

var (
	regions = strings.Split("AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST", ",")
	nations = strings.Split("ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,IRAQ,JAPAN,"+
		"JORDAN,KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,RUSSIA,UNITED KINGDOM,UNITED STATES", ",")
	regionOfNation = []int{0, 1, 1, 1, 4, 0, 3, 3, 2, 2, 4, 4, 2, 4, 0, 0, 0, 1, 2, 3, 4, 2, 3, 3, 1}
)

const (
	grades   = "STANDARD SMALL MEDIUM LARGE ECONOMY PROMO"
	finishes = "ANODIZED BURNISHED PLATED POLISHED BRUSHED"
	metals   = "TIN NICKEL BRASS STEEL COPPER"
	colours  = "almond azure beige blue brown coral cream forest green ivory khaki lemon lime maroon navy olive orange peach plum red"
)

type dice struct{ *rand.Rand }

func (d dice) from(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) word(words string) string {
	all := strings.Fields(words)
	return all[d.IntN(len(all))]
}

func (d dice) brand() string { return fmt.Sprintf("Brand#%d%d", d.from(1, 5), d.from(1, 5)) }

// some returns n different numbers from low to high, each in a format.
func (d dice) some(n, low, high int, format string) string {
	var all []string
	for _, i := range d.Perm(high - low + 1)[:n] {
		all = append(all, fmt.Sprintf(format, low+i))
	}
	return strings.Join(all, ", ")
}

func day(year, month, day int) string {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// period replaces the two ends of a span of months that begins in a month counted from January 1993.
func period(from, until string, month, months int) []string {
	return []string{from, day(1993, 1+month, 1), until, day(1993, 1+month+months, 1)}
}

// parameters returns, for each query by number, pairs of a value in DuckDB's
// text of it and another from the range that the specification gives.
func (d dice) parameters(scale float64) map[int][]string {
	year := func() []string { return period("1994-01-01", "1995-01-01", 12*d.IntN(5), 12) }
	nation, pair, buyer, discount := func() string { return nations[d.IntN(25)] }, d.Perm(25), d.IntN(25), d.from(2, 9)
	modes, order := []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}, d.Perm(7)
	quantities := func(was, now int) []string {
		return []string{fmt.Sprintf(">= %d\n", was), fmt.Sprintf(">= %d\n", now), fmt.Sprintf("<= %d + 10", was), fmt.Sprintf("<= %d + 10", now)}
	}
	return map[int][]string{
		1: {"1998-09-02", day(1998, 12, 1-d.from(60, 120))},
		2: {"p_size = 15", fmt.Sprint("p_size = ", d.from(1, 50)), "BRASS", d.word(metals), "EUROPE", regions[d.IntN(5)]},
		3: {"BUILDING", d.word("AUTOMOBILE BUILDING FURNITURE MACHINERY HOUSEHOLD"), "1995-03-15", day(1995, 3, d.from(1, 31))},
		4: period("1993-07-01", "1993-10-01", d.IntN(58), 3),
		5: append(year(), "ASIA", regions[d.IntN(5)]),
		6: append(year(), "0.05", fmt.Sprintf("0.%02d", discount-1), "0.07", fmt.Sprintf("0.%02d", discount+1), "< 24", fmt.Sprint("< ", d.from(24, 25))),
		7: {"FRANCE", nations[pair[0]], "GERMANY", nations[pair[1]]},
		8: {"BRAZIL", nations[buyer], "AMERICA", regions[regionOfNation[buyer]], "ECONOMY", d.word(grades), "ANODIZED", d.word(finishes), "STEEL", d.word(metals)},
		9: {"green", d.word(colours)},

		10: period("1993-10-01", "1994-01-01", d.from(1, 24), 3),
		11: {"GERMANY", nation(), "0.0001000000", fmt.Sprintf("%.10f", 0.0001/scale)},
		12: append(year(), "'MAIL'", duck.Text(modes[order[0]]), "'SHIP'", duck.Text(modes[order[1]])),
		13: {"special", d.word("special pending unusual express"), "requests", d.word("packages requests accounts deposits")},
		14: period("1995-09-01", "1995-10-01", d.IntN(60), 1),
		15: period("1996-01-01", "1996-04-01", d.IntN(58), 3),
		16: {"Brand#45", d.brand(), "MEDIUM", d.word(grades), "POLISHED", d.word(finishes), "49, 14, 23, 45, 19, 3, 36, 9", d.some(8, 1, 50, "%d")},
		17: {"Brand#23", d.brand(), "MED BOX", d.word("SM LG MED JUMBO WRAP") + " " + d.word("CASE BOX BAG JAR PKG PACK CAN DRUM")},
		18: {"300", fmt.Sprint(d.from(312, 315))},
		19: slices.Concat([]string{"Brand#12", d.brand(), "Brand#23", d.brand(), "Brand#34", d.brand()},
			quantities(1, d.from(1, 10)), quantities(10, d.from(10, 20)), quantities(20, d.from(20, 30))),
		20: append(year(), "forest", d.word(colours), "CANADA", nation()),
		21: {"SAUDI ARABIA", nation()},
		22: {"'13', '31', '23', '29', '30', '18', '17'", d.some(7, 10, 34, "'%d'")},
	}
}

// Queries returns the 22 queries in order, with parameters drawn from a seed.
func Queries(ctx context.Context, scale float64, seed uint64) (queries []string, err error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	texts, err := db.All(ctx, "SELECT query FROM tpch_queries() ORDER BY query_nr")
	if err != nil {
		return nil, err
	}
	parameters := dice{rand.New(rand.NewPCG(seed, 0))}.parameters(scale)
	for i, row := range texts.Rows {
		text, pairs := row[0].String(), parameters[i+1]
		for at := 0; at < len(pairs); at += 2 {
			if !strings.Contains(text, pairs[at]) {
				return nil, fmt.Errorf("query %d has no %q to replace", i+1, pairs[at])
			}
		}
		queries = append(queries, strings.NewReplacer(pairs...).Replace(text))
	}
	return queries, nil
}
