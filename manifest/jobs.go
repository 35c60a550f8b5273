package manifest

import (
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/invindex"
)

// A Job plans work that is too large for one process: a merge, or sections to add to a segment.
// Its pieces follow from the plan and the version that it was made from, so any process can do
// any piece. It holds no lock, and becomes void if another writer does away with an input.
type Job struct {
	// ID is that of the segment or supplement that it makes.
	ID     string   `json:"id"`
	Inputs []string `json:"inputs"`
	// Adds are the indexes that the one input is to be given. There are none in a merge.
	Adds []int `json:"adds,omitempty"`
	// Scans divides the input's files, by the first chunk of each share.
	Scans []uint32 `json:"scans,omitempty"`
	// PieceBytes is about the most that one piece should write.
	PieceBytes int64 `json:"piece_bytes"`
	// Shared is when its pieces were given out to other processes, if they were. It only decides who does them.
	Shared time.Time `json:"shared,omitzero"`
}

// Base returns the version that the job was made from, or -1 if its ID is malformed.
func (j *Job) Base() int64 {
	if base, ours := invindex.BaseOf(invindex.Folder + j.ID + ".segment"); ours {
		return base
	}
	return -1
}

// Job returns the job with the given ID, or nil.
func (m *Manifest) Job(id string) *Job {
	if i := slices.IndexFunc(m.Jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
		return &m.Jobs[i]
	}
	return nil
}

// Busy reports whether a segment is the input of a job.
func (m *Manifest) Busy(segment string) bool {
	return slices.ContainsFunc(m.Jobs, func(j Job) bool { return slices.Contains(j.Inputs, segment) })
}

// dropVoid removes the jobs and checkpoints that other changes have overtaken. It is applied to
// what is read as well, since an earlier release carries them along unchanged.
func (m *Manifest) dropVoid() {
	m.Jobs = slices.DeleteFunc(slices.Clone(m.Jobs), func(j Job) bool { return !m.canFinish(&j) })
	if m.Thinned.Oldest != m.Oldest || len(m.Thinned.Kept) == 0 {
		m.Thinned = Thinned{}
	}
}

func (m *Manifest) canFinish(j *Job) bool {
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
