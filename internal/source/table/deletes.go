package table

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A DeleteKind is a way to say which rows are deleted.
type DeleteKind int

// The kinds of delete.
const (
	Vector    DeleteKind = iota // a bitmap of one file's rows, which supersedes its Positions
	Positions                   // a file of paths and rows
	Equality                    // a file of keys
)

const (
	deletesAtOnce  = 32
	maxVectorBytes = 256 << 20
	maxVectorRows  = 1 << 30
	// VectorFrame is what a file holds around a vector: its length, and its CRC-32.
	VectorFrame = 8
	vectorMagic = "\xd1\xd3\x39\x64"
)

// A Delete deletes rows of the data files in its scope.
type Delete struct {
	Kind DeleteKind `json:"k,omitempty"`
	// Name is that of the file that holds it. It is empty for an Inline vector.
	Name string `json:"n,omitempty"`
	// Offset and Size are of a vector with its frame. Otherwise Size is the file's.
	Offset int64  `json:"o,omitempty"`
	Size   int64  `json:"s,omitempty"`
	Inline []byte `json:"i,omitempty"`
	// Rows counts its positions or keys.
	Rows int64 `json:"r"`
	// Sequence is the highest File.Stamp that it applies to.
	Sequence int64   `json:"q"`
	Key      []int32 `json:"y,omitempty"` // field ids
	// Fault, if not empty, says why it cannot be read.
	Fault string `json:"f,omitempty"`
}

// A Scope is the data files that a delete may apply to.
type Scope string

// AllFiles is the scope of a delete that has no partition.
const AllFiles Scope = "*\x00"

// OneFile returns the scope of a data file.
func OneFile(name string) Scope { return Scope("f" + name + "\x00") }

// OnePartition returns the scope of the files that have a partition.
func OnePartition(partition value.Value) Scope {
	return Scope(fmt.Sprintf("p%x\x00", packed.Append(nil, partition)))
}

// Entry returns the delete as Head.Deletes holds it. id tells it from others in the scope.
func (d Delete) Entry(scope Scope, id string) Entry {
	data, _ := json.Marshal(d) // it has only numbers and strings
	return Entry{string(scope) + id, string(data)}
}

// deletesOf returns the deletes that apply to a file.
func (h *Head) deletesOf(name string, file File) (deletes []Delete, err error) {
	if h.Deletes.Empty() {
		return nil, nil
	}
	for _, scope := range []Scope{OneFile(name), OnePartition(file.Partition), AllFiles} {
		for e := range h.Deletes.Within(string(scope)) {
			var d Delete
			if err := json.Unmarshal([]byte(e.Data), &d); err != nil {
				return nil, err
			}
			if file.Stamp <= d.Sequence {
				deletes = append(deletes, d)
			}
		}
	}
	if slices.ContainsFunc(deletes, func(d Delete) bool { return d.Kind == Vector }) {
		deletes = slices.DeleteFunc(deletes, func(d Delete) bool { return d.Kind == Positions })
	}
	return deletes, nil
}

// keyColumns returns the columns of an equality delete's key, or nil if the table has never had one of them.
func (h *Head) keyColumns(d Delete) (columns []datafile.Column) {
	for _, id := range d.Key {
		column, known := h.Keys[id]
		if !known {
			return nil
		}
		columns = append(columns, column)
	}
	return columns
}

// addDeletes lets a projection fetch the deletes of its file.
func (s *Source) addDeletes(p *datafile.Projection, h *Head, name string, deletes []Delete) {
	var keys [][]int32
	group := func(d Delete) int {
		return slices.IndexFunc(keys, func(key []int32) bool { return slices.Equal(key, d.Key) })
	}
	for _, d := range deletes {
		if d.Kind == Equality && group(d) < 0 {
			keys, p.KeyColumns = append(keys, d.Key), append(p.KeyColumns, h.keyColumns(d))
		}
	}
	p.Deletes = func(ctx context.Context) (*datafile.Deletes, error) {
		fetched := make([]*deleted, len(deletes))
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(deletesAtOnce)
		for i, d := range deletes {
			g.Go(func() (err error) {
				fetched[i], err = s.fetch(ctx, h, d)
				return err
			})
		}
		if err := g.Wait(); err != nil {
			return nil, err
		}
		all := &datafile.Deletes{Positions: roaring64.New(), Keys: make([][]datafile.KeySet, len(keys))}
		for i, d := range deletes {
			if d.Kind == Equality {
				all.Keys[group(d)] = append(all.Keys[group(d)], fetched[i].keys)
			}
			for _, rows := range []*roaring64.Bitmap{fetched[i].vector, fetched[i].positions[name]} {
				if rows != nil {
					all.Positions.Or(rows)
				}
			}
		}
		return all, nil
	}
}

// deleted is the content of a Delete. It is shared and never changed.
type deleted struct {
	vector    *roaring64.Bitmap
	positions map[string]*roaring64.Bitmap // by the data file's name
	keys      datafile.KeySet
}

type deletedKey string

