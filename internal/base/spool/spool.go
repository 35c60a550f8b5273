// Package spool buffers bytes in memory, and on local disk when they are many.
package spool

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
)

const defaultMemory = 8 << 20

// A Buffer is written once, then read. The zero Buffer is empty and ready.
type Buffer struct {
	// Memory is how many bytes are held before they go to disk. The default is 8 MiB.
	Memory int

	held     []byte
	reserved *[]byte // to give back
	file     *os.File
	onDisk   int64
	err      error
}

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 { return b.onDisk + int64(len(b.held)) }

// Reserve makes room to hold so many bytes, whatever Memory says. It is called before any write.
func (b *Buffer) Reserve(size int) {
	b.reserved = buffers.Get(size)
	b.held, b.Memory = (*b.reserved)[:0], max(b.Memory, size)
}

// Append adds bytes. A failure is kept for Err.
func (b *Buffer) Append(p []byte) {
	if b.err == nil && len(b.held)+len(p) > cmp.Or(b.Memory, defaultMemory) {
		b.err = b.flush()
	}
	if b.err == nil {
		b.held = append(b.held, p...)
	}
}

// Err returns the first failure to write.
func (b *Buffer) Err() error { return b.err }

func (b *Buffer) Write(p []byte) (int, error) {
	b.Append(p)
	return len(p), b.err
}

func (b *Buffer) flush() (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "chunkdex-*"); err != nil {
			return fmt.Errorf("no room for temporary files (set TMPDIR): %w", err)
		}
		// Where an open file can be removed, a crash then leaves nothing behind.
		_ = os.Remove(b.file.Name())
	}
	_, err = b.file.Write(b.held)
	b.onDisk, b.held = b.Size(), b.held[:0]
	return err
}

// ReadAt implements io.ReaderAt. Calls may be concurrent with one another.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < b.onDisk {
		if n, err = b.file.ReadAt(p[:min(int64(len(p)), b.onDisk-offset)], offset); err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(b.held).ReadAt(p[n:], offset+int64(n)-b.onDisk)
	return n + more, err
}

// Reader reads all that has been written.
func (b *Buffer) Reader() io.Reader { return io.NewSectionReader(b, 0, b.Size()) }

// Close frees the buffer.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	buffers.Put(b.reserved)
	*b = Buffer{Memory: b.Memory}
}
