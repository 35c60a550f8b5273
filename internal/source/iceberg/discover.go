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

// A sighting is what three short listings show of the metadata files around one.
type sighting struct {
	// first has the versions numbered 0, among which that of a table made in this one's place would appear.
	first []version
	// later has the file, its rivals and its successors, in order. All those numbered below reach are there.
	later []version
	reach int64
}

// probes returns the beginnings of the names in a sighting: those of the file's ten, and of the next.
func (v version) probes() []string {
	form := Folder + "%04d"
	if v.renamed {
		form = Folder + "v%.0d"
	}
	own := v.Name[:len(Folder)+strings.IndexAny(v.Name[len(Folder):], ".-")-1]
	return []string{own, fmt.Sprintf(form, v.number/10+1), Folder + "00000-"}
}

// sighting picks a file's sighting out of some versions.
func (v version) sighting(versions []version) sighting {
	s := sighting{reach: (v.number/10 + 2) * 10}
	for _, other := range versions {
		if other.number == 0 && !other.renamed {
			s.first = append(s.first, other)
		}
		if other.renamed == v.renamed && other.number >= v.number && other.number < s.reach {
			s.later = append(s.later, other)
		}
	}
	return s
}

// proof identifies some versions.
func proof(versions []version) (identity string) {
	for _, v := range versions {
		identity += v.Name + " " + v.Version + "\n"
	}
	return identity
}

func compareVersions(a, b version) int {
	return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.Name, b.Name))
}

// at returns the position of a version that has been chosen, without its content.
func at(chosen version, versions []version, guessed bool) position {
	s := chosen.sighting(versions)
	now := position{Name: chosen.Name, Proof: proof(s.later), First: proof(s.first), Guessed: guessed}
	if guessed {
		now.warnings = []string{fmt.Sprintf("the Iceberg table's current metadata is a guess: %s has the highest number, but only its catalog knows whether that commit succeeded", chosen.Name)}
	}
	return now
}

// follow finds the current metadata, starting from what was current. If that has not
// changed, it takes one round trip, and two if it has changed only a few times.
func (l log) follow(ctx context.Context, was position) (position, error) {
	known, ok := versionOf(blobstore.Object{Name: was.Name})
	if !ok {
		return l.discover(ctx)
	}
	versions, err := l.probe(ctx, known)
	if err != nil {
		return was, err
	}
	s := known.sighting(versions)
	switch found := proof(s.later); {
	case proof(s.first) != was.First || !strings.HasPrefix(found, was.Proof):
	case found == was.Proof:
		return was, nil
	case known.renamed != was.Guessed: // no hint had a say
		last := len(s.later) - 1
		if newest := s.later[last]; newest.number > s.later[last-1].number && newest.number+1 < s.reach {
			now := at(newest, versions, was.Guessed)
			now.content, err = l.readMetadata(ctx, now.Name)
			return now, err
		}
	}
	return l.discover(ctx)
}

func (l log) readMetadata(ctx context.Context, name string) ([]byte, error) {
	content, err := l.Data.ReadAll(ctx, name)
	if err == nil && len(content) == 0 {
		err = errors.New(name + " is empty")
	}
	return content, err
}

// probe returns, in order, the versions that a file's probes find.
func (l log) probe(ctx context.Context, known version) (versions []version, _ error) {
	starts := known.probes()
	found := make([][]blobstore.Object, len(starts))
	g, ctx := errgroup.WithContext(ctx)
	for i, start := range starts {
		g.Go(func() (err error) {
			found[i], err = syncx.Collect(l.Data.List(ctx, blobstore.ListOptions{Prefix: start}))
			return err
		})
	}
	err := g.Wait()
	for _, object := range slices.Concat(found...) {
		if v, ok := versionOf(object); ok {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, compareVersions)
	return slices.CompactFunc(versions, func(a, b version) bool { return a.Name == b.Name }), err
}

// discover finds the current metadata by listing its folder.
func (l log) discover(ctx context.Context) (position, error) {
	var versions []version
	hinted := false
	// Most of the folder is manifests, whose names begin with a UUID.
	splits := func() []string { return []string{Folder + "1", Folder + "6", Folder + "b"} }
	for object, err := range l.Data.List(ctx, blobstore.ListOptions{Prefix: Folder, Skip: []string{Folder + "snap-"}, Splits: splits}) {
		if err != nil {
			return position{}, err
		}
		if v, ok := versionOf(object); ok {
			versions = append(versions, v)
		}
		hinted = hinted || object.Name == hintName
	}
	if len(versions) == 0 {
		return position{}, errors.New("no file in " + Folder + " has the name of a version of the metadata; name the metadata file, or the table's catalog")
	}
	slices.SortFunc(versions, compareVersions)
	chosen, guessed, err := l.choose(ctx, versions, hinted)
	if err != nil {
		return position{}, err
	}
	now := at(chosen, versions, guessed)
	if now.content, err = l.readMetadata(ctx, chosen.Name); err == nil && !chosen.renamed {
		err = l.checkOneTable(ctx, now, versions)
	}
	return now, err
}

// choose returns the highest of some versions, which are in order. The hint settles only what their names leave open.
func (l log) choose(ctx context.Context, versions []version, hinted bool) (chosen version, guessed bool, err error) {
	const remedy = "name the metadata file, or the table's catalog"
	var hint string
	if hinted {
		content, err := l.Data.ReadAll(ctx, hintName)
		if err != nil {
			return chosen, false, err
		}
		hint = strings.TrimSpace(string(content))
	}
	// A table that a catalog takes over is numbered afresh.
	mixed := slices.ContainsFunc(versions, func(v version) bool { return v.renamed != versions[0].renamed })
	if mixed {
		if hint == "" {
			return chosen, false, errors.New(Folder + " has files named both as a catalog names them and as a table without one does; " + remedy)
		}
		versions = slices.DeleteFunc(slices.Clone(versions), func(v version) bool { return v.renamed == strings.Contains(hint, "-") })
	}
	chosen = versions[len(versions)-1]
	highest := versions[slices.IndexFunc(versions, func(v version) bool { return v.number == chosen.number }):]
	for _, v := range highest {
		if name, stem := path.Base(v.Name), path.Base(hint); name == stem || strings.HasPrefix(name, stem+".") {
			return v, mixed, nil
		}
	}
	if len(highest) > 1 {
		return chosen, false, fmt.Errorf("%s and %s both have the highest number, and only the table's catalog knows which is current; %s", highest[0].Name, highest[1].Name, remedy)
	}
	return chosen, mixed || !chosen.renamed, nil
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
