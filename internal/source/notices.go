package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// Why a file is not data. Programs see these as the keys of Status.Skipped, so they never change.
const (
	Marker      = "marker or hidden file"
	Checksum    = "checksum"
	Staging     = "staging or hidden folder"
	DeltaLog    = "Delta Lake log"
	HudiLog     = "Hudi timeline"
	IcebergLog  = "Iceberg metadata"
	NotSelected = "left out by --only or --skip"
)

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

// AnyChosen reports whether one was.
func (n *Notices) AnyChosen() bool { return n.chosen }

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
		return append(n.tables, advice.Tag("the globs that choose files leave none; they are matched against names within the data folder", advice.WidenGlobs))
	case n.hidden != "":
		return append(n.tables, fmt.Sprintf("no file is taken for data, since names that begin with _ or . are skipped, as %q is", n.hidden))
	}
	return append(n.tables, advice.Tag("the folder holds no data files", advice.GiveFolder))
}
