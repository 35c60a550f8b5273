package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile/avro"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// Manifests are read side by side: many small ones, or a few of the usual 8 MB.
	manifestsAtOnce = 64
	bytesAtOnce     = 32 << 20

	statusAdded, statusDeleted = 1, 2

	contentData, contentPositions, contentKeys = 0, 1, 2
)

// A reader reads the manifests of one version of the metadata.
type reader struct {
	*table.Place
	*metadata
}

// A manifest is what a manifest list says of one.
type manifest struct {
	name             string
	size             int64
	specID, sequence int64
	live             int64 // the files that it adds or keeps; -1 if that is not known
}

// The entries of a manifest, as a table's lists hold them.
type entries struct{ files, deletes []table.Entry }

func (r *reader) readWhole(ctx context.Context, u *table.Update, s *snapshot) error {
	manifests, err := r.manifestsOf(ctx, s)
	if err != nil {
		return err
	}
	var files, deletes table.Builder
	err = r.each(ctx, manifests, files.Add, deletes.Add)
	u.Files, u.Deletes = files.List(), deletes.List()
	return err
}

// readChanges reads only the manifests that one of two snapshots has and the other lacks.
func (r *reader) readChanges(ctx context.Context, u *table.Update, was, now *snapshot) error {
	if was != nil && now != nil && was.ID == now.ID && was.ManifestList == now.ManifestList {
		return nil
	}
	var before, after []manifest
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		before, err = r.manifestsOf(gctx, was)
		return err
	})
	g.Go(func() (err error) {
		after, err = r.manifestsOf(gctx, now)
		return err
	})
	if err := g.Wait(); err != nil {
		return err
	}
	// What a rewritten manifest only carries over cancels out.
	goneFiles, goneDeletes := table.Changes{}, table.Changes{}
	note := func(gone table.Changes) func(table.Entry) {
		return func(e table.Entry) { gone[e.Name] = e.Data }
	}
	add := func(gone, changes table.Changes) func(table.Entry) {
		return func(e table.Entry) {
			if gone[e.Name] != e.Data {
				changes[e.Name] = e.Data
			}
			delete(gone, e.Name)
		}
	}
	if err := r.each(ctx, without(before, after), note(goneFiles), note(goneDeletes)); err != nil {
		return err
	}
	if err := r.each(ctx, without(after, before), add(goneFiles, u.FileChanges), add(goneDeletes, u.DeleteChanges)); err != nil {
		return err
	}
	for name := range goneFiles {
		u.FileChanges[name] = ""
	}
	for name := range goneDeletes {
		u.DeleteChanges[name] = ""
	}
	return nil
}

func without(manifests, others []manifest) []manifest {
	has := map[manifest]bool{}
	for _, m := range others {
		has[m] = true
	}
	return slices.DeleteFunc(slices.Clone(manifests), func(m manifest) bool { return has[m] })
}

func (r *reader) manifestsOf(ctx context.Context, s *snapshot) (manifests []manifest, err error) {
	if s == nil {
		return nil, nil
	}
	if s.ManifestList == "" {
		for _, path := range s.Manifests {
			manifests = append(manifests, manifest{name: r.Name(r.Location, path), specID: -1, live: -1})
		}
		return manifests, nil
	}
	name := r.Name(r.Location, s.ManifestList)
	content, err := r.ReadAll(ctx, name)
	if err != nil {
		return nil, err
	}
	err = table.EachRow(ctx, avro.Format, chunks.InMemory(name, content), nil, func(b *value.Batch, row int) error {
		cell := func(name string) value.Value { return table.Cell(b, row, name) }
		if cell("manifest_path").IsNull() {
			return errors.New("it is not a manifest list")
		}
		if !cell("key_metadata").IsNull() {
			return table.Unsupported("encryption")
		}
		m := manifest{
			name: r.Name(r.Location, table.Text(cell("manifest_path"))), size: cell("manifest_length").Int(),
			specID: cell("partition_spec_id").Int(), sequence: cell("sequence_number").Int(), live: -1,
		}
		for _, infix := range []string{"_", "_data_"} { // older writers have the second
			if added, kept := cell("added"+infix+"files_count"), cell("existing"+infix+"files_count"); !added.IsNull() && !kept.IsNull() {
				m.live = added.Int() + kept.Int()
			}
		}
		manifests = append(manifests, m)
		return nil
	})
	return manifests, err
}

// each passes on the live entries of some manifests.
func (r *reader) each(ctx context.Context, manifests []manifest, file, deletion func(table.Entry)) error {
	var largest int64
	for _, m := range manifests {
		largest = max(largest, m.size)
	}
	ahead := int(min(max(bytesAtOnce/(largest+1), 2), manifestsAtOnce))
	all := func(context.Context) iter.Seq2[manifest, error] { return syncx.Values(manifests) }
	for found, err := range syncx.MapInOrder(ctx, ahead, all, r.read) {
		if err != nil {
			return err
		}
		for _, e := range found.files {
			file(e)
		}
		for _, e := range found.deletes {
			deletion(e)
		}
	}
	return nil
}

