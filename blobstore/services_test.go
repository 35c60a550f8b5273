package blobstore

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/gcstest"
)

// behind opens a cloud's bucket, which holds "a", behind a front that may answer first.
func behind(t *testing.T, location string, front func(http.ResponseWriter, *http.Request) bool) *Store {
	bucket := storetest.NewBucket()
	bucket.Put("a", "content")
	var store http.Handler = bucket
	if strings.HasPrefix(location, "gs:") {
		fake := gcstest.GCS(t).Fake
		fake.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "lake", Name: "a"}, Content: []byte("content")})
		store = fake.HTTPHandler()
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"dummy","token_type":"Bearer","expires_in":3600}`)
		case !front(w, r):
			store.ServeHTTP(w, r)
		}
	})
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", tempFile(t,
		`{"type":"authorized_user","client_id":"x","client_secret":"x","refresh_token":"x","token_uri":"`+server.URL+`/token"}`))
	return open(t, location)
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// tryReading returns the errors of a Stat, a read and a listing.
func tryReading(t *testing.T, s *Store) []error {
	_, statErr := s.Stat(t.Context(), "a")
	_, readErr := s.ReadAll(t.Context(), "a")
	_, listErr := listNames(t.Context(), s, ListOptions{})
	return []error{statErr, readErr, listErr}
}

func TestOnlyTheStoreSaysGone(t *testing.T) {
	for name, reply := range map[string]struct {
		status     int
		kind, body string
	}{
		"page":       {200, "text/html", "<html>Sign in</html>"},
		"json":       {200, "application/json", `{"status":"blocked"}`},
		"page 404":   {404, "text/html", "<html>Not found</html>"},
		"json 404":   {404, "application/json", `{"error":{"code":404,"message":"no route"}}`},
		"silent 404": {404, "text/plain", ""},
	} {
		for _, location := range clouds {
			t.Run(name+" "+location[:2], func(t *testing.T) {
				var listingsToo atomic.Bool
				s := behind(t, location, func(w http.ResponseWriter, r *http.Request) bool {
					if r.URL.Query().Has("prefix") && !listingsToo.Load() {
						return false
					}
					w.Header().Set("Content-Type", reply.kind)
					w.WriteHeader(reply.status)
					fmt.Fprint(w, reply.body)
					return true
				})
				_, pinnedErr := s.ReadRanges(t.Context(), "a", "1", []Range{{0, 3}})
				errs := append(tryReading(t, s)[:2], pinnedErr)
				// Google's own form of a 404 is believed of a bucket, which is an error too.
				if name != "json 404" || location != "gs://lake" {
					listingsToo.Store(true)
					errs = append(append(errs, tryReading(t, s)...), s.Put(t.Context(), "b", []byte("b")))
				}
				for _, err := range errs {
					wantError(t, err, ErrForeignReply, "proxy")
				}
			})
		}
	}
}

func TestPageWithAnETagIsNotTheObject(t *testing.T) {
	s := behind(t, "s3://lake", func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodHead {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("ETag", `"of-the-page"`)
		}
		return r.Method == http.MethodHead
	})
	_, err := s.Stat(t.Context(), "a")
	wantError(t, err, ErrForeignReply)
}

func TestOnlyAReplyWithContentIsAPage(t *testing.T) {
	for body, want := range map[string]error{"": nil, "<html>Sign in</html>": ErrForeignReply} {
		s := behind(t, "s3://lake", func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("ETag", `"1"`)
			fmt.Fprint(w, body)
			return true
		})
		if err := s.Put(t.Context(), "b", []byte("b")); !errors.Is(err, want) {
			t.Errorf("a write that was answered with %q gave %v", body, err)
		}
	}
}

func TestListingShowsArchives(t *testing.T) {
	bucket := storetest.NewBucket().Serve(t)
	want := map[string]bool{}
	for i, c := range []struct {
		class, restore string
		archived       bool
	}{
		{"GLACIER", storetest.NotRestored, true},
		{"DEEP_ARCHIVE", storetest.Restoring, true},
		{"GLACIER", storetest.Restored, false},
		{"GLACIER_IR", storetest.NotRestored, false},
		{"INTELLIGENT_TIERING", storetest.NotRestored, false},
	} {
		name := fmt.Sprint(i)
		bucket.Put(name, "x")
		bucket.Archive(name, c.class, c.restore)
		want[name] = c.archived
	}
	got := map[string]bool{}
	for obj, err := range open(t, "s3://lake").List(t.Context(), ListOptions{}) {
		check(t, err)
		got[obj.Name] = obj.Archived
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("archived: %v, want %v", got, want)
	}
}

func TestRequesterPays(t *testing.T) {
	front := func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer"),
			r.Header.Get("X-Goog-User-Project") == "mine", r.URL.Query().Get("userProject") == "mine":
			return false
		case r.Header.Get("X-Amz-Date") != "":
			refuse(w, r, http.StatusForbidden, "AccessDenied")
		case strings.HasPrefix(r.URL.Path, "/storage/"):
			http.Error(w, `{"error":{"code":400,"message":"no user project","errors":[{"reason":"required"}]}}`, http.StatusBadRequest)
		default:
			refuse(w, r, http.StatusBadRequest, "UserProjectMissing")
		}
		return true
	}
	for location, parameter := range map[string]string{"s3://lake": "?requester_pays=true", "gs://lake": "?user_project="} {
		for _, err := range tryReading(t, behind(t, location, front)) {
			wantError(t, err, ErrDenied, parameter)
		}
	}
	for _, location := range []string{"s3://lake?requester_pays=true", "gs://lake?user_project=mine"} {
		s := behind(t, location, front)
		check(t, errors.Join(append(tryReading(t, s), s.Create(t.Context(), "b", nil), s.Delete(t.Context(), "b"))...))
	}
}

func TestPublicBucket(t *testing.T) {
	front := func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Header.Get("Authorization") != "" || r.Method != http.MethodGet && r.Method != http.MethodHead
		if refused {
			refuse(w, r, http.StatusForbidden, "AccessDenied")
		}
		return refused
	}
	for _, location := range []string{"s3://lake", "gs://lake"} { // TestAzurite has Azure's.
		for _, err := range tryReading(t, behind(t, location+"?anonymous=false", front)) {
			wantError(t, err, ErrDenied, "?anonymous=true")
		}
		s := behind(t, location+"?anonymous=true", front)
		check(t, errors.Join(tryReading(t, s)...))
		err := s.Put(t.Context(), "b", []byte("b"))
		if wantError(t, err, ErrDenied, "no credentials"); advice.Of(err) != advice.MoveIndex {
			t.Errorf("a refused write has the advice %q", advice.Of(err))
		}
	}
	s := behind(t, "gs://lake?anonymous=false", front)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "absent"))
	wantError(t, tryReading(t, s)[0], ErrDenied, "no usable Google credentials", "?anonymous=true")
}

func TestProfileWithMFA(t *testing.T) {
	serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("opening sent %s", r.URL) })
	t.Setenv("AWS_CONFIG_FILE", tempFile(t, `[profile base]
aws_access_key_id = dummy
aws_secret_access_key = dummy
[profile admin]
source_profile = base
role_arn = arn:aws:iam::111122223333:role/admin
mfa_serial = arn:aws:iam::111122223333:mfa/ann
`))
	_, err := Open(t.Context(), "s3://lake?profile=admin", nil)
	wantError(t, err, ErrDenied, "MFA", "export-credentials")
}
