package main

import (
	"fmt"
	"testing"
)

const (
	bloomBatch  = 5  // files in each event batch
	bloomPauses = 19 // a prime, so that they meet the tiers at every stage
)

// filtered is the mean number of requests for a warm lookup, under one setting.
type filtered struct {
	present, absent float64
	indexBytes      int64
}

func bloomSuite(t *testing.T, c config) map[string]filtered {
	results := map[string]filtered{}
	lines := []string{"bloom=\trequests, id present\trequests, id absent\tbytes a key"}
	for _, setting := range []string{"none", "auto", "all"} {
		simulate(t, func(t *testing.T) { results[setting] = measureFilters(t, c, setting) })
		f := results[setting]
		lines = append(lines, fmt.Sprintf("%s\t%.1f\t%.1f\t%.2f", setting, f.present, f.absent, float64(f.indexBytes)/float64(c.files*c.rows)))
	}
	c.table(lines...)
	return results
}

// measureFilters keeps one handle while events build the index. The requests
// that load filters and new manifests are counted too.
func measureFilters(t *testing.T, c config, setting string) (f filtered) {
	def := byRequestID
	def.Tuning = map[string]string{"bloom": setting}
	d := deploy(t, def)
	warm, arrived := d.open(), 0
	lookups := max(c.files/100, 4) // of each kind, in each pause
	for pause := 1; pause <= bloomPauses; pause++ {
		for due := max(pause*c.files/bloomPauses, 1); arrived < due; {
			var names []string
			for ; len(names) < bloomBatch && arrived < due; arrived++ {
				names = append(names, partName(arrived, "csv"))
				put(t, d.data, names[len(names)-1], uniqueFile(arrived, c.rows))
			}
			d.notify(names)
		}
		share := func(id string, rows int) float64 {
			return float64(d.meter.measure(func() { find(t, warm, id, rows, smallColumns) }).requests) / float64(bloomPauses*lookups)
		}
		for i := pause * lookups; i < (pause+1)*lookups; i++ {
			f.present += share(guid(spread(i, arrived*c.rows)), 1)
			f.absent += share(absentGUID(i), 0)
		}
	}
	status, err := warm.Status(t.Context())
	check(t, err)
	f.indexBytes = status.IndexBytes
	return f
}
