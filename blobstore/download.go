package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// maxHedgedLength is the longest range that counts as a small read.
const maxHedgedLength = 4 << 20

// A download reads one range of one version, over as many requests as it takes.
type download struct {
	ctx     context.Context
	store   *Store
	name    string
	version string // as pinned by the caller, or else by the first bytes read
	rest    Range  // still to read; Length is negative until the size is known
	size    int64  // of the object, once connected
	current answer // its resp is nil between connections
	broken  error  // why the last connection ended, until that has been acted on

	// These count from the last step of progress.
	failed   streak
	received int
	waited   time.Duration // for the body of the current connection
}

func (s *Store) newDownload(ctx context.Context, name, version string, r Range) *download {
	return &download{ctx: ctx, store: s, name: name, version: version, rest: r, failed: newStreak()}
}

// connect asks for the rest of the range, with retries.
func (d *download) connect() error {
	if d.name == "" {
		return errNoName
	}
	for {
		if err := d.store.breaker.downWithin(downFor); err != nil {
			return err
		}
		var got answer
		if d.store.hedger != nil && d.rest.Length <= maxHedgedLength {
			got = d.store.hedged(d.ctx, d.get)
		} else {
			got = d.get(d.store.begin(d.ctx))
		}
		err := got.err
		if err == nil {
			err = d.accept(got)
		}
		if err == nil {
			got.attempt.rest()
			d.current, d.waited = got, 0
			return nil
		}
		got.close()
		if d.version != "" && errors.Is(err, ErrNotFound) {
			return ErrChanged
		}
		if err := d.backOff(err); err != nil {
			return err
		}
	}
}

func (d *download) get(a *attempt) answer {
	resp, err := d.store.backend.get(a.ctx, d.store.prefix+d.name, d.version, d.rest)
	return answer{a, resp, a.explain(err)}
}

// accept checks that the store sent what was asked for: some ignore the
// condition on the version, and some the range.
func (d *download) accept(got answer) error {
	resp := got.resp
	switch {
	case resp.version == "":
		return errForeign("a reply has no ETag or generation")
	case d.version != "" && resp.version != d.version:
		return ErrChanged
	case resp.size < 0:
		return errors.New("the store did not say how long the object is")
	case d.rest.end() > resp.size:
		return errPastEnd(d.rest.end(), resp.size)
	case resp.offset > d.rest.Offset:
		return fmt.Errorf("the store sent bytes from offset %d in place of %d", resp.offset, d.rest.Offset)
	}
	if unwanted := d.rest.Offset - resp.offset; unwanted > 0 {
		n, err := io.CopyN(io.Discard, resp, unwanted)
		got.attempt.meters.add(0, n)
		if err != nil {
			return got.attempt.explain(errBrokenBody(err))
		}
	}
	if d.rest.Length < 0 {
		d.rest.Length = resp.size
	}
	d.size, d.version = resp.size, resp.version
	return nil
}

// backOff is the client's, except that a store that has just been down gets one attempt.
func (d *download) backOff(err error) error {
	breaker := d.store.breaker
	if t, ok := errors.AsType[transient](err); ok && breaker.downWithin(forgetAfter) != nil {
		err = transient{t.error, 1}
	}
	err = d.store.backOff(d.ctx, err, &d.failed)
	if errors.As(err, new(exhausted)) {
		breaker.gaveUp(d.name, d.failed.since, err)
	}
	return err
}

// advance takes n bytes off the range.
func (d *download) advance(n int) {
	d.rest = Range{d.rest.Offset + int64(n), d.rest.Length - int64(n)}
	d.received += n
	if d.received >= progressStep || d.rest.Length == 0 {
		d.failed, d.received, d.waited = newStreak(), 0, 0
		d.store.breaker.succeeded()
	}
}

func (d *download) Read(p []byte) (int, error) {
	if d.rest.Length == 0 {
		return 0, io.EOF
	}
	if err := d.ctx.Err(); err != nil || len(p) == 0 {
		return 0, err
	}
	p = p[:min(int64(len(p)), d.rest.Length)]
	for {
		if broken := d.broken; broken != nil {
			d.broken = nil
			if err := d.backOff(broken); err != nil {
				return 0, err
			}
		}
		if d.current.resp == nil {
			if err := d.connect(); err != nil {
				return 0, err
			}
		}
		n, err := d.readBody(p)
		if err != nil {
			d.disconnect()
			d.broken = err
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
}

// readBody reads once from the current response.
func (d *download) readBody(p []byte) (int, error) {
	a, resp := d.current.attempt, d.current.resp
	a.watchFor(a.stall/3-d.waited, warnAfter-d.waited)
	defer a.rest()
	began := time.Now()
	n, err := resp.Read(p)
	d.waited += time.Since(began)
	a.meters.add(0, int64(n))
	last := int64(n) == d.rest.Length
	if last && err == nil {
		// A connection is reused only after its body has reported its end.
		_, _ = resp.Read(make([]byte, 1))
	}
	if last && err != nil && !errors.Is(err, io.EOF) {
		// All bytes came, so this is a failed checksum, which resuming cannot mend.
		return 0, err
	}
	d.advance(n)
	if err == nil || errors.Is(err, ErrChanged) {
		return n, err
	}
	return n, a.explain(errBrokenBody(err))
}

// fill reads the whole range into p, which is as long.
func (d *download) fill(p []byte) error {
	_, err := io.ReadFull(d, p)
	return err
}

func (d *download) disconnect() {
	if d.current.resp != nil {
		d.current.close()
		d.current = answer{}
	}
}

// errBrokenBody does not wrap err, which may be io.EOF or io.ErrUnexpectedEOF:
// a decoder would take those for the end of the file.
func errBrokenBody(err error) error {
	return transient{errors.New("the response was cut short: " + err.Error()), manyAttempts}
}

func errPastEnd(end, size int64) error {
	return fmt.Errorf("%w: it ends at byte %d of %d", ErrTruncated, end, size)
}
