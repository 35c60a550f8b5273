package blobstore

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

var clouds = []string{"s3://lake", "gs://lake", "az://lake"}

// refuse answers as S3 does. The GCS client looks only at the status.
var refuse = storetest.Refuse

// sendObject answers a read in any cloud, ignoring conditions as some stores do.
func sendObject(w http.ResponseWriter, r *http.Request, version string, data []byte) {
	r.Header.Del("If-Match")
	w.Header().Set("ETag", `"`+version+`"`)
	w.Header().Set("X-Goog-Generation", version)
	if r.Header.Get("X-Ms-Version") != "" {
		w.Header().Set("X-Ms-Request-Id", "1")
		r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

func TestDeniedIsNeverAbsent(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) { refuse(w, r, http.StatusForbidden, "AccessDenied") })
	for _, location := range clouds {
		s := open(t, location)
		ctx, m := metered(t)
		_, statErr := s.Stat(ctx, "a")
		_, readErr := s.ReadRanges(ctx, "a", "1", []Range{{0, 1}})
		_, listErr := listNames(ctx, s, ListOptions{})
		for _, err := range []error{statErr, readErr, listErr, s.Create(ctx, "a", noise(1<<17)), s.Delete(ctx, "a")} {
			wantError(t, err, ErrDenied, location, "credentials")
		}
		wantRequests(t, m, 5)
	}
}

func TestS3Refusals(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   error
		advice string
	}{
		{404, "NoSuchBucket", ErrNoBucket, `check the name "lake"`},
		{403, "InvalidObjectState", ErrArchived, "restore"},
		{400, "ExpiredToken", ErrDenied, "current"},
		{416, "InvalidRange", ErrTruncated, "s3://lake/a"},
		{301, "PermanentRedirect", nil, "AWS_REGION"},
	} {
		serve(t, func(w http.ResponseWriter, r *http.Request) { refuse(w, r, c.status, c.code) })
		_, err := open(t, "s3://lake").ReadAll(t.Context(), "a")
		wantError(t, err, c.want, c.advice)
	}
}

func TestCreateRetries(t *testing.T) {
	for _, location := range clouds {
		// A conflict, then a write whose reply is lost, then that write meeting itself.
		var seen atomic.Int32
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") != "*" && r.URL.Query().Get("ifGenerationMatch") != "0" {
				t.Errorf("%s: the write has no condition", location)
			}
			i := min(seen.Add(1)-1, 2)
			if location == "az://lake" {
				refuseAsAzure(w, []int{500, 503, 409}[i], []string{"OperationTimedOut", "ServerBusy", "BlobAlreadyExists"}[i])
				return
			}
			refuse(w, r, []int{409, 503, 412}[i], []string{"ConditionalRequestConflict", "ServiceUnavailable", "PreconditionFailed"}[i])
		})
		ctx, m := metered(t)
		wantError(t, open(t, location).Create(ctx, "a", []byte("x")), ErrExists)
		wantRequests(t, m, 3)
		wantRequests(t, m, int64(seen.Load()))
	}
}

func TestReadSurvivesBadConnections(t *testing.T) {
	data := noise(100_000)
	for _, location := range clouds {
		var seen atomic.Int32
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch seen.Add(1) {
			case 1:
				refuse(w, r, http.StatusTooManyRequests, "SlowDown")
			case 2:
				sendObject(&cutWriter{w, func() {}}, r, "1", data)
			case 3:
				sendObject(&cutWriter{w, func() { <-r.Context().Done() }}, r, "1", data)
			default:
				sendObject(w, r, "1", data)
			}
		})
		s := open(t, location)
		s.stall = 1500 * time.Millisecond
		ctx, m := metered(t)
		got, err := s.ReadAll(ctx, "a")
		if check(t, err); !bytes.Equal(got, data) || m.Bytes() != int64(len(data)) {
			t.Errorf("%s: wrong content, or %d bytes were fetched", location, m.Bytes())
		}
		wantRequests(t, m, 4)
		wantRequests(t, m, int64(seen.Load()))
	}
}

// cutWriter sends a little of a body, pauses, and drops the connection.
type cutWriter struct {
	http.ResponseWriter
	pause func()
}

func (w *cutWriter) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p[:100])
	w.ResponseWriter.(http.Flusher).Flush()
	w.pause()
	panic(http.ErrAbortHandler)
}

