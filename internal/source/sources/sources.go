// Package sources is the registry of sources. A new one is a package that
// implements source.Source, and a line here.
package sources

import (
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/folder"
)

// Folder names the source of a plain folder of files.
const Folder = "folder"

// Registry has a way to open each source, by the name that a manifest stores. Opening makes no request.
var Registry = map[string]func(data *blobstore.Store) source.Source{
	Folder: folder.Open,
}
