// Package parse reads the values of options. The command line's flags and the
// query service's members both go through it, so they mean the same.
package parse

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
)

var errEmpty = errors.New("it cannot be empty")

// Text reads any text but none.
func Text(text string) (string, error) {
	if text == "" {
		return "", errEmpty
	}
	return text, nil
}

// Name reads one name, as a list of one.
func Name(text string) ([]string, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errEmpty
	}
	return []string{text}, nil
}

// Names reads a list of columns as a line of CSV, so that a name with a comma can be quoted.
func Names(text string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.LazyQuotes, reader.TrimLeadingSpace = true, true
	lines, err := reader.ReadAll()
	names := slices.Concat(lines...)
	if err != nil || len(names) == 0 || slices.Contains(names, "") {
		return nil, errors.New(`give names with commas between them, and quote one that has a comma, as in 'id,"city, state"'`)
	}
	return names, nil
}

// scaled returns a number such as 1.5, 20_000 or 1e9 times a unit, if that is not negative and fits.
func scaled(number string, unit int64) (*big.Rat, bool) {
	number = strings.ReplaceAll(strings.TrimSpace(number), "_", "")
	if _, exponent, _ := strings.Cut(number, "e"); strings.Trim(number, "0123456789.e") != "" || len(exponent) > 2 {
		return nil, false
	}
	n, ok := new(big.Rat).SetString(number)
	return n, ok && n.Mul(n, big.NewRat(unit, 1)).Cmp(big.NewRat(math.MaxInt64, 1)) <= 0
}

func floor(n *big.Rat) int64 { return new(big.Int).Quo(n.Num(), n.Denom()).Int64() }

// Count reads a whole number of 1 or more.
func Count(text string) (int64, error) {
	n, ok := scaled(text, 1)
	if !ok || !n.IsInt() || n.Sign() == 0 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return floor(n), nil
}

// Size reads bytes. kB, MB and so on are powers of 1000, and KiB, MiB and so on of 1024.
func Size(text string) (int64, error) {
	number, unit := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b"), int64(1)
	for i, prefix := range []string{"k", "m", "g", "t", "p"} {
		if rest, ok := strings.CutSuffix(number, prefix+"i"); ok && unit == 1 {
			number, unit = rest, 1<<(10*(i+1))
		} else if rest, ok := strings.CutSuffix(number, prefix); ok && unit == 1 {
			number, unit = rest, int64(math.Pow10(3*(i+1)))
		}
	}
	n, ok := scaled(number, unit)
	if !ok {
		return 0, errors.New("give a size such as 4096, 10MB or 1.5GiB")
	}
	return floor(n), nil
}

// Duration reads Go's durations, which may also begin with weeks and days.
func Duration(text string) (total time.Duration, err error) {
	invalid := errors.New("give a duration such as 0s, 90m, 36h or 7d")
	rest := text
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour} {
		if number, after, found := strings.Cut(rest, "wd"[i:i+1]); found {
			n, ok := scaled(number, int64(unit))
			if !ok || total+time.Duration(floor(n)) < 0 {
				return 0, invalid
			}
			total, rest = total+time.Duration(floor(n)), after
		}
	}
	if rest == "" && text != "" {
		return total, nil
	}
	more, err := time.ParseDuration(rest)
	if err != nil || more < 0 || total+more < 0 {
		return 0, invalid
	}
	return total + more, nil
}

// KeepingZero adapts a parser to the SDK's options, where 0 is the default and a negative number means zero.
func KeepingZero[T ~int64](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := parse(text)
		if n == 0 {
			n = -1
		}
		return n, err
	}
}

// Choice returns a parser of one of a few words, in any letter case.
func Choice(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("choose one of %s", strings.Join(words, ", "))
		}
		return text, nil
	}
}
