package table

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// A data file's version is the fingerprint of the schema by which it is read, a dot, and
// what the log says of the file. So an index's record is all that it takes to read the
// file, and a change of schema makes every file one that has changed: indexes hold facts
// about the table's columns, and not about the file's.
//
// The exception is a column that is added and is NULL in the file. Indexes take a
// column that a file lacks for NULL, so the record of such a file stays good.

var versionEncoding = base64.RawURLEncoding

// columnsByAge returns a table's columns, oldest first.
func (h *Head) columnsByAge() []datafile.Column {
	return slices.SortedStableFunc(slices.Values(h.Schema.Columns), func(a, b datafile.Column) int { return cmp.Compare(a.ID, b.ID) })
}

// fingerprints returns that of the schema with none of its columns, with its oldest one, and so on up to all.
func (h *Head) fingerprints() []string {
	hash := xxh3.HashString(h.ID + strconv.FormatBool(h.Schema.ByID))
	prints := []string{strconv.FormatUint(hash, 36)}
	for _, c := range h.columnsByAge() {
		text, _ := json.Marshal(c) // it has only numbers and strings
		hash = xxh3.HashSeed(text, hash)
		prints = append(prints, strconv.FormatUint(hash, 36))
	}
	return prints
}

func (st *state) fingerprint() string { return st.Fingerprints[len(st.Fingerprints)-1] }

// object returns the file of an entry, at the present schema. It has no version if it is gone.
func (st *state) object(e Entry) blobstore.Object {
	if e.Data == "" {
		return blobstore.Object{Name: e.Name}
	}
	file, _ := decodeFile([]byte(e.Data)) // File.Data has made it
	return blobstore.Object{Name: e.Name, Size: file.Size, Version: st.fingerprint() + "." + versionEncoding.EncodeToString([]byte(e.Data))}
}

// goodFingerprints returns those under which the files in an index have the same rows as
// they have now, but for columns that are NULL. seen is the columns of those files.
func (st *state) goodFingerprints(seen *schema.Schema) []string {
	strays := map[string]bool{}
	for _, column := range seen.Columns {
		strays[column.Name] = true
	}
	columns := st.Head.columnsByAge()
	n := len(columns)
	for ; n > 0 && !seen.Partial; n-- {
		added := &columns[n-1]
		if len(added.Default) > 0 || slices.ContainsFunc(datafile.StrayNames(added), func(name string) bool { return strays[name] }) {
			break
		}
	}
	return st.Fingerprints[n:]
}

// trusts reports whether the index's records under a fingerprint are good.
func (v *view) trusts(ctx context.Context, fingerprint string) (bool, error) {
	if now := v.fingerprint(); fingerprint == now || !slices.Contains(v.Fingerprints, fingerprint) {
		return fingerprint == now, nil
	}
	if v.good.Load() == nil {
		seen, err := v.index.Columns(ctx)
		if err != nil {
			return false, err
		}
		v.good.Store(new(v.goodFingerprints(seen)))
	}
	return slices.Contains(*v.good.Load(), fingerprint), nil
}

// current returns the file of an entry: at the version of its record if that is good.
func (v *view) current(ctx context.Context, e Entry, recorded blobstore.Object) (blobstore.Object, error) {
	now := v.object(e)
	fingerprint, data, _ := strings.Cut(recorded.Version, ".")
	if data == "" || !strings.HasSuffix(now.Version, "."+data) {
		return now, nil
	}
	good, err := v.trusts(ctx, fingerprint)
	if good {
		now.Version = recorded.Version
	}
	return now, err
}
