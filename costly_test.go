package chunkdex_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
)

func TestCreateNamesFilesWithCostlyHits(t *testing.T) {
	type request struct {
		ID string `parquet:"id"`
	}
	random, text := rand.New(rand.NewPCG(1, 2)), []byte("id\n")
	requests := make([]request, 300_000)
	for i := range requests {
		requests[i].ID = randomGUID(random)
		text = fmt.Appendln(text, requests[i].ID)
	}
	encoder := ok(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	var frames []byte
	for part := range slices.Chunk(text, 2<<20) {
		frames = encoder.EncodeAll(part, frames)
	}
	var gzipped, onePage bytes.Buffer
	w := ok(gzip.NewWriterLevel(&gzipped, gzip.BestSpeed))
	ok(w.Write(text))
	ok(0, w.Close())
	ok(0, parquet.Write(&onePage, requests, parquet.PageBufferSize(32<<20)))
	oneFrame := encoder.EncodeAll(text, nil)

	ds := newTestLake(t, map[string]string{
		"one-frame.csv.zst": string(oneFrame), "one-page.parquet": onePage.String(),
		"frames.csv.zst": string(frames), "a.csv.gz": gzipped.String(), "a.csv": string(text), "pages.parquet": parquetOf(requests),
	}).open()
	warnings := ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil)).Warnings
	want := []string{
		`: \S*one-page.parquet \(up to 11 MB\); Parquet .* write pages`,
		`: \S*one-frame.csv.zst \(up to ` + humanize.Bytes(uint64(len(oneFrame))) + `\); zstd .* many frames`,
	}
	if !slices.EqualFunc(warnings, want, func(warning, pattern string) bool { return regexp.MustCompile(pattern).MatchString(warning) }) {
		t.Errorf("got the warnings\n%s\nwant %q", strings.Join(warnings, "\n"), want)
	}
}
