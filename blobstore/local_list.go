package blobstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// seeks is false because every part would read the same folders again.
func (b *localBackend) seeks() bool { return false }

// A walk is the cursor of a local listing: the open folders, outermost first.
type walk struct {
	backend *localBackend
	query   pageQuery
	folders []folder
}

type folder struct {
	info fs.FileInfo
	keys []string // still to visit, in order; those of subfolders end in a slash
}

func (b *localBackend) list(ctx context.Context, q pageQuery) (page, error) {
	w, resuming := q.cursor.(*walk)
	if !resuming {
		w = &walk{backend: b, query: q}
		if err := w.start(); err != nil {
			return page{}, err
		}
	}
	var objects []Object
	for len(w.folders) > 0 {
		top := &w.folders[len(w.folders)-1]
		if len(top.keys) == 0 {
			w.folders = w.folders[:len(w.folders)-1]
			continue
		}
		if len(objects) == q.limit {
			return page{objects, w}, nil
		}
		key := top.keys[0]
		top.keys = top.keys[1:]
		err := ctx.Err()
		if err != nil {
			return page{}, err
		}
		if strings.HasSuffix(key, "/") {
			err = localError(w.enter(key))
		} else {
			var obj Object
			if obj, err = w.describe(ctx, key); err == nil {
				objects = append(objects, obj)
			}
		}
		// What was deleted since its folder was read is simply not there.
		if err != nil && !errors.Is(err, ErrNotFound) {
			return page{}, err
		}
	}
	return page{objects: objects}, nil
}

func (w *walk) start() error {
	if err := w.backend.checkRoot(); err != nil {
		return err
	}
	if dir, _ := path.Split(w.query.prefix); dir != "" {
		if _, err := w.backend.path(strings.TrimSuffix(dir, "/")); err != nil {
			return err
		}
	}
	return localError(w.enter(""))
}

func (w *walk) path(key string) string {
	return filepath.Join(w.backend.root, filepath.FromSlash(key))
}

func (w *walk) describe(ctx context.Context, key string) (Object, error) {
	file := w.path(key)
	info, err := statFollowing(file)
	if err != nil {
		return Object{}, localError(err)
	}
	return describe(ctx, key, file, info)
}

// enter opens the folder dir, unless a link has led back to one that is open.
func (w *walk) enter(dir string) error {
	info, err := os.Stat(w.path(dir))
	if err != nil || !info.IsDir() {
		return err
	}
	if slices.ContainsFunc(w.folders, func(f folder) bool { return os.SameFile(f.info, info) }) {
		return nil
	}
	keys, err := w.children(dir)
	w.folders = append(w.folders, folder{info, keys})
	return err
}

// children returns the wanted keys in dir. With a slash after each folder,
// their order is that of the whole names below them.
func (w *walk) children(dir string) ([]string, error) {
	q := w.query
	if rest, ok := strings.CutPrefix(q.prefix, dir); ok {
		if next, _, deeper := strings.Cut(rest, "/"); deeper {
			return []string{dir + next + "/"}, nil
		}
	}
	entries, err := os.ReadDir(w.path(dir))
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, entry := range entries {
		key, isDir := dir+entry.Name(), entry.IsDir()
		if !isDir && !entry.Type().IsRegular() {
			info, err := os.Stat(w.path(key))
			isDir = err == nil && info.IsDir()
		}
		if isDir {
			key += "/"
		}
		hidden := strings.HasPrefix(entry.Name(), tempPrefix) || w.backend.sidecars && strings.HasSuffix(key, ".attrs")
		reached := key > q.after || isDir && strings.HasPrefix(q.after, key)
		if !hidden && reached && strings.HasPrefix(key, q.prefix) && !hasAnyPrefix(key, q.skip) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}
