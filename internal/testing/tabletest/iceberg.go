package tabletest

import (
	"cmp"
	"fmt"
	"strings"
)

// IcebergColumns are the fields of a Row.
const IcebergColumns = `{"id":1,"name":"id","type":"int"},{"id":2,"name":"name","type":"string"}`

// Location is where an Iceberg table takes itself to be.
const Location = "s3://elsewhere/warehouse/t"

// What an Iceberg file holds.
const (
	Data = iota
	Positions
	Keys
)

// An Iceberg is a table that is being written. Its partition spec 0 has no fields, and spec 1 has the column with id 3, a string.
type Iceberg struct {
	Put
	// Schemas has the fields of each schema. The last is current.
	Schemas []string
	// Properties are the members of its properties.
	Properties string
	// Manifests are the entries of the current manifest list.
	Manifests []string
	// Naming is the format of a metadata file's stem. It is v%d unless it is set.
	Naming string

	version   int
	snapshots []string
}

// An IcebergFile is an entry of a manifest.
type IcebergFile struct {
	Content      int
	Path         string
	Size, Rows   int
	Partition    string // "" for spec 0
	Key          []int
	Target       string // the path of a vector's data file
	VectorOffset int
}

// A Position is a row of a file of position deletes.
type Position struct {
	Path string `parquet:"file_path,id(2147483546)"`
	Row  int64  `parquet:"pos,id(2147483545)"`
}

// Write stores a file that has so many rows.
func (t *Iceberg) Write(kind int, name string, rows int, content string) IcebergFile {
	t.Put(name, content)
	return IcebergFile{Content: kind, Path: Location + "/" + name, Size: len(content), Rows: rows}
}

// WriteVector stores a deletion vector for a data file.
func (t *Iceberg) WriteVector(name string, data IcebergFile, rows ...uint64) IcebergFile {
	f := t.Write(Positions, name, len(rows), "PFA1"+Vector(rows...))
	f.Target, f.VectorOffset, f.Partition = data.Path, 4, data.Partition
	return f
}

const (
	entrySchema = `{"type":"record","name":"manifest_entry","fields":[{"name":"status","type":"int"},{"name":"sequence_number","type":["null","long"]},
{"name":"data_file","type":{"type":"record","name":"r2","fields":[{"name":"content","type":"int"},{"name":"file_path","type":"string"},
{"name":"file_format","type":"string"},{"name":"partition","type":{"type":"record","name":"r102","fields":[%s]}},{"name":"record_count","type":"long"},
{"name":"file_size_in_bytes","type":"long"},{"name":"equality_ids","type":{"type":"array","items":"int"}},{"name":"referenced_data_file","type":"string"},
{"name":"content_offset","type":"long"},{"name":"content_size_in_bytes","type":"long"}]}}]}`
	listSchema = `{"type":"record","name":"manifest_file","fields":[{"name":"manifest_path","type":"string"},{"name":"manifest_length","type":"long"},
{"name":"partition_spec_id","type":"int"},{"name":"sequence_number","type":"long"},{"name":"added_files_count","type":"int"},{"name":"existing_files_count","type":"int"}]}`
)

func (f IcebergFile) encode() string {
	format, partition, key := "PARQUET", "", ""
	if f.VectorOffset > 0 {
		format = "PUFFIN"
	}
	if f.Partition != "" {
		partition = Bytes(f.Partition)
	}
	for _, id := range f.Key {
		key += Long(1) + Long(id)
	}
	const added, inherited = 1, 0
	return Long(added) + Long(inherited) + Long(f.Content) + Bytes(f.Path) + Bytes(format) + partition + Long(f.Rows) + Long(f.Size) +
		key + Long(0) + Bytes(f.Target) + Long(f.VectorOffset) + Long(f.Size-f.VectorOffset)
}

// Commit writes a snapshot that adds files, and returns the name of its metadata.
func (t *Iceberg) Commit(files ...IcebergFile) string {
	t.version++
	for spec, partition := range []string{"", `{"name":"day","type":"string"}`} {
		var entries []string
		for _, f := range files {
			if (f.Partition != "") == (spec == 1) {
				entries = append(entries, f.encode())
			}
		}
		if len(entries) > 0 {
			name, content := fmt.Sprintf("metadata/%08x-m%d.avro", uint32(t.version)*0x9e3779b1, spec), Avro(fmt.Sprintf(entrySchema, partition), entries)
			t.Put(name, content)
			t.Manifests = append(t.Manifests, Bytes(Location+"/"+name)+Long(len(content))+Long(spec)+Long(t.version)+Long(len(entries))+Long(0))
		}
	}
	list := fmt.Sprintf("metadata/snap-%d.avro", t.version)
	t.Put(list, Avro(listSchema, t.Manifests))
	t.snapshots = append(t.snapshots, fmt.Sprintf(`{"snapshot-id":%d,"manifest-list":"%s/%s"}`, 1<<62+t.version, Location, list))
	name := "metadata/" + fmt.Sprintf(cmp.Or(t.Naming, "v%d"), t.version) + ".metadata.json"
	t.Put(name, t.Metadata())
	return name
}

// Metadata returns the content of the last commit's metadata file.
func (t *Iceberg) Metadata() string {
	var schemas []string
	for id, fields := range t.Schemas {
		schemas = append(schemas, fmt.Sprintf(`{"schema-id":%d,"fields":[%s]}`, id, fields))
	}
	return fmt.Sprintf(`{"format-version":3,"table-uuid":"t","location":%q,"schemas":[%s],"current-schema-id":%d,"properties":{%s},`+
		`"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[{"source-id":3,"transform":"identity"}]}],`+
		`"current-snapshot-id":%d,"snapshots":[%s]}`,
		Location, strings.Join(schemas, ","), len(schemas)-1, t.Properties, 1<<62+t.version, strings.Join(t.snapshots, ","))
}
