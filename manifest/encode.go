package manifest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/internal/wire/feature"
)

const (
	magic         = "CDXM"
	formatVersion = 1
	maxDecoded    = 64 << 20
)

// ErrTooNew means that a later release wrote the index in a way that this one cannot follow.
var ErrTooNew = errors.New("the index needs a newer release of chunkdex")

// encode returns the manifest as stored: compressed JSON under a checksum.
func (m *Manifest) encode() ([]byte, error) {
	text, err := m.MarshalJSON()
	if err != nil {
		return nil, err
	}
	header := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	return wire.Seal(append(header, s2.EncodeBetter(nil, text)...), 0), nil
}

func decode(stored []byte) (*Manifest, error) {
	data, err := wire.Unseal(stored, 0)
	if err != nil {
		return nil, err
	}
	d := wire.NewDecoder(data)
	if !bytes.Equal(d.Take(len(magic)), []byte(magic)) {
		return nil, wire.Corrupt("it is not a manifest")
	}
	if version := d.Uint32(); version > formatVersion {
		return nil, fmt.Errorf("%w: it has format version %d", ErrTooNew, version)
	}
	compressed := d.Take(d.Len())
	if size, err := s2.DecodedLen(compressed); err != nil || size > maxDecoded {
		return nil, wire.Corrupt("its length is impossible")
	}
	m := new(Manifest)
	text, err := s2.Decode(nil, compressed)
	if err == nil {
		err = m.UnmarshalJSON(text)
	}
	if err != nil {
		return nil, wire.Corrupt("%v", err)
	}
	return m, m.check()
}

func (m *Manifest) check() error {
	if needs := feature.Unknown(m.ToRead); len(needs) > 0 || sources.Check(m.Source) != nil {
		return fmt.Errorf("%w: reading it takes %s", ErrTooNew, strings.Join(append(needs, "the source "+m.Source), ", "))
	}
	sorted := slices.IsSortedFunc(m.Ranges, func(a, b NameRange) int { return bytes.Compare(a.From, b.From) })
	if m.Oldest < 1 || m.Oldest > m.Version || m.Version > maxVersion || m.Lag < 0 || len(m.Ranges) == 0 || len(m.Ranges[0].From) > 0 || !sorted {
		return wire.Corrupt("its versions or its ranges of names are impossible")
	}
	for i := range m.Segments {
		if err := m.Segments[i].Check(); err != nil {
			return err
		}
	}
	return nil
}
