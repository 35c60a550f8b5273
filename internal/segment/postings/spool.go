package postings

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const spoolBuffer = 1 << 20

// A spool collects bytes in memory, and in a temporary file once they outgrow
// its buffer. A failure to write is kept in err.
type spool struct {
	dir     string
	buffer  []byte // holds spoolBuffer bytes or its capacity, whichever is more
	file    *os.File
	flushed int64
	linked  bool // the file still has a name
	err     error
}

func (s *spool) size() int64 { return s.flushed + int64(len(s.buffer)) }

func (s *spool) write(data []byte) {
	if s.err == nil && len(s.buffer)+len(data) > max(cap(s.buffer), spoolBuffer) {
		if err := s.flush(); err != nil {
			s.err = fmt.Errorf("postings: writing a temporary file: %w", err)
		}
	}
	if s.err == nil {
		s.buffer = append(s.buffer, data...)
	}
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "chunkdex-*"); err != nil {
			return err
		}
		// Where an open file can be removed, a killed process leaves nothing.
		s.linked = os.Remove(s.file.Name()) != nil
	}
	_, err = s.file.Write(s.buffer)
	s.flushed, s.buffer = s.size(), s.buffer[:0]
	return err
}

// ReadAt is safe for concurrent use once writing has stopped.
func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	return readJoined(s.file, s.flushed, bytes.NewReader(s.buffer), p, offset)
}

func (s *spool) close() (err error) {
	if s.file != nil {
		if err = s.file.Close(); s.linked {
			err = os.Remove(s.file.Name())
		}
	}
	*s = spool{err: os.ErrClosed}
	return err
}

// readJoined reads from head, of the given size, followed by tail.
func readJoined(head io.ReaderAt, size int64, tail io.ReaderAt, p []byte, offset int64) (n int, err error) {
	if offset < size {
		if n, err = head.ReadAt(p[:min(int64(len(p)), size-offset)], offset); err != nil {
			return n, err
		}
	}
	if n == len(p) {
		return n, nil
	}
	more, err := tail.ReadAt(p[n:], offset+int64(n)-size)
	return n + more, err
}
