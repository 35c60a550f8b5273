package blobstore

import (
	"net/http"
	"testing"
)

func TestLocations(t *testing.T) {
	serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("opening sent %s", r.URL) })
	for location, want := range map[string]string{
		"s3://b":                      "s3://b/",
		"S3://b/log?region=eu-west-2": "s3://b/log/",
		"s3://b/a%20b/?prefix=c":      "s3://b/a%20b/c/",
		"gs://b/100%/#1":              "gs://b/100%25/%231/",
	} {
		if got := open(t, location).URL(""); got != want {
			t.Errorf("%s opens %s, want %s", location, got, want)
		}
	}
	for location, want := range map[string]string{
		"": "empty", "s3:///a": "no bucket", "ftp://b": "not supported", "s3://k:s@b": "credentials", "s3://b?x=1": `"x"`, "gs://b?x=1": `"x"`,
	} {
		_, err := Open(t.Context(), location, nil)
		wantError(t, err, nil, want)
	}
	if bucket, prefix := open(t, "s3://b/log").Sub("x").Bucket(); bucket != "b" || prefix != "log/x/" {
		t.Errorf("Bucket gave %q, %q", bucket, prefix)
	}
	for _, pair := range [][2]string{{"s3://b/logs2", "s3://b/log"}, {"s3://b/a", "gs://b"}, {"s3://c/a", "s3://b"}, {"mem://", "mem://"}} {
		if _, ok := open(t, pair[0]).Within(open(t, pair[1])); ok {
			t.Errorf("%s is within %s", pair[0], pair[1])
		}
	}
}

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"a", "a b/c%41?#", "/a//../\x00", "s3://b/%?prefix=a", "file://./a"} {
		f.Add(seed)
	}
	s := &Store{place: place{scheme: "s3", bucket: "b"}}
	f.Fuzz(func(t *testing.T, key string) {
		_, _, _ = parseLocation(key)
		folder, name, err := Split(s.URL(key + "x"))
		check(t, err)
		_, prefix, err := parseLocation(folder)
		if check(t, err); prefix+name != key+"x" {
			t.Errorf("%q came back as %q", key+"x", prefix+name)
		}
	})
}
