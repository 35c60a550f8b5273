// Package storetest starts stand-ins for object stores on loopback, for tests
// and benchmarks. Google Cloud Storage is in the subpackage gcstest, and fault
// injection in faulty.
package storetest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	user     = "localdev"
	password = "localdev-secret"
	region   = "us-east-1"
)

// Server is an S3 endpoint that takes dummy credentials. To reach one through a
// [Proxy], make a Server with the proxy's Endpoint.
type Server struct {
	Endpoint string // http://127.0.0.1:PORT
}

// MinIO runs the program that CHUNKDEX_MINIO names until the test ends, and
// skips the test if that is unset.
func MinIO(t testing.TB) *Server {
	t.Helper()
	program := os.Getenv("CHUNKDEX_MINIO")
	if program == "" {
		t.Skip("set CHUNKDEX_MINIO to the minio program to run this")
	}
	s, stop, err := StartMinIO(program, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return s
}

// StartMinIO runs MinIO on dir until stop is called. Each of env is NAME=VALUE.
func StartMinIO(program, dir string, env ...string) (s *Server, stop func(), err error) {
	address, err := freeAddress()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(program, "server", "--quiet", "--address", address, dir)
	cmd.Env = append(os.Environ(), "MINIO_ROOT_USER="+user, "MINIO_ROOT_PASSWORD="+password, "MINIO_UPDATE=off", "MINIO_BROWSER=off")
	cmd.Env = append(cmd.Env, env...)
	s = &Server{Endpoint: "http://" + address}
	if stop, err = startServer(cmd, s.Endpoint+"/minio/health/cluster", http.StatusOK); err != nil {
		return nil, nil, fmt.Errorf("starting MinIO: %w", err)
	}
	return s, stop, nil
}

func unpooledClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 30 * time.Second}
}

// Env returns the NAME=VALUE settings that point a process at the server, and
// away from the user's own AWS configuration.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint,
		"AWS_ENDPOINT_URL_S3=" + s.Endpoint,
		"AWS_ACCESS_KEY_ID=" + user,
		"AWS_SECRET_ACCESS_KEY=" + password,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_REGION=" + region,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv applies [Server.Env] to this process until the test ends.
func (s *Server) Setenv(t testing.TB) {
	for _, setting := range s.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Client returns a plain S3 client for the server.
func (s *Server) Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: aws.String(s.Endpoint),
		UsePathStyle: true,
		Region:       region,
		Credentials:  credentials.NewStaticCredentialsProvider(user, password, ""),
		HTTPClient:   unpooledClient(),
	})
}

// MakeBucket creates a bucket.
func (s *Server) MakeBucket(t testing.TB, name string) {
	t.Helper()
	if _, err := s.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}); err != nil {
		t.Fatal(err)
	}
}
