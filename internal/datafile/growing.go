package datafile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A log that is being written has a new version every moment, so no read of it can be pinned.
// It is read without a pin instead, and a checksum shows that what was read has stayed as it was.

// following takes the results of open, and lets a local file of text grow.
func (f *File) following(ctx context.Context, file chunks.File, format chunks.Format, err error) (chunks.File, chunks.Format, error) {
	path, local := localPath(f.Store.URL(f.Name))
	switch {
	case !local:
	case err == nil && format == text.Format && file == (pinned{f.Store, f.Object}):
		return growing{file, path}, format, nil
	case errors.Is(err, blobstore.ErrChanged):
		if now, statErr := f.Store.Stat(ctx, f.Name); statErr == nil && now.Size > f.Size && isText(f.Name, path, now.Size) {
			f.Object = now
			return growing{pinned{f.Store, now}, path}, text.Format, nil
		}
	}
	return file, format, err
}

func localPath(uri string) (path string, local bool) {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return "", false
	}
	if rest := strings.TrimPrefix(parsed.Path, "/"); filepath.VolumeName(rest) != "" {
		return rest, true
	}
	return parsed.Path, true
}

func isText(name, path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	n := min(size, detectBytes)
	head, tail := make([]byte, n), make([]byte, n)
	_, headErr := file.ReadAt(head, 0)
	_, tailErr := file.ReadAt(tail, size-n)
	return headErr == nil && tailErr == nil && detect(name, head, tail) == text.Format
}

// growing is a file whose stream, which must be of all of it, may go on past its size.
type growing struct {
	chunks.File
	path string
}

func (g growing) Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error) {
	t := &follower{path: g.path, size: r.Length, sum: xxh3.New()}
	var err error
	if t.body, err = g.File.Stream(ctx, r); errors.Is(err, blobstore.ErrChanged) {
		err = t.unpin()
	}
	return t, err
}

// A follower reads one version of a file until that is gone, and then the file as it is.
type follower struct {
	path string
	size int64 // to read
	read int64
	sum  *xxh3.Hasher // of what has been read
	body io.ReadCloser
	file *os.File // once the version is gone
}

func (t *follower) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	t.read += int64(n)
	_, _ = t.sum.Write(p[:n]) // it never fails
	switch {
	case t.file == nil && errors.Is(err, blobstore.ErrChanged):
		err = t.unpin()
	case t.file != nil && errors.Is(err, io.EOF) && (t.read < t.size || !t.unchanged()):
		err = blobstore.ErrChanged
	}
	return n, err
}

// unpin goes on in the file as it is now, if that is longer and begins with what has been read.
func (t *follower) unpin() (err error) {
	if t.file, err = os.Open(t.path); err != nil {
		return blobstore.ErrChanged
	}
	info, err := t.file.Stat()
	if err != nil || info.Size() <= t.size || !t.unchanged() {
		return errors.Join(blobstore.ErrChanged, t.file.Close())
	}
	if t.body != nil {
		t.body.Close()
	}
	t.size = t.wholeLines(info.Size())
	t.body = io.NopCloser(io.NewSectionReader(t.file, t.read, t.size-t.read))
	return nil
}

// wholeLines returns the file's size without a last line that is still being written.
func (t *follower) wholeLines(size int64) int64 {
	const longest = 1 << 20
	tail := make([]byte, min(size-t.size, longest))
	start := size - int64(len(tail))
	n, _ := t.file.ReadAt(tail, start) // reading it again reports a failure
	end := bytes.LastIndexByte(tail[:n], '\n')
	if info, err := t.file.Stat(); end >= 0 && err == nil && info.Size() > size {
		return start + int64(end) + 1
	}
	return size
}

// unchanged reports whether the file still begins with what has been read.
func (t *follower) unchanged() bool {
	again := xxh3.New()
	n, err := io.Copy(again, io.NewSectionReader(t.file, 0, t.read))
	return err == nil && n == t.read && again.Sum128() == t.sum.Sum128()
}

func (t *follower) Close() error {
	if t.file != nil {
		t.file.Close()
	}
	return t.body.Close()
}
