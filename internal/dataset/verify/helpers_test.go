package verify_test

import (
	"testing"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// A lake is a folder in memory, with a handle of the SDK to set it up.
type lake struct {
	*testing.T
	disk   *faulty.Disk
	bucket *blob.Bucket
	sdk    *chunkdex.Dataset
}

func newLake(t *testing.T) *lake {
	l := &lake{T: t, disk: faulty.New()}
	l.bucket = l.disk.Bucket(nil)
	l.sdk = must(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: l.bucket}))
	return l
}

// open returns a handle with nothing cached.
func (l *lake) open() *dataset.Dataset {
	return must(dataset.Open(l.Context(), "", dataset.Options{DataBucket: l.bucket}))
}

func (l *lake) put(name, content string) {
	check(l.bucket.WriteAll(l.Context(), name, []byte(content), &blob.WriterOptions{ContentType: "a/b"}))
}

func (l *lake) remove(name string) { check(l.bucket.Delete(l.Context(), name)) }

// collect rewrites the segments, and removes the old ones and all history.
func (l *lake) collect() {
	must(l.sdk.Refresh(l.Context(), &chunkdex.RefreshOptions{Full: true}))
	must(l.sdk.Vacuum(l.Context(), &chunkdex.VacuumOptions{OlderThan: -1}))
}

// check and must are for the steps that only set a test up.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
