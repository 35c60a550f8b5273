package chunkdex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/keys"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire/feature"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Definition is what to add to a dataset's index. Zone maps, named "zones",
// are always added. A field that is zero leaves what is stored as it is.
type Definition struct {
	// Keys are columns that each get a key index, named "key:COLUMN".
	Keys []string `json:"key,omitzero"`
	// Tokens are columns that have ids inside their text. Each gets an index named "tokens:COLUMN".
	Tokens []string `json:"tokens,omitzero"`
	// All adds the index named "all", of the tokens of every column, also of those that appear
	// later. A query that names no column then searches them all.
	All bool `json:"all,omitzero"`
	// Substrings are columns that each get an index named "substrings:COLUMN", which serves
	// [Query.Contains], LIKE and ILIKE.
	Substrings []string `json:"substrings,omitzero"`
	// IgnoreCase makes the indexes of Keys and Tokens serve queries that ignore letter case too.
	IgnoreCase bool `json:"ignore_case,omitzero"`
	// ClusterBy are the columns that files are sorted on, for the index named "clustered".
	ClusterBy []string `json:"cluster_by,omitzero"`
	// Statistics are columns to add to the index named "statistics".
	Statistics []string        `json:"statistics,omitzero"`
	Covering   []CoveringIndex `json:"covering,omitzero"`

	// Source says which files are the dataset's: "folder" for all of them, or "delta", "iceberg"
	// or "hudi" for those of a table. "auto", the default for a new index, goes by what the folder holds.
	Source string `json:"source,omitzero"`
	// Time is the column that [Query.Since] and [Query.Until] mean. "auto" removes one that is stored.
	Time string `json:"time,omitzero"`
	// Freshness is "full" or "recent": the default of [Query.Freshness].
	Freshness string `json:"freshness,omitzero"`
	// Only and Skip are globs to add to those that choose the dataset's files.
	// An empty string removes the ones before it.
	Only, Skip []string

	// ChunkRows is about how many rows a chunk has. The default is 20,000, and for text no limit.
	ChunkRows int64 `json:"chunk_rows,omitzero"`
	// ChunkBytes is about how many bytes a chunk of text has. The default is 1 MiB.
	ChunkBytes int64 `json:"chunk_bytes,omitzero"`
	// ExpectedKeys chooses the width of hashes, which cannot grow without a full
	// refresh. Far more keys cost wasted reads, never wrong rows. The default is a billion.
	ExpectedKeys int64 `json:"expected_keys,omitzero"`
	// Tuning holds the segment writer's options: encoding, encoding.COLUMN,
	// codec, codec.COLUMN, footers, bloom and group-rows.
	Tuning map[string]string `json:"tune,omitzero"`

	Text TextOptions `json:"text,omitzero"`
}

// A CoveringIndex copies columns, so that queries on them touch no data file.
type CoveringIndex struct {
	Name     string   `json:"name,omitzero"`
	Columns  []string `json:"columns,omitzero"` // rows are bucketed by these, and sorted on them
	Include  []string `json:"include,omitzero"` // further columns to copy
	Buckets  int      `json:"buckets,omitzero"` // 0 chooses a default
	Unsorted bool     `json:"unsorted,omitzero"`
}

// TextOptions settle what a text file's content leaves open. Changing one has
// every file scanned again. "auto" removes one that is stored.
type TextOptions struct {
	Format    string   `json:"input_format,omitzero"` // how to read text, in place of detection
	Delimiter string   `json:"delimiter,omitzero"`    // one character, or its name
	Quote     string   `json:"quote,omitzero"`        // "none" if quotes are ordinary characters
	Header    string   `json:"header,omitzero"`       // "none", or the number of the line that holds it, from 1
	Columns   []string `json:"columns,omitzero"`      // names for files without a header
	Encoding  string   `json:"encoding,omitzero"`
	Decimal   string   `json:"decimal,omitzero"`    // "point" or "comma"
	DateOrder string   `json:"date_order,omitzero"` // "dmy" or "mdy"
	Escape    string   `json:"escape,omitzero"`     // "backslash" if that guards the next character, as in a database's dump, or "none"
	Null      string   `json:"null,omitzero"`       // the text of a cell that is NULL, such as \N
	// Pattern divides lines of text into columns: "combined", "syslog", or a regular expression with named groups.
	Pattern string `json:"pattern,omitzero"`
}

