package blobstore

import (
	"io/fs"
	"syscall"
	"time"
)

// changeStamp returns a file's modification time, and its creation time in
// place of an inode: os.Stat gives no change time on Windows.
func changeStamp(info fs.FileInfo) (changed time.Time, inode uint64) {
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime
	return info.ModTime(), uint64(created.Nanoseconds())
}

// renameNew renames temp unless path exists.
func renameNew(temp, path string) error {
	from, err := syscall.UTF16PtrFromString(temp)
	if err != nil {
		return err
	}
	to, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return syscall.MoveFile(from, to)
}
