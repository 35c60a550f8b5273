package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/parquet"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	maxActionBytes = 64 << 20
	partsAtOnce    = 4
	// A part of a checkpoint up to wholePart is fetched with one request.
	wholePart = 4 << 20
)

// A replay takes a table from one version to a later one.
type replay struct {
	log
	*table.Update
	position
	vectors map[string]string // what liveVector returns for the files whose vectors have changed
}

// A fileAction adds or removes a logical file: a data file with one deletion vector, or none.
type fileAction struct {
	file     table.Entry
	vectorID string // "" if there is no vector
	vector   table.Delete
}

func (a *fileAction) vectorEntry() table.Entry {
	return a.vector.Entry(table.OneFile(a.file.Name), a.vectorID)
}

// A commit is the actions of a commit, or of a checkpoint, that matter to a reader.
type commit struct {
	adds, removes []fileAction
	sidecars      []blobstore.Object
	protocol      *protocol
	metadata      *metadata
}

// take adds an action, as JSON or as a checkpoint has it.
func (c *commit) take(place *table.Place, kind string, action value.Value) error {
	if action.IsNull() {
		return nil
	}
	switch kind {
	case "add", "remove":
		parsed, err := parseFileAction(place, action)
		if kind == "add" {
			c.adds = append(c.adds, parsed)
		} else {
			c.removes = append(c.removes, parsed)
		}
		return err
	case "sidecar":
		path := unescape(table.Text(table.Member(action, "path")))
		name := Folder + "_sidecars/" + path[strings.LastIndexByte(path, '/')+1:]
		c.sidecars = append(c.sidecars, blobstore.Object{Name: name, Size: table.Int(table.Member(action, "sizeInBytes"))})
	case "protocol":
		return json.Unmarshal(action.AppendJSON(nil), &c.protocol)
	case "metaData":
		return json.Unmarshal(action.AppendJSON(nil), &c.metadata)
	}
	return nil
}

