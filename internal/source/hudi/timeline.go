package hudi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile/avro"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

// The groups are when an instant began, and its action and state.
var instantName = regexp.MustCompile(`^\.hoodie/(?:timeline/)?(\d+)(?:_\d+)?\.([a-z.]+)$`)

const schemaFolder = Folder + ".schema/"

// besideTimeline are folders that can be large, and are of no use here.
var besideTimeline = []string{Folder + ".temp/", Folder + "archived/", Folder + "metadata/", Folder + "timeline/history/"}

// An instant is a completed commit.
type instant struct{ Time, Name, Version string }

// A timeline is what has not been archived.
type timeline struct {
	PropertiesVersion string
	Completed         []instant // in order
	Pending           []string  // the times of the commits that have begun and not ended
	// Start is the time before which all instants have been archived, but for those that a savepoint keeps.
	Start string
}

func (l log) list(ctx context.Context) (t timeline, _ error) {
	var begun, saved []string
	for object, err := range l.Data.List(ctx, blobstore.ListOptions{Prefix: Folder, Skip: besideTimeline}) {
		match := instantName.FindStringSubmatch(object.Name)
		switch {
		case err != nil:
			return t, err
		case object.Name == Properties:
			t.PropertiesVersion = object.Version
		case strings.HasPrefix(object.Name, schemaFolder) && strings.HasSuffix(object.Name, ".schemacommit"):
			return t, table.Unsupported("schema evolution on read")
		case match == nil:
		case match[2] == "commit" || match[2] == "replacecommit":
			t.Completed = append(t.Completed, instant{match[1], object.Name, object.Version})
		case match[2] == "deltacommit":
			return t, table.Unsupported("merge-on-read")
		case match[2] == "savepoint":
			saved = append(saved, match[1])
		case match[2] == "inflight" || strings.Contains(match[2], "commit.") || strings.HasPrefix(match[2], "clustering."):
			begun = append(begun, match[1])
		}
	}
	if t.PropertiesVersion == "" {
		return t, errors.New(Properties + " is missing")
	}
	slices.SortFunc(t.Completed, func(a, b instant) int { return cmp.Compare(a.Time, b.Time) })
	slices.Sort(begun)
	t.Pending = slices.DeleteFunc(slices.Compact(begun), t.completed)
	if first := slices.IndexFunc(t.Completed, func(c instant) bool { return !slices.Contains(saved, c.Time) }); first >= 0 {
		t.Start = t.Completed[first].Time
	} else if len(t.Completed) > 0 {
		t.Start = t.Completed[len(t.Completed)-1].Time
	}
	return t, nil
}

func (t *timeline) completed(time string) bool {
	_, found := slices.BinarySearchFunc(t.Completed, time, func(c instant, time string) int { return cmp.Compare(c.Time, time) })
	return found
}

// archived reports whether a file that an instant wrote counts as committed, though no commit is there to say so.
func (t *timeline) archived(time string) bool {
	return time < t.Start && !slices.Contains(t.Pending, time)
}

// since returns the commits that an earlier timeline lacked. known is false if
// something else may have happened: a rollback, or a commit that came and was archived.
func (t *timeline) since(was timeline) (added []instant, known bool) {
	if t.PropertiesVersion != was.PropertiesVersion || len(was.Completed) == 0 && len(t.Completed) > 0 {
		return nil, false
	}
	if len(was.Completed) > 0 && (!slices.Contains(t.Completed, was.Completed[len(was.Completed)-1]) || t.Start > was.Completed[len(was.Completed)-1].Time) {
		return nil, false
	}
	for _, c := range was.Completed {
		if c.Time >= t.Start && !slices.Contains(t.Completed, c) {
			return nil, false
		}
	}
	for _, time := range was.Pending {
		if t.archived(time) {
			return nil, false
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Completed), func(c instant) bool { return slices.Contains(was.Completed, c) }), true
}

type commit struct {
	PartitionToWriteStats map[string][]struct {
		Path            string
		FileSizeInBytes int64
	}
	OperationType             string
	PartitionToReplaceFileIDs map[string][]string
	ExtraMetadata             struct{ Schema string }
}

// readCommit reads JSON or, from table version 8, Avro.
func (l log) readCommit(ctx context.Context, i instant) (*commit, error) {
	content, err := l.Data.ReadAll(ctx, i.Name)
	c := &commit{}
	if err != nil || len(bytes.TrimSpace(content)) == 0 { // a commit that wrote nothing may be empty
		return c, err
	}
	if avro.Format.Detect(content, nil) {
		file := chunks.InMemory(i.Name, content)
		err := table.EachRow(ctx, avro.Format, file, nil, func(b *value.Batch, row int) error {
			content = b.Row(row).AppendJSON(nil)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(content, c); err != nil {
		return nil, fmt.Errorf("%s: %w", i.Name, err)
	}
	return c, nil
}
