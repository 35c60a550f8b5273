// Package upkeep holds the parts of a manifest that look after the index, and that no program
// needs: the folders being written, the work that is shared out, and thinned history.
package upkeep

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
)

// maxActive is the most folders that Activity names. Past it, all are active.
const maxActive = 4096

// Activity names the folders that are being written. Events add to it, and only
// a refresh that has listed everything takes from it.
//
// It lies within the manifest's Recent, which a purge or a rollback empties, and of which earlier
// releases drop what they do not know. Without it, every folder counts as active.
type Activity struct {
	// Since is the version from which every commit has kept this up.
	Since int64 `json:"since"`
	// Scope is a hash of what decides which files belong to the dataset.
	Scope uint32 `json:"scope"`
	// Surveyed is set once a refresh has added the folders that were active before Since.
	Surveyed bool           `json:"surveyed,omitempty"`
	Folders  []ActiveFolder `json:"folders,omitempty"` // in order of name
}

// An ActiveFolder is a result of layout.Active.
type ActiveFolder struct {
	Name    string `json:"name"`
	Version int64  `json:"version,omitempty"` // of the last event in it; 0 if a refresh found it
}

// A Listing describes the last refresh that listed and took in the whole folder. It holds no name.
type Listing struct {
	Version int64     `json:"version"` // that the refresh began with
	Began   time.Time `json:"began"`   // by the writer's clock; only ever shown
	// Loaded is the newest time of modification among the files of the last bulk load.
	Loaded time.Time `json:"loaded,omitzero"`
}

// Spans returns the names at which files may be arriving, unless that is not known.
func (a *Activity) Spans() (spans []layout.Span, known bool) {
	if !a.Surveyed {
		return nil, false
	}
	for _, folder := range a.Folders {
		spans = append(spans, layout.Reach(folder.Name)...)
	}
	return layout.Union(spans), true
}

// Announce records, in the draft of a version, that events told of these files.
func (a *Activity) Announce(version int64, names []string) {
	folders := slices.Clone(a.Folders)
	for _, name := range names {
		folders = append(folders, ActiveFolder{layout.Active(name), version})
	}
	a.Folders = tidyFolders(folders)
}

// Survey records, in a draft, the active folders that a full listing found. It
// keeps those of the events since the listing began, and reports false if it cannot know them all.
func (a *Activity) Survey(listing Listing, active []string) bool {
	if a.Since == 0 || a.Since > listing.Version+1 {
		return false
	}
	folders := slices.DeleteFunc(slices.Clone(a.Folders), func(f ActiveFolder) bool { return f.Version <= listing.Version })
	for _, name := range active {
		folders = append(folders, ActiveFolder{Name: name})
	}
	a.Surveyed, a.Folders = true, tidyFolders(folders)
	return true
}

// tidyFolders sorts folders, and drops each that an earlier sibling with as late an event stands for.
func tidyFolders(folders []ActiveFolder) (kept []ActiveFolder) {
	slices.SortFunc(folders, func(a, b ActiveFolder) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(b.Version, a.Version))
	})
	var newest int64
	for _, folder := range folders {
		newest = max(newest, folder.Version)
		if last := len(kept) - 1; last < 0 || kept[last].Version < folder.Version || !layout.Covers(kept[last].Name, folder.Name) {
			kept = append(kept, folder)
		}
	}
	if len(kept) > maxActive {
		return []ActiveFolder{{Name: "", Version: newest}}
	}
	return kept
}
