package invindex

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Writer assembles one segment. Sections are added in any order, by one
// goroutine, and Finish stores the main object last.
type Writer struct {
	store      *Store
	tuning     Tuning
	segment    Segment
	supplement bool

	// The regions of the main object. Offsets are relative until Finish.
	keys, facts, chunks spool.Buffer
	metadata            map[int][]byte
	core                []byte
	schema              schema.Schema
	problems            roaring.Bitmap
}

// NewWriter starts a segment for a writer that last read version base.
func (s *Store) NewWriter(base int64, reading int, tuning Tuning) *Writer {
	w := &Writer{store: s, tuning: tuning, metadata: map[int][]byte{}}
	w.segment = Segment{ID: NewID(base), Reading: reading, Sections: map[int]Section{}}
	if s.shared != nil {
		w.segment.ID = s.shared.id
	}
	w.keys.Append(binary.LittleEndian.AppendUint32([]byte(magic), formatVersion))
	return w
}

// Close frees the writer's buffers.
func (w *Writer) Close() {
	w.keys.Close()
	w.facts.Close()
	w.chunks.Close()
}

// WriteEntries writes the chunk table, and must come before any section.
// Entries come in order of name, numbered from 0.
func (w *Writer) WriteEntries(entries iter.Seq2[Entry, error]) error {
	t := table.NewWriter(&w.chunks, w.tuning.tableOptions(chunkColumns, salt(w.segment.ID, 0)))
	var lastSchema string
	for entry, err := range entries {
		if err == nil {
			err = t.Add(entry.cells())
		}
		if err != nil {
			return err
		}
		if entry.Chunk != entry.File.FirstChunk {
			continue
		}
		w.countFile(&entry.File)
		if len(entry.Schema) > 0 && string(entry.Schema) != lastSchema {
			columns, err := schema.Unmarshal(entry.Schema)
			if err != nil {
				return err
			}
			w.schema.Merge(columns)
			lastSchema = string(entry.Schema)
		}
	}
	return w.finishEntries(t)
}

func (w *Writer) countFile(file *File) {
	if w.segment.Counts.Files == 0 {
		w.segment.FirstName = []byte(file.Name)
	}
	w.segment.LastName = append(w.segment.LastName[:0], file.Name...)
	w.segment.Counts = w.segment.Counts.Plus(1, file.Counts())
	if file.State != Indexed {
		w.problems.Add(file.FirstChunk)
	}
}

func (w *Writer) finishEntries(t *table.Writer) error {
	if chunks := w.segment.Counts.Chunks; chunks == 0 || chunks > MaxChunks {
		return fmt.Errorf("a segment cannot hold %d chunks", chunks)
	}
	metadata, err := t.Finish()
	w.core = append(wire.AppendBytes(nil, wire.Seal(marshalBitmap(&w.problems), salt(w.segment.ID, 0))), metadata...)
	return err
}

// PutObject stores an object of a section's own, and returns its position.
func (w *Writer) PutObject(ctx context.Context, index int, data io.ReaderAt, size int64) (int, error) {
	sum, err := checksumOf(io.NewSectionReader(data, 0, size))
	if err != nil {
		return 0, err
	}
	section := w.segment.Sections[index]
	n := len(section.Objects)
	section.Objects = append(section.Objects, Object{Size: size, Checksum: sum})
	section.Size += size
	w.segment.Sections[index] = section
	return n, w.store.put(ctx, partName(w.segment.ID, index, n), data, size)
}

// SetMetadata gives a section its metadata, which Reader.Metadata returns.
func (w *Writer) SetMetadata(index int, metadata []byte) {
	w.metadata[index] = wire.Seal(slices.Clip(metadata), salt(w.segment.ID, index))
	section := w.segment.Sections[index]
	section.Size += int64(len(w.metadata[index]))
	w.segment.Sections[index] = section
}

// Finish stores the main object and returns the segment, ready to be committed.
func (w *Writer) Finish(ctx context.Context) (Segment, error) {
	if w.core == nil {
		return Segment{}, errors.New("a segment needs its chunk table")
	}
	s := &w.segment
	for _, index := range slices.Sorted(maps.Keys(w.metadata)) {
		// What describes a section's own objects is read only with them, so it must not swell the tail.
		if section, own := s.Sections[index], w.metadata[index]; len(section.Objects) > 0 && len(own) > tailSize {
			section.Metadata = &[2]int64{w.keys.Size(), int64(len(own))}
			s.Sections[index] = section
			delete(w.metadata, index)
			w.keys.Append(own)
		}
	}
	s.FactsAt = w.keys.Size()
	s.ChunksAt = s.FactsAt + w.facts.Size()
	s.MetadataAt = s.ChunksAt + w.chunks.Size()
	metadata := wire.Seal(w.schema.Marshal(), salt(s.ID, 0))
	s.SchemaSize = int64(len(metadata))
	for _, index := range slices.Sorted(maps.Keys(w.metadata)) {
		section := s.Sections[index]
		section.Metadata = &[2]int64{s.MetadataAt + int64(len(metadata)), int64(len(w.metadata[index]))}
		s.Sections[index] = section
		metadata = append(metadata, w.metadata[index]...)
	}
	s.CoreAt = s.MetadataAt + int64(len(metadata))
	metadata = append(metadata, w.core...)
	s.Size = s.MetadataAt + int64(len(metadata))

	object := &w.keys
	_, err := io.Copy(object, io.MultiReader(w.facts.Reader(), w.chunks.Reader(), bytes.NewReader(metadata)))
	if err != nil {
		return Segment{}, err
	}
	if s.Checksum, err = checksumOf(object.Reader()); err != nil {
		return Segment{}, err
	}
	if err := w.store.put(ctx, mainName(s.ID), object, s.Size); err != nil {
		return Segment{}, err
	}
	return *s, w.store.Open(s).seedTail(object)
}

// checksumOf returns the CRC-32C of all that r gives.
func checksumOf(r io.Reader) (uint32, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.Copy(sum, r)
	return sum.Sum32(), err
}