// unescape decodes a path once. One that is no URI, as some writers have left, stands for itself.
func unescape(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

func parseFileAction(place *table.Place, action value.Value) (a fileAction, _ error) {
	var file table.File
	var path string
	for name, member := range action.Members {
		switch name {
		case "path":
			path = table.Text(member)
		case "size":
			file.Size = table.Int(member)
		case "modificationTime":
			file.Stamp = table.Int(member)
		case "partitionValues":
			file.Partition = partitionOf(member)
		case "deletionVector":
			if slices.ContainsFunc(member.Items(), isPresent) || member.Kind() == value.JSON {
				a.vectorID, a.vector = parseVector(place, member)
				a.vector.Sequence = math.MaxInt64
			}
		}
	}
	if path == "" || file.Size < 0 {
		return a, errors.New("an action lacks its file's path or size")
	}
	a.file = table.Entry{Name: place.Name("", unescape(path)), Data: file.Data()}
	return a, nil
}

// partitionOf returns the same for a commit and a checkpoint, which may order the values differently and leave NULLs out.
func partitionOf(values value.Value) value.Value {
	var names []string
	var items []value.Value
	for name, text := range values.Members {
		if len(text.Bytes()) > 0 {
			at, _ := slices.BinarySearch(names, name)
			names, items = slices.Insert(names, at, name), slices.Insert(items, at, value.OfCell(text.Bytes(), 0))
		}
	}
	return value.OfStruct(names, items)
}

// apply takes in a commit. The order of its actions means nothing.
func (r *replay) apply(c *commit) {
	for _, remove := range c.removes {
		scope := string(table.OneFile(remove.file.Name))
		if live := r.liveVector(remove.file.Name); live == "" && remove.vectorID == "" || live == scope+remove.vectorID {
			r.FileChanges[remove.file.Name] = ""
			r.dropVector(remove.file.Name)
		}
	}
	for _, add := range c.adds {
		r.FileChanges[add.file.Name] = add.file.Data
		if r.dropVector(add.file.Name); add.vectorID != "" {
			e := add.vectorEntry()
			r.DeleteChanges[e.Name], r.vectors[add.file.Name] = e.Data, e.Name
		}
	}
	r.describe(c)
}

func (r *replay) describe(c *commit) {
	if c.protocol != nil {
		r.Protocol = *c.protocol
	}
	if c.metadata != nil {
		r.Metadata = *c.metadata
	}
}

// liveVector returns the name of the entry of a file's vector, or "".
func (r *replay) liveVector(file string) string {
	if name, changed := r.vectors[file]; changed {
		return name
	}
	for e := range r.Deletes.Within(string(table.OneFile(file))) {
		return e.Name
	}
	return ""
}

func (r *replay) dropVector(file string) {
	if live := r.liveVector(file); live != "" {
		r.DeleteChanges[live], r.vectors[file] = "", ""
	}
}

func (l log) readCommit(ctx context.Context, object blobstore.Object) (*commit, error) {
	c := &commit{}
	return c, l.eachAction(ctx, object, func(kind string, action value.Value) error { return c.take(l.Place, kind, action) })
}

// eachAction visits the actions in a file of the log. Of a checkpoint in Parquet it leaves out the removals.
func (l log) eachAction(ctx context.Context, object blobstore.Object, visit func(kind string, action value.Value) error) error {
	opened, err := l.Open(ctx, object.Name, object.Size)
	if err != nil {
		return err
	}
	file := opened.Content()
	if strings.HasSuffix(object.Name, ".json") {
		if err := eachLine(ctx, file, visit); err != nil {
			return fmt.Errorf("%s: %w", object.Name, err)
		}
		return nil
	}
	if object.Size <= wholePart {
		content, err := l.Data.ReadAll(ctx, object.Name)
		if err != nil {
			return err
		}
		file = chunks.InMemory(object.Name, content)
	}
	wanted := func(name string) bool {
		return slices.Contains([]string{"add", "sidecar", "protocol", "metaData"}, name)
	}
	return table.EachRow(ctx, parquet.Format, file, wanted, func(b *value.Batch, row int) (err error) {
		for i := 0; i < len(b.Columns) && err == nil; i++ {
			// Some writers give an absent action as a struct of NULLs.
			if action := b.Columns[i].At(row); slices.ContainsFunc(action.Items(), isPresent) {
				err = visit(b.Columns[i].Name, action)
			}
		}
		return err
	})
}

// isPresent reports whether a member holds more than what a writer puts where it has nothing.
func isPresent(v value.Value) bool {
	return len(v.Bytes()) > 0 || v.Kind() == value.Int && v.Int() != 0
}

func eachLine(ctx context.Context, file chunks.File, visit func(kind string, action value.Value) error) error {
	stream, err := file.Stream(ctx, wire.Range{Length: file.Size()})
	if err != nil {
		return err
	}
	defer stream.Close()
	lines, actions := bufio.NewScanner(stream), 0
	lines.Buffer(nil, maxActionBytes)
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if actions++; line[0] != '{' || !json.Valid(line) {
			return errors.Join(lines.Err(), fmt.Errorf("line %d is not a JSON object", number))
		}
		for kind, action := range value.OfJSON(line).Members {
			if err := visit(kind, action); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if lines.Err() == nil && actions == 0 {
		return errors.New("it is empty")
	}
	return lines.Err()
}

// readCheckpoint starts the replay from a checkpoint's parts, and the sidecars that they name.
func (r *replay) readCheckpoint(ctx context.Context, parts []blobstore.Object) error {
	var mu sync.Mutex
	var all commit
	var files, vectors table.Builder
	take := func(kind string, action value.Value) error {
		if kind == "remove" {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		err := all.take(r.Place, kind, action)
		for _, add := range all.adds {
			if files.Add(add.file); add.vectorID != "" {
				vectors.Add(add.vectorEntry())
			}
		}
		all.adds = all.adds[:0]
		return err
	}
	readAll := func(objects []blobstore.Object) error {
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(partsAtOnce)
		for _, object := range objects {
			g.Go(func() error { return r.eachAction(ctx, object, take) })
		}
		return g.Wait()
	}
	if err := readAll(parts); err != nil {
		return err
	}
	if err := readAll(all.sidecars); err != nil {
		return err
	}
	if all.protocol == nil || all.metadata == nil {
		return fmt.Errorf("the checkpoint %s lacks the table's protocol or its metadata", parts[0].Name)
	}
	r.Files, r.Deletes = files.List(), vectors.List()
	r.describe(&all)
	return nil
}