func (s *Source) fetch(ctx context.Context, h *Head, d Delete) (*deleted, error) {
	key, _ := json.Marshal([]any{h.ID, h.Location, d, h.keyColumns(d)}) // as in Entry
	content, err := cache.Load(ctx, s.Cache, deletedKey(key), func() (content *deleted, size int, err error) {
		var rows int64
		switch content = new(deleted); {
		case d.Fault != "":
			err = errors.New(d.Fault)
		case d.Kind == Vector:
			if content.vector, err = s.readVector(ctx, d); err == nil {
				rows, size = int64(content.vector.GetCardinality()), int(content.vector.GetSizeInBytes())
			}
		case d.Kind == Positions:
			content.positions, rows, err = s.readPositions(ctx, h, d)
			for name, bitmap := range content.positions {
				size += len(name) + int(bitmap.GetSizeInBytes()) + 200
			}
		default:
			content.keys, err = s.readKeys(ctx, h, d)
			rows, size = int64(len(content.keys)), 16*cap(content.keys)
		}
		if err == nil && rows != d.Rows {
			err = fmt.Errorf("it deletes %d rows, and the log says %d", rows, d.Rows)
		}
		return content, size + len(key), err
	})
	if err == nil || ctx.Err() != nil {
		return content, err
	}
	where := "the log"
	if d.Name != "" {
		where = URL(s.Data, d.Name)
	}
	// The cause is not wrapped, since it must not be taken for a fault of the data file.
	return nil, advice.With(advice.Of(err), fmt.Errorf("%w, but its deletes in %s cannot be read: %v", datafile.ErrUnavailable, where, err)) //nolint:errorlint // see above
}

func (s *Source) readVector(ctx context.Context, d Delete) (*roaring64.Bitmap, error) {
	if d.Name == "" {
		return parseVector(d.Inline)
	}
	if d.Size < VectorFrame || d.Size > maxVectorBytes {
		return nil, fmt.Errorf("the vector has %d bytes; the limit is %d", d.Size, maxVectorBytes)
	}
	file, err := s.Open(ctx, d.Name, d.Offset+d.Size)
	if err != nil {
		return nil, err
	}
	parts, err := file.Content().ReadRanges(ctx, []wire.Range{{Offset: d.Offset, Length: d.Size}})
	if err != nil {
		return nil, err
	}
	length, vector, checksum := parts[0][:4], parts[0][4:d.Size-4], parts[0][d.Size-4:]
	if int(binary.BigEndian.Uint32(length)) != len(vector) || binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(vector) {
		return nil, errors.New("the vector's length or checksum is wrong")
	}
	return parseVector(vector)
}

func parseVector(stored []byte) (rows *roaring64.Bitmap, err error) {
	errMalformed := errors.New("the vector is not a portable Roaring bitmap")
	portable, ok := strings.CutPrefix(string(stored), vectorMagic)
	// The library allocates by the count of bitmaps, which comes first.
	if !ok || len(portable) < 8 || binary.LittleEndian.Uint64([]byte(portable[:8])) > uint64(len(portable)) {
		return nil, errMalformed
	}
	defer func() {
		if recover() != nil {
			rows, err = nil, errMalformed
		}
	}()
	rows = roaring64.New()
	if _, err := rows.ReadFrom(strings.NewReader(portable)); err != nil || rows.GetCardinality() > maxVectorRows {
		return nil, errMalformed
	}
	if rows.Validate() == nil {
		return rows, nil
	}
	// Writers leave empty bitmaps in, and runs where they save nothing. A copy is safe to use in any case.
	valid := roaring64.New()
	for row := range roaring64.Values(rows) {
		valid.Add(row)
	}
	return valid, nil
}

// The columns of a file of positions.
const (
	PathField     = 2147483546
	positionField = 2147483545
)

var positionsSchema = datafile.Schema{ByID: true, Columns: []datafile.Column{
	{Name: "file_path", ID: PathField, Stored: []string{"file_path"}, Type: &value.Type{Kind: value.Text}, Required: true},
	{Name: "pos", ID: positionField, Stored: []string{"pos"}, Type: &value.Type{Kind: value.Int, Bits: 64}, Required: true},
}}

func (s *Source) openWith(ctx context.Context, name string, size int64, schema datafile.Schema) (*datafile.File, error) {
	file, err := s.Open(ctx, name, size)
	if err != nil {
		return nil, err
	}
	file.Projection, file.Name = &datafile.Projection{Schema: schema, Key: file.Name}, name
	return file, nil
}

func (s *Source) readPositions(ctx context.Context, h *Head, d Delete) (byName map[string]*roaring64.Bitmap, rows int64, err error) {
	file, err := s.openWith(ctx, d.Name, d.Size, positionsSchema)
	if err != nil {
		return nil, 0, err
	}
	byName = map[string]*roaring64.Bitmap{}
	var lastPath string
	var last *roaring64.Bitmap
	err = file.Scan(ctx, datafile.Scan{Columns: func(string) bool { return true }, Batch: func(b *value.Batch) error {
		for i := range b.Rows {
			path, position := b.Columns[0].At(i), b.Columns[1].At(i)
			if path.IsNull() || position.IsNull() {
				return errors.New("a row lacks its path or its position")
			}
			if last == nil || string(path.Bytes()) != lastPath {
				lastPath = Text(path)
				name := s.Name(h.Location, lastPath)
				if last = byName[name]; last == nil {
					last = roaring64.New()
					byName[name] = last
				}
			}
			last.Add(position.Uint())
		}
		rows += int64(b.Rows)
		return nil
	}})
	return byName, rows, err
}

func (s *Source) readKeys(ctx context.Context, h *Head, d Delete) (datafile.KeySet, error) {
	columns := h.keyColumns(d)
	if columns == nil {
		return nil, fmt.Errorf("no schema of the table has all the field ids of its key, %v", d.Key)
	}
	for i := range columns {
		columns[i] = required(columns[i])
	}
	file, err := s.openWith(ctx, d.Name, d.Size, datafile.Schema{Columns: columns, ByID: true})
	if err != nil {
		return nil, err
	}
	return file.Keys(ctx)
}

// required returns a key's column as one that a file must have.
func required(c datafile.Column) datafile.Column {
	if c.Required = true; len(c.Parts) > 0 {
		c.Parts = []datafile.Column{required(c.Parts[0])}
	}
	return c
}
