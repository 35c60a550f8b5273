package proof

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

var slow = os.Getenv("CHUNKDEX_SLOW") != ""

// smallLake has every kind of section, two segments, a dead file and some history.
func smallLake(t testing.TB) *lake {
	l := newLake(t)
	l.write("a.csv", 1, 5)
	l.write("b.csv", 2, 1)
	l.write("c.csv", 3, 5)
	must(l.open(nil).Create(t.Context(), everyKind, nil))
	l.add("b.csv", 10, 1)
	return l
}

func TestDamageToASmallIndex(t *testing.T) {
	stride := 251
	if slow {
		stride = 1
	}
	l, cases := smallLake(t), 0
	for name, content := range l.objects(indexFolder) {
		cases += damageObject(l, name, content, stride)
	}
	t.Log(cases, "kinds of damage")
}

func TestDamageToPartsAndDeadChunks(t *testing.T) {
	l := newLake(t)
	l.write("large.csv", 1, 15_000)
	for i := range 1040 {
		l.write(fmt.Sprintf("%04d.csv", i), i, 1)
	}
	ds := l.open(nil)
	must(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
	for i := 0; i < 1040; i += 2 {
		l.remove(fmt.Sprintf("%04d.csv", i))
	}
	must(ds.Refresh(t.Context(), nil))
	cases := map[string]int{}
	for name, content := range l.objects(indexFolder + "segments/") {
		if slow {
			cases[path.Ext(name)] += damageObject(l, name, content, len(content)/40+1)
		} else if path.Ext(name) != ".segment" {
			cases[path.Ext(name)]++
			survive(l, name, "a flip", func(l *lake) { l.put(name, flipped(content, len(content)/2)) })
		}
	}
	if t.Log(cases); cases[".part"] == 0 || cases[".dead"] == 0 {
		t.Errorf("the index is too small to have such objects: %v", slices.Collect(maps.Keys(l.objects(indexFolder))))
	}
}

func flipped(content string, at int) []byte {
	changed := []byte(content)
	changed[at] ^= 1 << (at % 8)
	return changed
}

// damageObject removes an object, cuts it short, and flips a bit of one byte in each stride.
func damageObject(l *lake, name, content string, stride int) (cases int) {
	survive(l, name, "removal", func(l *lake) { l.remove(name) })
	for _, length := range []int{0, len(content) / 2, len(content) - 1} {
		survive(l, name, fmt.Sprint("a cut at ", length), func(l *lake) { l.put(name, []byte(content[:length])) })
	}
	for at := len(content) - 1; at >= 0; at -= stride {
		survive(l, name, fmt.Sprint("a flip at ", at), func(l *lake) { l.put(name, flipped(content, at)) })
		cases++
	}
	return cases + 4
}

func survive(whole *lake, name, how string, damage func(*lake)) {
	l := whole.clone(whole.TB)
	damage(l)
	blames := func(err error) bool {
		return errors.Is(err, chunkdex.ErrCorrupt) && strings.Contains(err.Error(), name)
	}
	for i, q := range l.questions() {
		if err := l.ask(l.open(nil), q, i != 1); err != nil && !blames(err) {
			l.Fatalf("after %s of %s, a lookup's error does not name it: %v", how, name, err)
		}
	}
	harmless := how == "removal" && path.Base(name) == "latest.manifest" // it is only a copy
	if _, err := l.open(nil).Verify(l.Context(), nil); harmless && err != nil || !harmless && !blames(err) {
		l.Fatalf("after %s of %s, verify gave %v", how, name, err)
	}
	if _, err := l.open(nil).Refresh(l.Context(), &chunkdex.RefreshOptions{Full: true}); err != nil {
		l.Fatalf("after %s of %s, a full refresh gave %v", how, name, err)
	}
	l.expectRight(true)
}

func TestRepairWhenTheNewestManifestAndItsCopyAreDamaged(t *testing.T) {
	l := smallLake(t)
	name := indexFolder + manifestName(must(newestManifest(l)).Version)
	survive(l, name, "overwriting", func(l *lake) {
		l.put(name, []byte("rubbish"))
		l.put(indexFolder+"latest.manifest", []byte("rubbish"))
	})
}

func TestRepairOfTheCopyKeepsHistory(t *testing.T) {
	l := smallLake(t)
	l.put(indexFolder+"latest.manifest", []byte("rubbish"))
	must(l.open(nil).Refresh(t.Context(), &chunkdex.RefreshOptions{Full: true}))
	if oldest := must(newestManifest(l)).Oldest; oldest != 1 {
		t.Errorf("the versions below %d have expired", oldest)
	}
}
