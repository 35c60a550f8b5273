package chunkdex_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// zipped returns an archive of some names, each followed by its content.
func zipped(namesAndContents ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for member := range slices.Chunk(namesAndContents, 2) {
		ok(ok(w.Create(member[0])).Write([]byte(member[1])))
	}
	ok(0, w.Close())
	return b.String()
}

func TestOriginNamesTheMember(t *testing.T) {
	l := newTestLake(t, map[string]string{"day=1/indexed.zip": zipped("a.csv", "id,n\nk0,1\n", "sub folder/b.json", `{"id":"k1"}`)})
	ds := l.create(chunkdex.Definition{Keys: []string{"id"}})
	l.put("new.zip", zipped("c.csv", "id;n\nk2;2\n"))
	for id, want := range map[string]string{"k0": "indexed.zip#member=a.csv", "k1": "indexed.zip#member=sub%20folder/b.json", "k2": "new.zip#member=c.csv"} {
		var origins []string
		for row, err := range ds.Lookup(t.Context(), "id", id) {
			origins = append(origins, ok(row, err).Origin().File)
		}
		if len(origins) != 1 || !strings.HasSuffix(origins[0], want) {
			t.Errorf("%s comes from %q, not %s", id, origins, want)
		}
	}
	ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
}

func TestTheReleaseRefusesAnIndexOfArchivesOrNewCodecs(t *testing.T) {
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	ok(w.Write([]byte("id,n\nk1,1\n")))
	ok(0, w.Close())
	for name, content := range map[string]string{"a.zip": zipped("a.csv", "id,n\nk1,1\n"), "a.deflate": deflated.String()} {
		l := newSharedLake(t, map[string]string{"plain.csv": "id,n\nk0,1\n", name: content})
		l.release(3, name, "create", "--key", "id")
		if _, err := gathered(l.open().Lookup(t.Context(), "id", "k1")); err == nil {
			t.Errorf("%s is passed over under the first rules", name)
		}
		ok(l.open().Refresh(t.Context(), &chunkdex.RefreshOptions{Full: true}))
		wantRows(t, l.open(), unscanned(byValue("k1"), "id"), `{"id":"k1"}`)
		l.release(2, "second rules for reading", "lookup", "k0")
	}
}
