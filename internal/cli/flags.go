package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// protected goes before an argument that is not a flag, though it looks like one. No real argument can hold it.
const protected = "\x00"

// protectNumbers lets a negative number be a VALUE.
func protectNumbers(root *cobra.Command, args []string) []string {
	args = append([]string{}, args...) // cobra reads os.Args in place of nil
	command, _, err := root.Find(args)
	if err != nil || !takesValues(command) {
		return args
	}
	for i := 0; i < len(args); i++ {
		if name, long := strings.CutPrefix(args[i], "--"); long {
			if flag := command.Flag(name); flag != nil && flag.NoOptDefVal == "" {
				i++
			}
		} else if len(args[i]) > 1 && args[i][0] == '-' && strings.Contains("0123456789.", args[i][1:2]) {
			args[i] = protected + args[i]
		}
	}
	return args
}

func takesValues(command *cobra.Command) bool { return strings.Contains(command.Use, "[VALUE]") }

func explainFlagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		if near := nearestFlag(command, unknown.GetSpecifiedName()); near != "" {
			return usagef("%w; did you mean --%s?", err, near)
		}
	}
	if takesValues(command) && (errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError))) {
		return usagef("%w; a VALUE that begins with a dash goes last, after --", err)
	}
	return usageError{err}
}

// synonyms holds other programs' words for flags.
var synonyms = map[string][]string{
	"sort": {"order-by"}, "sort-by": {"order-by"}, "group": {"count-by"}, "group-by": {"count-by"}, "filter": {"where"},
	"columns": {"select"}, "fields": {"select"}, "column": {"key"}, "field": {"key"}, "output": {"format"}, "json": {"format"}, "csv": {"format"},
	"head": {"limit"}, "top": {"limit"}, "max": {"limit"}, "from": {"since"}, "after": {"since"}, "start": {"since"},
	"to": {"until"}, "before": {"until"}, "end": {"until"}, "file": {"values-from"}, "ids": {"values-from"},
	"exclude": {"skip"}, "glob": {"only"}, "regex": {"pattern", "contains"}, "grep": {"contains"}, "like": {"contains"},
	"case-insensitive": {"ignore-case"}, "sep": {"delimiter"}, "separator": {"delimiter"}, "force": {"full"}, "verbose": {"cost"},
}

// nearestFlag returns the command's flag that was most likely meant, or "".
func nearestFlag(command *cobra.Command, typed string) string {
	for _, name := range synonyms[strings.ToLower(typed)] {
		if command.Flag(name) != nil {
			return name
		}
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near := schema.Near(typed, names); len(near) > 0 {
		return near[0]
	}
	return ""
}

// A parsed is a flag that a function reads.
type parsed[T any] struct {
	into  *T
	parse func(string) (T, error)
}

func (parsed[T]) String() string { return "" }
func (parsed[T]) Type() string   { return "value" }

func (p parsed[T]) Set(text string) (err error) {
	*p.into, err = p.parse(text)
	return err
}

// once defines a flag that takes one value. A second is refused, since dropping either would change the answer unseen.
func once[T any](command *cobra.Command, into *T, name string, parse func(string) (T, error), usage string) {
	command.Flags().Var(parsed[T]{into, func(text string) (T, error) {
		if command.Flags().Changed(name) {
			return *into, errors.New("the flag can be given only once")
		}
		return parse(text)
	}}, name, usage)
}

// repeated defines a flag whose values add up.
func repeated(command *cobra.Command, into *[]string, name string, parse func(string) ([]string, error), usage string) {
	command.Flags().Var(parsed[[]string]{into, func(text string) ([]string, error) {
		more, err := parse(text)
		return append(*into, more...), err
	}}, name, usage)
}

// choice defines a flag that takes one of a few words.
func choice(command *cobra.Command, into *string, name string, words []string, usage string) {
	command.Flags().Var(parsed[string]{into, func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("choose one of %s", strings.Join(words, ", "))
		}
		return text, nil
	}}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

var errEmpty = errors.New("it cannot be empty")

func parseText(text string) (string, error) {
	if text == "" {
		return "", errEmpty
	}
	return text, nil
}

func parseName(text string) ([]string, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errEmpty
	}
	return []string{text}, nil
}

// parseNames reads a list of columns as a line of CSV, so that a name with a comma can be quoted.
func parseNames(text string) ([]string, error) {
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

func parseCount(text string) (int64, error) {
	n, ok := scaled(text, 1)
	if !ok || !n.IsInt() || n.Sign() == 0 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return floor(n), nil
}

// parseSize reads bytes. kB, MB and so on are powers of 1000, and KiB, MiB and so on of 1024.
func parseSize(text string) (int64, error) {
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

// parseDuration reads Go's durations, which may also begin with weeks and days.
func parseDuration(text string) (total time.Duration, err error) {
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

// keepingZero adapts a parser to the SDK's options, where 0 is the default and a negative number means zero.
func keepingZero[T ~int64](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := parse(text)
		if n == 0 {
			n = -1
		}
		return n, err
	}
}

// refuseWith reports the first of the others that is given together with a flag.
func refuseWith(command *cobra.Command, name string, others ...string) error {
	for _, other := range others {
		if command.Flags().Changed(name) && command.Flags().Changed(other) {
			return usagef("--%s cannot be combined with --%s", name, other)
		}
	}
	return nil
}
