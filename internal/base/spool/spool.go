// Package spool buffers bytes in memory, and on local disk when they are many.
package spool

import (
	"bytes"
	"fmt"
	"os"
)

const memoryLimit = 8 << 20

// A Buffer is written once, then read. The zero Buffer is empty and ready.
type Buffer struct {
	memory []byte
	file   *os.File
	size   int64
}

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 { return b.size }

func (b *Buffer) Write(p []byte) (int, error) {
	b.memory = append(b.memory, p...)
	b.size += int64(len(p))
	if len(b.memory) > memoryLimit {
		return len(p), b.flush()
	}
	return len(p), nil
}

func (b *Buffer) flush() (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "chunkdex-*"); err != nil {
			return fmt.Errorf("no room for temporary files (set TMPDIR): %w", err)
		}
		// Where an open file can be removed, a crash then leaves nothing behind.
		_ = os.Remove(b.file.Name())
	}
	_, err = b.file.Write(b.memory)
	b.memory = b.memory[:0]
	return err
}

// ReadAt implements io.ReaderAt. Calls may be concurrent with one another.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	onDisk := b.size - int64(len(b.memory))
	if offset < onDisk {
		if n, err = b.file.ReadAt(p[:min(int64(len(p)), onDisk-offset)], offset); err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(b.memory).ReadAt(p[n:], offset+int64(n)-onDisk)
	return n + more, err
}

// Close frees the buffer.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	*b = Buffer{}
}
