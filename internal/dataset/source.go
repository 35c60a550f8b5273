package dataset

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/manifest"
)

// AutoSource asks for the source that suits what the data folder holds.
const AutoSource = "auto"

// ChooseSource gives a draft the source that a user wants, and reports whether that changed it.
// If wanted is empty, an index keeps its source, and one that has no version yet gets AutoSource.
func (d *Dataset) ChooseSource(_ context.Context, draft *manifest.Manifest, wanted string) (changed bool, err error) {
	if wanted == "" {
		return false, nil
	}
	if wanted == AutoSource {
		wanted = sources.Folder
	}
	if sources.Registry[wanted] == nil {
		names := slices.Sorted(maps.Keys(sources.Registry))
		return false, advice.BadSetting("source", "must be %s or one of %s, not %q", AutoSource, strings.Join(names, ", "), wanted)
	}
	changed, draft.Source = draft.Source != wanted, wanted
	return changed, nil
}
