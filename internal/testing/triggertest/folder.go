// Package triggertest has what tests of the functions share: a folder to upload to and search, a
// process that ends with its test, and a proxy that records calls.
package triggertest

import (
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
)

// Key is the column that the tests index.
const Key = "request_id"

// A Folder is DATA and its index, reached through this process's environment.
type Folder struct {
	Data, Index string
	Store       *blobstore.Store

	t testing.TB
}

// OpenFolder makes no request. An empty index means the default place.
func OpenFolder(t testing.TB, data, index string) *Folder {
	t.Helper()
	store, err := blobstore.Open(t.Context(), data, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return &Folder{Data: data, Index: index, Store: store, t: t}
}

// Env returns the settings that point a function at the folder.
func (f *Folder) Env() []string {
	return []string{"CHUNKDEX_DATA=" + f.Data, "CHUNKDEX_INDEX=" + f.Index, "CHUNKDEX_KEYS=" + Key, "CHUNKDEX_TOKENS="}
}

// Upload writes a CSV file with a row for each id.
func (f *Folder) Upload(name string, ids ...string) {
	f.Put(name, Key+",status\n"+strings.Join(ids, ",200\n")+",200\n")
}

// Put writes a file.
func (f *Folder) Put(name, content string) {
	if err := f.Store.Put(f.t.Context(), name, []byte(content)); err != nil {
		f.t.Error(err)
	}
}

// Delete removes a file.
func (f *Folder) Delete(name string) {
	if err := f.Store.Delete(f.t.Context(), name); err != nil {
		f.t.Error(err)
	}
}

// Open returns a fresh handle that answers from the index alone, as only that shows what was indexed.
func (f *Folder) Open() *chunkdex.Dataset {
	f.t.Helper()
	ds, err := chunkdex.Open(f.t.Context(), f.Data, &chunkdex.Options{Index: f.Index, IndexedOnly: true})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = ds.Close() })
	return ds
}

// Count returns the number of rows that a lookup finds.
func (f *Folder) Count(ds *chunkdex.Dataset, id string) (rows int, err error) {
	for _, err := range ds.Lookup(f.t.Context(), Key, id) {
		if err != nil {
			return rows, err
		}
		rows++
	}
	return rows, nil
}

// Expect fails the test unless the index gives each id that many rows.
func (f *Folder) Expect(rows int, ids ...string) {
	f.t.Helper()
	ds := f.Open()
	for _, id := range ids {
		if got, err := f.Count(ds, id); got != rows || err != nil {
			f.t.Errorf("%s has %d rows, want %d; error: %v", id, got, rows, err)
		}
	}
}

// Pending returns the files that the index is behind on.
func (f *Folder) Pending() []string {
	f.t.Helper()
	names, err := f.Open().Pending(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return names
}

// Await fails the test unless done reports true within a minute.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// Uncovered counts the recorded files that some index lacks, once for each such index.
func (f *Folder) Uncovered() (files int64) {
	f.t.Helper()
	status, err := f.Open().Status(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	for _, index := range status.Indexes {
		files += index.Lacking
	}
	return files
}
