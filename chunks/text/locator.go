package text

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A locator says where a chunk's text is.
type locator struct {
	file  wire.Range
	text  wire.Range    // after decompression; the same as file if there are no steps
	steps []unpack.Step // from the start of file to that of text
	state byte          // the parser's, at the start
	alone bool

	member member
	// packed is what the member's own steps read of the archive's text, where both are compressed.
	packed wire.Range
}

// A member is one file of an archive. The zero member stands for a file that is no archive.
type member struct {
	name   string
	number int64 // from 1; names may repeat
	shared int   // how many of the steps lead to the archive's text; the rest are the member's own
}

func (at *locator) packedTwice() bool {
	return 0 < at.member.shared && at.member.shared < len(at.steps)
}

// inArchive returns what the chunk takes of a compressed archive's text.
func (at *locator) inArchive() wire.Range {
	if at.packedTwice() {
		return at.packed
	}
	return at.text
}

// The first byte of a stored locator has alone, three bits each for the state
// and the number of steps, and whether the chunk is in a member.
const (
	stateShift, stepsShift = 1, 4
	threeBits              = 7
	memberFlag             = 1 << 7
)

func appendRange(b []byte, r wire.Range) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(r.Offset)), uint64(r.Length))
}

func (at *locator) encode() []byte {
	b := append(make([]byte, 0, 16), flagsOf(at.alone)|at.state<<stateShift|byte(len(at.steps))<<stepsShift)
	if b = appendRange(b, at.file); len(at.steps) > 0 {
		b = appendRange(b, at.text)
	}
	for _, step := range at.steps {
		b = binary.AppendUvarint(append(b, byte(step.Codec), step.Bit), uint64(step.Skip))
		b = wire.AppendBytes(b, step.Window)
	}
	if at.member.number > 0 {
		b[0] |= memberFlag
		b = append(binary.AppendUvarint(wire.AppendBytes(b, at.member.name), uint64(at.member.number)), byte(at.member.shared))
	}
	if at.packedTwice() {
		b = appendRange(b, at.packed)
	}
	return b
}

func decodeLocator(d *wire.Decoder) locator {
	head := d.Byte()
	at := locator{alone: head&1 != 0, state: head >> stateShift & threeBits, file: wire.Range{Offset: d.Size(), Length: d.Size()}}
	steps := int(head >> stepsShift & threeBits)
	if at.text = at.file; steps > 0 {
		at.text = wire.Range{Offset: d.Size(), Length: d.Size()}
	}
	for range steps {
		step := unpack.Step{Codec: unpack.Codec(d.Byte()), Bit: d.Byte(), Skip: d.Size(), Window: d.Bytes()}
		if !step.Codec.Known() {
			d.Fail("unknown compression of text")
		}
		at.steps = append(at.steps, step)
	}
	if head&memberFlag != 0 {
		at.member = member{name: string(d.Bytes()), number: d.Size(), shared: int(d.Byte())}
	}
	if at.packedTwice() {
		at.packed = wire.Range{Offset: d.Size(), Length: d.Size()}
	}
	if steps > unpack.MaxLayers || at.member.shared > steps {
		d.Fail("unknown text locator")
	}
	return at
}

// A part is rows of one text. A chunk has one, unless it joins small members of a compressed archive.
// The later ones are reached by reading on, so they have no file range, and their shared steps are blank.
type part struct {
	firstRow, rows int64
	layout         []byte
	at             locator
}

func partsOf(c chunks.Chunk) ([]part, error) {
	d := wire.NewDecoder(c.Locator)
	parts := []part{{firstRow: c.FirstRow, rows: c.Rows, layout: c.Layout, at: decodeLocator(d)}}
	for d.Len() > 0 && d.Err() == nil {
		last := &parts[len(parts)-1]
		rows, layout := d.Size(), d.Bytes()
		if len(layout) == 0 {
			layout = last.layout
		}
		next := part{firstRow: last.firstRow + rows, rows: last.rows - rows, layout: layout, at: decodeLocator(d)}
		if last.rows = rows; next.rows <= 0 || last.at.member.shared == 0 || next.at.member.shared != last.at.member.shared {
			d.Fail("unknown text locator")
		}
		parts = append(parts, next)
	}
	return parts, d.Err()
}

// A bundler makes chunks of parts. A chunk that needs a checkpoint in its archive takes
// in further members until it is worth the checkpoint's size, as a file's takes in further rows.
type bundler struct {
	sink  chunks.Sink
	parts []part
}

func (b *bundler) add(p part) error {
	if len(b.parts) > 0 && p.at.file.Offset > b.parts[0].at.file.End() {
		if err := b.flush(); err != nil {
			return err
		}
	}
	b.parts = append(b.parts, p)
	first := &b.parts[0].at
	first.file.Length = p.at.file.End() - first.file.Offset
	const leastWindow, mostParts = 64, 4096 // a smaller window is only a header
	var window int64
	for _, step := range first.steps[:first.member.shared] {
		window += int64(len(step.Window))
	}
	if window >= leastWindow && first.file.Length < checkpointShare*window && len(b.parts) < mostParts {
		return nil
	}
	return b.flush()
}

func (b *bundler) flush() error {
	parts := b.parts
	if b.parts = parts[:0]; len(parts) == 0 {
		return nil
	}
	c := chunks.Chunk{FirstRow: parts[0].firstRow, Rows: parts[0].rows, Layout: parts[0].layout, Locator: parts[0].at.encode()}
	for i, p := range parts[1:] {
		before := parts[i]
		if bytes.Equal(p.layout, before.layout) {
			p.layout = nil
		}
		p.at.file, p.at.steps = wire.Range{}, slices.Clone(p.at.steps)
		for s := range p.at.member.shared {
			p.at.steps[s] = unpack.Step{Codec: p.at.steps[s].Codec}
		}
		c.Rows += p.rows
		c.Locator = append(wire.AppendBytes(binary.AppendUvarint(c.Locator, uint64(before.rows)), p.layout), p.at.encode()...)
	}
	return b.sink.EndChunk(c)
}
