package blobstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

// localBackend keeps each object as a plain file. It stands in for fileblob,
// whose create-if-absent is not atomic across processes.
type localBackend struct {
	root     string
	sidecars bool     // fileblob shares the folder, and its .attrs files are not objects
	swept    sync.Map // the folders that were cleared of abandoned files
}

type localScheme struct{}

func (localScheme) locate(p place, host, path string) (place, string, error) {
	remote := host != "" && host != "localhost"
	switch {
	case host == ".":
		return localPlace("./" + path)
	case remote && filepath.Separator == '/':
		return p, "", fmt.Errorf("file://%s/%s names a host: write file:///%[1]s/%[2]s for an absolute path", host, path)
	case remote:
		return localPlace("//" + host + "/" + path)
	case filepath.VolumeName(path) != "":
		return localPlace(path)
	}
	return localPlace("/" + path)
}

func localPlace(dir string) (place, string, error) {
	abs, err := filepath.Abs(filepath.FromSlash(dir))
	return place{scheme: "file", root: asFolder(filepath.ToSlash(abs))}, "", err
}

func (localScheme) open(_ context.Context, s *Store, opts Options) error {
	s.client, s.backend = newClient(opts), &localBackend{root: filepath.FromSlash(s.place.root)}
	return nil
}

// resolveLinks resolves the symbolic links in as much of a folder's path as exists.
func resolveLinks(folder string) string {
	missing := ""
	for dir := filepath.Clean(folder); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return asFolder(filepath.ToSlash(filepath.Join(resolved, missing)))
		}
		missing = filepath.Join(filepath.Base(dir), missing)
	}
	return folder
}

// adopt takes over the folder of a fileblob bucket, which gives away its
// path only in errors.
func (localScheme) adopt(s *Store, b *blob.Bucket, opts Options) bool {
	if !b.As(new(os.FileInfo)) {
		return false
	}
	absent := rand.Text()
	_, err := b.Attributes(context.Background(), absent)
	missing, ok := errors.AsType[*fs.PathError](err)
	if !ok || !strings.HasSuffix(missing.Path, absent) {
		return false
	}
	s.client = newClient(opts)
	dir, prefix := filepath.Split(strings.TrimSuffix(missing.Path, absent))
	s.startFromExisting(dir, prefix, true)
	return true
}

// Creatable returns a store whose local folder need not exist yet: it is empty
// until the first write makes it. Any other store is returned as it is.
func (s *Store) Creatable() *Store {
	local, ok := s.backend.(*localBackend)
	if !ok {
		return s
	}
	other := *s
	other.startFromExisting(local.root, s.prefix, local.sidecars)
	return &other
}

// startFromExisting roots s in the nearest folder that exists, since a prefix need not.
func (s *Store) startFromExisting(dir, prefix string, sidecars bool) {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !isMissing(err) {
			break
		}
		prefix = filepath.Base(dir) + "/" + prefix
	}
	s.place = place{scheme: "file", root: asFolder(filepath.ToSlash(dir))}
	s.backend, s.prefix = &localBackend{root: dir, sidecars: sidecars}, prefix
}

// path returns the file for a key, which must be the only way to spell it.
func (b *localBackend) path(key string) (string, error) {
	rel := filepath.FromSlash(key)
	if !filepath.IsLocal(rel) || rel == "." || filepath.ToSlash(filepath.Clean(rel)) != key {
		return "", errors.New(`a name in a local folder cannot have an empty, "." or ".." part`)
	}
	return filepath.Join(b.root, rel), nil
}

func (b *localBackend) checkRoot() error {
	info, err := os.Stat(filepath.Clean(b.root))
	switch {
	case isMissing(err):
		return fmt.Errorf("%w: check the path, and that its disk is mounted", ErrNoBucket)
	case err == nil && !info.IsDir():
		return fmt.Errorf("%w: this is a file; give the folder that holds it", ErrNoBucket)
	}
	return localError(err)
}

func (b *localBackend) stat(ctx context.Context, key string) (Object, error) {
	path, err := b.path(key)
	if err != nil {
		return Object{}, err
	}
	info, err := statFollowing(path)
	if err == nil {
		return describe(ctx, key, path, info)
	}
	if err := b.checkRoot(); err != nil {
		return Object{}, err
	}
	return Object{}, localError(err)
}

// statFollowing follows symbolic links. It describes a broken link as itself,
// so that the link is listed and reading it fails by name.
func statFollowing(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		if link, lerr := os.Lstat(path); lerr == nil {
			return link, nil
		}
	}
	return info, err
}

// describe returns a version that any later write will change. File times
// advance in ticks, so for a file changed in this tick it waits for the next.
func describe(ctx context.Context, key, path string, info fs.FileInfo) (Object, error) {
	for tries := 1; ; tries++ {
		if !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
			return Object{}, ErrNotFound
		}
		obj := Object{Name: key, Size: info.Size(), Version: fileVersion(info), Modified: info.ModTime()}
		changed, _ := changeStamp(info)
		tick := 20 * time.Millisecond
		if changed.Nanosecond() == 0 {
			tick = 2 * time.Second // The file system keeps only seconds, or even ones.
		}
		age := time.Since(changed)
		if age.Abs() >= tick {
			return obj, nil
		}
		err := syncx.Sleep(ctx, tick-age)
		if err == nil {
			info, err = statFollowing(path)
		}
		if err != nil {
			return Object{}, localError(err)
		}
		// A file that keeps changing gets a version that is already stale, which is safe.
		if fileVersion(info) == obj.Version || tries == 2 {
			return obj, nil
		}
	}
}

func fileVersion(info fs.FileInfo) string {
	changed, inode := changeStamp(info)
	facts := fmt.Appendf(make([]byte, 0, 80), "%x %x %x %x", info.Size(), info.ModTime().UnixNano(), changed.UnixNano(), inode)
	return fmt.Sprintf("%016x", xxh3.Hash(facts))
}

func (b *localBackend) get(_ context.Context, key, version string, r Range) (*response, error) {
	path, err := b.path(key)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO must not block.
	if isMissing(err) {
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("it is a link to %q, which is missing", target)
		}
	}
	if err != nil {
		return nil, localError(err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = ErrNotFound
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	if r.Length < 0 {
		r.Length = info.Size()
	}
	body := &fileBody{f, io.NewSectionReader(f, r.Offset, r.Length), version}
	return &response{body, r.Offset, info.Size(), fileVersion(info)}, nil
}

// fileBody reads a range of a file, which others may overwrite in place.
type fileBody struct {
	file    *os.File
	section *io.SectionReader
	version string // empty if not pinned
}

func (b *fileBody) Read(p []byte) (int, error) {
	n, err := b.section.Read(p)
	if n > 0 && b.version != "" {
		info, err := b.file.Stat()
		if err != nil {
			return 0, err
		}
		if fileVersion(info) != b.version {
			return 0, ErrChanged
		}
	}
	return n, err
}

func (b *fileBody) Close() error { return b.file.Close() }

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func localError(err error) error {
	switch {
	case isMissing(err):
		return ErrNotFound
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w: check the permissions of the file and its folders: %w", ErrDenied, err)
	}
	return err
}
