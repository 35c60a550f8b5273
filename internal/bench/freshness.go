package main

import (
	"fmt"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

const (
	freshDays    = 400
	trailFolders = 200
)

var lastFreshDay = time.Date(2025, 12, 31, 0, 0, 0, 0, time.UTC)

// A datedLake has series of folders, with one folder for each day up to lastFreshDay.
type datedLake struct {
	t      *testing.T
	meter  meter
	bucket *blob.Bucket
	layout string // of a folder's name, for time.Format
	series int
	rows   int // in all
}

// newDatedLake indexes the files, and then adds one unannounced to today's folder, and one to tomorrow's.
func newDatedLake(t *testing.T, layout string, series, days, files, rows int) *datedLake {
	l := &datedLake{t: t, layout: layout, series: series, rows: files * rows}
	l.bucket = faulty.New().Bucket(l.meter.hook)
	for n := range files {
		folder := n * series * days / files
		put(t, l.bucket, l.folder(folder/days, folder%days+1-days)+partName(n, "csv"), uniqueFile(n, rows))
	}
	create(t, l.open(), chunkdex.Definition{Keys: byRequestID.Keys, Freshness: "recent"}, l.rows)
	for day := range 2 {
		put(t, l.bucket, l.folder(series/2, day)+"upload.csv", smallFile(1, func(int) int { return l.rows }))
	}
	return l
}

func (l *datedLake) folder(series, day int) string {
	name := lastFreshDay.AddDate(0, 0, day).Format(l.layout)
	if l.series > 1 {
		name = fmt.Sprintf("AWSLogs/%012d/CloudTrail/us-east-1/%s", series, name)
	}
	return name
}

func (l *datedLake) open() *chunkdex.Dataset {
	return open(l.t, "", chunkdex.Options{DataBucket: l.bucket})
}

// lookup returns the cost of a cold lookup of one row's GUID, which must give so many rows.
func (l *datedLake) lookup(q chunkdex.Query, row, want int) cost {
	q.Values = []string{guid(row)}
	return l.meter.measure(func() {
		counts, err := l.open().Query(l.t.Context(), q).Counts()
		if check(l.t, err); counts[0] != int64(want) {
			l.t.Errorf("%+v gave %d rows, not %d", q, counts[0], want)
		}
	})
}

// worstLookup looks up an indexed row, and the unannounced ones.
func (l *datedLake) worstLookup(q chunkdex.Query) cost {
	return l.lookup(q, l.rows/3, 1).worst(l.lookup(q, l.rows, 2))
}

// freshnessSuite counts what a cold lookup asks of the store, with each way of listing.
func freshnessSuite(t *testing.T, c config) {
	lines := []string{"lake\tfiles\tlisting\trequests\tlistings of data\tround trips"}
	report := func(lake string, files int, listing string, x cost) cost {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%d\t%d\t%d", lake, files, listing, x.requests, x.listings, x.trips))
		return x
	}
	for _, files := range []int{min(c.files/2, 20_000), c.files} {
		simulate(t, func(t *testing.T) {
			const lake = "400 days"
			l := newDatedLake(t, "dt=2006-01-02/", 1, freshDays, files, c.rows)
			report(lake, files, "full", l.worstLookup(chunkdex.Query{Freshness: "full"}))
			oneDay := chunkdex.Query{Freshness: "full", Where: chunkdex.Compare("dt", "=", lastFreshDay.AddDate(0, 0, 1-freshDays/2).Format(time.DateOnly))}
			filtered := report(lake, files, "full, one day", l.lookup(oneDay, l.rows/2+c.rows, 1))
			atMost(t, "listings of one day", filtered.listings, 3+files/freshDays/1000)
			recent := report(lake, files, "recent", l.worstLookup(chunkdex.Query{}))
			atMost(t, "requests", recent.requests, 25)
			atMost(t, "round trips", recent.trips, 5)
		})
	}
	for _, days := range []int{10, 50} {
		simulate(t, func(t *testing.T) {
			lake, files := fmt.Sprintf("%d series of %d days", trailFolders, days), c.files*days/50
			l := newDatedLake(t, "2006/01/02/", trailFolders, days, files, c.rows)
			report(lake, files, "full", l.worstLookup(chunkdex.Query{Freshness: "full"}))
			recent := report(lake, files, "recent", l.worstLookup(chunkdex.Query{}))
			atMost(t, "requests with many active folders", recent.requests, trailFolders+25)
		})
	}
	c.table(lines...)
}
