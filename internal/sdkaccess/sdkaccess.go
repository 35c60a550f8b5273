// Package sdkaccess gives this module's own programs what the SDK does not export. The SDK
// sets the functions as it is initialized. They take its types as any, since it imports this package.
package sdkaccess

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/value"
)

// RowValue returns the record of a chunkdex.Row, with the columns of its origin if they are asked for.
var RowValue func(row any, origin bool) value.Value

// PendingKeys returns the keys of the files that are new, changed or gone in one folder of a *chunkdex.Dataset's bucket.
var PendingKeys func(ctx context.Context, dataset any, bucket, folder string) ([]string, error)

// Describe outlines a *chunkdex.Dataset, which needs no index. To find the time
// column it reads at most maxScan bytes of the files that are not indexed.
var Describe func(ctx context.Context, dataset any, maxScan int64) (Outline, error)

// An Outline is what a search form needs to know of a dataset. Unlike a status, it seldom needs a listing.
type Outline struct {
	Data    string `json:"data"`
	Version int64  `json:"version"` // 0 if there is no index
	// What the version records.
	Files int64 `json:"files"`
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// TimeColumn is the one that a period applies to, if it is plain which.
	TimeColumn string `json:"time_column,omitempty"`
}