func TestIgnoredConditionsAndRanges(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "whole") {
			r.Header.Del("Range")
		}
		sendObject(w, r, "2", []byte("content"))
	})
	for _, location := range clouds {
		_, err := open(t, location).ReadRanges(t.Context(), "a", "1", []Range{{0, 3}})
		wantError(t, err, ErrChanged)
	}
	got, err := open(t, "s3://lake").ReadRanges(t.Context(), "whole", "2", []Range{{3, 3}})
	if check(t, err); string(got[0]) != "ten" {
		t.Errorf("read %q", got)
	}
}

func TestUnreachableEndpoint(t *testing.T) {
	serve(t, http.NotFound).Close()
	for _, location := range clouds {
		ctx, m := metered(t)
		_, err := open(t, location).ReadAll(ctx, "a")
		wantError(t, err, nil, "cannot reach", "check the endpoint")
		wantRequests(t, m, fewAttempts)
	}
}

func TestS3FindsTheRegion(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/") {
			sendObject(w, r, "1", nil)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
		refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect")
	})
	t.Setenv("AWS_REGION", "")
	s := open(t, "s3://lake")
	ctx, m := metered(t)
	for range 2 {
		_, err := s.Stat(ctx, "a")
		check(t, err)
	}
	wantRequests(t, m, 3)
}

func TestS3WithoutCredentials(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) { sendObject(w, r, "1", nil) })
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "")
	_, err := open(t, "s3://lake").ReadAll(t.Context(), "a")
	wantError(t, err, ErrDenied, "AWS_PROFILE", "?anonymous=true")
	_, err = open(t, "s3://lake?anonymous=true").ReadAll(t.Context(), "a")
	check(t, err)
}

func TestS3SendsKeysAndParametersAsGiven(t *testing.T) {
	var got atomic.Value
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		got.Store(fmt.Sprint(r.URL.Path, " ", r.Header.Get("X-Amz-Server-Side-Encryption"), " ",
			r.Header.Get("X-Amz-Content-Sha256"), " ", r.Header.Get("X-Amz-Checksum-Crc32")))
	})
	check(t, open(t, "s3://lake/p?ssetype=aws:kms").Put(t.Context(), "a/../b//c", []byte("123456789")))
	if want := "/lake/p/a/../b//c aws:kms UNSIGNED-PAYLOAD y/Q5Jg=="; got.Load() != want {
		t.Errorf("sent %q, want %q", got.Load(), want)
	}
}

func TestS3RefusesDoubtfulListings(t *testing.T) {
	const entries = "<Contents><Key>b</Key><ETag>1</ETag></Contents><Contents><Key>a</Key><ETag>1</ETag></Contents>"
	for _, c := range []struct{ location, body, want string }{
		{"", "<ListBucketResult><IsTruncated>false</IsTruncated>" + entries + "</ListBucketResult>", "in order"},
		{"", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", "not a whole S3 listing"},
		{"", "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a</Key></Contents></ListBucketResult>", "no ETag"},
		{"", "<html>Welcome</html>", "not a whole S3 listing"},
		{"s3://lake--use1-az4--x-s3", "", "directory bucket"},
	} {
		serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.body) })
		_, err := listNames(t.Context(), open(t, cmp.Or(c.location, "s3://lake")), ListOptions{})
		wantError(t, err, nil, c.want)
	}
}

func TestBurstsReuseConnections(t *testing.T) {
	const burst = 64
	for _, location := range clouds {
		var ports sync.Map
		var opened atomic.Int32
		var arrived atomic.Pointer[sync.WaitGroup]
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, port, _ := net.SplitHostPort(r.RemoteAddr)
			if _, known := ports.LoadOrStore(port, true); !known {
				opened.Add(1)
			}
			arrived.Load().Done()
			arrived.Load().Wait()
			sendObject(w, r, "1", []byte("content"))
		})
		first := open(t, location)
		other, err := first.Open(t.Context(), location+"2/index")
		check(t, err)
		for _, s := range []*Store{first, first, other} {
			arrived.Store(new(sync.WaitGroup))
			arrived.Load().Add(burst)
			var readers sync.WaitGroup
			for range burst {
				readers.Go(func() {
					if _, err := s.ReadRanges(t.Context(), "a", "1", []Range{{1, 3}}); err != nil {
						t.Error(err)
					}
				})
			}
			readers.Wait()
		}
		if opened.Load() != burst {
			t.Errorf("%s: three bursts of %d opened %d connections", location, burst, opened.Load())
		}
	}
}
