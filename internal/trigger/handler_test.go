package trigger

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/gcstest"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
	"github.com/chunkdex/chunkdex/manifest"
)

// setUp gives a handler for gs://b/log/, whose index lies inside it.
func setUp(t *testing.T) (*Handler, *triggertest.Folder) {
	server := gcstest.GCS(t)
	server.Setenv(t)
	server.MakeBucket(t, "b")
	folder := triggertest.OpenFolder(t, "gs://b/log", "")
	for _, setting := range folder.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return restart(t), folder
}

func restart(t *testing.T) *Handler {
	h, err := FromEnv(t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.ds.Close() })
	return h
}

func notify(t *testing.T, h *Handler, keys ...string) {
	t.Helper()
	var m events.Message
	for _, key := range keys {
		m.Objects = append(m.Objects, events.Object{Bucket: "b", Key: key})
	}
	if err := h.Index(t.Context(), []events.Message{m})[0]; err != nil {
		t.Fatal(err)
	}
}

func TestIndexFollowsAFile(t *testing.T) {
	h, folder := setUp(t)
	folder.Upload("a.csv", "first")
	notify(t, h, "log/a.csv", "log/a.csv", "log/never.csv")
	folder.Expect(1, "first")

	folder.Upload("a.csv", "second")
	notify(t, h, "log/a.csv")
	folder.Expect(0, "first")
	folder.Expect(1, "second")

	folder.Delete("a.csv")
	notify(t, h, "log/a.csv")
	folder.Expect(0, "second")
	if pending := folder.Pending(); len(pending) > 0 {
		t.Errorf("the index is behind on %q", pending)
	}
}

func TestIndexIgnoresWhatIsNotData(t *testing.T) {
	h, folder := setUp(t)
	notify(t, h, "logs2/a.csv", "log", "log/", "log/_chunkdex/x", "log/_SUCCESS")
	for object, err := range folder.Store.List(t.Context(), blobstore.ListOptions{}) {
		t.Errorf("an event that should be ignored wrote %s (%v)", object.Name, err)
	}
}

func TestMaintainCatchesUp(t *testing.T) {
	h, folder := setUp(t)
	folder.Upload("gone.csv", "gone")
	notify(t, h, "log/gone.csv")
	folder.Delete("gone.csv")
	folder.Upload("unannounced.csv", "new")

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := h.Maintain(ctx); err != nil {
		t.Fatal(err)
	}
	folder.Expect(1, "new")
	if pending := folder.Pending(); len(pending) > 0 {
		t.Errorf("the index is behind on %q", pending)
	}
}

func TestDeletedIndexStaysDeleted(t *testing.T) {
	h, folder := setUp(t)
	folder.Upload("a.csv", "a")
	notify(t, h, "log/a.csv")
	if _, err := h.ds.Delete(t.Context(), "key:"+triggertest.Key); err != nil {
		t.Fatal(err)
	}
	notify(t, restart(t), "log/a.csv")
	status, err := h.ds.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, index := range status.Indexes {
		if index.Name == "key:"+triggertest.Key && index.State != "deleted" {
			t.Errorf("the index is %s", index.State)
		}
	}
}

func TestColumns(t *testing.T) {
	if got := columns(" a, b.c ,,"); !slices.Equal(got, []string{"a", "b.c"}) {
		t.Errorf("got %q", got)
	}
}

func TestFileWithoutKeysIsReported(t *testing.T) {
	h, folder := setUp(t)
	var log strings.Builder
	h.log = slog.New(slog.NewJSONHandler(&log, nil))
	t.Setenv("AWS_LAMBDA_FUNCTION_NAME", "indexer")
	folder.Upload("good.csv", "a")
	for name, run := range map[string]func(){
		"announced.csv":   func() { notify(t, h, "log/good.csv", "log/announced.csv") },
		"unannounced.csv": func() { _ = h.Maintain(t.Context()) },
	} {
		log.Reset()
		folder.Put(name, "user,status\nsecret-value,200\n")
		run()
		for _, want := range []string{`"WARN","msg":"some files have none`, "gs://b/log/" + name, `"FilesWithoutKeys":1`, `{"Name":"FilesWithoutKeys"`} {
			if !strings.Contains(log.String(), want) || strings.Contains(log.String(), "secret-value") {
				t.Errorf("the log lacks %s, or has a value:\n%s", want, &log)
			}
		}
	}
}

func TestMaintainerKeepsToItsTemporarySpace(t *testing.T) {
	_, folder := setUp(t)
	t.Setenv("CHUNKDEX_TEMP_MB", "1")
	limited := restart(t)
	for file := range 2 { // Each has a segment of most of a megabyte.
		ids := make([]string, 250_000)
		for i := range ids {
			ids[i] = fmt.Sprint(file, "-", i)
		}
		folder.Upload(fmt.Sprint(file, ".csv"), ids...)
		if err := limited.Maintain(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	status, err := limited.ds.Compact(t.Context(), nil)
	if err != nil || status.SegmentsAfter != 1 || status.BytesAfter < 3<<19 {
		t.Errorf("the merge gave %+v, %v", status, err)
	}
	index, err := blobstore.Open(t.Context(), "gs://b/log/_chunkdex/", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer index.Close()
	merged, err := manifest.NewLog(index).Latest(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range merged.Segments[0].Objects() {
		if object, err := index.Stat(t.Context(), name); err != nil || object.Size > 1<<20 {
			t.Errorf("%s has %d bytes: %v", name, object.Size, err)
		}
	}
	folder.Expect(1, "0-0", "1-249999")
	t.Setenv("CHUNKDEX_TEMP_MB", "1GB")
	if _, err := FromEnv(t.Context(), nil); err == nil {
		t.Error("a limit that is no number was taken")
	}
}
