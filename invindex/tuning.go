package invindex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/segment/table"
)

// Tuning holds the writer's options, as NAME=VALUE. They change how segments
// are stored, never what they answer. Names that are not known are ignored
// when writing, since a later release may have set them.
type Tuning map[string]string

// Check reports a name or a value that means nothing.
func (t Tuning) Check() error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if err := checkTuning(name, t[name]); err != nil {
			return fmt.Errorf("tuning %s=%s: %w", name, t[name], err)
		}
	}
	return nil
}

var tuningChoices = map[string][]string{"footers": {"end", "stripe"}, "bloom": {"auto", "all", "none"}}

func checkTuning(name, setting string) (err error) {
	option, column, forColumn := strings.Cut(name, ".")
	var columns []string
	for _, c := range slices.Concat(chunkColumns, factColumns) {
		columns = append(columns, c.Name)
	}
	switch {
	case forColumn && !slices.Contains(columns, column):
		err = fmt.Errorf("the tables' columns are %s", strings.Join(columns, ", "))
	case option == "encoding":
		_, err = table.ParseEncoding(setting)
	case option == "codec":
		_, err = table.ParseCodec(setting)
	case tuningChoices[name] != nil:
		if !slices.Contains(tuningChoices[name], setting) {
			err = fmt.Errorf("choose one of %s", strings.Join(tuningChoices[name], ", "))
		}
	case name == "group-rows":
		if n, _ := strconv.Atoi(setting); n < 1 || n > 1<<16 {
			err = fmt.Errorf("give a number from 1 to %d", 1<<16)
		}
	default:
		err = fmt.Errorf("the names are encoding, encoding.COLUMN, codec, codec.COLUMN, footers, bloom and group-rows")
	}
	return err
}

func (t Tuning) tableOptions(columns []table.Column, salt uint64) table.Options {
	columns = slices.Clone(columns)
	for i := range columns {
		for _, suffix := range []string{"", "." + columns[i].Name} {
			if encoding, err := table.ParseEncoding(t["encoding"+suffix]); err == nil {
				columns[i].Encoding = encoding
			}
			if codec, err := table.ParseCodec(t["codec"+suffix]); err == nil {
				columns[i].Codec = codec
			}
		}
	}
	groupRows, _ := strconv.Atoi(t["group-rows"])
	return table.Options{Columns: columns, GroupRows: cmp.Or(max(groupRows, 0), 128), FootersAfterStripes: t["footers"] == "stripe", Salt: salt}
}

// wantsBloom reports whether a key section of up to so many keys gets a filter.
// A tiny section is cached whole, and a large one's filter would rarely be.
func (t Tuning) wantsBloom(keys int64) bool {
	return t["bloom"] == "all" || t["bloom"] != "none" && keys > 2_000 && keys <= 500_000
}
