package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chunkdex/chunkdex/internal/cli/parse"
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
	command.Flags().Var(parsed[string]{into, parse.Choice(words...)}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// The parsers, by the names that flags are defined with.
var (
	parseText     = parse.Text
	parseName     = parse.Name
	parseNames    = parse.Names
	parseCount    = parse.Count
	parseSize     = parse.Size
	parseDuration = parse.Duration
	parseTime     = parse.Time
)

func keepingZero[T ~int64](read func(string) (T, error)) func(string) (T, error) {
	return parse.KeepingZero(read)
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
