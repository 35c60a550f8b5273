package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
)

// maxActive is the most folders that Activity names. Past it, all are active.
const maxActive = 4096

// Activity names the folders that are being written. Events add to it, and only
// a refresh that has listed everything takes from it.
//
// It lies within Recent, which a purge or a rollback empties, and of which earlier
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

func (m *Manifest) scope() uint32 {
	return uint32(xxh3.HashString(fmt.Sprintf("%q %q %q", m.Source, m.Settings.Only, m.Settings.Skip)))
}

// nextActivity returns the Activity that the version after m starts with.
func (m *Manifest) nextActivity() Activity {
	switch activity := m.Recent.Activity; {
	case m.Version == 0:
		return Activity{}
	case activity.Since > 0 && activity.Scope == m.scope():
		return activity
	}
	return Activity{Since: m.Version + 1, Scope: m.scope()}
}

// ActiveSpans returns the names at which files may be arriving, unless that is not known.
func (m *Manifest) ActiveSpans() (spans []layout.Span, known bool) {
	activity := m.Recent.Activity
	if !activity.Surveyed || activity.Scope != m.scope() {
		return nil, false
	}
	for _, folder := range activity.Folders {
		spans = append(spans, layout.Reach(folder.Name)...)
	}
	return layout.Union(spans), true
}

// Announce records, in a draft, that events told of these files.
func (m *Manifest) Announce(names []string) {
	folders := slices.Clone(m.Recent.Activity.Folders)
	for _, name := range names {
		folders = append(folders, ActiveFolder{layout.Active(name), m.Version})
	}
	m.Recent.Activity.Folders = tidyFolders(folders)
}

// Survey records, in a draft, the active folders that a full listing found. It
// keeps those of the events since the listing began, and reports false if it cannot know them all.
func (m *Manifest) Survey(listing Listing, active []string) bool {
	activity := &m.Recent.Activity
	if activity.Since == 0 || activity.Since > listing.Version+1 || activity.Scope != m.scope() || m.Listed.Version > listing.Version {
		return false
	}
	folders := slices.DeleteFunc(slices.Clone(activity.Folders), func(f ActiveFolder) bool { return f.Version <= listing.Version })
	for _, name := range active {
		folders = append(folders, ActiveFolder{Name: name})
	}
	m.Listed, activity.Surveyed, activity.Folders = listing, true, tidyFolders(folders)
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
