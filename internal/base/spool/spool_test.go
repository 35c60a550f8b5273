package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

func TestReadsBackAcrossDiskAndMemory(t *testing.T) {
	want := make([]byte, 2*defaultMemory+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	var b Buffer
	defer b.Close()
	if _, err := io.CopyBuffer(&b, io.LimitReader(bytes.NewReader(want), 1<<30), make([]byte, 999_999)); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(io.NewSectionReader(&b, 0, b.Size()))
	if err != nil || !bytes.Equal(got, want) || b.file == nil || len(b.held) > defaultMemory {
		t.Errorf("%d of %d bytes, %v, with %d in memory", len(got), len(want), err, len(b.held))
	}
}
