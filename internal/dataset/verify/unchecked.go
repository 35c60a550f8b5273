package verify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/manifest"
)

// A partialAudit is a file's builder from an index.Audit that cannot compare all that is stored.
type partialAudit interface {
	// Unchecked is called after Finish. It says what was not compared, or returns "".
	Unchecked() string
}

// passOver notes that something stored about so many files was not compared with them.
func (r *Report) passOver(what string, files int64) {
	if r.uncheckedFiles == nil {
		r.uncheckedFiles = map[string]int64{}
	}
	if files > 0 {
		r.uncheckedFiles[what] += files
	}
}

// passOverIndex notes an index of which nothing is compared, if def is one.
func (r *Report) passOverIndex(def *manifest.Index) {
	var why string
	switch _, known := kinds.Of(def); {
	case def.Deleted != 0:
		why = "is deleted"
	case def.Kind == kinds.View:
		why = "is a view, and only SQL can compute it"
	case !known:
		why = "was made by another release"
	default:
		return
	}
	r.uncheckedIndexes = append(r.uncheckedIndexes, def.Name+", which "+why)
}

// Unchecked lists what Data did not compare with the files, other than those that have changed.
func (r *Report) Unchecked() []string {
	lines := slices.Clone(r.uncheckedIndexes)
	for _, what := range slices.Sorted(maps.Keys(r.uncheckedFiles)) {
		lines = append(lines, fmt.Sprintf("%s (%s)", what, english.Plural(int(r.uncheckedFiles[what]), "file", "")))
	}
	return lines
}
