package upkeep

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

// Jobs are those of one version.
type Jobs []Job

// Find returns the job with the given ID, or nil.
func (jobs Jobs) Find(id string) *Job {
	if i := slices.IndexFunc(jobs, func(j Job) bool { return j.ID == id }); i >= 0 {
		return &jobs[i]
	}
	return nil
}

// Use reports whether a segment is the input of a job.
func (jobs Jobs) Use(segment string) bool {
	return slices.ContainsFunc(jobs, func(j Job) bool { return slices.Contains(j.Inputs, segment) })
}
