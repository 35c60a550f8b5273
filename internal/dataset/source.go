package dataset

import (
	"context"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/manifest"
)

// AutoSource asks for the source that suits what the data folder holds.
const AutoSource = "auto"

// ChooseSource gives a draft the source that a user wants, and reports whether that changed it.
// If wanted is empty, an index keeps its source, and one that has no version yet gets AutoSource.
func (d *Dataset) ChooseSource(ctx context.Context, draft *manifest.Manifest, wanted string) (changed bool, err error) {
	if wanted == "" && draft.Version > 1 {
		return false, nil
	}
	if d.metadata != "" && (wanted == "" || wanted == AutoSource) {
		if strings.HasPrefix(draft.Source, sources.Iceberg) {
			return false, nil
		}
		wanted = sources.Iceberg
	}
	if wanted == "" || wanted == AutoSource {
		if wanted, err = sources.Detect(ctx, d.Data); err != nil {
			return false, err
		}
		if name, _, _ := strings.Cut(draft.Source, "?"); name == wanted { // it keeps its options
			return false, nil
		}
	}
	if err := sources.Check(wanted); err != nil {
		return false, advice.BadSetting("source", "%v", err)
	}
	changed, draft.Source = draft.Source != wanted, wanted
	return changed, nil
}
