package orc

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// The unsigned cases are the worked examples of ORC's specification.
func TestRuns(t *testing.T) {
	steps := func(n int, first, step int64) (run []int64) {
		for i := range int64(n) {
			run = append(run, first+i*step)
		}
		return run
	}
	for _, c := range []struct {
		name, stored string
		decode       func(*stream)
		want         []int64
	}{
		{"byte run", "6100", byteRun, steps(100, 0, 0)},
		{"byte literals", "fe4445", byteRun, []int64{0x44, 0x45}},
		{"booleans", "ff80", bitRun, []int64{1, 0, 0, 0, 0, 0, 0, 0}},
		{"v1 run", "610007", unsigned.runV1, steps(100, 7, 0)},
		{"v1 falling", "61ff64", unsigned.runV1, steps(100, 100, -1)},
		{"v1 literals", "fb020304070b", unsigned.runV1, []int64{2, 3, 4, 7, 11}},
		{"v1 signed", "fc01020381" + "8001", signed.runV1, []int64{-1, 1, -2, -8193}},
		{"short repeat", "0a2710", unsigned.runV2, steps(5, 10000, 0)},
		{"direct", "5e035ca1ab1edeadbeef", unsigned.runV2, []int64{23713, 43806, 57005, 48879}},
		{
			"patched base", "8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8", unsigned.runV2,
			append([]int64{2030, 2000, 2020, 1000000}, steps(16, 2040, 10)...),
		},
		{"delta", "c609020222424246", unsigned.runV2, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
	} {
		stored, _ := hex.DecodeString(c.stored)
		d := newDecoding(codecNone, func(wire.Range) func() ([]byte, error) { return whole(stored) })
		s := d.stream(span{Range: wire.Range{Length: int64(len(stored))}}, c.decode)
		got := make([]int64, len(c.want))
		if s.ints(got); d.err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", c.name, got, d.err, c.want)
		}
		if s.int(); !isFault(d.err) {
			t.Errorf("%s: reading past the end gave %v", c.name, d.err)
		}
	}
}
