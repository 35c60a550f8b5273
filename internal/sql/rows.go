//go:build cgo

package sql

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// notInParquet matches the types that DuckDB's Parquet would change. They are stored as text.
var notInParquet = regexp.MustCompile(`\b(U?HUGEINT|INTERVAL|BIGNUM|BIT|ENUM|UNION|TIME WITH TIME ZONE)\b`)

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// globbing would make DuckDB take a path for a pattern.
var globbing = regexp.MustCompile(`[*?\[]`)

// readStored returns a query for a view's stored columns.
func readStored(path string, columns []duck.Column) string {
	var items []string
	for i, c := range columns {
		name := duck.Name(syntax.StoredName(i))
		items = append(items, fmt.Sprintf("CAST(%s AS %s) AS %s", name, c.SQL, name))
	}
	return fmt.Sprintf("SELECT %s FROM read_parquet(%s, hive_partitioning = false)", strings.Join(items, ", "), duck.Text(globbing.ReplaceAllString(path, "[$0]")))
}

// A rowsFile is a view's rows on local disk.
type rowsFile struct {
	*os.File
	size     int64
	checksum uint32
}

// writeRows computes a view's rows. It returns no file when it only explains.
func (s *Session) writeRows(ctx context.Context, v *storedView) (*rowsFile, error) {
	var names, items []string
	for i, c := range v.layout.Columns {
		name := duck.Name(syntax.StoredName(i))
		if names, items = append(names, name), append(items, name); notInParquet.MatchString(c.SQL) {
			items[i] = fmt.Sprintf("CAST(%s AS VARCHAR) AS %s", name, name)
		}
	}
	path := filepath.Join(s.db.Scratch, v.ID)
	// A view is rebuilt from its tables, and not from itself.
	s.building = true
	defer func() { s.building = false }()
	q, err := syntax.Parse(ctx, s.db, v.layout.Stored)
	if err != nil {
		return nil, err
	}
	err = s.query(ctx, q, v.layout.Stored, func(ctx context.Context, sql string, _ []duck.Column) error {
		rows := duck.Name("#rows " + v.ID)
		counts, err := s.db.All(ctx, fmt.Sprintf(`
			CREATE TEMP TABLE %[1]s AS FROM (%[2]s) AS result(%[3]s);
			COPY (SELECT %[4]s FROM %[1]s) TO %[5]s (FORMAT parquet, COMPRESSION zstd);
			SELECT (SELECT count(*) FROM %[1]s), (SELECT count(*) FROM (FROM %[1]s EXCEPT ALL %[6]s))`,
			rows, sql, strings.Join(names, ", "), strings.Join(items, ", "), duck.Text(path), readStored(path, v.layout.Columns)))
		if err != nil {
			return err
		}
		if v.Rows = counts.Rows[0][0].Int(); counts.Rows[0][1].Int() > 0 {
			return errors.New("some of its values cannot be stored exactly; cast its columns to plainer types")
		}
		return s.db.Exec(ctx, "DROP TABLE "+rows)
	})
	if err != nil || s.Explain != nil {
		return nil, err
	}
	file, sum := &rowsFile{}, newChecksum()
	if file.File, err = os.Open(path); err != nil {
		return nil, err
	}
	if file.size, err = io.Copy(sum, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	file.checksum = sum.Sum32()
	return file, nil
}

// downloadBytes is how much of a view is fetched, in parallel, at a time.
const downloadBytes = 64 << 20

// download copies a view's rows to local disk, once, and checks them.
func (s *Session) download(ctx context.Context, v *storedView) (err error) {
	first := v.copyOf(v.Inputs[0]) // as in likelyViews
	store, object := first.table.dataset.Index, first.index.Objects[0]
	if v.path != "" {
		return nil
	}
	file, err := os.CreateTemp(s.db.Scratch, "view")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	sum := newChecksum()
	for at := int64(0); at < object.Size; at += downloadBytes {
		part, err := first.table.viewPart(ctx, object, at)
		if err != nil {
			return v.damaged(invindex.Blame(store, object.Name, err))
		}
		if _, err := io.MultiWriter(file, sum).Write(part); err != nil {
			return err
		}
	}
	if sum.Sum32() != object.Checksum {
		return v.damaged(invindex.Blame(store, object.Name, wire.Corrupt("checksum mismatch")))
	}
	v.path = file.Name()
	return nil
}

// viewPart returns the bytes of a view's object from an offset, up to downloadBytes.
func (t *table) viewPart(ctx context.Context, object manifest.NamedObject, at int64) ([]byte, error) {
	type key struct {
		name string
		at   int64
	}
	return cache.Load(ctx, t.dataset.Cache, key{object.Name, at}, func() ([]byte, int, error) {
		parts, err := t.dataset.Index.ReadRanges(ctx, object.Name, "", []blobstore.Range{{Offset: at, Length: min(downloadBytes, object.Size-at)}})
		if err != nil {
			return nil, 0, err
		}
		return parts[0], len(parts[0]), nil
	})
}

// damaged gives the remedy for a view, which is not that for a segment.
func (v *storedView) damaged(err error) error {
	if blamed, ok := errors.AsType[*invindex.ObjectError](err); ok && errors.Is(err, wire.ErrCorrupt) {
		return fmt.Errorf("index object %s is %w; REFRESH MATERIALIZED VIEW %s rebuilds it", blamed.URL, blamed.Err, duck.Name(v.name))
	}
	return err
}