// spareKeyBits is how far a hash is wider than the count of keys, so that at
// most one absent id in 16,384 costs a wasted read.
const spareKeyBits = 14

// applyTo returns the version after parent with the definition in it, or nil if
// it changes nothing, and the indexes that it adds.
func (def *Definition) applyTo(ctx context.Context, d *dataset.Dataset, parent *manifest.Manifest, revive bool) (next *manifest.Manifest, added []manifest.Index, err error) {
	next = parent.Next("create")
	if err := def.applySettings(&next.Settings); err != nil {
		return nil, nil, err
	}
	if o := next.Settings.Options; o.Escape+o.Null+o.Pattern != "" {
		next.ToRead = feature.With(next.ToRead, feature.NewRules)
	}
	otherSource, err := d.ChooseSource(ctx, next, def.Source)
	if err != nil {
		return nil, nil, err
	}
	wanted, err := def.indexes()
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, index := range wanted {
		changed, err := addIndex(next, index, revive)
		if err != nil {
			return nil, nil, err
		}
		if changed {
			names, added = append(names, index.Name), append(added, index)
		}
	}
	if next.Settings.Time != parent.Settings.Time && next.Settings.Time != "" {
		added = append(added, manifest.Index{Columns: []string{next.Settings.Time}}) // so that it is checked too
	}
	if len(names) == 0 && !otherSource && reflect.DeepEqual(next.Settings, parent.Settings) {
		return nil, nil, nil
	}
	next.Detail = cmp.Or(strings.Join(names, ", "), "settings")
	return next, added, nil
}

