package blobstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func TestInjectedFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var script []faulty.Fault
		always := faulty.None
		s := FromBucket(faulty.New().Bucket(func(context.Context, faulty.Op) faulty.Fault {
			if len(script) == 0 {
				return always
			}
			fault := script[0]
			script = script[1:]
			return fault
		}), nil)
		data := noise(1000)

		script = []faulty.Fault{faulty.Throttle, faulty.FailAfter}
		wantError(t, s.Create(t.Context(), "a", data), ErrExists)

		script = []faulty.Fault{faulty.ShortRead, faulty.Throttle, faulty.ShortRead}
		ctx, m := metered(t)
		got, err := s.ReadAll(ctx, "a")
		if check(t, err); !bytes.Equal(got, data) {
			t.Error("a resumed read is wrong")
		}
		wantRequests(t, m, 4)

		script = []faulty.Fault{faulty.Fail}
		wantError(t, s.Delete(ctx, "a"), faulty.ErrInjected)

		// Even an unpinned stream never joins two versions.
		script = []faulty.Fault{faulty.ShortRead}
		stream, err := s.Stream(ctx, "a", "", Range{0, 1000})
		check(t, err)
		check(t, s.Put(ctx, "a", make([]byte, 1000)))
		_, err = io.ReadAll(stream)
		wantError(t, err, ErrChanged)
		check(t, stream.Close())

		always = faulty.ShortRead
		stream, err = s.Stream(ctx, "a", "", Range{0, 1000})
		check(t, err)
		_, err = io.ReadAll(stream)
		if wantError(t, err, nil, "cut short"); errors.Is(err, io.EOF) {
			t.Error("a short body passes for the end")
		}
		check(t, stream.Close())

		always = faulty.Throttle
		_, err = listNames(ctx, s, ListOptions{})
		wantError(t, err, nil, "gave up after 10 attempts")
	})
}
