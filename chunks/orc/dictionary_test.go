package orc

import (
	"bytes"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestChunksThatNeedNearlyAllOfADictionaryShareIt(t *testing.T) {
	const entries, chunkRows = 200 * pageEntries, 100
	var codes, lengths, data []byte
	for first := range int64(2) { // one chunk lacks the last page, and the other the first
		for row := range int64(chunkRows) {
			codes = append(codes, literals(unsigned, (2*row+first)*pageEntries)...)
		}
	}
	for entry := range entries {
		lengths, data = append(lengths, literals(unsigned, 1)...), append(data, 'a'+byte(entry%26))
	}
	file := single(message(1, kindString), 2*chunkRows, codes, lengths)
	file.streams, file.dictionarySize = append(file.streams, handmadeStream{0, 3, data}), entries
	content, cut := file.bytes(), cutting{chunkRows: chunkRows, roundBytes: roundBytes}
	if rows := chunktest.Check(t, cut, content, chunks.Options{}); !bytes.Equal(rows[chunkRows].Items()[0].Bytes(), data[pageEntries:][:1]) {
		t.Errorf("the second chunk begins with %v", rows[chunkRows])
	}
	sink, _ := chunktest.Scan(cut, content, chunks.Options{})
	decoded := map[*value.Vector]bool{}
	err := Format.Read(t.Context(), chunktest.NewFile(content), sink.Chunks, nil, func(b *value.Batch) error {
		decoded[b.Columns[0].Dict] = true
		return nil
	})
	if err != nil || len(decoded) != 1 {
		t.Errorf("the dictionary was decoded %d times: %v", len(decoded), err)
	}
}
