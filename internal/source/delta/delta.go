// Package delta reads the log of a Delta Lake table, as
// https://github.com/delta-io/delta/blob/master/PROTOCOL.md describes it.
package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/source/table"
)

// Folder holds a table's log.
const Folder = "_delta_log/"

const (
	commitsAtOnce = 64
	// longTail is how many commits are worth reading one by one, where a checkpoint could be read instead.
	longTail = 256
)

// The groups are a version, "checkpoint", and a part's number and the count of parts.
var logName = regexp.MustCompile(`^` + Folder + `(\d{20})\.(?:json|(checkpoint)(?:\.parquet|\.(\d{10})\.(\d{10})\.parquet|\.[^.]+\.(?:json|parquet)))$`)

type log struct{ *table.Place }

// Format is Delta Lake.
var Format = table.Format{
	Title: "Delta Lake", Start: []string{Folder + "0"}, InLog: logName.MatchString,
	Open: func(place *table.Place, _ url.Values) table.Log { return log{place} },
}

// A position is a version of the table.
type position struct {
	Version int64
	// Name and Tag are those of its commit's or its checkpoint's file, by which it is told from another table's.
	Name, Tag string
	Protocol  protocol
	Metadata  metadata
}

// A listing is the end of the log.
type listing struct {
	commits    map[int64]blobstore.Object
	newest     int64 // of any commit or checkpoint, complete or not; -1 if there is none
	checkpoint []blobstore.Object
	checkedAt  int64 // the version of that checkpoint, the newest that is complete; -1 if there is none
	tags       map[string]string
}

func nameOf(version int64) string { return fmt.Sprintf("%s%020d", Folder, version) }

func (l log) list(ctx context.Context, from int64) (*listing, error) {
	found := &listing{commits: map[int64]blobstore.Object{}, newest: -1, checkedAt: -1, tags: map[string]string{}}
	parts := map[string][]blobstore.Object{}
	for object, err := range l.Data.List(ctx, blobstore.ListOptions{Prefix: Folder + "0", After: nameOf(from)}) {
		if err != nil {
			return nil, err
		}
		match := logName.FindStringSubmatch(object.Name)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Name, err)
		}
		found.newest, found.tags[object.Name] = version, object.Version
		count, _ := strconv.Atoi(match[4])
		switch set := match[1] + match[4]; {
		case match[2] == "":
			found.commits[version] = object
		case object.Size == 0: // its writer failed
		case count == 0:
			found.checkpoint, found.checkedAt = []blobstore.Object{object}, version
		default:
			if parts[set] = append(parts[set], object); len(parts[set]) == count {
				found.checkpoint, found.checkedAt = parts[set], version
			}
		}
	}
	return found, nil
}

// after returns the commits that follow a version.
func (found *listing) after(version int64) (commits []blobstore.Object, err error) {
	for version++; version <= found.newest; version++ {
		commit, listed := found.commits[version]
		if !listed {
			return nil, fmt.Errorf("its log has a gap: %s.json is missing, and no complete checkpoint follows it", nameOf(version))
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

func (l log) Read(ctx context.Context, from *table.Head) (*table.Update, error) {
	r := &replay{log: l, Update: table.NewUpdate(from), vectors: map[string]string{}}
	if from == nil {
		return r.whole(ctx)
	}
	if json.Unmarshal(from.Position, &r.position) != nil {
		return nil, table.ErrReadWhole
	}
	found, err := l.list(ctx, r.Version)
	if err != nil {
		return nil, err
	}
	commits, err := found.after(r.Version)
	switch {
	case err != nil, found.tags[r.Name] != r.Tag, found.checkedAt > r.Version+longTail:
		return nil, table.ErrReadWhole
	case len(commits) == 0:
		return nil, nil
	}
	return r.finish(ctx, commits)
}

func (r *replay) whole(ctx context.Context) (*table.Update, error) {
	// The hint only shortens the listing, so it may be missing, damaged or wrong.
	var hint struct{ Version int64 }
	if text, err := r.Data.ReadAll(ctx, Folder+"_last_checkpoint"); err == nil {
		_ = json.Unmarshal(text, &hint)
	}
	found, err := r.list(ctx, max(hint.Version, 0))
	if err == nil && found.checkedAt < 0 && hint.Version > 0 {
		found, err = r.list(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	if found.newest < 0 {
		return nil, errors.New("there is no commit in " + Folder)
	}
	commits, err := found.after(found.checkedAt)
	if err != nil {
		return nil, err
	}
	if r.Version = found.checkedAt; r.Version >= 0 {
		r.Name, r.Tag = found.checkpoint[0].Name, found.checkpoint[0].Version
		if err := r.readCheckpoint(ctx, found.checkpoint); err != nil {
			return nil, err
		}
	}
	return r.finish(ctx, commits)
}

// finish applies the commits that follow the replay's version.
func (r *replay) finish(ctx context.Context, commits []blobstore.Object) (*table.Update, error) {
	objects := func(context.Context) iter.Seq2[blobstore.Object, error] { return syncx.Values(commits) }
	for commit, err := range syncx.MapInOrder(ctx, commitsAtOnce, objects, r.readCommit) {
		if err != nil {
			return nil, err
		}
		r.apply(commit)
		r.Version++
	}
	if len(commits) > 0 {
		r.Name, r.Tag = commits[len(commits)-1].Name, commits[len(commits)-1].Version
	}
	if err := r.Protocol.check(); err != nil {
		return nil, err
	}
	var err error
	if r.Schema, err = r.Metadata.schema(r.Protocol); err != nil {
		return nil, err
	}
	r.ID = r.Metadata.ID
	r.Position, err = json.Marshal(r.position)
	return r.Update, err
}

type protocol struct {
	MinReaderVersion int
	ReaderFeatures   []string
}

// readerFeatures are those that are implemented, or that ask nothing of a reader until a column has their type.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
	"vacuumProtocolCheck", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (p protocol) check() error {
	if p.MinReaderVersion < 1 {
		return errors.New("its log has no protocol action")
	}
	if p.MinReaderVersion > 3 {
		return table.Unsupported("reader version %d", p.MinReaderVersion)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return table.Unsupported("the reader feature %q", feature)
		}
	}
	return nil
}
