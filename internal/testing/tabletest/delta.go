package tabletest

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// DeltaColumns are the fields of a Row.
const DeltaColumns = `{"name":"id","type":"integer"},{"name":"name","type":"string"}`

// A Delta is a table that is being written.
type Delta struct {
	Put
	Next int // the version of the next commit
}

// DeltaName returns the start of the names of a version's files.
func DeltaName(version int) string { return fmt.Sprintf("_delta_log/%020d", version) }

// Commit writes the next version, and returns its name.
func (d *Delta) Commit(actions ...string) string {
	name := DeltaName(d.Next) + ".json"
	d.Put(name, strings.Join(actions, "\n")+"\n")
	d.Next++
	return name
}

// Protocol returns the action that asks readers for some features.
func Protocol(features ...string) string {
	list := strings.ReplaceAll(fmt.Sprintf("%q", features), " ", ",")
	return `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":` + list + `}}`
}

func deltaSchema(fields string) string { return `{"type":"struct","fields":[` + fields + `]}` }

// Metadata returns the action that gives the table some fields, and a mode of column mapping.
func Metadata(fields, mapping string) string {
	return fmt.Sprintf(`{"metaData":{"id":"t","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],`+
		`"configuration":{"delta.columnMapping.mode":%q}}}`, deltaSchema(fields), cmp.Or(mapping, "none"))
}

// A DeltaFile is a data file with its deletion vector, if it has one.
type DeltaFile struct {
	Path   string
	Size   int
	Vector string // its descriptor
}

// Write stores a data file.
func (d *Delta) Write(name, content string) DeltaFile {
	d.Put(name, content)
	return DeltaFile{Path: name, Size: len(content)}
}

// Without stores a vector in a folder, and returns the file with it.
func (d *Delta) Without(f DeltaFile, folder string, rows ...uint64) DeltaFile {
	vector := Vector(rows...)
	d.Put(VectorName(folder), "\x01"+vector)
	f.Vector = fmt.Sprintf(`{"storageType":"u","pathOrInlineDv":"%s^-aqEH.-t@S}K{vb[*k^","offset":1,"sizeInBytes":%d,"cardinality":%d}`, folder, len(vector)-8, len(rows))
	return f
}

// VectorName returns the name of the vector in a folder. Its UUID is that of the protocol's example.
func VectorName(folder string) string {
	return folder + "/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
}

func (f DeltaFile) action(kind string) string {
	return fmt.Sprintf(`{%q:{"path":%q,"size":%d,"modificationTime":1,"partitionValues":{},"deletionVector":%s}}`, kind, f.Path, f.Size, cmp.Or(f.Vector, "null"))
}

// Add returns the action that adds the file.
func (f DeltaFile) Add() string { return f.action("add") }

// Remove returns the action that removes the file.
func (f DeltaFile) Remove() string { return f.action("remove") }

type checkpointRow struct {
	Add      *addAction      `parquet:"add"`
	Protocol *protocolAction `parquet:"protocol"`
	Metadata *metadataAction `parquet:"metaData"`
}

type addAction struct {
	Path      string            `parquet:"path"`
	Size      int64             `parquet:"size"`
	Modified  int64             `parquet:"modificationTime"`
	Partition map[string]string `parquet:"partitionValues"`
	Stats     string            `parquet:"stats"`
}

type protocolAction struct {
	Reader int32 `parquet:"minReaderVersion"`
}

type metadataAction struct {
	ID     string `parquet:"id"`
	Format struct {
		Provider string `parquet:"provider"`
	} `parquet:"format"`
	Schema string `parquet:"schemaString"`
}

// Checkpoint writes a checkpoint of a table that has DeltaColumns and no vectors.
func Checkpoint(out io.Writer, files iter.Seq[DeltaFile]) error {
	w := parquet.NewGenericWriter[checkpointRow](out, parquet.Compression(&parquet.Snappy))
	metadata := &metadataAction{ID: "t", Schema: deltaSchema(DeltaColumns)}
	metadata.Format.Provider = "parquet"
	if _, err := w.Write([]checkpointRow{{Protocol: &protocolAction{1}}, {Metadata: metadata}}); err != nil {
		return err
	}
	for f := range files {
		stats := fmt.Sprintf(`{"numRecords":1,"minValues":{"name":%q},"maxValues":{"name":%[1]q},"nullCount":{"id":0,"name":0}}`, f.Path)
		if _, err := w.Write([]checkpointRow{{Add: &addAction{Path: f.Path, Size: int64(f.Size), Modified: 1, Stats: stats}}}); err != nil {
			return err
		}
	}
	return w.Close()
}
