package orc

import (
	"context"
	"slices"
	"strconv"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// tailGuess is how much of a file's end is read in the hope that it holds the footer.
const tailGuess = 128 << 10

// A footer is what the end of a file says of the whole.
type footer struct {
	layout  layout // without a zone, which belongs to each stripe
	stripes []stripe
	rows    int64 // -1 if not stated
	stride  int64 // the rows in a row group; 0 without a row index
}

type stripe struct {
	offset, indexLength, dataLength, footerLength, rows int64
}

func (s stripe) footer() wire.Range {
	return wire.Range{Offset: s.offset + s.indexLength + s.dataLength, Length: s.footerLength}
}

type postscript struct {
	footerLength int64
	codec        codec
	version      []uint64
	hasMagic     bool // the first writers left it out
}

func errNoFooter() error {
	return chunks.Faultf("it begins as ORC but does not end with an ORC footer: it is truncated, or still being written")
}

func readFooter(ctx context.Context, f chunks.File) (*footer, error) {
	size := f.Size()
	if size <= int64(len(magic)) {
		return nil, errNoFooter()
	}
	last := min(size, tailGuess)
	parts, err := f.ReadRanges(ctx, []wire.Range{{Offset: size - last, Length: last}})
	if err != nil {
		return nil, err
	}
	tail := parts[0]
	start := last - 1 - int64(tail[last-1])
	if start < 0 {
		return nil, errNoFooter()
	}
	end := size - last + start
	ps, ok := parsePostscript(tail[start : last-1])
	if !ok || ps.footerLength > end {
		return nil, errNoFooter()
	}
	if err := ps.refusal(); err != nil {
		return nil, err
	}
	if ps.footerLength <= start {
		parts = [][]byte{tail[start-ps.footerLength : start]}
	} else if parts, err = f.ReadRanges(ctx, []wire.Range{{Offset: end - ps.footerLength, Length: ps.footerLength}}); err != nil {
		return nil, err
	}
	var parsed *footer
	message, err := decompressFooter(ps.codec, parts[0])
	if err == nil {
		parsed, err = parseFooter(message, ps.codec, end-ps.footerLength)
	}
	if err != nil && !ps.hasMagic {
		return nil, errNoFooter()
	}
	return parsed, err
}

func parsePostscript(message []byte) (ps postscript, ok bool) {
	var p protoParser
	for f := range p.fields(message) {
		switch f.id {
		case 1:
			ps.footerLength = p.size(f.number)
		case 2:
			ps.codec = codec(p.size(f.number))
		case 4:
			ps.version = slices.AppendSeq(ps.version, p.repeated(f))
		case 8000:
			ps.hasMagic = string(f.bytes) == magic
		}
	}
	early := ps.codec <= codecLZO && ps.footerLength <= maxFooterBytes && (len(ps.version) == 0 || ps.version[0] == 0)
	return ps, !p.malformed && ps.footerLength > 0 && (ps.hasMagic || early)
}

func (ps postscript) refusal() error {
	switch {
	case slices.Equal(ps.version, []uint64{1, 9999}):
		return chunks.Faultf("it is in ORC's unstable pre-2.0 format, which is not supported; write it as version 0.12")
	case len(ps.version) > 0 && ps.version[0] > 0:
		return chunks.Faultf("it is in version %d of ORC, which is not supported; write it as version 0.12", ps.version[0])
	case ps.footerLength > maxFooterBytes:
		return errLargeFooter()
	}
	return ps.codec.refusal()
}

func errLargeFooter() error {
	return chunks.Faultf("an ORC footer is over the limit of %d MiB", maxFooterBytes>>20)
}

// parseFooter reads the footer of a file whose stripes end by contentEnd.
func parseFooter(message []byte, c codec, contentEnd int64) (*footer, error) {
	const julianGregorian = 1
	var p protoParser
	var stripesEnd int64
	ft := &footer{layout: layout{codec: c}, rows: -1}
	for f := range p.fields(message) {
		switch f.id {
		case 3:
			var s stripe
			p.numbers(f.bytes, &s.offset, &s.indexLength, &s.dataLength, &s.footerLength, &s.rows)
			if s.offset < stripesEnd || s.footer().End() > contentEnd {
				return nil, chunks.Faultf("its ORC footer puts a stripe at byte %d, where there is no room: it is truncated or damaged", s.offset)
			}
			if stripesEnd = s.footer().End(); s.rows == 0 {
				continue
			}
			if s.footerLength > maxFooterBytes {
				return nil, errLargeFooter()
			}
			if s.footerLength == 0 || s.rows/maxRowsPerByte > s.dataLength {
				return nil, chunks.Faultf("the ORC stripe at byte %d is too small for its %d rows", s.offset, s.rows)
			}
			ft.stripes = append(ft.stripes, s)
		case 4:
			if len(ft.layout.nodes) == maxColumns {
				return nil, chunks.Faultf("it has more than the limit of %d columns", maxColumns)
			}
			ft.layout.nodes = append(ft.layout.nodes, parseType(&p, f.bytes, len(ft.layout.nodes)))
		case 6:
			ft.rows = p.size(f.number)
		case 8:
			ft.stride = p.size(f.number)
		case 10:
			for part := range p.fields(f.bytes) {
				if part.id == 3 { // a variant
					return nil, chunks.Faultf("it has encrypted ORC columns, which are not supported")
				}
			}
		case 11:
			ft.layout.julian = f.number == julianGregorian
		}
	}
	if p.malformed {
		return nil, chunks.Faultf("its ORC footer is damaged")
	}
	return ft, ft.layout.link()
}

func parseType(p *protoParser, message []byte, id int) node {
	n := node{fieldID: -1}
	previous := uint64(id)
	for f := range p.fields(message) {
		switch f.id {
		case 1:
			n.kind = kind(p.size(f.number))
		case 2:
			// Types are listed depth first, so a count of children gives the tree.
			for child := range p.repeated(f) {
				p.malformed = p.malformed || child <= previous
				previous = child
				n.arity++
			}
		case 3:
			p.malformed = p.malformed || len(n.names) == maxColumns
			n.names = append(n.names, string(f.bytes))
		case 5:
			n.precision = p.size(f.number)
		case 6:
			n.scale = p.size(f.number)
		case 7:
			pair := map[int]string{}
			for part := range p.fields(f.bytes) {
				pair[int(part.id)] = string(part.bytes)
			}
			n.uuid = n.uuid || pair[1] == "iceberg.binary-type" && pair[2] == "UUID"
			if id, err := strconv.ParseInt(pair[2], 10, 32); err == nil && pair[1] == "iceberg.id" {
				n.fieldID = int32(id)
			}
		}
	}
	return n
}

// parseStripeFooter returns where all of a stripe's rows are, and its writer's time zone.
func parseStripeFooter(stored []byte, s stripe, l *layout) (loc locator, zone string, err error) {
	message, err := decompressFooter(l.codec, stored)
	if err != nil {
		return nil, "", err
	}
	var p protoParser
	loc = make(locator, len(l.nodes))
	entries := make([]span, len(l.nodes))
	offset, encodings := s.offset, 0
	for f := range p.fields(message) {
		switch f.id {
		case 1:
			var streamKind, column, length int64
			p.numbers(f.bytes, &streamKind, &column, &length)
			where := span{Range: wire.Range{Offset: offset, Length: length}}
			offset += length
			if p.malformed = p.malformed || offset > s.footer().Offset; column >= int64(len(loc)) {
				continue
			}
			switch streamKind {
			case 0:
				loc[column].streams[presentStream] = where
			case 1:
				loc[column].streams[dataStream] = where
			case 2, 5: // LENGTH and SECONDARY, of which no type has both
				loc[column].streams[secondStream] = where
			case 3:
				entries[column] = where
			}
		case 2:
			var encoding, size int64
			p.numbers(f.bytes, &encoding, &size)
			if encoding > 3 {
				return nil, "", chunks.Faultf("column encoding %d is not supported", encoding)
			}
			if encodings < len(loc) {
				loc[encodings].runsV2 = encoding&2 != 0
				if encoding&1 != 0 {
					loc[encodings].dictionary, loc[encodings].pieces = true, []piece{{count: size}}
				}
			}
			encodings++
		case 3:
			zone = string(f.bytes)
		}
	}
	if p.malformed || encodings < len(loc) {
		return nil, "", chunks.Faultf("its footer is damaged")
	}
	for i := range loc {
		if c := &loc[i]; c.dictionary {
			c.pieces[0].lengths, c.pieces[0].data = c.streams[secondStream], entries[i]
			c.streams[secondStream] = span{}
		}
	}
	return loc, zone, nil
}

func decompressFooter(c codec, stored []byte) ([]byte, error) {
	d := newDecoding(c, func(wire.Range) func() ([]byte, error) { return whole(stored) })
	defer d.release()
	s := d.stream(span{Range: wire.Range{Length: int64(len(stored))}}, nil)
	var message []byte
	for s.next < s.limit && s.load() {
		if len(message)+len(s.block) > maxFooterBytes {
			return nil, errLargeFooter()
		}
		message = append(message, s.block...)
	}
	return message, within(d.err, "in an ORC footer")
}
