package chunkdex

import (
	"context"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source"
)

// pendingKeys returns the keys of the files in one folder of a bucket that are
// new, changed or gone. It is for an event that names a folder and not its files,
// as when Data Lake Storage renames one. folder is a key that ends in a slash.
// Only that folder is listed, and nothing is if it can hold none of the dataset.
func (ds *Dataset) pendingKeys(ctx context.Context, bucket, folder string) ([]string, error) {
	own, prefix := ds.Bucket()
	var only source.Globs
	if _, inside := ds.FileName(bucket, folder+"file"); inside && folder != prefix {
		only = source.Globs{globEscaper.Replace(folder[len(prefix):])}
	} else if own != bucket || !strings.HasPrefix(prefix, folder) {
		return nil, nil
	}
	keys, err := dataset.WithLatest(ctx, ds.d, func(s *dataset.Snapshot) (keys []string, err error) {
		comparison := dataset.Comparison{Snapshot: func() (*dataset.Snapshot, error) { return s, nil }, Only: only}
		for d, err := range ds.d.Compare(ctx, comparison) {
			if err != nil {
				return nil, err
			}
			keys = append(keys, prefix+d.Now.Name)
		}
		return keys, nil
	})
	return keys, public(ds.d.Data, err)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