func (r *reader) read(ctx context.Context, m manifest) (found entries, _ error) {
	content, err := r.ReadAll(ctx, m.name)
	if err != nil {
		return found, err
	}
	if m.specID < 0 {
		m.specID, _ = strconv.ParseInt(avro.Metadata(content, "partition-spec-id"), 10, 64) // without one it is the first
	}
	spec := slices.IndexFunc(r.PartitionSpecs, func(s partitionSpec) bool { return s.ID == m.specID })
	if spec < 0 {
		return found, fmt.Errorf("%s has the partition spec %d, which the metadata lacks", m.name, m.specID)
	}
	err = table.EachRow(ctx, avro.Format, chunks.InMemory(m.name, content), nil, func(b *value.Batch, row int) error {
		status, sequence := table.Cell(b, row, "status").Int(), table.Cell(b, row, "sequence_number")
		if status == statusDeleted {
			return nil
		}
		if sequence.IsNull() && status != statusAdded && m.sequence != 0 {
			return errors.New("an entry that is not new lacks its sequence number")
		} else if sequence.IsNull() {
			sequence = value.OfInt(m.sequence)
		}
		return r.take(&found, table.Cell(b, row, "data_file"), b, &r.PartitionSpecs[spec], sequence.Int())
	})
	// An Avro file that is cut between two blocks shows no fault of its own.
	if live := int64(len(found.files) + len(found.deletes)); err == nil && live < m.live {
		err = fmt.Errorf("%s has %d live files, and the manifest list says %d", m.name, live, m.live)
	}
	return found, err
}

// take adds a data file or a delete file.
func (r *reader) take(found *entries, file value.Value, b *value.Batch, spec *partitionSpec, sequence int64) error {
	member := func(name string) value.Value { return table.Member(file, name) }
	path, size := table.Text(member("file_path")), member("file_size_in_bytes").Int()
	partition, partitioned, err := partitionOf(spec, member("partition"), partitionTypes(b))
	switch {
	case path == "" || size < 0:
		return errors.New("an entry lacks its file's path or size")
	case err != nil:
		return err
	case !member("key_metadata").IsNull():
		return table.Unsupported("encryption")
	}
	name := r.Name(r.Location, path)
	d := table.Delete{Name: name, Size: size, Rows: member("record_count").Int(), Sequence: sequence}
	scope := table.OnePartition(partition)
	switch content := member("content").Int(); content {
	case contentData:
		found.files = append(found.files, table.Entry{Name: name, Data: table.File{Size: size, Stamp: sequence, Partition: partition}.Data()})
		return nil
	case contentPositions:
		target := cmp.Or(table.Text(member("referenced_data_file")), onlyPath(file))
		if d.Kind = table.Positions; target != "" {
			scope = table.OneFile(r.Name(r.Location, target))
		}
		if strings.EqualFold(table.Text(member("file_format")), "puffin") {
			if d.Kind, d.Offset, d.Size = table.Vector, member("content_offset").Int(), member("content_size_in_bytes").Int(); target == "" {
				return errors.New("a deletion vector does not name its data file")
			}
		}
	case contentKeys:
		d.Kind, d.Sequence = table.Equality, sequence-1 // it spares the rows of its own commit
		for id := range member("equality_ids").Elements {
			d.Key = append(d.Key, int32(id.Int()))
		}
		if slices.Sort(d.Key); !partitioned {
			scope = table.AllFiles
		}
	default:
		return table.Unsupported("files with the content type %d", content)
	}
	found.deletes = append(found.deletes, d.Entry(scope, fmt.Sprint(name, " ", d.Offset)))
	return nil
}

// onlyPath returns the one data file that a file of positions is about, if its bounds show that.
func onlyPath(file value.Value) string {
	key := strconv.Itoa(table.PathField)
	lower, upper := table.Text(table.Member(table.Member(file, "lower_bounds"), key)), table.Text(table.Member(table.Member(file, "upper_bounds"), key))
	if lower != upper {
		return ""
	}
	return lower
}

func partitionTypes(b *value.Batch) []value.Field {
	for _, column := range b.Columns {
		for _, field := range column.Type.Fields {
			if column.Name == "data_file" && field.Name == "partition" {
				return field.Type.Fields
			}
		}
	}
	return nil
}

// partitionOf returns a file's spec and partition, in a form that is the same whichever
// logical types its manifest's writer chose, and before and after a type is promoted.
func partitionOf(spec *partitionSpec, tuple value.Value, types []value.Field) (_ value.Value, partitioned bool, _ error) {
	if len(tuple.Items()) != len(spec.Fields) {
		return tuple, false, fmt.Errorf("an entry's partition has %d values, and its spec %d", len(tuple.Items()), len(spec.Fields))
	}
	names, items := []string{""}, []value.Value{value.OfInt(spec.ID)}
	for i, v := range tuple.Items() {
		switch v.Kind() {
		case value.Date:
			v = value.OfInt(v.Int())
		case value.Time:
			v = value.OfInt(v.Int() / 1000)
		case value.Timestamp:
			if v = value.OfInt(v.UTC().UnixMicro()); types[i].Type.Scale == 9 {
				v = value.OfInt(tuple.Items()[i].UTC().UnixNano())
			}
		case value.Float32:
			v = value.OfFloat64(v.Float())
		case value.UUID:
			v = value.OfBytes(value.Binary, v.Bytes())
		}
		name := ""
		if spec.Fields[i].Transform == "identity" {
			name = identityName(spec.Fields[i].SourceID)
		}
		names, items = append(names, name), append(items, v)
		partitioned = partitioned || spec.Fields[i].Transform != "void"
	}
	return value.OfStruct(names, items), partitioned, nil
}
