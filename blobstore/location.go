package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"gocloud.dev/blob"
)

// A scheme is a kind of store. A new one is a file and a line in schemes.
type scheme interface {
	// locate completes p from a URL's host and path, and returns the prefix of its keys.
	locate(p place, host, path string) (place, string, error)
	// open gives s, which has its place, a client and a backend. It makes no request.
	open(ctx context.Context, s *Store, opts Options) error
	// adopt sets s up on a caller's bucket, if that is of this kind.
	adopt(s *Store, b *blob.Bucket, opts Options) bool
}

var schemes = map[string]scheme{
	"file": localScheme{}, "s3": s3Scheme{}, "gs": gcsScheme{}, "mem": driverScheme{}, "bucket": driverScheme{},
	"az": azureScheme{}, "azblob": azureScheme{}, "abfs": azureScheme{namesAccount: true}, "abfss": azureScheme{namesAccount: true},
}

const locationForms = "give a folder, s3://bucket/prefix/, gs://bucket/prefix/ or az://container/prefix/"

// place says which bucket a store is in.
type place struct {
	scheme  string
	alias   string       // the scheme as it was written, if it has several names
	bucket  string       // empty outside the clouds
	host    string       // of the account, if the location names one after the bucket and an @
	service string       // the account's URL, in a cloud where accounts can have buckets of the same name
	root    string       // a local backend's folder, with slashes, ending in one
	opened  *blob.Bucket // a bucket that has no name, such as one in memory
	params  url.Values   // never shown, since they may be secret
}

// flag returns a parameter that is true or false.
func (p place) flag(name string, byDefault bool) (bool, error) {
	if !p.params.Has(name) {
		return byDefault, nil
	}
	on, err := strconv.ParseBool(p.params.Get(name))
	if err != nil {
		return false, fmt.Errorf("parameter %q must be true or false", name)
	}
	return on, nil
}

var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

// parseLocation is more lenient than url.Parse, because people paste keys as
// they are: a '#', or a '%' that starts no escape, stands for itself.
func parseLocation(location string) (p place, prefix string, err error) {
	if location == "" {
		return p, "", errors.New("the location is empty: " + locationForms)
	}
	match := schemePattern.FindStringSubmatch(location)
	if match == nil {
		return localPlace(location)
	}
	p.scheme = strings.ToLower(match[1])
	rest, query, _ := strings.Cut(location[len(match[0]):], "?")
	host, path, _ := strings.Cut(rest, "/")
	if strings.Contains(host, "@") && p.scheme != "file" && schemes[p.scheme] != (azureScheme{namesAccount: true}) {
		return p, "", fmt.Errorf("a %s:// location cannot hold credentials: set them in the environment", p.scheme)
	}
	if p.params, err = url.ParseQuery(query); err != nil {
		return p, "", fmt.Errorf("%s://%s: invalid parameters: %w", p.scheme, rest, err)
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	path = asFolder(asFolder(path) + p.params.Get("prefix"))
	p.params.Del("prefix")
	if schemes[p.scheme] == nil {
		return p, "", fmt.Errorf("%s:// is not supported: %s", p.scheme, locationForms)
	}
	return schemes[p.scheme].locate(p, host, path)
}

// Open returns the store at a local path or a file://, s3://, gs://, az://, azblob://
// or abfss:// URL, or a fresh one in memory for mem://. It makes no request. The
// path is always a folder: s3://b/log does not take in s3://b/logs2/.
//
// Credentials come from each cloud's standard chain. The URL parameters of
// gocloud.dev/blob are honoured, as are AWS_ENDPOINT_URL, which implies
// path-style addressing, STORAGE_EMULATOR_HOST, and AZURE_STORAGE_CONNECTION_STRING
// with its BlobEndpoint. A public bucket takes ?anonymous=true. A requester-pays
// bucket takes ?requester_pays=true on S3, and ?user_project=PROJECT on GCS.
func Open(ctx context.Context, location string, opts *Options) (*Store, error) {
	p, prefix, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	s := &Store{place: p, prefix: prefix}
	if err := schemes[p.scheme].open(ctx, s, opts.withDefaults()); err != nil {
		return nil, s.fail("open", "", err)
	}
	return s, nil
}

// Open returns the store at another location, with the same options. It shares
// s's client, credentials and connections if the scheme and parameters are the
// same, or if location is in s's bucket and has no parameters. So a URL that s
// gave out opens again, even in memory.
func (s *Store) Open(ctx context.Context, location string) (*Store, error) {
	p, prefix, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	if p.scheme == s.place.scheme && p.host == s.place.host && p.root == "" && location != "mem://" {
		sameParams := p.params.Encode() == s.place.params.Encode()
		if p.bucket == s.place.bucket && (sameParams || len(p.params) == 0) {
			return &Store{client: s.client, backend: s.backend, place: s.place, prefix: prefix, breaker: s.newBreaker()}, nil
		}
		if sameParams && s.dial != nil {
			p.service = s.place.service
			if other := s.dial(p.bucket); other != nil {
				return &Store{client: s.client, backend: other, place: p, prefix: prefix, breaker: s.newBreaker()}, nil
			}
		}
	}
	return Open(ctx, location, &s.opts)
}

// URL returns an object's percent-encoded URI, without parameters or
// credentials. URL("") is the store's root, and ends in a slash.
func (s *Store) URL(name string) string {
	path := url.URL{Path: "/" + strings.TrimPrefix(s.place.root, "/") + s.prefix + name}
	authority := s.place.bucket
	if s.place.host != "" {
		authority += "@" + s.place.host
	}
	return cmp.Or(s.place.alias, s.place.scheme) + "://" + authority + path.EscapedPath()
}

// Split is the inverse of [Store.URL]: it returns a location to open, and the
// name of the object in it. A fragment is ignored.
func Split(uri string) (folder, name string, err error) {
	uri, _, _ = strings.Cut(uri, "#")
	uri, query, hasQuery := strings.Cut(uri, "?")
	scheme := schemePattern.FindString(uri)
	cut := strings.LastIndexByte(uri, '/') + 1
	if scheme == "" || cut == len(scheme) || cut == len(uri) {
		return "", "", fmt.Errorf("%q is not the URI of an object, such as s3://bucket/name", uri)
	}
	if name, err = url.PathUnescape(uri[cut:]); err != nil {
		return "", "", fmt.Errorf("%q: %w", uri, err)
	}
	if folder = uri[:cut]; hasQuery {
		folder += "?" + query
	}
	return folder, name, nil
}

// Bucket returns the store's bucket or container, and the prefix of its keys
// there. Both are empty for other stores.
func (s *Store) Bucket() (bucket, prefix string) {
	if s.place.bucket == "" {
		return "", ""
	}
	return s.place.bucket, s.prefix
}

// Within reports whether s lies in parent, and where: prefix is empty if they
// are the same folder, and otherwise ends in a slash.
func (s *Store) Within(parent *Store) (prefix string, ok bool) {
	a, b := s.place, parent.place
	x, y := a.params.Get("endpoint"), b.params.Get("endpoint")
	otherEndpoint := x != y && x != "" && y != ""
	inner, outer := a.root+s.prefix, b.root+parent.prefix
	if a.root != "" && !strings.HasPrefix(inner, outer) { // Listings follow links, so either spelling can put s inside.
		inner, outer = resolveLinks(inner), resolveLinks(outer)
	}
	prefix, ok = strings.CutPrefix(inner, outer)
	if !ok || a.scheme != b.scheme || a.service != b.service || a.bucket != b.bucket || a.opened != b.opened || otherEndpoint {
		return "", false
	}
	return prefix, true
}
