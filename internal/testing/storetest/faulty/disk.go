// Package faulty is an in-memory object store whose every call can be watched,
// held up or made to fail. Open it with blobstore.FromBucket. It starts no
// goroutine and uses no randomness, so it suits deterministic simulation.
package faulty

import (
	"bytes"
	"context"
	"crypto/md5"
	"io"
	"slices"
	"sync"
	"time"

	"gocloud.dev/blob"
)

// Kind is a kind of storage call.
type Kind int

// The kinds of call. Create is a write on condition that the name is free.
const (
	Read Kind = iota
	List
	Stat
	Put
	Create
	Delete
)

func (k Kind) String() string {
	return [...]string{"Read", "List", "Stat", "Put", "Create", "Delete"}[k]
}

// Op is one request. For List, which is one page, Name is the prefix.
type Op struct {
	Kind Kind
	Name string
}

// Fault is what goes wrong with a request.
type Fault int

const (
	// None lets the request through.
	None Fault = iota
	// Fail refuses it with [ErrInjected], which is not retried.
	Fail
	// Throttle refuses it with an error that is retried.
	Throttle
	// ShortRead ends a Read's body half way. It does nothing to other kinds.
	ShortRead
	// FailAfter carries the request out and then reports an error that is retried.
	FailAfter
)

// Disk holds the objects that all its buckets share.
type Disk struct {
	mu      sync.Mutex
	now     func() time.Time
	objects map[string]*object
	names   []string // sorted
}

type object struct {
	content  *io.SectionReader
	md5      []byte // nil if it was mounted
	modified time.Time
}

// New returns an empty disk.
func New() *Disk {
	return &Disk{now: time.Now, objects: map[string]*object{}}
}

// SetClock sets where the times of later writes come from.
func (d *Disk) SetClock(now func() time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.now = now
}

// Bucket returns a view of the disk that calls hook, if it is not nil, before
// each request takes effect. The hook may block, and may be called concurrently.
// A request whose context ends meanwhile has no effect.
func (d *Disk) Bucket(hook func(ctx context.Context, op Op) Fault) *blob.Bucket {
	return blob.NewBucket(&bucket{disk: d, hook: hook})
}

func (d *Disk) load(name string) (*object, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if obj, ok := d.objects[name]; ok {
		return obj, nil
	}
	return nil, errNotFound
}

// Mount adds an object that is read from content when it is asked for, and so
// need not fit in memory. It has no MD5, and always the same time.
func (d *Disk) Mount(name string, content *io.SectionReader) {
	_ = d.store(name, &object{content: content, modified: time.Unix(1, 0)}, false) // only a condition can fail
}

func (d *Disk) write(name string, data []byte, ifAbsent bool) error {
	sum := md5.Sum(data)
	return d.store(name, &object{content: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), md5: sum[:]}, ifAbsent)
}

// store gives the object the present time, unless it has one.
func (d *Disk) store(name string, obj *object, ifAbsent bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i, exists := slices.BinarySearch(d.names, name); !exists {
		d.names = slices.Insert(d.names, i, name)
	} else if ifAbsent {
		return errExists
	}
	if obj.modified.IsZero() {
		obj.modified = d.now()
	}
	d.objects[name] = obj
	return nil
}

func (d *Disk) remove(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	i, exists := slices.BinarySearch(d.names, name)
	if !exists {
		return errNotFound
	}
	d.names = slices.Delete(d.names, i, i+1)
	delete(d.objects, name)
	return nil
}
