// Package iceberg reads the metadata of an Apache Iceberg table, of format
// versions 1 to 3, as https://iceberg.apache.org/spec/ describes it.
package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source/table"
)

// Folder holds a table's metadata.
const Folder = "metadata/"

const newestFormat = 3

// Format is Iceberg.
var Format = table.Format{
	Title: "Iceberg", Start: []string{Folder + "0", Folder + "v"},
	InLog:   func(name string) bool { return strings.HasPrefix(name, Folder) && IsMetadata(name) },
	Options: []string{"metadata", "catalog", "table", "warehouse"}, CheckOptions: func(given url.Values) error { return optionsOf(given).check() },
	Open: func(place *table.Place, given url.Values) table.Log { return log{place, optionsOf(given)} },
}

// options say how to learn which metadata is current. With none, that is judged by the names of the files.
type options struct {
	// Metadata is the name of a metadata file in the table's folder.
	Metadata string
	// Catalog is the address of a REST catalog, and Table the dotted name of the table there.
	Catalog, Table, Warehouse string
}

func optionsOf(given url.Values) options {
	return options{given.Get("metadata"), given.Get("catalog"), given.Get("table"), given.Get("warehouse")}
}

type log struct {
	*table.Place
	options
}

// A position is one version of a table's metadata.
type position struct {
	// Name is that of the metadata file, and Proof is what shows it to be current still.
	Name, Proof string
	// First is the proof of the versions numbered 0. Guessed says that nothing vouches for Name.
	First   string
	Guessed bool
	// Route is where a catalog has the table.
	Route string
	// Snapshot has the manifests. It is nil if the table is empty.
	Snapshot *snapshot
	// Specs identifies the partition specs, by which files' partitions are read.
	Specs map[int64]uint64

	content  []byte // nil if the metadata is that of the position before
	warnings []string
}

type metadata struct {
	FormatVersion     int    `json:"format-version"`
	UUID              string `json:"table-uuid"`
	Location          string
	Schema            *schema
	Schemas           []*schema
	CurrentSchemaID   *int             `json:"current-schema-id"`
	PartitionSpec     []partitionField `json:"partition-spec"`
	PartitionSpecs    []partitionSpec  `json:"partition-specs"`
	CurrentSnapshotID *int64           `json:"current-snapshot-id"`
	Snapshots         []*snapshot
	Properties        struct {
		NameMapping string `json:"schema.name-mapping.default"`
	}
}

type snapshot struct {
	ID           int64    `json:"snapshot-id"`
	ManifestList string   `json:"manifest-list,omitempty"`
	Manifests    []string `json:"manifests,omitempty"` // version 1 may have these instead
	KeyID        string   `json:"key-id,omitempty"`
}

type partitionSpec struct {
	ID     int64 `json:"spec-id"`
	Fields []partitionField
}

type partitionField struct {
	SourceID  int32 `json:"source-id"`
	Transform string
}

func parseMetadata(name string, content []byte) (*metadata, error) {
	content, err := gunzip(content)
	m := &metadata{}
	if err == nil {
		err = json.Unmarshal(content, m)
	}
	switch {
	case m.FormatVersion > newestFormat:
		return nil, table.Unsupported("format version %d", m.FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case m.FormatVersion < 1 || m.Location == "":
		return nil, fmt.Errorf("%s lacks the format's version or the table's location", name)
	}
	if len(m.PartitionSpecs) == 0 {
		m.PartitionSpecs = []partitionSpec{{Fields: m.PartitionSpec}}
	}
	return m, nil
}

// snapshot returns the current snapshot, which need not be the newest, or nil if there is none.
func (m *metadata) snapshot() (*snapshot, error) {
	if m.CurrentSnapshotID == nil || *m.CurrentSnapshotID == -1 {
		return nil, nil
	}
	i := slices.IndexFunc(m.Snapshots, func(s *snapshot) bool { return s != nil && s.ID == *m.CurrentSnapshotID })
	switch {
	case i < 0:
		return nil, fmt.Errorf("its metadata lacks the current snapshot, %d", *m.CurrentSnapshotID)
	case m.Snapshots[i].KeyID != "":
		return nil, table.Unsupported("encryption")
	case m.Snapshots[i].ManifestList == "" && m.Snapshots[i].Manifests == nil:
		return nil, fmt.Errorf("its snapshot %d has no manifest list", *m.CurrentSnapshotID)
	}
	return m.Snapshots[i], nil
}

func (l log) Read(ctx context.Context, from *table.Head) (*table.Update, error) {
	var was position
	if from != nil && json.Unmarshal(from.Position, &was) != nil {
		return nil, table.ErrReadWhole
	}
	now, err := l.current(ctx, was)
	if err != nil || now.content == nil {
		return nil, err
	}
	m, err := parseMetadata(now.Name, now.content)
	if err != nil {
		return nil, err
	}
	if now.Snapshot, err = m.snapshot(); err != nil {
		return nil, err
	}
	now.Specs = map[int64]uint64{}
	for _, spec := range m.PartitionSpecs {
		now.Specs[spec.ID] = xxh3.HashString(fmt.Sprint(spec.Fields))
		if before, known := was.Specs[spec.ID]; known && before != now.Specs[spec.ID] {
			return nil, table.ErrReadWhole
		}
	}
	if from != nil && (from.ID != m.UUID || from.Location != m.Location) {
		return nil, table.ErrReadWhole
	}
	u := table.NewUpdate(from)
	u.ID, u.Location, u.Warnings = m.UUID, m.Location, now.warnings
	if u.Schema, u.Keys, err = m.columns(); err != nil {
		return nil, err
	}
	if u.Position, err = json.Marshal(now); err != nil {
		return nil, err
	}
	r := &reader{Place: l.Place, metadata: m}
	if from == nil {
		return u, r.readWhole(ctx, u, now.Snapshot)
	}
	// The old snapshot may have expired, and its manifests with it.
	if err := r.readChanges(ctx, u, was.Snapshot, now.Snapshot); datafile.Moved(err) {
		return nil, table.ErrReadWhole
	} else if err != nil {
		return nil, err
	}
	return u, nil
}

// current returns the position of the metadata that is current. It has no content if that is still was.
func (l log) current(ctx context.Context, was position) (position, error) {
	switch {
	case l.Metadata != "":
		content, err := l.readMetadata(ctx, l.Metadata)
		now := position{Name: l.Metadata, Proof: strconv.FormatUint(xxh3.Hash(content), 16)}
		if now.Proof != was.Proof {
			now.content = content
		}
		return now, err
	case l.Catalog != "":
		return l.askCatalog(ctx, was)
	}
	return l.follow(ctx, was)
}
