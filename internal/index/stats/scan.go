package stats

import "github.com/chunkdex/chunkdex/internal/value"

// A Sketcher sketches a column's rows outside any index. It is for one goroutine.
type Sketcher struct{ collector collector }

// NewSketcher returns a sketcher of no rows.
func NewSketcher(column string) *Sketcher {
	return &Sketcher{collector{path: value.NewPath(column)}}
}

// Add takes in a batch's rows.
func (s *Sketcher) Add(b *value.Batch) error { return s.collector.Add(0, b) }

// Sketch returns what Merge takes.
func (s *Sketcher) Sketch() []byte { return s.collector.state.encode() }
