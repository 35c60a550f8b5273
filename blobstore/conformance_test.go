package blobstore

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/gcsblob"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/gcstest"
	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestMemory(t *testing.T) { conform(t, open(t, "mem://")) }

func TestFaultyDisk(t *testing.T) { conform(t, FromBucket(faulty.New().Bucket(nil), nil)) }

func TestLocalFolder(t *testing.T) {
	dir := t.TempDir()
	conform(t, open(t, dir))
	missingBucket(t, filepath.Join(dir, "absent"))
	raceProcesses(t, dir)
	callersBucket(t, open(t, dir).URL(""), nil)
}

func TestS3(t *testing.T) {
	server := storetest.MinIO(t)
	server.Setenv(t)
	server.MakeBucket(t, "lake")
	s := open(t, "s3://lake")
	conform(t, s)
	missingBucket(t, "s3://absent/x")
	raceProcesses(t, "s3://lake")
	callersBucket(t, "s3://lake?use_path_style=true", nil)
	gzipEncoded(t, s, func(data []byte) {
		_, err := server.Client().PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: aws.String("lake"), Key: aws.String("packed"), ContentEncoding: aws.String("gzip"), Body: bytes.NewReader(data),
		})
		check(t, err)
	})
}

func TestGCS(t *testing.T) {
	server := gcstest.GCS(t)
	server.Setenv(t)
	server.MakeBucket(t, "lake")
	s := open(t, "gs://lake")
	conform(t, s)
	missingBucket(t, "gs://absent/x")
	callersBucket(t, "gs://lake", nil)
	gzipEncoded(t, s, func(data []byte) {
		server.Fake.CreateObject(fakestorage.Object{
			ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "lake", Name: "packed", ContentEncoding: "gzip"}, Content: data,
		})
	})
}

// conform checks what every backend promises.
func conform(t *testing.T, root *Store) {
	for name, test := range map[string]func(*testing.T, *Store){
		"missing": conformMissing, "versions": conformVersions, "ranges": conformRanges, "large": conformLarge,
		"create": conformCreate, "list": conformList, "names": conformNames, "cancel": conformCancel,
		"pages": conformPages,
	} {
		t.Run(name, func(t *testing.T) { test(t, root.Sub(name)) })
	}
}

func conformMissing(t *testing.T, s *Store) {
	putNames(t, s, "folder/a")
	for _, name := range []string{"absent", "folder"} {
		_, err := s.Stat(t.Context(), name)
		wantError(t, err, ErrNotFound, s.URL(name))
		_, err = s.ReadAll(t.Context(), name)
		wantError(t, err, ErrNotFound, s.URL(name))
	}
	ctx, m := metered(t)
	check(t, s.Delete(ctx, "absent"))
	check(t, s.Delete(ctx, "folder/a"))
	wantRequests(t, m, 2)
	wantListing(ctx, t, s, ListOptions{})
	wantListing(ctx, t, s.Sub("absent"), ListOptions{})
}

func conformVersions(t *testing.T, s *Store) {
	ctx := t.Context()
	check(t, s.Put(ctx, "a", []byte("first")))
	old, err := s.Stat(ctx, "a")
	check(t, err)
	for listed, err := range s.List(ctx, ListOptions{}) {
		check(t, err)
		if listed.Version != old.Version || listed.Size != 5 || old.Size != 5 || !listed.Modified.Equal(old.Modified) || strings.Contains(old.Version, `"`) {
			t.Errorf("List gave %+v and Stat %+v", listed, old)
		}
	}
	got, err := s.ReadRanges(ctx, "a", old.Version, []Range{{1, 3}})
	if check(t, err); string(got[0]) != "irs" {
		t.Errorf("read %q", got)
	}
	check(t, s.Put(ctx, "a", []byte("other")))
	for range 2 { // replaced, then deleted
		_, err = s.ReadRanges(ctx, "a", old.Version, []Range{{1, 3}})
		wantError(t, err, ErrChanged, s.URL("a"))
		_, err = s.Stream(ctx, "a", old.Version, Range{1, 3})
		wantError(t, err, ErrChanged)
		check(t, s.Delete(ctx, "a"))
	}
}

