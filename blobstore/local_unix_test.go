//go:build unix

package blobstore

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestLocalOddFiles(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	s := open(t, dir)
	putNames(t, s, "sub/a", "sub/"+tempPrefix+"1")
	putNames(t, open(t, outside), "b")
	for link, target := range map[string]string{"broken": "nowhere", "file": "sub/a", "linked": outside, "self": "self", "sub/up": ".."} {
		check(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	wantListing(t.Context(), t, s, ListOptions{}, "broken", "file", "linked/b", "self", "sub/a")
	_, err := s.ReadAll(t.Context(), "broken")
	wantError(t, err, nil, "broken", "nowhere")
	_, err = s.ReadAll(t.Context(), "pipe")
	wantError(t, err, ErrNotFound)

	if prefix, ok := open(t, filepath.Join(outside, "new")).Within(s.Sub("linked")); !ok || prefix != "new/" {
		t.Errorf("Within through a link gave %q, %v", prefix, ok)
	}

	abandoned := filepath.Join(dir, "sub", tempPrefix+"1")
	check(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-2*abandonedAfter)))
	check(t, s.Delete(t.Context(), "sub/a"))
	_, err = os.Stat(abandoned)
	wantError(t, err, fs.ErrNotExist)
}

func TestLocalUnreadableFolder(t *testing.T) {
	if os.Getuid() == 0 {
		rerunUnprivileged(t) // root can read every folder
		return
	}
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "locked"), 0))
	_, err := listNames(t.Context(), open(t, dir), ListOptions{})
	wantError(t, err, ErrDenied, "locked")
}

// rerunUnprivileged runs a test as the user nobody, from a copy of the test binary that this user can reach.
func rerunUnprivileged(t *testing.T) {
	const nobody = 65534
	self, err := os.Executable()
	check(t, err)
	program, err := os.ReadFile(self)
	check(t, err)
	dir, err := os.MkdirTemp("/tmp", "chunkdex-") // root's own TMPDIR may be closed to others
	check(t, err)
	defer os.RemoveAll(dir)
	check(t, os.WriteFile(filepath.Join(dir, "test"), program, 0o700))
	check(t, os.Chown(filepath.Join(dir, "test"), nobody, nobody))
	check(t, os.Chown(dir, nobody, nobody))

	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Dir = dir
	cmd.Env = []string{"TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("as user %d: %v\n%s", nobody, err, output)
	}
}

func TestLocalNamesStayInside(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "root"))
	putNames(t, s, "a")
	for _, name := range []string{"../a", "b/../../a", "/a", "b//a", "./a", "b/"} {
		wantError(t, s.Put(t.Context(), name, nil), nil, "cannot have")
	}
	_, err := listNames(t.Context(), s.Sub(".."), ListOptions{})
	wantError(t, err, nil, "cannot have")
}

func TestLocalOverwriteInPlace(t *testing.T) {
	dir := t.TempDir()
	s, path, stamp := open(t, dir), filepath.Join(dir, "a"), time.Unix(1e9, 0)
	overwrite := func() {
		check(t, os.WriteFile(path, []byte("same size"), 0o600))
		check(t, os.Chtimes(path, stamp, stamp))
	}
	overwrite()
	for range 10 {
		obj, err := s.Stat(t.Context(), "a")
		check(t, err)
		stream, err := s.Stream(t.Context(), "a", obj.Version, Range{0, obj.Size})
		check(t, err)
		overwrite()
		_, err = io.ReadAll(stream)
		wantError(t, err, ErrChanged)
		check(t, stream.Close())
	}
}

func TestLocalPublishingWithoutLinks(t *testing.T) {
	dir := t.TempDir()
	putNames(t, open(t, dir), "first", "second")
	check(t, renameNew(filepath.Join(dir, "first"), filepath.Join(dir, "a")))
	wantError(t, renameNew(filepath.Join(dir, "second"), filepath.Join(dir, "a")), fs.ErrExist)
}
