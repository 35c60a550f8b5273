package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

const sickSize = 1 << 16

// A sickBackend sends each body in pieces with pauses, or fails its reads.
type sickBackend struct {
	backend
	fails  func(key string) bool
	silent bool
	piece  int
	pause  time.Duration
}

func (b *sickBackend) get(ctx context.Context, key, _ string, r Range) (*response, error) {
	if b.silent {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if b.fails != nil && b.fails(key) {
		return nil, statusError(500, errors.New("HTTP 500"))
	}
	body := readerFunc(func(p []byte) (int, error) {
		if err := syncx.Sleep(ctx, b.pause); err != nil {
			return 0, err
		}
		return min(len(p), b.piece), nil
	})
	return &response{io.NopCloser(body), r.Offset, sickSize, "1"}, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// warnings is a log's output. It counts records, and notes how soon the first came.
type warnings struct {
	began        time.Time
	count, first atomic.Int64
}

func (w *warnings) Write(p []byte) (int, error) {
	if w.count.Add(1) == 1 {
		w.first.Store(int64(time.Since(w.began)))
	}
	return len(p), nil
}

func sickStore(b *sickBackend) (*Store, *warnings) {
	s, w := new(Store), &warnings{began: time.Now()}
	opts := Options{NoHedging: true, Logger: slog.New(slog.NewTextHandler(w, nil))}
	s.useCloud(opts.withDefaults(), func(string) backend { return b })
	return s, w
}

// readMany reads so many objects, 16 at a time, and returns how many failed.
func readMany(ctx context.Context, s *Store, objects int) int {
	var failed atomic.Int64
	var readers errgroup.Group
	readers.SetLimit(16)
	for i := range objects {
		readers.Go(func() error {
			if _, err := s.ReadAll(ctx, fmt.Sprint(i)); err != nil {
				failed.Add(1)
			}
			return nil
		})
	}
	_ = readers.Wait()
	return int(failed.Load())
}

// All times are those of synctest's clock.
func TestStoreThatIsDown(t *testing.T) {
	for name, c := range map[string]struct {
		sickBackend
		within time.Duration
	}{
		"500":     {sickBackend{fails: func(string) bool { return true }}, 25 * time.Second},
		"drip":    {sickBackend{piece: 1, pause: 10 * time.Second}, 45 * time.Second},
		"trickle": {sickBackend{piece: 1, pause: 100 * time.Millisecond}, 45 * time.Second},
		"silence": {sickBackend{silent: true}, 125 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, warned := sickStore(&c.sickBackend)
				ctx, m := metered(t)
				failed := readMany(ctx, s, 10_000)
				if took := time.Since(warned.began); failed != 10_000 || took > c.within || m.Requests() > 400 {
					t.Errorf("%d reads failed, after %v and %d requests", failed, took, m.Requests())
				}
				if n, first := warned.count.Load(), time.Duration(warned.first.Load()); n == 0 || n > 5 || first > 10*time.Second {
					t.Errorf("%d warnings, the first after %v", n, first)
				}
				_, err := s.ReadAll(ctx, "a")
				wantError(t, err, nil, "the store is down")

				c.sickBackend = sickBackend{piece: sickSize}
				_, err = s.Sub("index").ReadAll(ctx, "a")
				check(t, err)
				time.Sleep(downFor)
				if failed := readMany(ctx, s, 100); failed > 0 {
					t.Errorf("%d reads failed after the store came back", failed)
				}
			})
		})
	}
}

func TestBrokenObjectsAreNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := sickStore(&sickBackend{piece: sickSize, pause: time.Second, fails: func(key string) bool { return len(key) == 1 }})
		if failed := readMany(t.Context(), s, 1000); failed != 10 {
			t.Errorf("%d reads failed, want the 10 broken ones", failed)
		}
	})
}

func TestSlowLinkAndSlowReaderAreNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, warned := sickStore(&sickBackend{piece: 2 << 10, pause: time.Second})
		ctx, m := metered(t)
		stream, err := s.Stream(ctx, "a", "1", Range{0, sickSize})
		check(t, err)
		defer stream.Close()
		_, err = stream.Read(make([]byte, 1))
		check(t, err)
		time.Sleep(time.Hour)
		_, err = io.Copy(io.Discard, stream)
		check(t, err)
		if wantRequests(t, m, 1); warned.count.Load() > 0 {
			t.Errorf("%d warnings", warned.count.Load())
		}
	})
}