func (def *Definition) indexes() ([]manifest.Index, error) {
	all := []manifest.Index{{Kind: kinds.Zones}}
	rules := 0
	if def.IgnoreCase {
		if rules = keys.CaseBlind; len(def.Keys)+len(def.Tokens)+len(def.Substrings) == 0 && !def.All {
			return nil, advice.BadSetting("ignore-case", "goes with a key or token index, and none is named")
		}
	}
	if def.All {
		all = append(all, manifest.Index{Kind: kinds.All})
	}
	for _, column := range def.Substrings {
		all = append(all, manifest.Index{Kind: kinds.Substrings, Columns: []string{column}})
	}
	for _, column := range def.Keys {
		all = append(all, manifest.Index{Kind: kinds.Key, Rules: rules, Columns: []string{column}})
	}
	for _, column := range def.Tokens {
		all = append(all, manifest.Index{Kind: kinds.Tokens, Rules: rules, Columns: []string{column}})
	}
	if len(def.ClusterBy) > 0 {
		all = append(all, manifest.Index{Kind: kinds.Clustered, Columns: def.ClusterBy})
	}
	if len(def.Statistics) > 0 {
		all = append(all, manifest.Index{Kind: kinds.Statistics, Columns: withColumns(nil, def.Statistics)})
	}
	for _, covering := range def.Covering {
		index, err := covering.index()
		if err != nil {
			return nil, err
		}
		all = append(all, index)
	}
	for i := range all {
		if slices.ContainsFunc(all[i].Columns, func(column string) bool { return strings.TrimSpace(column) == "" }) {
			return nil, fmt.Errorf("the %s index is given a column with no name", all[i].Kind)
		}
		all[i].Columns = slices.Clone(all[i].Columns)
		if err := kinds.Define(&all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func withColumns(columns, more []string) []string {
	for _, column := range more {
		if !slices.ContainsFunc(columns, func(own string) bool { return value.SameName(own, column) }) {
			columns = append(slices.Clip(columns), column)
		}
	}
	return columns
}

// addIndex reports whether next lacked the index.
func addIndex(next *manifest.Manifest, index manifest.Index, revive bool) (bool, error) {
	named := func(name string) bool {
		if revive && kinds.Searchable(&index) {
			return name == index.Name // a file may have columns that differ only in case
		}
		return value.SameName(strings.Replace(name, ":", ".", 1), strings.Replace(index.Name, ":", ".", 1))
	}
	at := slices.IndexFunc(next.Indexes, func(old manifest.Index) bool { return named(old.Name) })
	// An index that is asked to ignore case is built anew. One that does serves as one that need not.
	sharpens := at >= 0 && next.Indexes[at].Kind == index.Kind && index.Rules == keys.CaseBlind && next.Indexes[at].Rules < index.Rules
	if sharpens && (revive || next.Indexes[at].Deleted == 0) {
		removeIndex(next, next.Indexes[at].Number)
		at = -1
	}
	if !revive && (at >= 0 || slices.ContainsFunc(next.Retired, named)) {
		return false, nil
	}
	if at >= 0 {
		old := &next.Indexes[at]
		grows := index.Kind == kinds.Statistics && old.Kind == index.Kind && old.Deleted == 0
		if grows {
			index.Columns = withColumns(old.Columns, index.Columns)
		}
		if old.Kind == index.Kind && slices.EqualFunc(old.Columns, index.Columns, value.SameName) && slices.Equal(old.Details, index.Details) {
			deleted := old.Deleted != 0
			old.Deleted = 0
			return deleted, nil
		}
		if old.Deleted == 0 && !grows {
			exists := fmt.Errorf("the index %q exists with another definition", old.Name)
			if index.Kind == kinds.Clustered {
				return false, advice.With(advice.DeleteClustered, exists)
			}
			return false, fmt.Errorf("%w; choose another name, or delete it first", exists)
		}
		removeIndex(next, old.Number)
	}
	next.LastIndex++
	index.Number = next.LastIndex
	next.Indexes, next.Retired = append(next.Indexes, index), slices.DeleteFunc(next.Retired, named)
	return true, nil
}

func (def *Definition) applySettings(s *manifest.Settings) error {
	if def.ExpectedKeys < 0 {
		return errors.New("the expected number of keys cannot be negative")
	}
	if s.Time = cmp.Or(def.Time, s.Time); def.Time == "auto" {
		s.Time = ""
	}
	if s.Freshness = cmp.Or(def.Freshness, s.Freshness); s.Freshness == query.Full {
		s.Freshness = ""
	}
	s.Only, s.Skip = withGlobs(s.Only, def.Only), withGlobs(s.Skip, def.Skip)
	if s.KeyBits = cmp.Or(s.KeyBits, postings.DefaultWidth); def.ExpectedKeys > 0 {
		s.KeyBits = min(max(bits.Len64(uint64(def.ExpectedKeys))+spareKeyBits, postings.MinWidth), postings.MaxWidth)
	}
	if len(def.Tuning) > 0 && s.Tuning == nil {
		s.Tuning = invindex.Tuning{}
	}
	maps.Copy(s.Tuning, def.Tuning)

	before := s.Options
	o := &s.Options
	o.ChunkRows, o.ChunkBytes = cmp.Or(def.ChunkRows, o.ChunkRows), cmp.Or(def.ChunkBytes, o.ChunkBytes)
	for stored, given := range map[*string]string{
		&o.Format: def.Text.Format, &o.Delimiter: def.Text.Delimiter, &o.Quote: def.Text.Quote, &o.Header: def.Text.Header,
		&o.Encoding: def.Text.Encoding, &o.Decimal: def.Text.Decimal, &o.DateOrder: def.Text.DateOrder,
		&o.Escape: def.Text.Escape, &o.Null: def.Text.Null, &o.Pattern: def.Text.Pattern,
	} {
		if *stored = cmp.Or(given, *stored); given == "auto" {
			*stored = ""
		}
	}
	if slices.Equal(def.Text.Columns, []string{"auto"}) {
		o.Columns = nil
	} else if len(def.Text.Columns) > 0 {
		o.Columns = slices.Clone(def.Text.Columns)
	}
	if reading := readingOf(*o); reading != readingOf(before) {
		s.Reading = reading
	}
	return cmp.Or(query.CheckMode(def.Freshness), source.Globs(s.Only).Check(), source.Globs(s.Skip).Check(), invindex.Tuning(def.Tuning).Check(), datafile.CheckOptions(*o))
}

func withGlobs(stored, more []string) []string {
	for _, glob := range more {
		if glob == "" {
			stored = nil
		} else if !slices.Contains(stored, glob) {
			stored = append(slices.Clip(stored), glob)
		}
	}
	return stored
}

// readingOf identifies the options that can change a file's rows. It is 0 for none.
func readingOf(o chunks.Options) int {
	o.ChunkRows, o.ChunkBytes = 0, 0
	text, _ := json.Marshal(o) // strings and numbers always encode
	if string(text) == "{}" {
		return 0
	}
	return int(xxh3.Hash(text)>>34) + 1
}
