package blobstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const connectTimeout = 3 * time.Second

// errProbe stops a gocloud call, once its hook has seen the request it would make.
var errProbe = errors.New("only looking")

// cloudScheme is what the schemes with named buckets have in common.
type cloudScheme struct{}

func (cloudScheme) locate(p place, host, path string) (place, string, error) {
	if host == "" {
		return p, "", fmt.Errorf("%s:///%s names no bucket: write %[1]s://bucket/prefix/", p.scheme, path)
	}
	p.bucket = host
	return p, path, nil
}

// fitTransport makes t keep a connection for every request of a burst.
func fitTransport(t *http.Transport, opts Options) *http.Transport {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 0, 2*opts.Concurrency
	t.IdleConnTimeout = 90 * time.Second
	t.DialContext = (&net.Dialer{Timeout: connectTimeout}).DialContext
	t.TLSHandshakeTimeout = 10 * time.Second
	return t
}

// statusError translates the HTTP statuses that mean the same in every cloud.
func statusError(status int, err error) error {
	switch {
	case status == http.StatusNotFound:
		return ErrNotFound
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case status == http.StatusRequestedRangeNotSatisfiable:
		return ErrTruncated
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		status >= 500 && status != http.StatusNotImplemented:
		return transient{err, manyAttempts}
	}
	return err
}

// networkError translates the failure of a request that got no whole answer.
func networkError(err error) error {
	const advice = "check the endpoint and the network"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s: %w", advice, err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return transient{fmt.Errorf("cannot reach the store: %s: %s", advice, op.Error()), fewAttempts}
	}
	// Not wrapped, so that a dropped connection never passes for io.EOF.
	return transient{errors.New(err.Error()), manyAttempts}
}

func errNoSuchBucket(bucket string) error {
	return fmt.Errorf("%w: check the name %q, and the endpoint if one is set", ErrNoBucket, bucket)
}

// bucketCheck tells a missing object from a missing bucket where the store's
// answer does not.
type bucketCheck struct {
	exists atomic.Bool // some request has shown that it does
}

// explain returns err, unless it is ErrNotFound for want of the bucket. Until
// the bucket is known to exist, that takes a small listing.
func (c *bucketCheck) explain(ctx context.Context, b backend, key string, err error) error {
	if !errors.Is(err, ErrNotFound) || c.exists.Load() {
		return err
	}
	metersOf(ctx).add(1, 0)
	_, listErr := b.list(ctx, pageQuery{prefix: key, limit: 1})
	if listErr != nil && !errors.Is(listErr, ErrDenied) && !errors.Is(listErr, errUnordered) {
		return listErr
	}
	c.exists.Store(true)
	return err
}
