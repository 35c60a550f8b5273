// Package rows is what the text syntaxes share: a window that slides over the
// text, a writer that gathers rows into batches, and the limits on both.
package rows

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/charset"
)

// The limits on one record.
const (
	MaxRecord  = 64 << 20
	MaxColumns = 1 << 16
)

// readAhead is how much text is read at a time, unless a record is longer.
const readAhead = 128 << 10

// Padding is what some programs fill the end of a file with: NUL and Ctrl-Z.
const Padding = "\x00\x1a"

// An Edge says what follows the text that a parser is shown.
type Edge uint8

// The kinds of edge.
const (
	Open   Edge = iota // more text may follow
	Final              // nothing follows
	Broken             // what follows cannot be read
)

// A Parser turns text into rows, which it gives to a Writer.
//
// A chunk is any run of whole steps. It is read again by a parser that starts
// in the state that the run began in, and to which the run's end is Final. So
// a step must not depend on how far the text that it is shown extends.
type Parser interface {
	// Step takes one record, or something that is none, from the start of
	// text and returns its length. It returns 0 to be shown more, unless the
	// edge is Final. Text is never empty.
	Step(text []byte, edge Edge) (int, error)
	// State is all that the parser remembers between steps.
	State() byte
	// Resume readies a new parser for a chunk that began in the given state.
	Resume(state byte)
	// End is called after the last step of a file.
	End() error
}

// Stateless is part of a Parser that remembers nothing between steps.
type Stateless struct{}

// State implements Parser.
func (Stateless) State() byte { return 0 }

// Resume implements Parser.
func (Stateless) Resume(byte) {}

// An Input is a window on UTF-8 text that knows its place in the source.
type Input struct {
	ctx  context.Context
	src  io.Reader
	form charset.Form
	err  error // what ended src

	buf []byte
	pos int

	counted  int   // how much of buf offset covers
	offset   int64 // in the source's bytes
	lfs, crs int64 // before buf
}

// Reset starts on src, whose first byte is at the given offset.
func (in *Input) Reset(ctx context.Context, src io.Reader, form charset.Form, offset int64) {
	*in = Input{ctx: ctx, src: form.Reader(src), form: form, offset: offset, buf: in.buf[:0]}
}

// Release lets go of the source, and of a window that a long record widened.
func (in *Input) Release() {
	if cap(in.buf) > 8*readAhead {
		in.buf = nil
	}
	*in = Input{buf: in.buf}
}

// Peek returns the next n bytes, or as many as there are.
func (in *Input) Peek(n int) ([]byte, Edge) {
	for len(in.buf)-in.pos <= n && in.err == nil && len(in.buf)-in.pos < MaxRecord {
		in.fill()
	}
	if rest := in.buf[in.pos:]; len(rest) <= n {
		return rest, in.edge()
	}
	return in.buf[in.pos : in.pos+n], Open
}

// Err returns what broke the source, if anything has.
func (in *Input) Err() error {
	if in.edge() == Broken {
		return in.err
	}
	return nil
}

// Skip passes over n bytes that Peek returned.
func (in *Input) Skip(n int) { in.pos += n }

// Step has the parser take one step. It returns io.EOF at the end of the text.
func (in *Input) Step(p Parser) error {
	for {
		rest := in.buf[in.pos:]
		if len(rest) > 0 {
			if n, err := p.Step(rest, in.edge()); n > 0 || err != nil {
				in.pos += n
				return err
			}
		}
		if in.err != nil {
			return in.err
		}
		if len(rest) >= MaxRecord {
			return chunks.Faultf("the record at line %d is longer than the limit of %d MiB", in.Line(), MaxRecord>>20)
		}
		in.fill()
	}
}

func (in *Input) edge() Edge {
	switch in.err {
	case nil:
		return Open
	case io.EOF: //nolint:errorlint // An error that wraps io.EOF is not the end.
		return Final
	}
	return Broken
}

// fill at least doubles the unread text, so that parsing a long record again
// after each call takes linear time in all.
func (in *Input) fill() {
	in.Offset()
	in.lfs, in.crs = in.lineEnds()
	kept := copy(in.buf, in.buf[in.pos:])
	size := min(kept+max(kept, readAhead), MaxRecord)
	in.buf, in.pos, in.counted = slices.Grow(in.buf[:kept], size-kept), 0, 0
	for in.err = in.ctx.Err(); in.err == nil && len(in.buf) < size; {
		var n int
		n, in.err = in.src.Read(in.buf[len(in.buf):size])
		in.buf = in.buf[:len(in.buf)+n]
	}
	if errors.Is(in.err, charset.ErrCut) {
		in.err = chunks.Faultf("%v", in.err)
	}
	if in.edge() == Final {
		in.buf = bytes.TrimRight(in.buf, Padding)
	}
}

// Offset returns where in the source the next step begins.
func (in *Input) Offset() int64 {
	in.offset += in.form.Size(in.buf[in.counted:in.pos])
	in.counted = in.pos
	return in.offset
}

// Line returns the number of the line that the next step begins in.
func (in *Input) Line() int64 {
	lfs, crs := in.lineEnds()
	if lfs == 0 {
		return crs + 1
	}
	return lfs + 1
}

func (in *Input) lineEnds() (lfs, crs int64) {
	passed := in.buf[:in.pos]
	if lfs = in.lfs + int64(bytes.Count(passed, []byte{'\n'})); lfs == 0 {
		crs = in.crs + int64(bytes.Count(passed, []byte{'\r'}))
	}
	return lfs, crs
}
