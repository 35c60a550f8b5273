package table

import (
	"slices"
	"testing"
)

// BenchmarkSize gives the figures in docs/spec/table.md.
func BenchmarkSize(b *testing.B) {
	rows := chunkRows("events", 100_000)
	tuned := func(tune func(*Column)) Options {
		columns := slices.Clone(chunkColumns)
		for i := range columns {
			tune(&columns[i])
		}
		return Options{Columns: columns}
	}
	measure := func(name string, opts Options, rows [][]Cell) {
		b.Run(name, func(b *testing.B) {
			var s *stored
			for b.Loop() {
				s = write(opts, rows)
			}
			var ints uint32
			r := s.open(b)
			for _, stripe := range r.stripes {
				for i, stream := range stripe.streams {
					if r.columns[i%len(r.columns)].Kind == Int {
						ints += stream.length
					}
				}
			}
			b.ReportMetric(float64(s.size()), "total-B")
			b.ReportMetric(float64(len(s.metadata)), "metadata-B")
			b.ReportMetric(float64(ints), "ints-B")
			b.ReportMetric(float64(len(s.data)/len(r.groups)), "group-B")
		})
	}
	measure("one-row", Options{Columns: chunkColumns}, rows[:1])
	measure("default", Options{Columns: chunkColumns}, rows)
	measure("footers-after", Options{Columns: chunkColumns, FootersAfterStripes: true}, rows)
	measure("groups-of-1024", Options{Columns: chunkColumns, GroupRows: 1024, GroupBytes: 1 << 30, StripeGroups: 8}, rows)
	measure("one-run-a-stripe", Options{Columns: chunkColumns, GroupRows: 8192, GroupBytes: 1 << 30, StripeGroups: 1}, rows)
	measure("no-dictionary", tuned(func(c *Column) {
		if c.Name == "schema" {
			c.Encoding = RunLength
		}
	}), rows)
	for _, codec := range []Codec{None, S2, Zstd} {
		for _, encoding := range []Encoding{Auto, Varint, Fixed} {
			measure(encoding.String()+"-"+codec.String(), tuned(func(c *Column) {
				if c.Codec = codec; c.Kind == Int {
					c.Encoding = encoding
				}
			}), rows)
		}
	}
}

func BenchmarkOpenAndReadGroup(b *testing.B) {
	s := write(Options{Columns: chunkColumns}, chunkRows("events", 1000))
	b.ReportAllocs()
	for b.Loop() {
		get(s.open(b).Read(b.Context(), []int{3}))
	}
}
