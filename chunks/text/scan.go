package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// checkpointShare is how many bytes of the file a chunk must cover for each
// byte of the gzip windows in its locator.
const checkpointShare = 64

func (format) Scan(ctx context.Context, f chunks.File, opts chunks.Options, columns chunks.Columns, sink chunks.Sink) error {
	settings, err := parseOptions(opts)
	if err != nil || f.Size() == 0 {
		return err
	}
	file, err := openStream(ctx, f, wire.Range{Length: f.Size()})
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := unpack.Open(file, f.Name(), settings.hints.NewRules)
	if err != nil {
		return err
	}
	defer text.Close()
	s := &fileScan{ctx: ctx, name: f.Name(), settings: settings, columns: columns, buffers: bufferPool.Get().(*buffers), bundler: bundler{sink: sink}}
	s.visit = sink.Batch
	defer s.release()

	a := &archive{fileScan: s, whole: text}
	switch head := text.Peek(headBytes); {
	case !settings.hints.NewRules:
	case isZip(head) && !text.Compressed():
		return a.end(a.scanZip(f, head))
	case isTar(head):
		return a.end(a.scanTars())
	}
	return s.scanText(text, member{})
}

// A fileScan is what the texts of one file share. A file has one text, unless it is an archive.
type fileScan struct {
	*buffers
	receiver
	ctx      context.Context
	name     string
	settings settings
	columns  chunks.Columns
	bundler  bundler
}

func (f *fileScan) scanText(text *unpack.Reader, m member) error {
	head := text.Peek(headBytes)
	if err := refuseContainer(head, text.Compressed(), m.number > 0, f.settings.hints.NewRules); err != nil {
		return err
	}
	form := charset.SniffForm(head, f.settings.form)
	f.in.Reset(f.ctx, text, form, text.Offset())
	l, err := detect(&f.in, cmp.Or(m.name, f.name), f.settings)
	if broken := f.in.Err(); broken != nil && (err != nil || !isFault(broken)) {
		return broken
	} else if err != nil {
		return err
	}
	l.form, f.member = form, m.name
	f.out.Reset(&f.in, l.legacy, f.columns, f.batch)
	s := scanner{fileScan: f, text: text, of: m, parser: l.parser(&f.out)}
	s.layout, s.newLayout = l.encode(m.number > 0 || text.HasNewCodec()), l.encode(true)
	s.plain = form == charset.Bytes && !text.Compressed() && m.number == 0
	err = s.run()
	f.rowBase += s.row
	return err
}

func isFault(err error) bool {
	var fault *chunks.FormatError
	return errors.As(err, &fault)
}

// A scanner cuts the steps of a parser into chunks.
type scanner struct {
	*fileScan
	text      *unpack.Reader
	of        member
	parser    rows.Parser
	layout    []byte
	newLayout []byte // for a chunk that the new rules have shaped
	plain     bool

	// Where the current chunk begins.
	row, offset int64
	state       byte
	point       *unpack.Point
	consumed    int64
}

func (s *scanner) run() error {
	var stop error
	for stop == nil {
		if s.out.Row == s.row {
			s.begin()
		} else if s.text.Compressed() {
			s.text.Point(s.in.Offset())
		}
		if stop = s.in.Step(s.parser); stop == nil && s.full() {
			if err := s.cut(); err != nil {
				return err
			}
		}
	}
	ended := stop == io.EOF //nolint:errorlint // An error that wraps io.EOF is not the end.
	if s.failed || !ended && !isFault(stop) {
		return stop
	}
	if err := s.cut(); err != nil {
		return err
	}
	if ended {
		if stop = s.parser.End(); stop != nil {
			return stop
		}
	}
	return s.out.Faults(stop)
}

// begin moves the start of a chunk that has no rows yet up to the next step.
func (s *scanner) begin() {
	s.offset, s.state, s.out.Irregular, s.out.UsedNewRules = s.in.Offset(), s.parser.State(), false, false
	if s.text.Compressed() {
		s.point, s.consumed = s.text.Point(s.offset), s.text.ConsumedBy(0)
	}
}

func (s *scanner) full() bool {
	return (s.in.Offset()-s.offset >= s.settings.chunkBytes || s.out.Row-s.row >= s.settings.chunkRows) &&
		(s.point == nil || s.text.ConsumedBy(0)-s.consumed >= checkpointShare*s.point.Weight())
}

// cut ends the current chunk, if it has rows.
func (s *scanner) cut() error {
	if err := s.out.Flush(); err != nil || s.out.Row == s.row {
		return err
	}
	at := locator{text: wire.Range{Offset: s.offset, Length: s.in.Offset() - s.offset}, state: s.state, alone: s.plain && !s.out.Irregular}
	if at.file = at.text; s.point != nil {
		start := s.point.InputOffset(0)
		at.file, at.steps = wire.Range{Offset: start, Length: s.text.ConsumedBy(0) - start}, s.point.Steps(s.offset)
	}
	if at.member = s.of; at.packedTwice() {
		start := s.point.InputOffset(s.of.shared)
		at.packed = wire.Range{Offset: start, Length: s.text.ConsumedBy(s.of.shared) - start}
	}
	p := part{firstRow: s.rowBase + s.row, rows: s.out.Row - s.row, layout: s.layout, at: at}
	if s.row = s.out.Row; s.out.UsedNewRules {
		p.layout = s.newLayout
	}
	err := s.bundler.add(p)
	s.failed = err != nil
	return err
}

// A stream reads a range of a file. It ends with io.EOF only once it has given
// the whole range, so that a dropped connection is not taken for a short file.
type stream struct {
	io.ReadCloser
	ctx  context.Context
	left int64
}

func openStream(ctx context.Context, f chunks.File, r wire.Range) (io.ReadCloser, error) {
	body, err := f.Stream(ctx, r)
	if err != nil {
		return nil, err
	}
	return &stream{ReadCloser: body, ctx: ctx, left: r.Length}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.ReadCloser.Read(p)
	if s.left -= int64(n); err == io.EOF && s.left > 0 { //nolint:errorlint // Readers end with io.EOF itself.
		err = fmt.Errorf("the download ended %d bytes early: %w", s.left, io.ErrUnexpectedEOF)
	}
	return n, err
}
