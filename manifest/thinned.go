package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/invindex"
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

// Checkpoint returns the checkpoint of a version, or nil.
func (m *Manifest) Checkpoint(version int64) *Checkpoint {
	i := slices.IndexFunc(m.Thinned.Kept, func(c Checkpoint) bool { return c.Version == version })
	if i < 0 || m.Thinned.Oldest != m.Oldest {
		return nil
	}
	return &m.Thinned.Kept[i]
}

// readCheckpoint returns ErrNoVersion if a vacuum has taken it.
func (l *Log) readCheckpoint(ctx context.Context, c *Checkpoint) (*Manifest, error) {
	h, err := l.read(ctx, nameOf(c.Version))
	if errors.Is(err, invindex.ErrMissing) || err == nil && h.manifest.Commit != c.Commit {
		return nil, advice.With(advice.SeeHistory, fmt.Errorf("%w as %d any more, since a vacuum has removed it", ErrNoVersion, c.Version))
	}
	return h.manifest, err
}

func (m *Manifest) noVersion(version int64) error {
	var kept strings.Builder
	for _, c := range m.Thinned.Kept {
		kept.WriteString(strconv.FormatInt(c.Version, 10) + ", ")
	}
	return advice.With(advice.SeeHistory,
		fmt.Errorf("%w as %d: the index has versions %s%d to %d", ErrNoVersion, version, kept.String(), m.Oldest, m.Version))
}
