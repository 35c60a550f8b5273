package blobstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
)

type gcsScheme struct{ cloudScheme }

// open makes no client yet, since finding credentials can take a request.
func (gcsScheme) open(_ context.Context, s *Store, opts Options) error {
	params := s.place.params
	anonymous, err := s.place.flag("anonymous", os.Getenv("STORAGE_EMULATOR_HOST") != "")
	if err != nil {
		return err
	}
	anonymous = anonymous || params.Get("access_id") == "-"
	for name := range params { // access_id and private_key_path only sign URLs.
		if !slices.Contains([]string{"anonymous", "access_id", "private_key_path", "universe_domain", "user_project"}, name) {
			return fmt.Errorf("parameter %q is not supported", name)
		}
	}
	pool := fitTransport(&http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}, opts)
	s.release = pool.CloseIdleConnections

	var mu sync.Mutex
	var native *storage.Client
	connect := func() (_ *storage.Client, err error) {
		mu.Lock()
		defer mu.Unlock()
		if native == nil { // A failure is not kept, since it may pass.
			native, err = dialGCS(pool, params.Get("universe_domain"), anonymous)
		}
		return native, err
	}
	s.useCloud(opts, gcsAccount{connect: connect, anonymous: anonymous, userProject: params.Get("user_project")}.bucket)
	return nil
}

// dialGCS does not go through gcsblob, which drops the pool for an emulator.
func dialGCS(pool http.RoundTripper, universe string, anonymous bool) (*storage.Client, error) {
	ctx := context.Background() // The credentials outlive any one call.
	httpClient := &http.Client{Transport: singleUseTransport{listingTransport{pool}}}
	opts := []option.ClientOption{option.WithHTTPClient(httpClient)}
	if universe != "" {
		opts = append(opts, option.WithUniverseDomain(universe))
	}
	if !anonymous {
		tokenCtx := context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: pool, Timeout: stallTimeout})
		creds, err := google.FindDefaultCredentialsWithParams(tokenCtx, google.CredentialsParams{
			Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}, UniverseDomain: universe,
		})
		if err != nil {
			return nil, errGoogleCredentials(err)
		}
		httpClient.Transport = &oauth2.Transport{Base: httpClient.Transport, Source: creds.TokenSource}
	}
	return storage.NewClient(ctx, opts...)
}

func errGoogleCredentials(err error) error {
	return fmt.Errorf("%w: no usable Google credentials: run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, or add ?anonymous=true for a public bucket: %w", ErrDenied, err)
}

// adopt takes over the client of a gcsblob bucket, and learns its name and
// prefix from a read that it never sends. Requests go through the native client,
// since gcsblob rewrites some keys and reports a denied request as not found.
func (gcsScheme) adopt(s *Store, b *blob.Bucket, opts Options) bool {
	var native *storage.Client
	if !b.As(&native) {
		return false
	}
	s.place.scheme = "gs"
	_, _ = b.NewReader(context.Background(), "-", &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		if handle := (**storage.ObjectHandle)(nil); as(&handle) {
			key := (*handle).ObjectName()
			s.place.bucket, s.prefix = (*handle).BucketName(), key[:len(key)-1]
		}
		return errProbe
	}})
	connect := func() (*storage.Client, error) { return native, nil }
	s.useCloud(opts, gcsAccount{connect: connect}.bucket)
	return true
}

// singleUseTransport allows one request under a context from [singleUse]. The
// GCS client would otherwise reopen a broken download without pause or limit.
type singleUseTransport struct{ http.RoundTripper }

type usedKey struct{}

func singleUse(ctx context.Context) context.Context {
	return context.WithValue(ctx, usedKey{}, new(atomic.Bool))
}

func (t singleUseTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if used, ok := r.Context().Value(usedKey{}).(*atomic.Bool); ok && used.Swap(true) && r.Response == nil {
		return nil, errors.New("the connection broke")
	}
	return t.RoundTripper.RoundTrip(r)
}

// listingTransport makes a listing under a context from [asListing] name its
// kind. The GCS client would take any other JSON for an empty bucket.
type listingTransport struct{ http.RoundTripper }

type listingKey struct{}

var errNotAListing = errors.New("the reply is not a listing")

func asListing(ctx context.Context) context.Context {
	return context.WithValue(ctx, listingKey{}, true)
}

func (t listingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Context().Value(listingKey{}) == nil {
		return t.RoundTripper.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Set("fields", "kind,"+query.Get("fields"))
	r.URL.RawQuery = query.Encode()
	resp, err := t.RoundTripper.RoundTrip(r)
	if err != nil || resp.StatusCode/100 != 2 {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(body, []byte(`"storage#objects"`)) {
		return nil, errNotAListing
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
