package httpapi

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// mostUnread is how many of the unread files a summary names.
const mostUnread = 1000

var rowValue = lend.Borrow[func(row chunkdex.Row, origin bool) value.Value]("chunkdex.record")

// A summary is the last line of an answer. openapi.json says what each member means.
type summary struct {
	Complete bool   `json:"complete"`
	Rows     int64  `json:"rows"`
	Error    string `json:"error,omitempty"`
	Code     string `json:"code,omitempty"`

	Version      int64     `json:"version"`
	Committed    time.Time `json:"committed,omitzero"`
	Listing      string    `json:"listing"`
	ListedInFull time.Time `json:"listed_in_full,omitzero"`

	Searched    []string  `json:"searched,omitempty"`
	SearchesAll bool      `json:"searches_all"`
	NoIndex     bool      `json:"no_index"`
	TimeColumn  string    `json:"time_column,omitempty"`
	Since       time.Time `json:"since,omitzero"`
	Until       time.Time `json:"until,omitzero"`

	RecordedFiles int64                  `json:"recorded_files"`
	ScannedFiles  int64                  `json:"scanned_files"`
	UnreadFiles   int                    `json:"unread_files"`
	Unread        []chunkdex.FileProblem `json:"unread"`
	Warnings      []string               `json:"warnings"`
	Cost          cost                   `json:"cost"`
}

type cost struct {
	Files    int64 `json:"files"`
	Chunks   int64 `json:"chunks"`
	Requests int64 `json:"requests"`
	Bytes    int64 `json:"bytes"`
	Millis   int64 `json:"ms"`
}

// lines are the lines of an answer but the last. Each is valid until the next.
type lines = iter.Seq2[[]byte, error]

func (s *Service) lookup(ctx context.Context, x *exchange) error {
	q, err := s.readQuestion(x, "lookup")
	if err != nil {
		return err
	}
	if q.Limit == 0 || q.Limit > s.Limits.Rows {
		q.Limit = s.Limits.Rows + 1 // the one more shows that there are too many
	}
	if q.Values == nil || len(q.CountBy) > 0 {
		if err := s.bulk.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.bulk.Release(1)
	}
	result := s.ds.Query(ctx, q.Query)
	if q.perValue {
		return s.answer(ctx, x, q, result, countLines(result, q.Values))
	}
	return s.answer(ctx, x, q, result, rowLines(result, q))
}

func (s *Service) locate(ctx context.Context, x *exchange) error {
	q, err := s.readQuestion(x, "locate")
	if err != nil {
		return err
	}
	asked := q.Query
	if q.files {
		asked.Limit = 0 // it counts files
	}
	result := s.ds.Query(ctx, asked)
	return s.answer(ctx, x, q, result, chunkLines(result, q))
}

func appendRow(dst []byte, row value.Value) []byte { return row.AppendJSON(append(dst, `{"row":`...)) }

func rowLine(dst []byte, names []string, cells ...value.Value) []byte {
	return append(appendRow(dst[:0], value.OfStruct(names, cells)), '}')
}

func rowLines(result *chunkdex.Result, q *question) lines {
	return func(yield func([]byte, error) bool) {
		var line []byte
		timePath := value.NewPath(q.timeFrom)
		for row, err := range result.Rows() {
			if err != nil {
				yield(nil, err)
				return
			}
			record := rowValue(row, q.origin)
			if line = appendRow(line[:0], record); q.timeFrom != "" {
				line = timeOf(record, timePath).AppendJSON(append(line, `,"time":`...))
			}
			if line = append(line, '}'); !yield(line, nil) {
				return
			}
		}
	}
}

// timeOf reads a column as a period does. It gives NULL if the column holds no time.
func timeOf(record value.Value, column value.Path) (found value.Value) {
	column.Each(record, func(v value.Value) {
		if n, reading := cell.Number(v); reading == cell.Yes {
			v, _ = cell.UnixTime(n)
		}
		if t, reading := cell.Time(v); reading == cell.Yes && found.IsNull() {
			found = value.OfTimestamp(t.UTC().Unix(), int64(t.UTC().Nanosecond()))
		}
	})
	return found
}

