package proof

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A later release has added a member at each level of the manifest, and a kind of index.
func TestWhatALaterReleaseWroteIsCarriedAlong(t *testing.T) {
	l := smallLake(t)
	must(manifest.NewLog(indexStore(l)).Update(t.Context(), func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		text := must(json.Marshal(parent.Next("upgrade")))
		for _, member := range []string{`"source":`, `"key_bits":`, `"kind":`, `"core_at":`, `"metadata":`} {
			text = bytes.Replace(text, []byte(member), []byte(`"later":{"x":[1]},`+member), 1)
		}
		next := new(manifest.Manifest)
		return next, json.Unmarshal(bytes.Replace(text, []byte(`"kind":"covering"`), []byte(`"kind":"hologram"`), 1), next)
	}))
	before := must(newestManifest(l)).Objects()

	l.add("d.csv", 4, 5)
	l.add("e.csv", 5, 5)
	must(l.open(nil).Create(t.Context(), chunkdex.Definition{ChunkRows: 5}, nil))
	l.collect()
	l.expectRight(true)

	after := must(newestManifest(l))
	text := must(json.Marshal(after))
	if bytes.Count(text, []byte(`"later":{"x":[1]}`)) != 5 || !bytes.Contains(text, []byte(`"kind":"hologram"`)) {
		t.Errorf("something was dropped: %s", text)
	}
	for name := range before {
		if !after.Objects()[name] {
			t.Errorf("%s, of a segment that holds the unknown kind, was dropped", name)
		}
	}
}

func TestDamagedNoteHoldsNobodyUp(t *testing.T) {
	scripted(t, "", func(l *lake) {
		must(manifest.NewLog(indexStore(l)).LeaveNote(l.Context(), 3, []byte("\x02 of a later release")))
		l.put(indexFolder+"inbox/0000000000000001-000000000003-AAAAAAAAAAAAAAAA.note", []byte("rubbish"))
		l.write("k.csv", 1, 3)
		resume := l.pausing(isManifestWrite, func(ds *chunkdex.Dataset) error { return ingest(l.Context(), ds, "k.csv") })
		l.add("j.csv", 1, 3) // so the other writer loses its commit, and goes to the inbox
		check(resume())
		if notes := l.objects(indexFolder + "inbox/"); len(notes) > 0 {
			l.Errorf("the inbox still holds %q", notes)
		}
		l.expectRight(true)
	})
}
