package text

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/delimited"
	"github.com/chunkdex/chunkdex/chunks/text/internal/logs"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/value"
)

// CheckOptions reports the first option that has a value which it cannot take.
func CheckOptions(opts chunks.Options) error {
	_, err := parseOptions(opts)
	return err
}

// settings are Options as the readers want them.
type settings struct {
	chunkBytes  int64
	chunkRows   int64
	json, lines bool
	form        charset.Form
	encoding    string
	hints       delimited.Hints
	pattern     *regexp.Regexp
}

var delimiterNames = map[string]byte{
	"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "bar": '|', "pipe": '|', "space": ' ',
	`\x01`: delimited.Hive, `\001`: delimited.Hive, `\u0001`: delimited.Hive,
}

func parseOptions(opts chunks.Options) (s settings, err error) {
	if opts.ChunkBytes < 0 {
		return s, advice.BadSetting("chunk-bytes", "must be 1 or more, not %d", opts.ChunkBytes)
	}
	s.chunkBytes, s.chunkRows = cmp.Or(opts.ChunkBytes, chunks.DefaultChunkBytes), cmp.Or(opts.ChunkRows, math.MaxInt64)

	switch strings.ToLower(opts.Format) {
	case "", "auto":
	case "csv":
		s.hints.Forced = true
	case "tsv":
		s.hints.Forced, s.hints.Delimiter = true, '\t'
	case "json", "jsonl":
		s.json = true
	case "lines":
		s.lines = true
	default:
		return s, advice.BadSetting("input-format", "must be csv, tsv, json or lines, not %q", opts.Format)
	}
	if d := opts.Delimiter; delimiterNames[strings.ToLower(d)] != 0 {
		s.hints.Delimiter = delimiterNames[strings.ToLower(d)]
	} else if len(d) == 1 && d[0] < unicode.MaxASCII && !strings.Contains("\x00\"\r\n", d) && !unicode.In(rune(d[0]), unicode.Letter, unicode.Digit) {
		s.hints.Delimiter = d[0]
	} else if d != "" {
		return s, advice.BadSetting("delimiter", `must be tab, space, \x01 or one ASCII sign other than a quote, not %q`, d)
	}
	if s.hints.Unquoted = strings.EqualFold(opts.Quote, "none"); !s.hints.Unquoted && opts.Quote != "" && opts.Quote != `"` {
		return s, advice.BadSetting("quote", `must be none or ", not %q`, opts.Quote)
	}
	switch strings.ToLower(opts.Escape) {
	case "":
	case "backslash", `\`:
		s.hints.Backslash, s.hints.EscapeStated = true, true
	case "none":
		s.hints.EscapeStated = true
	default:
		return s, advice.BadSetting("escape", "must be backslash or none, not %q", opts.Escape)
	}
	s.hints.Quoted, s.hints.Null, s.hints.NewRules = opts.Quote == `"`, opts.Null, opts.Rules > 0
	if s.pattern, err = logs.Pattern(opts.Pattern); err != nil {
		return s, advice.BadSetting("pattern", "%v", err)
	}
	if s.hints.NoHeader = strings.EqualFold(opts.Header, "none"); !s.hints.NoHeader && opts.Header != "" {
		if s.hints.HeaderLine, err = strconv.Atoi(opts.Header); err != nil || s.hints.HeaderLine < 1 || s.hints.HeaderLine > maxHeaderLine {
			return s, advice.BadSetting("header", "must be none or a line number from 1 to %d, not %q", maxHeaderLine, opts.Header)
		}
	}
	if s.hints.Columns, err = parseColumns(opts.Columns); err != nil {
		return s, err
	}
	if s.form, s.encoding, err = charset.Parse(opts.Encoding); err != nil {
		return s, advice.BadSetting("encoding", "%v", err)
	}
	decimal, ok := map[string]value.Locale{"": 0, "point": value.DecimalPoint, "comma": value.DecimalComma}[strings.ToLower(opts.Decimal)]
	if !ok {
		return s, advice.BadSetting("decimal", "must be point or comma, not %q", opts.Decimal)
	}
	order, ok := map[string]value.Locale{"": 0, "dmy": value.DayFirst, "mdy": value.MonthFirst}[strings.ToLower(opts.DateOrder)]
	if !ok {
		return s, advice.BadSetting("date-order", "must be dmy or mdy, not %q", opts.DateOrder)
	}
	s.hints.Locale = decimal | order
	return s, nil
}

const maxHeaderLine = 1000

func parseColumns(given []string) ([]string, error) {
	if len(given) > rows.MaxColumns {
		return nil, advice.BadSetting("columns", "has more than the limit of %d names", rows.MaxColumns)
	}
	names := slices.Clone(given)
	for i := range names {
		if names[i] = strings.TrimSpace(names[i]); names[i] == "" {
			return nil, advice.BadSetting("columns", "name %d is empty", i+1)
		}
	}
	for i, name := range rows.Distinct(slices.Clone(names)) {
		if name != names[i] {
			return nil, advice.BadSetting("columns", "has %q twice", names[i])
		}
	}
	return names, nil
}
