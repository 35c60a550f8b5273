package dataset_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

func TestWhenWorkRestarts(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,n\n1,2\n")
	must(l.sdk.Create(t.Context(), chunkdex.Definition{}, nil))
	latest := func() *manifest.Manifest { return must(l.open().Log.Latest(t.Context())) }
	expired := latest()
	l.collect()
	kept := latest()
	must(l.sdk.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))

	missing := fmt.Errorf("a segment: %w", invindex.ErrMissing)
	for _, c := range []struct {
		name     string
		base     *manifest.Manifest
		err      error
		attempts int
	}{
		{"success", expired, nil, 1},
		{"another error", expired, io.EOF, 1},
		{"asked to", nil, dataset.StartOver("busy"), dataset.MaxAttempts},
		{"fenced", nil, manifest.ErrFenced, dataset.MaxAttempts},
		{"missing from an expired version", expired, missing, dataset.MaxAttempts},
		{"missing from a kept version", kept, missing, 1},
		{"missing from the newest version", latest(), missing, 1},
		{"missing from no version", nil, missing, 1},
	} {
		attempts := 0
		err := l.open().Restart(t.Context(), func() (*manifest.Manifest, error) {
			attempts++
			return c.base, c.err
		})
		if attempts != c.attempts || !errors.Is(err, c.err) {
			t.Errorf("%s: %d attempts ended in %v, want %d and %v", c.name, attempts, err, c.attempts, c.err)
		}
	}

	var versions []int64
	err := l.open().Restarting(t.Context(), expired, func(s *dataset.Snapshot) error {
		versions = append(versions, s.Version)
		_, err := s.Records(t.Context(), "", "")
		return err
	})
	if want := []int64{expired.Version, latest().Version}; err != nil || !slices.Equal(versions, want) {
		t.Errorf("worked on the versions %v, %v; want %v", versions, err, want)
	}
}

func TestAMissingIndexHasItsRemedy(t *testing.T) {
	_, err := newLake(t).open().Latest(t.Context())
	if !errors.Is(err, manifest.ErrNoIndex) || advice.Of(err) != advice.Create {
		t.Errorf("got %v with the code %q", err, advice.Of(err))
	}
}

func TestSample(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,first\n1,2\n")
	l.put("b.parquet", "PAR1 cut short")
	l.put("c.parquet", "PAR1 cut short")
	l.put("day=1/d.jsonl", `{"id":1,"user":{"name":"x"}}`)
	d := l.open()
	sample := func(wanted string) (*schema.Schema, dataset.Problem) {
		columns := &schema.Schema{}
		enough := func() bool { _, found := columns.Find(wanted); return found }
		return columns, must(d.Sample(t.Context(), d.At(manifest.First()), columns, nil, d.Data.List(t.Context(), blobstore.ListOptions{}), enough))
	}

	columns, unread := sample("first")
	if dataset.CheckColumns(columns, []string{"first"}) != nil || len(columns.Columns) != 2 || unread.Name != "" {
		t.Errorf("the first file was enough, but got %v and %v", columns.Columns, unread)
	}
	columns, unread = sample("absent")
	if err := dataset.CheckColumns(columns, []string{"ID", "first", "day", "user.name"}); err != nil || unread.Name != "b.parquet" {
		t.Errorf("all the files gave %v and %v", err, unread)
	}
	err := unread.Qualify(dataset.CheckColumns(columns, []string{"firsts"}))
	if !errors.Is(err, dataset.ErrNoColumn) || !strings.Contains(err.Error(), `"first"`) || !strings.Contains(err.Error(), "b.parquet") {
		t.Errorf("a misspelt column gave %v", err)
	}
}

func TestStoredProblems(t *testing.T) {
	for stored, want := range map[string]dataset.Problem{
		"torn":                                 {Reason: "torn"},
		"odd bytes [advice:set-encoding]":      {Reason: "odd bytes", Code: advice.SetEncoding},
		"in other words [advice:too-large]":    {Reason: "in other words", Code: advice.TooLarge},
		"too large to index in 15m0s":          {Reason: "too large to index in 15m0s", Code: advice.TooLarge}, // stored with no code
		"a row is too large to index in a day": {Reason: "a row is too large to index in a day"},
	} {
		want.Name = "a.csv"
		for _, reason := range []string{stored, want.Stored()} {
			if got := dataset.StoredProblem(&invindex.File{Name: "a.csv", Reason: reason}); got != want {
				t.Errorf("%q is read as %+v, want %+v", reason, got, want)
			}
		}
	}
	if got := dataset.NewProblem("a.csv", advice.With(advice.SetQuote, io.EOF)).Stored(); got != "EOF [advice:set-quote]" {
		t.Errorf("an error is stored as %q", got)
	}
}