func conformRanges(t *testing.T, s *Store) {
	data := noise(300_000)
	check(t, s.Put(t.Context(), "a", data))
	ranges := []Range{{299_990, 10}, {5, 10}, {0, 8}, {7, 0}, {15 + wire.JoinGap, 1}, {17 + 2*wire.JoinGap, 1}}
	outer, all := metered(t)
	inner := new(Meter)
	got, err := s.ReadRanges(WithMeter(outer, inner), "a", "", ranges)
	check(t, err)
	for i, r := range ranges {
		if !bytes.Equal(got[i], data[r.Offset:r.end()]) {
			t.Errorf("range %v is wrong", r)
		}
	}
	wantRequests(t, inner, 3)
	whole, err := s.ReadAll(outer, "a")
	if check(t, err); !bytes.Equal(whole, data) || all.Bytes() != 300_000+wire.JoinGap+27 {
		t.Errorf("read %d bytes, and metered %d", len(whole), all.Bytes())
	}
	wantRequests(t, all, 4)

	for _, r := range []Range{{299_999, 2}, {300_000, 1}, {400_000, 1}, {0, 1 << 60}} {
		_, err = s.ReadRanges(t.Context(), "a", "", []Range{r})
		wantError(t, err, ErrTruncated)
		_, err = s.Stream(t.Context(), "a", "", r)
		wantError(t, err, ErrTruncated)
	}
	_, err = s.ReadRanges(t.Context(), "a", "", []Range{{-1, 2}})
	wantError(t, err, nil, "invalid range")

	check(t, s.Put(t.Context(), "empty", nil))
	whole, err = s.ReadAll(t.Context(), "empty")
	if check(t, err); len(whole) != 0 {
		t.Errorf("an empty object holds %q", whole)
	}
}

// conformUrgent checks that only a cloud spreads an urgent read, and over no more than its spare connections.
func conformUrgent(t *testing.T, s *Store, obj Object, data []byte) {
	for _, c := range []struct{ length, inACloud int64 }{{200_000, 2}, {1_000_001, 5}, {12 << 20, 7}} {
		ctx, m := metered(t)
		got, err := s.ReadRanges(wire.WithUrgency(ctx, true), obj.Name, obj.Version, []Range{{7, 50}, {1 << 20, c.length}})
		if check(t, err); !bytes.Equal(got[0], data[7:57]) || !bytes.Equal(got[1], data[1<<20:][:c.length]) {
			t.Errorf("an urgent read of %d bytes is wrong", c.length)
		}
		if s.dial == nil {
			c.inACloud = 2
		}
		wantRequests(t, m, c.inACloud)
	}
}

func conformLarge(t *testing.T, s *Store) {
	ctx, data := t.Context(), noise(partSize+1000)
	size := int64(len(data))
	wantError(t, s.PutFrom(ctx, "a", bytes.NewReader(data), size+1), nil, "ends early")
	wantListing(ctx, t, s, ListOptions{})
	check(t, s.PutFrom(ctx, "a", bytes.NewReader(data), size))
	obj, err := s.Stat(ctx, "a")
	check(t, err)
	ctx, m := metered(t)
	got, err := s.ReadRanges(ctx, "a", obj.Version, []Range{{1, size - 1}})
	if check(t, err); !bytes.Equal(got[0], data[1:]) {
		t.Error("a range read in pieces is wrong")
	}
	wantRequests(t, m, 2)
	conformUrgent(t, s, obj, data)
	stream, err := s.Stream(ctx, "a", obj.Version, Range{size - 100_000, 99_999})
	check(t, err)
	defer stream.Close()
	streamed, err := io.ReadAll(stream)
	if check(t, err); !bytes.Equal(streamed, data[size-100_000:size-1]) {
		t.Error("the stream is wrong")
	}
}

