package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Writer writes one table. Its first failure to write is final.
type Writer struct {
	out     io.Writer
	opts    Options
	err     error
	offset  int64
	lastKey []byte

	columns               []columnBuilder
	groupRows, groupBytes int
	raw, stored           []byte // scratch

	footer       footer // of the open stripe
	stripeStart  int64
	stripeCount  int
	stripes      []byte       // the metadata's entries for finished stripes
	dictionaries []dictionary // that came with copied stripes
}

// NewWriter returns a writer whose offsets count from its first byte. Bad
// options are reported by the first call.
func NewWriter(out io.Writer, opts Options) *Writer {
	opts.GroupRows = min(cmp.Or(max(opts.GroupRows, 0), 128), maxGroupRows)
	opts.GroupBytes = cmp.Or(max(opts.GroupBytes, 0), 32<<10)
	opts.StripeGroups = cmp.Or(max(opts.StripeGroups, 0), 64)
	w := &Writer{out: out, opts: opts, columns: make([]columnBuilder, len(opts.Columns))}
	if len(opts.Columns) == 0 || opts.Columns[0].Kind != Bytes {
		w.err = errors.New("table: the first column must hold bytes")
	}
	for i, c := range opts.Columns {
		if c.Kind > Bytes || c.Codec > Zstd {
			w.err = fmt.Errorf("table: column %q has an unknown kind or codec", c.Name)
		}
		if !c.Encoding.suits(c.Kind) {
			c.Encoding = Auto
		}
		w.columns[i] = columnBuilder{Column: c, dictionary: dictionaryBuilder{codes: map[string]int64{}}}
	}
	return w
}

// Full reports whether the open group has reached GroupRows or GroupBytes.
// Unless groups are manual, the next Add ends it.
func (w *Writer) Full() bool {
	return w.groupRows >= w.opts.GroupRows || w.groupBytes >= w.opts.GroupBytes
}

// Add copies a row, whose key must not be below the last.
func (w *Writer) Add(row []Cell) error {
	if w.Full() && !w.opts.ManualGroups {
		w.endGroup(nil, false)
	}
	switch {
	case w.err != nil:
		return w.err
	case len(row) != len(w.columns):
		return fmt.Errorf("table: a row of %d cells for %d columns", len(row), len(w.columns))
	case bytes.Compare(row[0].Bytes, w.lastKey) < 0:
		return errKeyOrder
	case w.groupRows == maxGroupRows:
		return fmt.Errorf("table: a group of more than %d rows", maxGroupRows)
	}
	for i := range w.columns {
		w.groupBytes += w.columns[i].add(row[i])
	}
	w.groupRows++
	w.lastKey = append(w.lastKey[:0], row[0].Bytes...)
	return nil
}

var errKeyOrder = errors.New("table: keys are out of order")

// EndGroup ends the open group, if it has rows, and keeps a copy of the
// summary in the metadata.
func (w *Writer) EndGroup(summary []byte) error {
	w.endGroup(summary, false)
	return w.err
}

func (w *Writer) endGroup(summary []byte, last bool) {
	if w.err != nil || w.groupRows == 0 {
		return
	}
	if len(w.footer.groups) == 0 {
		w.stripeStart = w.offset
		w.footer = footer{salt: saltAt(w.opts.Salt, w.offset), dictionaries: make([]uuid.UUID, len(w.columns))}
	}
	w.footer.groups = append(w.footer.groups, GroupInfo{
		Rows: w.groupRows, FirstKey: bytes.Clone(w.columns[0].values[0]), Summary: bytes.Clone(summary),
	})
	for i := range w.columns {
		w.writeStream(i, last)
	}
	w.groupRows, w.groupBytes = 0, 0
	if len(w.footer.groups) == w.opts.StripeGroups {
		w.endStripe()
	}
}

func (w *Writer) writeStream(column int, last bool) {
	var s stream
	c := &w.columns[column]
	w.raw, s.encoding = c.encode(w.raw[:0], last)
	w.checkSize(max(len(w.raw), len(c.arena)))
	c.ints, c.values, c.arena = c.ints[:0], c.values[:0], c.arena[:0]
	if s.encoding == Dictionary {
		if c.dictionary.id == uuid.Nil {
			c.dictionary.id = uuid.New()
		}
		w.footer.dictionaries[column] = c.dictionary.id
	}
	w.stored, s.codec = compress(w.stored[:0], w.raw, c.Codec)
	w.stored = wire.Seal(w.stored, saltAt(w.footer.salt, w.offset-w.stripeStart))
	s.length = uint32(len(w.stored))
	w.footer.streams = append(w.footer.streams, s)
	w.write(w.stored)
}

