package faulty

import (
	"context"
	"io/fs"
)

// Load returns a disk with a copy of a file tree. Versions come from content,
// so an index in the tree is as current as when it was stored.
func Load(ctx context.Context, tree fs.FS) (*Disk, error) {
	d := New()
	bucket := d.Bucket(nil)
	defer bucket.Close()
	return d, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return bucket.WriteAll(ctx, name, content, nil)
	})
}
