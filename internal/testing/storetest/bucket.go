package storetest

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Bucket is a small S3 in memory, for what MinIO lacks: archives, and whatever
// a test puts in front of it. It has one bucket, under any name.
type Bucket struct {
	mu      sync.Mutex
	objects map[string]stored
	front   Front
}

// A Front sees each request first, with its key, and reports whether it has answered it.
type Front func(w http.ResponseWriter, r *http.Request, key string) (answered bool)

type stored struct {
	data           []byte
	class, restore string
}

func (o stored) etag() string { return fmt.Sprintf(`"%x"`, md5.Sum(o.data)) }

// The states of an archived object, as a listing gives them.
const (
	NotRestored = ""
	Restoring   = "<IsRestoreInProgress>true</IsRestoreInProgress>"
	Restored    = "<IsRestoreInProgress>false</IsRestoreInProgress><RestoreExpiryDate>2100-01-01T00:00:00.000Z</RestoreExpiryDate>"
)

// NewBucket returns an empty bucket, which is an http.Handler.
func NewBucket() *Bucket { return &Bucket{objects: map[string]stored{}} }

// Serve runs b on loopback, and points this process at it, until the test ends.
func (b *Bucket) Serve(t testing.TB) *Bucket {
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	(&Server{Endpoint: server.URL}).Setenv(t)
	return b
}

// SetFront puts front before the bucket; nil removes it.
func (b *Bucket) SetFront(front Front) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.front = front
}

// Put stores an object without a request.
func (b *Bucket) Put(key, content string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects[key] = stored{data: []byte(content)}
}

// Archive moves the objects under a prefix to a class that needs restoring.
func (b *Bucket) Archive(prefix, class, restore string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, o := range b.objects {
		if strings.HasPrefix(key, prefix) {
			b.objects[key] = stored{o.data, class, restore}
		}
	}
}

// Refuse answers with one of S3's errors.
func Refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected</Message></Error>", code)
}

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	b.mu.Lock()
	front := b.front
	b.mu.Unlock()
	if front != nil && front(w, r, key) {
		return
	}
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	o, exists := b.objects[key]
	switch {
	case key == "":
		b.list(w, r)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPut && exists && r.Header.Get("If-None-Match") == "*":
		Refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodPut:
		b.objects[key] = stored{data: body}
		w.Header().Set("ETag", b.objects[key].etag())
	case !exists:
		Refuse(w, r, http.StatusNotFound, "NoSuchKey")
	case r.Method == http.MethodGet && o.class != "" && o.restore != Restored:
		Refuse(w, r, http.StatusForbidden, "InvalidObjectState")
	default:
		w.Header().Set("ETag", o.etag())
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(o.data))
	}
}

func (b *Bucket) list(w io.Writer, r *http.Request) {
	query := r.URL.Query()
	after := cmp.Or(query.Get("continuation-token"), query.Get("start-after"))
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(b.objects)), func(key string) bool {
		return key <= after || !strings.HasPrefix(key, query.Get("prefix"))
	})
	limit, _ := strconv.Atoi(query.Get("max-keys"))
	fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>%t</IsTruncated>", len(keys) > limit)
	if len(keys) > limit {
		keys = keys[:limit]
		fmt.Fprintf(w, "<NextContinuationToken>%s</NextContinuationToken>", keys[limit-1])
	}
	for _, key := range keys {
		o := b.objects[key]
		fmt.Fprintf(w, "<Contents><Key>%s</Key><ETag>%s</ETag><Size>%d</Size><StorageClass>%s</StorageClass>",
			url.QueryEscape(key), o.etag(), len(o.data), cmp.Or(o.class, "STANDARD"))
		if o.restore != NotRestored && r.Header.Get("X-Amz-Optional-Object-Attributes") == "RestoreStatus" {
			fmt.Fprintf(w, "<RestoreStatus>%s</RestoreStatus>", o.restore)
		}
		fmt.Fprint(w, "</Contents>")
	}
	fmt.Fprint(w, "</ListBucketResult>")
}
