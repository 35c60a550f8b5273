package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

const (
	bucketName    = "bench"
	responseSpeed = 90_000_000 // bytes a second
)

// A stage is a lake on MinIO, behind a proxy that makes it as slow as S3.
type stage struct {
	t      *testing.T
	name   string // of the lake's folder, in the bucket and in the work folder
	local  string
	direct *blobstore.Store // the bucket, with no delay
	proxy  *storetest.Proxy

	directEnv, delayedEnv []string // for processes
}

// newStage also points this process at the proxy, until t ends.
func newStage(t *testing.T, c config) *stage {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHUNKDEX_MINIO"), "minio"))
	if err != nil {
		t.Fatalf("put minio on PATH, or name it in CHUNKDEX_MINIO: %v", err)
	}
	server, stop, err := storetest.StartMinIO(program, filepath.Join(c.work, "minio"), "MINIO_SCANNER_SPEED=slowest")
	check(t, err)
	t.Cleanup(stop)
	_, err = server.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(bucketName)})
	if !errors.As(err, new(*types.BucketAlreadyOwnedByYou)) {
		check(t, err)
	}
	s := &stage{t: t, name: fmt.Sprintf("logs-%dx%d", c.files, c.rows), directEnv: environment(server)}
	s.local = filepath.Join(c.work, s.name)
	server.Setenv(t)
	s.direct, err = blobstore.Open(t.Context(), "s3://"+bucketName, nil)
	check(t, err)
	t.Cleanup(func() { _ = s.direct.Close() })
	s.fill(c)

	s.proxy = storetest.Delay(server.Endpoint, requestTime)
	s.proxy.LimitSpeed(responseSpeed)
	t.Cleanup(s.proxy.Close)
	delayed := &storetest.Server{Endpoint: s.proxy.Endpoint}
	delayed.Setenv(t)
	s.delayedEnv = environment(delayed)
	return s
}

// environment leaves out the user's proxies, which some engines would use even for loopback.
func environment(server *storetest.Server) []string {
	return append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "AWS_")
	}), server.Env()...)
}

// fill writes and uploads the files that an earlier run has not.
func (s *stage) fill(c config) {
	check(s.t, os.MkdirAll(s.local, 0o777))
	for n := range c.files {
		name := partName(n, "parquet")
		path, key := filepath.Join(s.local, name), s.name+"/"+name
		if _, err := os.Stat(path); err != nil {
			writeFile(s.t, path, func(w io.Writer) error { return writeParquetLogs(w, n, c.rows) })
		}
		if _, err := s.direct.Stat(s.t.Context(), key); err != nil {
			content, err := os.ReadFile(path)
			check(s.t, err)
			check(s.t, s.direct.Put(s.t.Context(), key, content))
		}
	}
}

// url names the lake or, with a suffix, a folder beside it.
func (s *stage) url(suffix string) string { return "s3://" + bucketName + "/" + s.name + suffix }

func (s *stage) objects(suffix string) []blobstore.Object {
	objects, err := syncx.Collect(s.direct.List(s.t.Context(), blobstore.ListOptions{Prefix: s.name + suffix + "/"}))
	check(s.t, err)
	return objects
}

func (s *stage) size(suffix string) (bytes int64) {
	for _, o := range s.objects(suffix) {
		bytes += o.Size
	}
	return bytes
}

func (s *stage) remove(suffix string) {
	for _, o := range s.objects(suffix) {
		check(s.t, s.direct.Delete(s.t.Context(), o.Name))
	}
}

// A sample is one timed operation.
type sample struct {
	time            time.Duration
	requests, bytes int64
	trips           int
	peak            mebibytes // of builds
}

func (s *stage) measure(work func()) sample {
	time.Sleep(2 * requestTime) // for what the last operation left in flight
	s.proxy.Reset()
	began := time.Now()
	work()
	return sample{time: time.Since(began), requests: s.proxy.Requests(), bytes: s.proxy.Bytes(), trips: s.proxy.RoundTrips()}
}

// medians returns the median of each figure.
func medians(samples []sample) sample {
	return sample{
		time:     median(samples, func(s sample) time.Duration { return s.time }),
		requests: median(samples, func(s sample) int64 { return s.requests }),
		bytes:    median(samples, func(s sample) int64 { return s.bytes }),
		trips:    median(samples, func(s sample) int { return s.trips }),
		peak:     median(samples, func(s sample) mebibytes { return s.peak }),
	}
}