func conformCreate(t *testing.T, s *Store) {
	var writers sync.WaitGroup
	var wins, winner atomic.Int32
	for i := range int32(6) {
		writers.Go(func() {
			if err := s.Create(t.Context(), "new/a", fmt.Append(nil, i)); err == nil {
				wins.Add(1)
				winner.Store(i)
			} else if !errors.Is(err, ErrExists) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got, err := s.ReadAll(t.Context(), "new/a")
	if check(t, err); wins.Load() != 1 || string(got) != fmt.Sprint(winner.Load()) {
		t.Errorf("%d won, among them %d, and the object holds %q", wins.Load(), winner.Load(), got)
	}
	wantListing(t.Context(), t, s, ListOptions{}, "new/a")
}

func conformList(t *testing.T, s *Store) {
	names := []string{"2026/a", "Z", "_index/1", "_index/2/3", "_index2", "a-b", "a.b/c", "a/b", "a/c/d", "a0", "é"}
	putNames(t, s, names...)
	ctx, m := metered(t)
	wantListing(ctx, t, s, ListOptions{}, names...)
	wantListing(ctx, t, s, ListOptions{Prefix: "a"}, names[5:10]...)
	wantListing(ctx, t, s, ListOptions{Prefix: "a/c"}, "a/c/d")
	wantListing(ctx, t, s, ListOptions{After: "a/b"}, names[8:]...)
	wantListing(ctx, t, s, ListOptions{After: "Z", Limit: 2}, names[2:4]...)
	wantListing(ctx, t, s.Sub("a"), ListOptions{}, "b", "c/d")
	wantRequests(t, m, 6)
	wantListing(ctx, t, s, ListOptions{Skip: []string{"a/", "_index/"}}, "2026/a", "Z", "_index2", "a-b", "a.b/c", "a0", "é")
}

func conformPages(t *testing.T, s *Store) {
	names := append(append([]string{"2026/a"}, numbered("_index/%04d", pageSize+10)...), "z")
	var writers errgroup.Group
	writers.SetLimit(16)
	for _, name := range names {
		writers.Go(func() error { return s.Put(t.Context(), name, nil) })
	}
	check(t, writers.Wait())
	ctx, m := metered(t)
	wantListing(ctx, t, s, ListOptions{}, names...)
	wantRequests(t, m, 2)
	wantListing(ctx, t, s, ListOptions{Splits: func() []string { return names[500:502] }}, names...)
	ctx, m = metered(t)
	wantListing(ctx, t, s, ListOptions{Skip: []string{"_index/"}}, "2026/a", "z")
	if m.Requests() > 2 {
		t.Errorf("skipping took %d pages", m.Requests())
	}
}

func conformNames(t *testing.T, s *Store) {
	names := []string{"a b+c%41é=&.csv", "a__0x41__", "b.attrs", "c#d"}
	if filepath.Separator == '/' && s.place.scheme != "az" { // Azurite cannot list a control character.
		names = append(names, "e\x01\n?")
	}
	if s.place.scheme == "gs" || s.place.scheme == "mem" { // MinIO refuses these.
		names = append(names, "f/../g", "h//i")
		putNames(t, s, "marker/")
	}
	putNames(t, s, names...)
	wantListing(t.Context(), t, s, ListOptions{}, names...)
	for _, name := range names {
		folder, base, err := Split(s.URL(name) + "#bytes=0-1")
		check(t, err)
		reopened, err := s.Open(t.Context(), folder)
		check(t, err)
		got, err := reopened.ReadAll(t.Context(), base)
		if check(t, err); string(got) != name {
			t.Errorf("%q holds %q", name, got)
		}
	}
}

func conformCancel(t *testing.T, s *Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, s.Put(ctx, "a", nil), context.Canceled)
	_, err := s.ReadRanges(ctx, "a", "", []Range{{0, 1}, {1 << 20, 1}})
	wantError(t, err, context.Canceled)
	_, err = listNames(ctx, s, ListOptions{})
	wantError(t, err, context.Canceled)
}

func missingBucket(t *testing.T, location string) {
	t.Run("missing bucket", func(t *testing.T) {
		s := open(t, location)
		_, err := s.Stat(t.Context(), "a")
		wantError(t, err, ErrNoBucket, "absent", "check")
		_, err = listNames(t.Context(), s, ListOptions{})
		wantError(t, err, ErrNoBucket)
	})
}

// callersBucket tries b, or if that is nil, the bucket that gocloud opens at location.
func callersBucket(t *testing.T, location string, b *blob.Bucket) {
	t.Run("caller's bucket", func(t *testing.T) {
		if b == nil {
			var err error
			b, err = blob.OpenBucket(t.Context(), location)
			check(t, err)
		}
		b = blob.PrefixedBucket(b, "theirs/deep/")
		defer b.Close()
		s := FromBucket(b, nil)
		check(t, b.WriteAll(t.Context(), "a", []byte("a"), nil))
		check(t, s.Create(t.Context(), "b", []byte("b")))
		wantListing(t.Context(), t, s, ListOptions{}, "a", "b")
		if prefix, ok := s.Within(open(t, location)); !ok || prefix != "theirs/deep/" {
			t.Errorf("Within gave %q, %v", prefix, ok)
		}
		check(t, s.Close())
		got, err := b.ReadAll(t.Context(), "b")
		if check(t, err); string(got) != "b" {
			t.Errorf("the caller reads %q", got)
		}
	})
}

func gzipEncoded(t *testing.T, s *Store, upload func([]byte)) {
	t.Run("Content-Encoding", func(t *testing.T) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(slices.Repeat([]byte("row\n"), 1000))
		check(t, errors.Join(err, w.Close()))
		upload(packed.Bytes())
		whole, err := s.ReadAll(t.Context(), "packed")
		check(t, err)
		part, err := s.ReadRanges(t.Context(), "packed", "", []Range{{12, 20}})
		if check(t, err); !bytes.Equal(whole, packed.Bytes()) || !bytes.Equal(part[0], whole[12:32]) {
			t.Error("the object was not read as stored")
		}
	})
}