// checkSize refuses what a reader would refuse.
func (w *Writer) checkSize(n int) {
	if n > maxDecoded && w.err == nil {
		w.err = fmt.Errorf("table: %d bytes in one stream or in the metadata; the limit is %d", n, maxDecoded)
	}
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

func (w *Writer) endStripe() {
	if len(w.footer.groups) > 0 {
		w.writeFooter(&w.footer)
		w.footer = footer{}
	}
}

// writeFooter ends the stripe that began at stripeStart.
func (w *Writer) writeFooter(f *footer) {
	encoded := f.encode()
	w.checkSize(len(encoded))
	w.stripeCount++
	w.stripes = binary.AppendUvarint(w.stripes, uint64(w.offset-w.stripeStart))
	if !w.opts.FootersAfterStripes {
		w.stripes = wire.AppendBytes(w.stripes, encoded)
		return
	}
	packed := pack(encoded, saltAt(w.opts.Salt, w.offset))
	w.stripes = binary.AppendUvarint(w.stripes, uint64(len(packed)))
	w.write(packed)
}

// flush ends the open group and stripe.
func (w *Writer) flush(last bool) error {
	if w.err == nil && w.opts.ManualGroups && w.groupRows > 0 {
		return errors.New("table: the last group was not ended")
	}
	w.endGroup(nil, last)
	w.endStripe()
	return w.err
}

// ErrColumnsDiffer is returned, with nothing written, by CopyStripes.
var ErrColumnsDiffer = errors.New("table: columns differ")

// CopyStripes appends all of a table's stripes byte for byte, checking their
// checksums on the way, and keeps its dictionaries beside the writer's own.
// It must have the same columns, and no key below the last one written.
func (w *Writer) CopyStripes(ctx context.Context, from *Reader) error {
	if !slices.EqualFunc(w.opts.Columns, from.columns, func(a, b Column) bool { return a.Name == b.Name && a.Kind == b.Kind }) {
		return ErrColumnsDiffer
	}
	if from.rows == 0 {
		return w.err
	}
	if bytes.Compare(from.groups[0].FirstKey, w.lastKey) < 0 {
		return errKeyOrder
	}
	if err := w.flush(false); err != nil {
		return err
	}
	w.err = from.scan(ctx, func(group int, data []byte) error {
		s := from.stripeOf(group)
		if group == s.firstGroup {
			w.stripeStart = w.offset
		}
		w.write(data)
		if group == s.firstGroup+len(s.groups)-1 {
			w.writeFooter(&s.footer)
		}
		return w.err
	})
	for _, d := range from.dictionaries {
		if findDictionary(w.dictionaries, d.id) == nil {
			w.dictionaries = append(w.dictionaries, d)
		}
	}
	w.lastKey = append(w.lastKey[:0], from.lastKey...)
	return w.err
}

// Finish ends the table and returns its metadata, which Open needs.
func (w *Writer) Finish() ([]byte, error) {
	if err := w.flush(true); err != nil {
		return nil, err
	}
	body := binary.AppendUvarint(nil, uint64(len(w.columns)))
	dictionaries := w.dictionaries
	for _, c := range w.columns {
		body = append(wire.AppendBytes(body, c.Name), byte(c.Kind))
		if c.dictionary.id != uuid.Nil {
			dictionaries = append(dictionaries, c.dictionary.dictionary)
		}
	}
	body = binary.AppendUvarint(body, uint64(len(dictionaries)))
	for _, d := range dictionaries {
		body = binary.AppendUvarint(append(body, d.id[:]...), uint64(len(d.values)))
		for _, v := range d.values {
			body = wire.AppendBytes(body, v)
		}
	}
	body = append(wire.AppendBytes(body, w.lastKey), 0)
	if w.opts.FootersAfterStripes {
		body[len(body)-1] = 1
	}
	body = append(binary.AppendUvarint(body, uint64(w.stripeCount)), w.stripes...)
	if w.checkSize(len(body)); w.err != nil {
		return nil, w.err
	}
	w.err = errors.New("table: already finished")
	return pack(body, metadataSalt(w.opts.Salt)), nil
}

func metadataSalt(salt uint64) uint64 { return saltAt(salt, -1) }
