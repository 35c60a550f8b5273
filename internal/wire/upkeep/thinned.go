package upkeep

import (
	"slices"
	"time"
)

// Thinned is what remains of history below a manifest's Oldest. To a writer, and to a release
// that knows of no checkpoints, those versions have expired like the ones between them. That
// release's vacuum deletes them, so a checkpoint is read if it is there, and never relied on.
type Thinned struct {
	// Oldest is the manifest's own. Whatever raises that alone, as a purge does, ends the checkpoints.
	Oldest int64        `json:"oldest"`
	Kept   []Checkpoint `json:"kept"` // oldest first
}

// A Checkpoint is a version that has outlived its neighbours.
type Checkpoint struct {
	Version int64     `json:"version"`
	Commit  string    `json:"commit"`
	Until   time.Time `json:"until"` // when the next version was committed
	// Change says that the next version changed a definition. Otherwise this one ended a day.
	Change bool `json:"change,omitempty"`
}

// Find returns the checkpoint of a version, or nil.
func (t *Thinned) Find(version int64) *Checkpoint {
	if i := slices.IndexFunc(t.Kept, func(c Checkpoint) bool { return c.Version == version }); i >= 0 {
		return &t.Kept[i]
	}
	return nil
}
