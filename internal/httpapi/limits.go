package httpapi

import (
	"cmp"
	"errors"
	"time"

	"github.com/chunkdex/chunkdex/internal/cli/parse"
	"github.com/chunkdex/chunkdex/internal/query"
)

// Limits bound what callers may ask. A zero field has its default.
type Limits struct {
	BodyBytes int64
	Rows      int64
	ScanBytes int64 // negative allows none
	Time      time.Duration
	// Queries run at once. waitingPerQuery times as many may wait, for up to mostWait.
	Queries int64
	// Staleness is for the caller to open the dataset with.
	Staleness time.Duration
}

const (
	waitingPerQuery = 4
	mostWait        = 2 * time.Second
	// Only one in so many running queries may count, or read rows with no value to look for. Each
	// of those holds a sort or a stream of rows, and more at once would only share the same cores.
	queriesPerBulk = 4
)

// stallTime is how long a client may take nothing. Until then, it holds memory that others could use. A test shortens it.
var stallTime = 10 * time.Second

func (l Limits) orDefaults() Limits {
	l.BodyBytes = cmp.Or(l.BodyBytes, 1<<20)
	l.Rows = cmp.Or(l.Rows, 50_000)
	l.ScanBytes = cmp.Or(l.ScanBytes, query.ScanLimit)
	l.Time = cmp.Or(l.Time, time.Minute)
	l.Queries = cmp.Or(l.Queries, 64)
	return l
}

// A Setting is one of the limits, as a flag or a function's variable sets it.
type Setting struct {
	Name, Usage string
	Set         func(text string) error
}

// Settings returns the ways to change l.
func (l *Limits) Settings() []Setting {
	return []Setting{
		{"max-rows", "give at most `N` rows in an answer (default 50000)", into(&l.Rows, parse.Count)},
		{"max-scan", "let a query read at most `SIZE` of files that no index narrows down (default 1GiB)", into(&l.ScanBytes, parse.KeepingZero(parse.Size))},
		{"max-time", "stop a query after `DURATION` (default 60s)", into(&l.Time, positive(parse.Duration))},
		{"max-body", "take requests of at most `SIZE` (default 1MiB)", into(&l.BodyBytes, positive(parse.Size))},
		{"max-queries", "run at most `N` queries at once (default 64)", into(&l.Queries, parse.Count)},
		{"max-staleness", "let a query use a listing that began up to `DURATION` before it (default 0s)", into(&l.Staleness, parse.Duration)},
	}
}

func into[T any](place *T, read func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*place, err = read(text)
		return err
	}
}

func positive[T ~int64](read func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := read(text)
		if err == nil && n == 0 {
			err = errors.New("it must be more than 0")
		}
		return n, err
	}
}
