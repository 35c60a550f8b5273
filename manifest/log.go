package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"sync"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

const (
	folder = "manifests/"
	// copyName holds a best-effort copy of the newest manifest, which a cold
	// reader fetches beside the listing to save a round trip.
	copyName = "latest.manifest"
	// Names count down from maxVersion, so that the newest is listed first.
	maxVersion = 999_999_999_999
)

var manifestName = regexp.MustCompile(`^` + folder + `(\d{12})\.manifest$`)

// Errors of reading.
var (
	ErrNoIndex   = errors.New("there is no index")
	ErrNoVersion = errors.New("there is no such version")
)

func nameOf(version int64) string { return fmt.Sprintf("%s%012d.manifest", folder, maxVersion-version) }

// VersionOf returns the version that an object's name stands for, or 0.
func VersionOf(name string) int64 {
	match := manifestName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	countdown, _ := strconv.ParseInt(match[1], 10, 64) // twelve digits always parse
	return maxVersion - countdown
}

// A Log is the manifests of one index. It is safe for concurrent use.
type Log struct {
	objects *blobstore.Store

	mu   sync.Mutex
	last held
}

// held is a manifest with what a listing says of its object, by which it is
// told from one of the same number in an index that was made anew.
type held struct {
	manifest *Manifest
	size     int64
	tag      string // empty until it has been listed
}

// NewLog returns the log of the index in objects.
func NewLog(objects *blobstore.Store) *Log { return &Log{objects: objects} }

// Last returns the newest manifest that this Log has seen, or nil. It makes no request.
func (l *Log) Last() *Manifest { return l.held().manifest }

func (l *Log) held() held {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// hold remembers h unless a newer manifest has been seen since was.
func (l *Log) hold(was, h held) *Manifest {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last.manifest == was.manifest || l.last.manifest == nil || h.manifest != nil && h.manifest.Version > l.last.manifest.Version {
		l.last = h
	}
	return h.manifest
}

// list yields the manifests' objects, newest first.
func (l *Log) list(ctx context.Context, limit int) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		for object, err := range l.objects.List(ctx, blobstore.ListOptions{Prefix: folder, Limit: limit}) {
			if (err != nil || VersionOf(object.Name) > 0) && !yield(object, err) {
				return
			}
		}
	}
}

// newest lists the newest manifest; its name is empty if there is none.
func (l *Log) newest(ctx context.Context) (blobstore.Object, error) {
	for object, err := range l.objects.List(ctx, blobstore.ListOptions{Prefix: folder, Limit: 1}) {
		if err == nil && VersionOf(object.Name) == 0 { // something else is in the folder
			for object, err := range l.list(ctx, 0) {
				return object, err
			}
			break
		}
		return object, err
	}
	return blobstore.Object{}, nil
}

// Latest returns a version at least as new as every commit that finished
// before the call. It takes one round trip, or two after another's commit.
func (l *Log) Latest(ctx context.Context) (m *Manifest, err error) {
	for range 8 {
		// The newest manifest is never deleted, so one that is missing has been overtaken.
		if m, err = l.latest(ctx); !errors.Is(err, invindex.ErrMissing) {
			break
		}
	}
	return m, err
}

func (l *Log) latest(ctx context.Context) (*Manifest, error) {
	was := l.held()
	known := was
	var copying sync.WaitGroup
	if was.manifest == nil {
		copying.Go(func() { known, _ = l.read(ctx, copyName) }) // the copy may be missing or damaged
	}
	object, err := l.newest(ctx)
	copying.Wait()
	if err != nil {
		return nil, err
	}
	version := VersionOf(object.Name)
	switch {
	case known.manifest == nil:
	case known.manifest.Version == version && known.size == object.Size && (known.tag == "" || known.tag == object.Version):
		known.tag = object.Version
		return l.hold(was, known), nil
	case known.manifest.Version > version && was.manifest == nil:
		// It was committed after the listing, or its manifest has been lost.
		return l.hold(was, known), nil
	case known.manifest.Version > version:
		l.hold(was, held{})
		return l.latest(ctx)
	}
	if version == 0 {
		return nil, fmt.Errorf("%w at %s", ErrNoIndex, l.objects.URL(""))
	}
	fresh, err := l.readListed(ctx, object)
	if err != nil {
		return nil, err
	}
	fresh.tag = object.Version
	return l.hold(was, fresh), nil
}

func (l *Log) read(ctx context.Context, name string) (held, error) {
	data, err := l.objects.ReadAll(ctx, name)
	return l.parse(name, data, err)
}

// readListed reads the very object that was listed. Once a vacuum has freed its
// name, a stalled writer may put there a manifest that was never committed.
func (l *Log) readListed(ctx context.Context, object blobstore.Object) (held, error) {
	parts, err := l.objects.ReadRanges(ctx, object.Name, object.Version, []blobstore.Range{{Length: min(object.Size, maxDecoded)}})
	if errors.Is(err, blobstore.ErrTruncated) { // a shorter one has its name
		err = blobstore.ErrNotFound
	}
	return l.parse(object.Name, bytes.Join(parts, nil), err)
}

// parse takes the result of reading a manifest's object.
func (l *Log) parse(name string, data []byte, err error) (held, error) {
	var m *Manifest
	if err == nil {
		m, err = decode(data)
	}
	if err == nil && name != copyName && name != nameOf(m.Version) {
		err = wire.Corrupt("it holds version %d", m.Version)
	}
	if err != nil {
		return held{}, invindex.Blame(l.objects, name, err)
	}
	return held{manifest: m, size: int64(len(data))}, nil
}

// At returns a version that has not expired as of latest.
func (l *Log) At(ctx context.Context, latest *Manifest, version int64) (*Manifest, error) {
	if checkpoint := latest.Thinned.Find(version); checkpoint != nil {
		return l.readCheckpoint(ctx, checkpoint)
	}
	if version < latest.Oldest || version > latest.Version {
		return nil, latest.noVersion(version)
	}
	if version == latest.Version {
		return latest, nil
	}
	h, err := l.read(ctx, nameOf(version))
	return h.manifest, err
}
