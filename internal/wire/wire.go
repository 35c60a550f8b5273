// Package wire holds what every stored format shares: one mark for damage,
// byte ranges, checksums, and a decoder that trusts no length.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrCorrupt marks stored bytes that fail a checksum or do not parse.
var ErrCorrupt = errors.New("damaged")

// ErrDisagree means that another process made other bytes for the same object, as another release may.
var ErrDisagree = errors.New("another writer made the same object differently")

// Corrupt returns an error that wraps ErrCorrupt.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// A Range is a run of bytes in an object.
type Range struct{ Offset, Length int64 }

// End is the offset of the first byte after the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// JoinGap is how far apart two ranges may be and still share a request: the
// most unwanted bytes that are read to save one.
const JoinGap = 64 << 10

type urgentKey struct{}

// WithUrgency says whether a context's reads are worth more requests, if they then end sooner.
func WithUrgency(ctx context.Context, urgent bool) context.Context {
	return context.WithValue(ctx, urgentKey{}, urgent)
}

// IsUrgent returns what WithUrgency last said, or false.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) == true }

// Fetch reads ranges in one round trip. It returns exactly the bytes asked
// for, or an error. The bytes may be shared and must not be changed.
type Fetch func(ctx context.Context, ranges []Range) ([][]byte, error)

// One reads a single range.
func (fetch Fetch) One(ctx context.Context, r Range) ([]byte, error) {
	parts, err := fetch(ctx, []Range{r})
	if err != nil {
		return nil, err
	}
	return parts[0], nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C of data, XORed with both halves of salt. The salt
// ties bytes to their place, so that whole but misplaced bytes are caught.
func Checksum(data []byte, salt uint64) uint32 {
	return crc32.Checksum(data, castagnoli) ^ uint32(salt) ^ uint32(salt>>32)
}

// Seal appends data's checksum to it, in little-endian order.
func Seal(data []byte, salt uint64) []byte {
	return binary.LittleEndian.AppendUint32(data, Checksum(data, salt))
}

// Unseal checks and removes what Seal added.
func Unseal(sealed []byte, salt uint64) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.LittleEndian.Uint32(sealed[n:]) != Checksum(sealed[:n], salt) {
		return nil, Corrupt("checksum mismatch")
	}
	return sealed[:n:n], nil
}

// AppendBytes appends b after its length, as Decoder.Bytes reads it.
func AppendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendSizes appends numbers as unsigned varints, as Decoder.Size reads each.
func AppendSizes[T ~int | ~int64 | ~uint32 | ~uint64](dst []byte, sizes ...T) []byte {
	for _, n := range sizes {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}
