package chunkdex_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func TestARefreshLeavesAGrowingLogToLookups(t *testing.T) {
	disk := faulty.New()
	log, growing := `{"id":"k1"}`+"\n", true
	write := func(name, content string) {
		if err := disk.Bucket(nil).WriteAll(t.Context(), name, []byte(content), nil); err != nil {
			t.Error(err)
		}
	}
	write("app.json", log)
	write("a.json", `{"id":"k0"}`)
	ds := ok(chunkdex.Open(t.Context(), "", &chunkdex.Options{Concurrency: 1, DataBucket: disk.Bucket(func(_ context.Context, op faulty.Op) faulty.Fault {
		if growing && op == (faulty.Op{Kind: faulty.Read, Name: "app.json"}) {
			log += fmt.Sprintf(`{"id":"later%d"}`+"\n", len(log))
			write("app.json", log)
		}
		return faulty.None
	})}))
	done := ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
	if done.Indexed != 1 || len(done.Unreadable) > 0 || len(done.Warnings) != 1 || !strings.Contains(done.Warnings[0], "app.json") {
		t.Errorf("create gave %+v", done)
	}
	ok(ds.Purge(t.Context())) // the index holds nothing of the log
	growing = false
	wantRows(t, ds, byValue("k1"), `{"id":"k1"}`)
	if done := ok(ds.Refresh(t.Context(), nil)); done.Indexed != 1 || len(done.Warnings) > 0 {
		t.Errorf("once the log is at rest, a refresh gives %+v", done)
	}
}
