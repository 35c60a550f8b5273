package hudi

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/datafile/avro"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

const newestVersion = 9

// metaColumns come before the user's in every base file.
var metaColumns = []string{"_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key", "_hoodie_partition_path", "_hoodie_file_name"}

// properties are a table's settings.
type properties map[string]string

// javaEscape matches the escapes of Java's properties that JSON lacks.
var javaEscape = regexp.MustCompile(`\\([\\:=#! ])`)

func (l log) readProperties(ctx context.Context) (properties, error) {
	content, err := l.Data.ReadAll(ctx, Properties)
	if err != nil {
		return nil, err
	}
	p := properties{}
	for line := range strings.Lines(string(content)) {
		if key, text, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(key, "#") {
			text = javaEscape.ReplaceAllStringFunc(strings.TrimSpace(text), func(escape string) string {
				return strings.Replace(escape[1:], `\`, `\\`, 1)
			})
			p[strings.TrimSpace(key)] = string(value.Unescape([]byte(text)))
		}
	}
	return p, p.check()
}

func (p properties) check() error {
	version, _ := strconv.Atoi(p["hoodie.table.version"])
	switch format := cmp.Or(p["hoodie.table.base.file.format"], "PARQUET"); {
	case p["hoodie.table.name"] == "":
		return errors.New(Properties + " does not name the table")
	case cmp.Or(p["hoodie.table.type"], "COPY_ON_WRITE") != "COPY_ON_WRITE":
		return table.Unsupported("merge-on-read")
	case version > newestVersion:
		return table.Unsupported("table version %d", version)
	case format != "PARQUET" && format != "ORC":
		return table.Unsupported("base files of the format %s", format)
	case p["hoodie.bootstrap.base.path"] != "":
		return table.Unsupported("bootstrapped files")
	case cmp.Or(p["hoodie.timeline.path"], "timeline") != "timeline":
		return table.Unsupported("a timeline in %s", p["hoodie.timeline.path"])
	case !strings.EqualFold(cmp.Or(p["hoodie.table.format"], "native"), "native"):
		return table.Unsupported("the table format %s", p["hoodie.table.format"])
	}
	return nil
}

// dropped returns the partition columns that the table leaves out of its files.
func (p properties) dropped() (names []string) {
	if !strings.EqualFold(p["hoodie.datasource.write.drop.partition.columns"], "true") {
		return nil
	}
	for field := range strings.SplitSeq(p["hoodie.table.partition.fields"], ",") {
		if name, _, _ := strings.Cut(strings.TrimSpace(field), ":"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// file returns a base file, with the values of dropped columns that its folders give.
func (p properties) file(object blobstore.Object) table.File {
	var names []string
	var values []value.Value
	dropped := p.dropped()
	for i, text := range strings.SplitN(path.Dir(object.Name), "/", len(dropped)) {
		text = strings.TrimPrefix(text, dropped[i]+"=")
		if decoded, err := url.PathUnescape(text); err == nil && p["hoodie.datasource.write.partitionpath.urlencode"] == "true" {
			text = decoded
		}
		if text != "__HIVE_DEFAULT_PARTITION__" {
			names, values = append(names, dropped[i]), append(values, value.OfCell([]byte(text), 0))
		}
	}
	return table.File{Size: object.Size, Partition: value.OfStruct(names, values)}
}

// schema returns the table's columns, given the Avro schema of its last commit.
func (p properties) schema(written string) (datafile.Schema, error) {
	created, createdErr := avro.Fields(p["hoodie.table.create.schema"])
	own, err := avro.Fields(written)
	if written == "" {
		if own, err = created, nil; createdErr != nil {
			return datafile.Schema{}, errors.New("neither a commit nor " + Properties + " has its schema")
		}
	}
	if err != nil {
		return datafile.Schema{}, err
	}
	var fields []value.Field
	add := func(name string, from []value.Field) {
		named := func(f value.Field) bool { return f.Name == name }
		if slices.ContainsFunc(fields, named) {
			return
		}
		if i := slices.IndexFunc(from, named); i >= 0 {
			fields = append(fields, from[i])
		} else {
			fields = append(fields, value.Field{Name: name, Type: &value.Type{Kind: value.Text}})
		}
	}
	for _, name := range metaColumns {
		add(name, nil)
	}
	for _, field := range own {
		add(field.Name, own)
	}
	for _, name := range p.dropped() {
		add(name, created)
	}
	columns := columnsOf(fields)
	for i := range columns {
		if slices.Contains(p.dropped(), columns[i].Name) {
			columns[i].Partition = columns[i].Name
		}
	}
	return datafile.Schema{Columns: columns}, nil
}

func columnsOf(fields []value.Field) (columns []datafile.Column) {
	for i, f := range fields {
		columns = append(columns, datafile.Column{Name: f.Name, Type: f.Type, Parts: columnsOf(f.Type.Fields), ID: int32(i), Stored: []string{f.Name}})
	}
	return columns
}
