package chunkdex

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/query"
)

// An Explanation is the funnel from all of a dataset's chunks to those that a query reads.
type Explanation struct {
	Version int64         `json:"version"`
	Total   Amount        `json:"total"` // all the indexed files
	Steps   []Step        `json:"steps"`
	Read    Amount        `json:"read"` // the chunks that are left
	Scan    Amount        `json:"scan"` // the files that are not indexed, which are read whole
	Unused  []UnusedIndex `json:"unused"`
	// EstimatedRows guesses how many indexed rows match.
	EstimatedRows int64 `json:"estimated_rows"`
	// Searched are the columns in which values are looked for, unless SearchesAll says that all are.
	Searched    []string `json:"searched,omitempty"`
	SearchesAll bool     `json:"searches_all,omitempty"`
	// TimeColumn is the column that the query's period is applied to.
	TimeColumn string `json:"time_column,omitempty"`
	// FirstChunks, for a query with an order and a limit, is how many of the chunks that are
	// left are read first. The others are read only if they may hold an earlier row.
	FirstChunks int64 `json:"first_chunks,omitempty"`
	// Unreadable files will make the answer incomplete.
	Unreadable []FileProblem `json:"unreadable,omitempty"`
}

// An Amount measures users' data.
type Amount struct {
	Files    int64 `json:"files"`
	Chunks   int64 `json:"chunks"`
	Bytes    int64 `json:"bytes"`
	Requests int64 `json:"requests"`
}

// A Step is the chunks that one index removed, or several that were searched together.
type Step struct {
	Index   string `json:"index"`
	Removed int64  `json:"removed"`
	Left    int64  `json:"left"`
	Detail  string `json:"detail,omitempty"`
}

// An UnusedIndex says why an index was passed over, for all files or for some.
type UnusedIndex struct {
	Index  string `json:"index"`
	Reason string `json:"reason"`
}

// Explain plans the query, and says what each index removed. It reads no indexed file.
func (r *Result) Explain() (explanation *Explanation, err error) {
	columns := r.columns()
	if len(r.query.CountBy) > 0 {
		columns = r.query.CountBy
	}
	err = r.run(r.ctx, columns, func(ctx context.Context, x *query.Execution) error {
		e, err := x.Explain(ctx)
		if err != nil {
			return err
		}
		explanation = &Explanation{
			Version: x.State.Version, Total: Amount(e.Total), Read: Amount(e.Read), Scan: Amount(e.Scan),
			Steps: []Step{}, Unused: []UnusedIndex{}, EstimatedRows: e.Rows, Unreadable: problemsIn(x.Engine.Data, e.Problems),
			FirstChunks: int64(e.FirstChunks), TimeColumn: x.Plan.TimeColumn, Searched: summaryOf(x).Searched, SearchesAll: x.Plan.SearchesAll(),
		}
		for _, step := range e.Steps {
			explanation.Steps = append(explanation.Steps, Step(step))
		}
		for _, unused := range e.Unused {
			explanation.Unused = append(explanation.Unused, UnusedIndex(unused))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return explanation, nil
}