func countLines(result *chunkdex.Result, values []string) lines {
	return func(yield func([]byte, error) bool) {
		var line []byte
		counts, err := result.Counts()
		for i, rows := range counts {
			if line = rowLine(line, []string{"value", "rows"}, value.OfText(values[i]), value.OfInt(rows)); !yield(line, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func chunkLines(result *chunkdex.Result, q *question) lines {
	return func(yield func([]byte, error) bool) {
		var line []byte
		seen := map[string]bool{}
		for c, err := range result.Chunks() {
			switch {
			case err != nil:
				yield(nil, err)
				return
			case !q.files:
				line = rowLine(line, []string{"uri", "file", "version", "first_row", "rows"},
					value.OfText(c.URI), value.OfText(c.File), value.OfText(c.Version), value.OfInt(c.FirstRow), value.OfInt(c.Rows))
			case seen[c.File]:
				continue
			default:
				seen[c.File], line = true, rowLine(line, []string{"file"}, value.OfText(c.File))
			}
			if !yield(line, nil) || q.files && int64(len(seen)) == q.Limit {
				return
			}
		}
	}
}

// answer sends the lines as they come, and then the summary. A failure before the first line is returned instead.
func (s *Service) answer(ctx context.Context, x *exchange, q *question, result *chunkdex.Result, lines lines) error {
	out := newLineWriter(x.w)
	defer out.flush()
	var err error
	for line, lineErr := range lines {
		if err = lineErr; err == nil && x.rows == s.Limits.Rows {
			err = refusal(http.StatusOK, "max-rows", fmt.Sprintf("there are more than the %d rows that the service gives in one answer", s.Limits.Rows))
		}
		if err == nil {
			err = out.write(ctx, line)
		}
		if err != nil {
			break
		}
		x.rows++
	}

	sum := summarize(q, result.Summary())
	sum.Rows, sum.Complete = x.rows, err == nil
	if incomplete, ok := errors.AsType[*chunkdex.IncompleteError](err); ok && ctx.Err() == nil {
		sum.UnreadFiles, sum.Unread = len(incomplete.Files), withRemedies(incomplete.Files[:min(len(incomplete.Files), mostUnread)])
		x.outcome = "incomplete"
	} else if err != nil && x.rows == 0 {
		return err
	} else if err != nil {
		f := failureOf(explained(ctx, err))
		sum.Error, sum.Code, x.outcome = f.Message, f.Code, f.Code
	}
	_ = out.write(context.WithoutCancel(ctx), mustJSON(map[string]summary{"summary": sum})) // the client may have gone
	return nil
}

func summarize(q *question, s chunkdex.Summary) summary {
	sum := summary{
		Version: s.Version, Committed: s.Committed, Listing: "full", ListedInFull: s.ListedInFull,
		Searched: s.Searched, SearchesAll: q.Values != nil && s.Searched == nil, NoIndex: s.NoIndex,
		TimeColumn: s.TimeColumn, Since: printable(q.Since), Until: printable(q.Until),
		RecordedFiles: s.RecordedFiles, ScannedFiles: s.ScannedFiles,
		Unread: []chunkdex.FileProblem{}, Warnings: worded(append(q.doubts(), s.Warnings...)),
		Cost: cost{s.Cost.Files, s.Cost.Chunks, s.Cost.Requests, s.Cost.Bytes, s.Cost.Time.Milliseconds()},
	}
	switch {
	case !s.Listed:
		sum.Listing = "none"
	case s.Partial:
		sum.Listing = "partial"
	}
	return sum
}

// printable returns a time in UTC, or none if RFC 3339 cannot spell its year.
func printable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func withRemedies(files []chunkdex.FileProblem) []chunkdex.FileProblem {
	for i, file := range files {
		files[i].Reason = withRemedy(file.Reason, advice.Code(file.Code))
	}
	return files
}
