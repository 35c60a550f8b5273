package chunktest

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
)

// CheckAlike checks that another way of reading a format gives the same rows and
// chunks, and reads those back alone and together. Of a faulty file it must report
// a fault too, and be able to read back the rows that it gave.
func CheckAlike(t testing.TB, usual, other chunks.Format, content []byte, opts chunks.Options) {
	t.Helper()
	want, wantErr := Scan(usual, content, opts)
	got, err := Scan(other, content, opts)
	if (err == nil) != (wantErr == nil) || reflect.TypeOf(err) != reflect.TypeOf(wantErr) {
		t.Fatalf("Scan returned %v, not %v", err, wantErr)
	}
	scanned := describeAll(got.Rows)
	if err == nil {
		sameRows(t, "Scan", scanned, "the usual Scan", describeAll(want.Rows))
		if !reflect.DeepEqual(got.Chunks, want.Chunks) {
			t.Fatalf("Scan gave the chunks\n%v, not\n%v", got.Chunks, want.Chunks)
		}
	}
	readBack := func(list []chunks.Chunk, want []string) {
		t.Helper()
		for _, format := range []chunks.Format{usual, other} {
			rows, err := Read(format, NewFile(content), list, nil)
			if err != nil {
				t.Fatalf("Read of %d chunks: %v", len(list), err)
			}
			sameRows(t, fmt.Sprintf("Read of %d chunks", len(list)), describeAll(rows), "Scan", want)
		}
	}
	for i, c := range got.Chunks {
		readBack(got.Chunks[i:i+1], scanned[c.FirstRow:c.FirstRow+c.Rows])
	}
	readBack(got.Chunks, scanned)
}
