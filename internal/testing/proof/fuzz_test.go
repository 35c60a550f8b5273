package proof

import (
	"encoding/binary"
	"hash/crc32"
	"runtime/metrics"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// unseen returns change followed by four bytes, so that XORing them into any
// bytes leaves their CRC-32C as it was. That takes the fuzzer past every
// checksum, with no knowledge of where they lie.
func unseen(change []byte) []byte {
	remainder := ^crc32.Update(^uint32(0), crc32.MakeTable(crc32.Castagnoli), change)
	return binary.LittleEndian.AppendUint32(change[:len(change):len(change)], remainder)
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// A segment that lies under right checksums may give wrong rows, but nothing
// may panic, hang, or allocate by a length that it reads.
func FuzzSegment(f *testing.F) {
	whole := smallLake(f)
	name := indexFolder + must(newestManifest(whole)).Segments[0].Objects()[0]
	content := whole.objects(name)[name]
	for at := 0; at < len(content); at += 61 {
		f.Add(uint16(at), []byte{byte(at) | 1})
	}
	f.Fuzz(func(t *testing.T, at uint16, change []byte) {
		mask, changed := unseen(change), []byte(content)
		if len(mask) > len(changed) {
			t.Skip()
		}
		for i, b := range mask {
			changed[int(at)%(len(changed)-len(mask)+1)+i] ^= b
		}
		if wire.Checksum(changed, 0) != wire.Checksum([]byte(content), 0) {
			t.Fatal("the change shows in the checksum")
		}
		l := whole.clone(t)
		l.put(name, changed)
		ds, ctx, before := l.open(nil), t.Context(), allocated()
		for _, q := range append(l.questions(), everything()) {
			_, _ = idsOf(ds.Query(ctx, q.query).Rows())
		}
		_, _ = ds.Status(ctx)
		_, _ = ds.Statistics(ctx)
		_, _ = ds.Inspect(ctx, name)
		_, _ = ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true})
		_, _ = ds.Compact(ctx, nil)
		if used := allocated() - before; used > 1<<30 {
			t.Fatalf("a segment of %d bytes took %d MiB", len(content), used>>20)
		}
	})
}
