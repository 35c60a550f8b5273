// Package hudi reads the timeline of an Apache Hudi copy-on-write table, as
// https://hudi.apache.org/tech-specs and its version for 1.0 describe it.
package hudi

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/source/table"
)

const (
	// Folder holds a table's timeline.
	Folder = ".hoodie/"
	// Properties is the file that every table has.
	Properties = Folder + "hoodie.properties"

	commitsAtOnce = 16
)

// The groups are the start that all of a file group's names have, and the instant that wrote the file.
var baseFileName = regexp.MustCompile(`^((?:.*/)?[^/_.][^/_]*_)[^/_]+_(\d+)\.(?:parquet|orc)$`)

type log struct{ *table.Place }

// Format is Hudi.
var Format = table.Format{
	Title: "Hudi", Start: []string{Properties},
	InLog: func(name string) bool {
		return name == Properties || instantName.MatchString(name) && strings.HasSuffix(name, "commit")
	},
	Open: func(place *table.Place, _ url.Values) table.Log { return log{place} },
}

// A position is the state of the timeline.
type position struct {
	Timeline   timeline
	Properties properties
	Schema     string // of the last commit that had one
}

// A replay takes a table from one position to a later one.
type replay struct {
	log
	position
	// groups has the newest base file of the file groups that commits have written. It has no name in those that they replaced.
	groups map[string]blobstore.Object
}

func (l log) Read(ctx context.Context, from *table.Head) (*table.Update, error) {
	r := &replay{log: l, groups: map[string]blobstore.Object{}}
	if from != nil && json.Unmarshal(from.Position, &r.position) != nil {
		return nil, table.ErrReadWhole
	}
	now, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	u := table.NewUpdate(from)
	if from == nil {
		r.Timeline = now
		err = r.whole(ctx, u)
	} else if added, known := now.since(r.Timeline); !known {
		return nil, table.ErrReadWhole
	} else if len(added) == 0 && slices.Equal(now.Pending, r.Timeline.Pending) {
		return nil, nil
	} else {
		r.Timeline = now
		err = r.changes(ctx, u, added)
	}
	if err != nil {
		return nil, err
	}
	u.ID = r.Properties["hoodie.table.name"]
	if u.Schema, err = r.Properties.schema(r.Schema); err != nil && len(now.Completed) > 0 { // a new table may have none yet
		return nil, err
	}
	u.Position, err = json.Marshal(r.position)
	return u, err
}

// changes reads only the commits that are new.
func (r *replay) changes(ctx context.Context, u *table.Update, added []instant) error {
	if err := r.apply(ctx, added); err != nil {
		return err
	}
	for group, file := range r.groups {
		if u.Replaced = append(u.Replaced, group); file.Name == "" {
			continue
		}
		if file.Size <= 0 { // only a listing can tell
			return table.ErrReadWhole
		}
		u.FileChanges[file.Name] = r.Properties.file(file).Data()
	}
	return nil
}

// whole lists the data too, since nothing else tells of the files whose commits have been archived.
func (r *replay) whole(ctx context.Context, u *table.Update) (err error) {
	if r.Properties, err = r.readProperties(ctx); err != nil {
		return err
	}
	var files table.Builder
	var listed *table.List
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() error { return r.apply(gctx, r.Timeline.Completed) })
	g.Go(func() (err error) {
		listed, err = r.listBaseFiles(gctx)
		return err
	})
	if err := g.Wait(); err != nil {
		return err
	}
	for _, file := range r.groups {
		if data := listed.Get(file.Name); data != "" {
			files.Add(table.Entry{Name: file.Name, Data: data})
		} else if file.Name != "" { // reading it will say that it is missing
			files.Add(table.Entry{Name: file.Name, Data: r.Properties.file(file).Data()})
		}
	}
	// A group's files are neighbours in the listing.
	var newest table.Entry
	var newestGroup, newestTime string
	for e := range listed.Within("") {
		match := baseFileName.FindStringSubmatch(e.Name)
		group, time := match[1], match[2]
		if _, active := r.groups[group]; active || !r.Timeline.archived(time) {
			continue
		}
		if group != newestGroup && newestGroup != "" {
			files.Add(newest)
		}
		if group != newestGroup || time >= newestTime {
			newest, newestGroup, newestTime = e, group, time
		}
	}
	if newestGroup != "" {
		files.Add(newest)
	}
	u.Files = files.List()
	return nil
}

func (r *replay) listBaseFiles(ctx context.Context) (*table.List, error) {
	var files table.Builder
	for object, err := range r.Data.List(ctx, blobstore.ListOptions{Skip: []string{Folder}}) {
		if err != nil {
			return nil, err
		}
		if baseFileName.MatchString(object.Name) && !strings.Contains(object.Name, "/"+Folder) {
			files.Add(table.Entry{Name: object.Name, Data: r.Properties.file(object).Data()})
		}
	}
	return files.List(), nil
}

// apply takes in commits, in order.
func (r *replay) apply(ctx context.Context, instants []instant) error {
	all := func(context.Context) iter.Seq2[instant, error] { return syncx.Values(instants) }
	for c, err := range syncx.MapInOrder(ctx, commitsAtOnce, all, r.readCommit) {
		if err != nil {
			return err
		}
		// Clustering runs beside the writers, and may end with a schema that they have left behind.
		if schema := c.ExtraMetadata.Schema; schema != "" && schema != `"null"` && (c.OperationType != "CLUSTER" || r.Schema == "") {
			r.Schema = schema
		}
		for _, stats := range c.PartitionToWriteStats {
			for _, stat := range stats {
				if stat.Path == "" { // nothing was left to write
					continue
				}
				match := baseFileName.FindStringSubmatch(stat.Path)
				if match == nil || r.Name("", stat.Path) != stat.Path {
					return table.Unsupported("a file that is not a base file in the table's folder, %s", stat.Path)
				}
				r.groups[match[1]] = blobstore.Object{Name: stat.Path, Size: max(stat.FileSizeInBytes, 0)}
			}
		}
		for partition, ids := range c.PartitionToReplaceFileIDs {
			for _, id := range ids {
				r.groups[path.Join(partition, id)+"_"] = blobstore.Object{}
			}
		}
	}
	return nil
}
