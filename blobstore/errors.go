package blobstore

import (
	"errors"
	"io/fs"
)

// Errors to test for with [errors.Is]. Each comes wrapped with the object's URL.
var (
	// ErrNotFound means that the store answered, and has no such object.
	ErrNotFound = errors.New("no such object")
	// ErrChanged means that the pinned version is gone or was replaced.
	ErrChanged = errors.New("the object was replaced or deleted")
	// ErrExists means that Create found the name taken.
	ErrExists = errors.New("the object already exists")
	// ErrDenied means that credentials are missing, wrong or not enough.
	ErrDenied = errors.New("access denied")
	// ErrNoBucket means that the bucket, or a local store's folder, is missing.
	ErrNoBucket = errors.New("no such bucket or folder")
	// ErrArchived means that the object must be restored before it is read.
	ErrArchived = errors.New("the object is archived")
	// ErrForeignReply means that a reply is not the store's, but perhaps a proxy's.
	// It says nothing of the object, and above all not that it is gone.
	ErrForeignReply = errors.New("something other than the store seems to be answering")
	// ErrTruncated means that a range passes the object's end.
	ErrTruncated = errors.New("the range passes the object's end")
)

var errNoName = errors.New("the object's name is empty")

// fail names the operation and the object in err, which may be nil. Its type tells the store's faults from a caller's.
func (s *Store) fail(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: s.URL(name), Err: err}
}
