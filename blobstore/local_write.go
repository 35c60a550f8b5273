package blobstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// tempPrefix starts the names of files that are still being written.
	tempPrefix = ".chunkdex-tmp-"
	// abandonedAfter is the age at which such a file's writer is taken for dead.
	// If it is alive after all, its write fails.
	abandonedAfter = 24 * time.Hour
)

func (b *localBackend) put(_ context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	path, err := b.path(key)
	if err != nil {
		return err
	}
	if err = publish(path, content, ifAbsent); isMissing(err) {
		return err // It is a folder on the way that is amiss, not the object.
	}
	return localError(err)
}

// publish writes a temporary file and gives it its name once it is on disk.
func publish(path string, content *io.SectionReader, ifAbsent bool) error {
	dir := filepath.Dir(path)
	if err := makeFolder(dir); err != nil {
		return err
	}
	temp := filepath.Join(dir, tempPrefix+rand.Text())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		if ifAbsent {
			err = linkNew(temp, path)
		} else {
			err = os.Rename(temp, path)
		}
	}
	_ = os.Remove(temp) // It is gone already after a rename.
	if err == nil {
		syncFolder(dir)
	}
	return err
}

// linkNew gives temp the name path, unless that is taken.
func linkNew(temp, path string) error {
	err := os.Link(temp, path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = renameNew(temp, path) // FAT and some network mounts have no hard links.
	}
	if errors.Is(err, fs.ErrExist) {
		return ErrExists
	}
	return err
}

// makeFolder is os.MkdirAll, made to outlast a power cut.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !isMissing(err) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncFolder(parent)
	return nil
}

// syncFolder puts a folder's names on disk, on the systems that can.
func syncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

func (b *localBackend) delete(_ context.Context, key string) error {
	path, err := b.path(key)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err != nil || info.IsDir() {
		return localError(err)
	}
	b.sweep(filepath.Dir(path))
	return localError(os.Remove(path))
}

// sweep removes, once, the temporary files that dead writers left in dir.
// Listings hide them, so nobody else would.
func (b *localBackend) sweep(dir string) {
	if _, done := b.swept.LoadOrStore(dir, true); done {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
