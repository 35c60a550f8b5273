package chunkdex_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// writeLog writes a log of so many megabytes, which begins and ends with the id k1, and opens its folder.
func writeLog(t *testing.T, megabytes int) (*os.File, *chunkdex.Dataset) {
	dir := t.TempDir()
	ds := ok(chunkdex.Open(t.Context(), dir, nil))
	ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
	log := ok(os.Create(filepath.Join(dir, "app.json")))
	t.Cleanup(func() { log.Close() })
	filler := fmt.Sprintf(`{"id":"other","text":%q}`+"\n", strings.Repeat("x", 1000))
	ok(log.WriteString(`{"id":"k1","n":1}` + "\n" + strings.Repeat(filler, 1000*megabytes) + `{"id":"k1","n":2}` + "\n"))
	return log, ds
}

func TestALogIsSearchedWhileItIsWritten(t *testing.T) {
	for _, megabytes := range []int{3, 13, 20} { // fetched whole, and streamed
		log, ds := writeLog(t, megabytes)
		// A write that spans two pages of memory can be seen half done, and a log that rests so is rightly
		// reported as cut short. Lines of 16 bytes, at multiples of 16, span none.
		const line = `{"id":"later1"}` + "\n"
		ok(log.WriteString(strings.Repeat("\n", len(line)-int(ok(log.Stat()).Size())%len(line))))
		stop := make(chan struct{})
		var writing sync.WaitGroup
		writing.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					ok(log.WriteString(line))
				}
			}
		})
		for range 3 {
			wantRows(t, ds, byValue("k1"), `{"id":"k1","n":1}`, `{"id":"k1","n":2}`)
		}
		close(stop)
		writing.Wait()
	}
}

func TestALogThatIsRewrittenWhileItIsReadIsNamed(t *testing.T) {
	log, ds := writeLog(t, 20)
	var err error
	rewritten := false
	for _, err = range ds.Query(t.Context(), chunkdex.Query{}).Rows() {
		if !rewritten {
			ok(log.WriteString(`{"id":"later"}` + "\n"))
			ok(log.WriteAt([]byte(`{"id":"k2"`), 0))
			rewritten = true
		}
	}
	if !errors.As(err, new(*chunkdex.IncompleteError)) {
		t.Errorf("the answer ends with %v", err)
	}
}
