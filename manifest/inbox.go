package manifest

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// The inbox holds notes: changes that wait for whoever commits next.
const inbox = "inbox/"

var noteName = regexp.MustCompile(`^` + inbox + `[0-9a-f]{16}-([0-9a-f]{12})-[A-Z2-7]{16}\.(note|probe)$`)

func inboxName(base int64, ending string) string {
	return fmt.Sprintf("%s%016x-%s.%s", inbox, uint64(time.Now().UnixNano()), invindex.NewID(base), ending)
}

func noteBase(name string) (base int64, ours bool) {
	match := noteName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	base, err := strconv.ParseInt(match[1], 16, 64)
	return base, err == nil
}

// Owns reports whether a name within an index is one that chunkdex writes.
func Owns(name string) bool {
	_, note := noteBase(name)
	_, object := invindex.BaseOf(name)
	return note || object || name == copyName || name == source.StateName || VersionOf(name) > 0
}

// LeaveNote stores a note from a writer that last read version base, and
// returns its name. Names sort by time, which only decides whose turn it is.
func (l *Log) LeaveNote(ctx context.Context, base int64, content []byte) (string, error) {
	name := inboxName(base, "note")
	return name, l.objects.Put(ctx, name, wire.Seal(content, 0))
}

// Notes returns the names of the waiting notes, oldest first.
func (l *Log) Notes(ctx context.Context) (names []string, err error) {
	for object, err := range l.objects.List(ctx, blobstore.ListOptions{Prefix: inbox}) {
		if err != nil {
			return nil, err
		}
		if _, ours := noteBase(object.Name); ours && strings.HasSuffix(object.Name, ".note") {
			names = append(names, object.Name)
		}
	}
	return names, nil
}

// ReadNote returns a note's content.
func (l *Log) ReadNote(ctx context.Context, name string) ([]byte, error) {
	content, err := l.objects.ReadAll(ctx, name)
	if err == nil {
		content, err = wire.Unseal(content, 0)
	}
	return content, invindex.Blame(l.objects, name, err)
}

// RemoveNote deletes a note. That is always safe: its writer acknowledges
// nothing until a manifest says that the note was taken.
func (l *Log) RemoveNote(ctx context.Context, name string) error { return l.objects.Delete(ctx, name) }
