package cli

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	demoDays = 60
	demoRows = 3_000 // a day
	// demoMarker shows that a folder holds a whole demo lake, which can be used again.
	demoMarker = "_CHUNKDEX_DEMO"
)

// makeLake fills a new or empty folder. It never replaces a file.
func makeLake(ctx context.Context, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, demoMarker)); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give the demo a new folder, or index this one with `chunkdex create`", dir)
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	made := make([]string, demoDays)
	for day := range demoDays {
		g.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				made[day], err = writeDay(dir, day)
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		for _, name := range made {
			_ = os.Remove(name) // so that the demo can be run again; some were never made
		}
		return err
	}
	return os.WriteFile(filepath.Join(dir, demoMarker), nil, 0o666)
}

// demoID returns the GUID of a row of the lake.
func demoID(row int) value.Value {
	random := rand.NewPCG(uint64(row), 1)
	id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, random.Uint64()), random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return value.OfBytes(value.UUID, id)
}

// writeDay returns the name of the file that it made, also with an error.
func writeDay(dir string, day int) (name string, err error) {
	midnight := time.Date(2026, time.January, 1+day, 0, 0, 0, 0, time.UTC)
	format := []string{output.Parquet, output.Parquet, output.CSV, output.Parquet, output.Parquet, output.JSONL}[day%6]
	file, err := os.OpenFile(filepath.Join(dir, midnight.Format(time.DateOnly)+"."+format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out, err := output.New(file, output.Options{Format: format, Fields: []value.Field{
		{Name: "ts", Type: &value.Type{Kind: value.Timestamp, Scale: 3, Zoned: true}},
		textField("request_id"), intField("user_id"), textField("path"), intField("status"), intField("latency_ms"),
	}})
	if err != nil {
		return file.Name(), err
	}
	defer out.Abort()
	random := rand.New(rand.NewPCG(uint64(day), 2))
	paths := []string{"/", "/search", "/cart", "/checkout", "/login", "/orders"}
	statuses := []int64{200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 304, 304, 304, 404, 404, 500}
	for row := 0; row < demoRows && err == nil; row++ {
		err = out.WriteValues([]value.Value{
			value.OfTimestamp(midnight.Unix()+int64(row)*86_400/demoRows, 0),
			value.OfText(demoID(day*demoRows + row).String()),
			value.OfInt(random.Int64N(100_000)),
			value.OfText(paths[random.IntN(len(paths))]),
			value.OfInt(statuses[random.IntN(len(statuses))]),
			value.OfInt(5 + int64(random.ExpFloat64()*40)),
		})
	}
	if err == nil {
		err = out.Close()
	}
	return file.Name(), err
}
