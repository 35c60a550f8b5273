package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
)

// dropVoid removes the jobs, checkpoints and active folders that other changes have overtaken. It is
// applied to what is read as well, since an earlier release carries them along unchanged.
func (m *Manifest) dropVoid() {
	m.Jobs = slices.DeleteFunc(slices.Clone(m.Jobs), func(j upkeep.Job) bool { return !m.canFinish(&j) })
	if m.Thinned.Oldest != m.Oldest || len(m.Thinned.Kept) == 0 {
		m.Thinned = upkeep.Thinned{}
	}
	if m.Recent.Activity.Scope != m.scope() {
		m.Recent.Activity = upkeep.Activity{}
	}
}

func (m *Manifest) canFinish(j *upkeep.Job) bool {
	wellFormed := j.PieceBytes > 0 && len(j.Inputs) > 0 && (len(j.Adds) > 0) == (len(j.Scans) > 0) && slices.IsSorted(j.Scans)
	if !wellFormed || j.Base() < 0 || !m.Admits(j.Base()) || slices.ContainsFunc(j.Inputs, func(id string) bool { return m.Segment(id) < 0 }) {
		return false
	}
	host := &m.Segments[m.Segment(j.Inputs[0])]
	return !slices.ContainsFunc(j.Adds, func(number int) bool {
		_, has := host.Sections[number]
		index := m.Index(number)
		return has || index == nil || index.Deleted != 0 || host.Reading != m.Settings.Reading || host.Rules != m.Settings.Rules
	})
}

func (m *Manifest) scope() uint32 {
	return uint32(xxh3.HashString(fmt.Sprintf("%q %q %q", m.Source, m.Settings.Only, m.Settings.Skip)))
}

// nextActivity returns the Activity that the version after m starts with.
func (m *Manifest) nextActivity() upkeep.Activity {
	switch activity := m.Recent.Activity; {
	case m.Version == 0:
		return upkeep.Activity{}
	case activity.Since > 0:
		return activity
	}
	return upkeep.Activity{Since: m.Version + 1, Scope: m.scope()}
}

// readCheckpoint returns ErrNoVersion if a vacuum has taken it.
func (l *Log) readCheckpoint(ctx context.Context, c *upkeep.Checkpoint) (*Manifest, error) {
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
