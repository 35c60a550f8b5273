package datafile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs choose files by name within the data folder. A pattern with a slash is
// matched from the folder's top, and one without at any depth. A pattern that
// matches a folder takes in all that it holds.
type Globs []string

// Check reports a malformed pattern.
func (g Globs) Check() error {
	for _, pattern := range g {
		if strings.Trim(pattern, "/") == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob; put a backslash before a [ or { that is part of a name", pattern)
		}
	}
	return nil
}

func anchor(pattern string) (trimmed string, anchored bool) {
	return strings.Trim(strings.TrimPrefix(pattern, "./"), "/"), strings.Contains(pattern, "/")
}

// Match reports whether any pattern matches.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		pattern, anchored := anchor(pattern)
		for rest := name; rest != ""; rest = rest[:max(strings.LastIndexByte(rest, '/'), 0)] {
			candidate := rest
			if !anchored {
				candidate = rest[strings.LastIndexByte(rest, '/')+1:]
			}
			if candidate == pattern || doublestar.MatchUnvalidated(pattern, candidate) {
				return true
			}
		}
		return false
	})
}

// Allows is Match, but no patterns allow every name.
func (g Globs) Allows(name string) bool { return len(g) == 0 || g.Match(name) }

// Prefix returns what every matching name begins with.
func (g Globs) Prefix() (prefix string) {
	for i, pattern := range g {
		literal, anchored := anchor(pattern)
		if !anchored {
			return ""
		}
		if special := strings.IndexAny(literal, `*?[{\`); special >= 0 {
			literal = literal[:special]
		}
		if i == 0 {
			prefix = literal
		}
		for !strings.HasPrefix(literal, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return strings.ToValidUTF8(prefix, "")
}

// Why a file is not data.
const (
	Marker      = "marker or hidden file"
	Checksum    = "checksum"
	Staging     = "staging or hidden folder"
	DeltaLog    = "Delta Lake log"
	HudiLog     = "Hudi timeline"
	IcebergLog  = "Iceberg metadata"
	NotSelected = "left out by --only or --skip"
)

// NotData returns why engines would not take a file for data, or "".
func NotData(name string) string {
	folders, base := path.Split(name)
	for folder := range strings.SplitSeq(folders, "/") {
		switch {
		case folder == "_delta_log":
			return DeltaLog
		case folder == ".hoodie":
			return HudiLog
		case folder == "." || folder == "..": // mere characters in a bucket
		case strings.HasPrefix(folder, "."), strings.HasPrefix(folder, "_") && !strings.Contains(folder, "="):
			return Staging
		}
	}
	hasSuffix := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	}
	switch {
	case hasSuffix(".crc"):
		return Checksum
	case base == "", base[0] == '_', base[0] == '.', hasSuffix("_$folder$", ".csv.metadata", ".txt.metadata"):
		return Marker
	case path.Base(folders) == "metadata" && hasSuffix(".metadata.json", ".metadata.json.gz", ".avro", ".puffin", ".stats", "version-hint.text"):
		return IcebergLog
	}
	return ""
}

// TableWarning returns what a user should know of a folder in which a file was
// passed over for this reason, or "".
func TableWarning(reason string) string {
	table := map[string]string{DeltaLog: "a Delta Lake", HudiLog: "a Hudi", IcebergLog: "an Iceberg"}[reason]
	if table == "" {
		return ""
	}
	return "this looks like " + table + " table; chunkdex reads its files and not its log, so they may hold rows that the table has deleted"
}

// Notices gathers what a user should know of the files that a listing passed over.
type Notices struct {
	tables           []string
	hidden           string // the first name that is passed over and may yet be of data
	chosen, narrowed bool
}

// Chosen notes that a file is part of the answer.
func (n *Notices) Chosen() { n.chosen = true }

// PassedOver notes that a file is not, and why.
func (n *Notices) PassedOver(name, reason string) {
	n.narrowed = n.narrowed || reason == NotSelected
	if warning := TableWarning(reason); warning != "" && !slices.Contains(n.tables, warning) {
		n.tables = append(n.tables, warning)
	}
	if n.hidden == "" && (reason == Staging || reason == Marker) && strings.LastIndexByte(name, '.') > strings.LastIndexByte(name, '/')+1 {
		n.hidden = name
	}
}

// Warnings is for a listing that has ended. One that chose no file gets a warning,
// since in a bucket a mistaken prefix, a file or a glob looks like an empty folder.
func (n *Notices) Warnings() []string {
	switch {
	case n.chosen:
		return n.tables
	case n.narrowed:
		return append(n.tables, "--only and --skip leave no file; their globs are matched against names within the data folder")
	case n.hidden != "":
		return append(n.tables, fmt.Sprintf("no file is taken for data, since names that begin with _ or . are skipped, as %q is", n.hidden))
	}
	return append(n.tables, "the folder holds no data files; to choose one file or a glob, give its folder and --only")
}
