package query

import (
	"context"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// surveyBytes is how much of the unindexed files a survey reads, beyond the first.
const surveyBytes = 256 << 20

// A Survey is the columns of a state's files, as far as they are cheap to learn.
type Survey struct {
	*schema.Schema
	Warnings []string
}

// Survey takes the indexed files' columns from the index, and looks into the first of the others.
func (state *ReadState) Survey(ctx context.Context) (s Survey, err error) {
	if s.Schema, err = state.Schema(ctx); err != nil {
		return s, err
	}
	unindexed, err := state.Unindexed(ctx)
	if err != nil {
		return s, err
	}
	files := unindexed.Scans
	files = files[:min(len(firstBytes(files, surveyBytes))+1, len(files))]
	unread, err := state.Dataset.Sample(ctx, state.Snapshot, s.Schema, nil, syncx.Values(files), func() bool { return false })
	s.Warnings = append(s.Warnings, unindexed.Warnings...)
	if rest := len(unindexed.Scans) - len(files); rest > 0 {
		s.Warnings = append(s.Warnings, advice.Tag(fmt.Sprintf("%d files that are not indexed were not looked into, and may have other columns", rest), advice.Refresh))
	}
	if unread.Name == "" && len(unindexed.Damaged) > 0 {
		unread = unindexed.Damaged[0]
	}
	if unread.Name != "" {
		s.Warnings = append(s.Warnings, advice.Tag(fmt.Sprintf("there may be other columns in files that could not be read, such as %s: %s", unread.Name, unread.Reason), unread.Code))
	}
	if s.Partial {
		s.Warnings = append(s.Warnings, "there are too many columns to list them all")
	}
	return s, err
}
