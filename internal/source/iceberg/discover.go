package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

const (
	maxMetadataBytes = 256 << 20
	hintName         = Folder + "version-hint.text"
	// mostOldest is how many of the oldest metadata files are checked for being another table's.
	mostOldest = 8
)

// A table with no catalog commits by renaming a file to vN, so the highest is current. A
// catalog writes NNNNN-uuid and then points at it, which may fail and leave the file behind.
var versionedName = regexp.MustCompile(`^` + Folder + `(?:v(\d{1,18})|(\d{1,18})-[^/]*?)(?:\.gz)?\.metadata\.json(?:\.gz)?$`)

// IsMetadata reports whether a name is that of a metadata file.
func IsMetadata(name string) bool {
	return strings.HasSuffix(name, ".metadata.json") || strings.HasSuffix(name, ".metadata.json.gz")
}

// A version is a metadata file with its number.
type version struct {
	blobstore.Object
	number  int64
	renamed bool // it is named vN
}

func versionOf(object blobstore.Object) (version, bool) {
	match := versionedName.FindStringSubmatch(object.Name)
	if match == nil {
		return version{}, false
	}
	number, _ := strconv.ParseInt(match[1]+match[2], 10, 64) // eighteen digits always parse
	return version{object, number, match[1] != ""}, true
}

// probes returns the beginnings of the names under which a successor to a metadata file would
// appear: a rival, the next version, or the first of a table that has been made in its place.
func probes(name string) []string {
	v, _ := versionOf(blobstore.Object{Name: name})
	form := Folder + "%05d-"
	if v.renamed {
		form = Folder + "v%d."
	}
	own := name[:len(Folder)+strings.IndexAny(name[len(Folder):], ".-")+1]
	return slices.Compact([]string{Folder + "00000-", own, fmt.Sprintf(form, v.number+1)})
}

// proof identifies the metadata files among some objects that a file's probes find.
func proof(name string, objects []blobstore.Object) string {
	var found []string
	for _, object := range objects {
		if IsMetadata(object.Name) && slices.ContainsFunc(probes(name), func(start string) bool { return strings.HasPrefix(object.Name, start) }) {
			found = append(found, object.Name+" "+object.Version)
		}
	}
	slices.Sort(found)
	return strings.Join(found, "\n")
}

// probe returns the proof of a metadata file as things are now, in one round trip.
func (l log) probe(ctx context.Context, name string) (string, error) {
	starts := probes(name)
	found := make([][]blobstore.Object, len(starts))
	g, ctx := errgroup.WithContext(ctx)
	for i, start := range starts {
		g.Go(func() (err error) {
			found[i], err = syncx.Collect(l.Data.List(ctx, blobstore.ListOptions{Prefix: start}))
			return err
		})
	}
	err := g.Wait()
	return proof(name, slices.Concat(found...)), err
}

// discover finds the current metadata by listing its folder.
func (l log) discover(ctx context.Context) (position, error) {
	var versions []version
	var objects []blobstore.Object
	hinted := false
	// Most of the folder is manifests, whose names begin with a UUID.
	splits := func() []string { return []string{Folder + "1", Folder + "6", Folder + "b"} }
	for object, err := range l.Data.List(ctx, blobstore.ListOptions{Prefix: Folder, Skip: []string{Folder + "snap-"}, Splits: splits}) {
		if err != nil {
			return position{}, err
		}
		if v, ok := versionOf(object); ok {
			versions, objects = append(versions, v), append(objects, object)
		}
		hinted = hinted || object.Name == hintName
	}
	if len(versions) == 0 {
		return position{}, errors.New("no file in " + Folder + " has the name of a version of the metadata; name the metadata file, or the table's catalog")
	}
	slices.SortStableFunc(versions, func(a, b version) int { return cmp.Compare(a.number, b.number) })
	chosen, guessed, err := l.choose(ctx, versions, hinted)
	if err != nil {
		return position{}, err
	}
	now := position{Name: chosen.Name, Proof: proof(chosen.Name, objects)}
	if now.content, err = l.Data.ReadAll(ctx, chosen.Name); err != nil {
		return now, err
	}
	if len(now.content) == 0 {
		return now, errors.New(chosen.Name + " is empty")
	}
	if guessed {
		now.warnings = []string{fmt.Sprintf("the Iceberg table's current metadata is a guess: %s has the highest number, but only its catalog knows whether that commit succeeded", chosen.Name)}
	}
	if slices.ContainsFunc(versions, func(v version) bool { return !v.renamed }) {
		err = l.checkOneTable(ctx, now, versions)
	}
	return now, err
}

// choose returns the highest of some versions, which are in order.
func (l log) choose(ctx context.Context, versions []version, hinted bool) (chosen version, guessed bool, err error) {
	chosen = versions[len(versions)-1]
	highest := versions[slices.IndexFunc(versions, func(v version) bool { return v.number == chosen.number }):]
	if slices.ContainsFunc(versions, func(v version) bool { return v.renamed != chosen.renamed }) {
		// A table that a catalog takes over is numbered afresh.
		return chosen, false, fmt.Errorf("%s has files named both as a catalog names them and as a table without one does, "+
			"so it is not plain which is current; name the metadata file, or the table's catalog", Folder)
	}
	if hinted && (!chosen.renamed || len(highest) > 1) {
		hint, err := l.Data.ReadAll(ctx, hintName)
		if err != nil {
			return chosen, false, err
		}
		stem := path.Base(strings.TrimSpace(string(hint)))
		for _, v := range highest {
			if name := path.Base(v.Name); name == stem || strings.HasPrefix(name, stem+".") {
				return v, false, nil
			}
		}
	}
	if len(highest) > 1 {
		return chosen, false, fmt.Errorf("%s and %s both have the highest number, and only the table's catalog knows which is current; "+
			"name the metadata file, or the catalog", highest[0].Name, highest[1].Name)
	}
	return chosen, !chosen.renamed, nil
}

// checkOneTable refuses a folder in which a table was dropped and made again, since
// the highest number may then be the old table's. The oldest files show it.
func (l log) checkOneTable(ctx context.Context, now position, versions []version) error {
	chosen, err := parseMetadata(now.Name, now.content)
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	for _, v := range versions[:min(len(versions), mostOldest)] {
		if v.number > versions[0].number || v.Name == now.Name {
			continue
		}
		g.Go(func() error {
			content, err := l.Data.ReadAll(ctx, v.Name)
			if errors.Is(err, blobstore.ErrNotFound) { // old versions are deleted as new ones come
				return nil
			} else if err != nil {
				return err
			}
			if other, err := parseMetadata(v.Name, content); err == nil && other.UUID != "" && other.UUID != chosen.UUID {
				return fmt.Errorf("%s and %s belong to different tables; name the metadata file, or the table's catalog", v.Name, now.Name)
			}
			return nil
		})
	}
	return g.Wait()
}

func gunzip(content []byte) ([]byte, error) {
	if !bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		return content, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return readBounded(r)
}

func readBounded(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxMetadataBytes+1))
	if len(content) > maxMetadataBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d MiB", maxMetadataBytes>>20)
	}
	return content, err
}
