package storetest_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

// These tests run the SDK on a bucket that behaves as the real services are documented to.

var byID = chunkdex.Definition{Keys: []string{"id"}}

func must[T any](t *testing.T, call func() (T, error)) T {
	t.Helper()
	result, err := call()
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// A lake is a bucket with a.csv, which holds the id a.
type lake struct {
	*storetest.Bucket
	t           *testing.T
	data, index string
}

func newLake(t *testing.T) *lake {
	l := &lake{Bucket: storetest.NewBucket().Serve(t), t: t, data: "s3://lake/"}
	l.Put("a.csv", "id,n\na,1\n")
	return l
}

func (l *lake) open() *chunkdex.Dataset {
	ds := must(l.t, func() (*chunkdex.Dataset, error) {
		return chunkdex.Open(l.t.Context(), l.data, &chunkdex.Options{Index: l.index})
	})
	l.t.Cleanup(func() { _ = ds.Close() })
	return ds
}

func (l *lake) create() *chunkdex.RefreshResult {
	l.t.Helper()
	return must(l.t, func() (*chunkdex.RefreshResult, error) { return l.open().Create(l.t.Context(), byID, nil) })
}

func (l *lake) refresh(full bool) *chunkdex.RefreshResult {
	l.t.Helper()
	return must(l.t, func() (*chunkdex.RefreshResult, error) {
		return l.open().Refresh(l.t.Context(), &chunkdex.RefreshOptions{Full: full})
	})
}

func (l *lake) lookup(id string) (rows int, err error) {
	for _, err := range l.open().Lookup(l.t.Context(), "id", id) {
		if err != nil {
			return rows, err
		}
		rows++
	}
	return rows, nil
}

// expect checks a lookup's rows, and the files that it says it could not read.
func (l *lake) expect(id string, wantRows int, wantUnread ...string) {
	l.t.Helper()
	rows, err := l.lookup(id)
	var unread []string
	if incomplete, ok := errors.AsType[*chunkdex.IncompleteError](err); ok {
		for _, file := range incomplete.Files {
			unread = append(unread, file.Name)
		}
	} else if err != nil {
		l.t.Fatal(err)
	}
	if rows != wantRows || !slices.Equal(unread, wantUnread) {
		l.t.Errorf("%s has %d rows and the unread files %q, want %d and %q", id, rows, unread, wantRows, wantUnread)
	}
}

// record notes each request as "METHOD key" before front, which may be nil, sees it.
func (l *lake) record(front storetest.Front) (requests func() []string) {
	var mu sync.Mutex
	var seen []string
	l.SetFront(func(w http.ResponseWriter, r *http.Request, key string) bool {
		mu.Lock()
		seen = append(seen, r.Method+" "+key)
		mu.Unlock()
		return front != nil && front(w, r, key)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

func TestProxyNeverHidesAFile(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		l := newLake(t)
		l.index = t.TempDir()
		intercept := func(keys ...string) {
			l.SetFront(func(w http.ResponseWriter, _ *http.Request, key string) bool {
				if slices.Contains(keys, key) {
					w.WriteHeader(status)
					fmt.Fprint(w, "<html>Blocked</html>")
				}
				return slices.Contains(keys, key)
			})
		}
		l.create()
		l.Put("b.csv", "id,n\nb,2\n")
		intercept("a.csv", "b.csv")
		l.expect("a", 0, "a.csv", "b.csv")
		if result := l.create(); result.Removed != 0 || len(result.Unreadable) != 1 {
			t.Errorf("behind a %d, create gave %+v", status, result)
		}

		intercept("") // the listing
		l.expect("a", 0, "")
		if _, err := l.open().Refresh(t.Context(), nil); err == nil {
			t.Errorf("a %d passed for a listing", status)
		}
		intercept()
		l.expect("a", 1)
		l.expect("b", 1)
	}
}

func TestArchivedFilesCostNoRequests(t *testing.T) {
	l := newLake(t)
	l.Put("0old.csv", "id,n\nold,1\n")
	l.Archive("0old", "GLACIER", storetest.NotRestored)
	requests := l.record(nil)
	first := l.create()
	l.Put("0new.csv", "id,n\nnew,1\n")
	l.Archive("0new", "DEEP_ARCHIVE", storetest.Restoring)
	l.expect("a", 1, "0new.csv", "0old.csv")
	second := l.refresh(false)
	if third := l.refresh(false); len(first.Unreadable) != 1 || len(third.Unreadable) != 2 || third.Version != second.Version {
		t.Errorf("the refreshes gave %+v, %+v and %+v", first, second, third)
	}
	if slices.ContainsFunc(requests(), func(r string) bool { return strings.HasPrefix(r, "GET 0") }) {
		t.Errorf("an archived file was asked for: %q", requests())
	}

	l.Archive("0", "GLACIER", storetest.Restored)
	l.expect("old", 1)
	if result := l.refresh(false); result.Indexed != 2 || len(result.Unreadable) != 0 {
		t.Errorf("after the restore, a refresh gave %+v", result)
	}
}

func TestArchivedIndexIsRepaired(t *testing.T) {
	l := newLake(t)
	l.create()
	l.Archive("_chunkdex/segments/", "GLACIER", storetest.NotRestored)
	if _, err := l.lookup("a"); !errors.Is(err, chunkdex.ErrCorrupt) {
		t.Errorf("a lookup gave %v", err)
	}
	l.refresh(true)
	l.expect("a", 1)
}

func TestCreateWarnsOfVersionsAndExpiry(t *testing.T) {
	for _, c := range []struct{ header, value, want string }{
		{"X-Amz-Version-Id", "3HL4kqtJ", "old versions"},
		{"X-Amz-Expiration", `expiry-date="Fri, 01 Jan 2100 00:00:00 GMT", rule-id="logs"`, "will delete"},
		{"X-Amz-Version-Id", "null", ""},
	} {
		l := newLake(t)
		l.SetFront(func(w http.ResponseWriter, _ *http.Request, _ string) bool {
			w.Header().Set(c.header, c.value)
			return false
		})
		if got := strings.Join(l.create().Warnings, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("with %s: %s, the warnings are %q", c.header, c.value, got)
		}
	}
}

// The stand-in's second never ends, so it refuses every write to the copy after the first.
func TestOneWriteASecondToAName(t *testing.T) {
	l := newLake(t)
	l.create()
	const writeCopy = "PUT _chunkdex/latest.manifest"
	requests := l.record(func(w http.ResponseWriter, r *http.Request, key string) bool {
		if r.Method+" "+key == writeCopy {
			storetest.Refuse(w, r, http.StatusTooManyRequests, "SlowDown")
		}
		return r.Method+" "+key == writeCopy
	})
	l.Put("b.csv", "id,n\nb,2\n")
	result := must(t, func() (*chunkdex.IngestResult, error) { return l.open().Ingest(t.Context(), []string{"b.csv"}) })
	seen := requests()
	if at := slices.Index(seen, writeCopy); result.Indexed != 1 || at != len(seen)-1 {
		t.Errorf("the copy is not tried once, after all else: %q", seen)
	}
	l.expect("b", 1)
}

func TestPublicBucketWithALocalIndex(t *testing.T) {
	l := newLake(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	l.SetFront(func(w http.ResponseWriter, r *http.Request, _ string) bool {
		refused := r.Header.Get("Authorization") != "" || r.Method == http.MethodPut
		if refused {
			storetest.Refuse(w, r, http.StatusForbidden, "AccessDenied")
		}
		return refused
	})
	l.data = "s3://lake/?anonymous=true"
	if _, err := l.open().Create(t.Context(), byID, nil); advice.Of(err) != advice.MoveIndex {
		t.Errorf("with the index in the bucket, create gave %v", err)
	}
	l.index = t.TempDir() + "/index"
	l.create()
	l.expect("a", 1)
}
