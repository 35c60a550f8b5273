package blobstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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

// httpResponse describes a body by its Content-Range and Content-Length, either of which may be nil.
func httpResponse(body io.ReadCloser, version string, contentRange *string, length *int64) *response {
	resp := &response{ReadCloser: body, size: -1, version: version}
	if contentRange != nil {
		// On a malformed header the size stays unknown, and the response is refused.
		_, _ = fmt.Sscanf(*contentRange, "bytes %d-%d/%d", &resp.offset, new(int64), &resp.size)
	} else if length != nil {
		resp.size = *length
	}
	return resp
}

// statusError translates the HTTP statuses that mean the same in every cloud.
// The caller has dealt with a 404 that is the store's own.
func statusError(status int, err error) error {
	switch {
	case status == http.StatusNotFound:
		return errForeign("a 404 lacks the store's own error")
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

type anonymousError struct{ error }

func (e anonymousError) Unwrap() error { return e.error }

// errAnonymous explains the refusal of a request that was sent with no credentials.
func errAnonymous(err error) error {
	return anonymousError{fmt.Errorf("%w: the request had no credentials, which serves only to list and read a public bucket: %w", ErrDenied, err)}
}

// errForeign is for a reply that the store cannot have sent.
func errForeign(what string) error {
	return transient{fmt.Errorf("%w (%s): check the endpoint and any proxy", ErrForeignReply, what), fewAttempts}
}

// confirm checks a reply that does not show who sent it against a listing, whose
// form no error page has. version is what the reply gave, or empty for "not found".
// The listing also tells a missing bucket from a missing object.
func confirm(ctx context.Context, b backend, key, version string) error {
	metersOf(ctx).add(1, 0)
	p, err := b.list(ctx, pageQuery{prefix: key, limit: 1})
	if errors.Is(err, errUnordered) { // It cannot be listed, so the reply is all there is.
		return nil
	} else if err != nil {
		return err
	}
	listed := ""
	if len(p.objects) > 0 && p.objects[0].Name == key {
		listed = p.objects[0].Version
	}
	if listed != version { // If the object has only just changed, the retry settles it.
		return errForeign("a reply disagrees with the listing")
	}
	return nil
}
