package chunkdex

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

// index lists the included columns after the indexed ones, so that they are
// checked, compared and shown as any index's columns are.
func (c CoveringIndex) index() (manifest.Index, error) {
	if err := c.checkName(); err != nil {
		return manifest.Index{}, err
	}
	indexed := withColumns(nil, c.Columns)
	d := covering.Definition{
		Columns: withColumns(indexed, c.Include), Indexed: len(indexed),
		Buckets: cmp.Or(c.Buckets, covering.DefaultBuckets), Unsorted: c.Unsorted,
	}
	return manifest.Index{Name: c.Name, Kind: kinds.Covering, Columns: d.Columns, Details: d.Details()}, nil
}

func (c CoveringIndex) checkName() error {
	const longest = 128
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	switch {
	case c.Name == "":
		return advice.With(advice.NameIndex, errors.New("a covering index needs a name"))
	case len(c.Name) > longest || c.Name[0] == '-' || strings.ContainsFunc(c.Name, odd):
		return fmt.Errorf("a covering index cannot be named %q: use up to %d letters, digits, _ and -, and do not begin with -", c.Name, longest)
	case slices.ContainsFunc([]string{kinds.Zones, kinds.Clustered, kinds.Statistics, "only", "listing"}, func(taken string) bool { return value.SameName(taken, c.Name) }):
		return fmt.Errorf("a covering index cannot be named %q, which is the name of another index or of a step in a plan", c.Name)
	}
	return nil
}
