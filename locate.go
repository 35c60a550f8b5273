package chunkdex

import (
	"context"
	"iter"

	"github.com/chunkdex/chunkdex/internal/source/table"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Chunk is a run of one file's rows that can be fetched and decoded alone.
type Chunk struct {
	// URI names the chunk, as in s3://b/k.csv#bytes=0-1048575&v=ETAG or
	// s3://b/k.parquet#rows=0-19999&v=ETAG. Both ends are included.
	URI      string `json:"uri"`
	File     string `json:"file"` // the file's URI
	Version  string `json:"version"`
	FirstRow int64  `json:"first_row"`
	Rows     int64  `json:"rows"`
}

// Locate is shorthand for Query and [Result.Chunks].
func (ds *Dataset) Locate(ctx context.Context, q Query) iter.Seq2[Chunk, error] {
	return ds.Query(ctx, q).Chunks()
}

// Chunks gives the chunks that may hold a match, in no promised order. It reads
// no indexed file, so a chunk may prove to hold none.
func (r *Result) Chunks() iter.Seq2[Chunk, error] {
	return stream(r.ctx, r.query.Limit, func(ctx context.Context, send func([]Chunk) error) error {
		return r.run(ctx, nil, func(ctx context.Context, x *query.Execution) error {
			data := x.Engine.Data
			return x.Locate(ctx, func(l query.Location) error {
				return send([]Chunk{{l.URI(data), table.URL(data, l.File.Name), l.File.Version, l.FirstRow, l.Rows}})
			})
		})
	})
}

// ReadChunk gives all the rows of the chunk that a URI names, in order. It
// fails with [ErrChanged] if the file has been replaced or deleted.
func (ds *Dataset) ReadChunk(ctx context.Context, uri string) iter.Seq2[Row, error] {
	return stream(ctx, 0, func(ctx context.Context, send func([]Row) error) error {
		return ds.engine.ReadChunk(ctx, uri, func(file blobstore.Object, row int64, record value.Value) error {
			return send([]Row{{record, Origin{table.URL(ds.d.Data, file.Name), file.Version, row}}})
		})
	})
}
