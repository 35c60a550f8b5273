//go:build unix

package blobstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// changeStamp returns a file's inode and its change time, which unlike the
// modification time cannot be set back.
func changeStamp(info fs.FileInfo) (changed time.Time, inode uint64) {
	st := info.Sys().(*syscall.Stat_t)
	return time.Unix(changeTime(st).Unix()), st.Ino
}

// renameNew renames temp unless path exists. It locks the folder meanwhile,
// with a lock that dies with its process.
func renameNew(temp, path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return os.NewSyscallError("the file system has neither hard links nor locks: flock", err)
	}
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	} else if !isMissing(err) {
		return err
	}
	return os.Rename(temp, path)
}
