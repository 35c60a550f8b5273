// Package gcstest runs a stand-in for Google Cloud Storage in the test's process.
package gcstest

import (
	"net/http/httptest"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Server is a fake-gcs-server on loopback.
type Server struct {
	Endpoint string // http://127.0.0.1:PORT
	Fake     *fakestorage.Server
}

// GCS starts an empty server, which stops when the test ends.
func GCS(t testing.TB) *Server {
	t.Helper()
	// With no port in PublicHost, downloads also work through a proxy.
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, Scheme: "http", PublicHost: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(fake.HTTPHandler())
	t.Cleanup(front.Close)
	return &Server{Endpoint: front.URL, Fake: fake}
}

// Env returns the NAME=VALUE settings that point a process at the server.
func (s *Server) Env() []string { return []string{"STORAGE_EMULATOR_HOST=" + s.host()} }

// Setenv applies [Server.Env] to this process until the test ends.
func (s *Server) Setenv(t testing.TB) { t.Setenv("STORAGE_EMULATOR_HOST", s.host()) }

func (s *Server) host() string { return s.Endpoint[len("http://"):] }

// MakeBucket creates a bucket.
func (s *Server) MakeBucket(_ testing.TB, name string) {
	s.Fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
}
