package indexer

import (
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// lacking gathers the files that have rows and none of the key and token columns.
// No lookup of an id can find those rows, and the cause may be a header that was misread.
type lacking struct {
	mu    sync.Mutex
	files int64
	named []string
}

// add does nothing on a nil receiver.
func (l *lacking) add(m *manifest.Manifest, file invindex.File, columns *schema.Schema) {
	if l == nil || file.State != invindex.Indexed || file.Rows == 0 {
		return
	}
	keyed := false
	for _, index := range kinds.Active(m) {
		if index.Kind == kinds.All {
			return
		} else if kinds.Searchable(index) {
			if _, found := columns.Find(index.Columns[0]); found {
				return
			}
			keyed = true
		}
	}
	if !keyed {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files++; len(l.named) < advice.MostNamed {
		l.named = append(l.named, file.Name)
	}
}

func (l *lacking) warnings(d *dataset.Dataset) []string {
	if l.files == 0 {
		return nil
	}
	var named []string
	for _, name := range slices.Sorted(slices.Values(l.named)) {
		named = append(named, d.Data.URL(name))
	}
	return []string{advice.Tag("some files have none of the key or token columns, so no id is found in them: "+
		strings.Join(advice.FirstFew(named, l.files), ", "), advice.SeeFile)}
}
