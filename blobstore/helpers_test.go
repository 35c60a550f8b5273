package blobstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks that err is target, if there is one, and holds each text.
func wantError(t testing.TB, err, target error, texts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, other := range []error{ErrNotFound, ErrChanged, ErrExists, ErrDenied, ErrNoBucket} {
		if errors.Is(err, other) && !errors.Is(target, other) {
			t.Errorf("error %q is also %q", err, other)
		}
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("error %q lacks %q", err, text)
		}
	}
}

func open(t testing.TB, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location, &Options{NoHedging: true})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// serve points every cloud at handler.
func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	(&storetest.Server{Endpoint: server.URL}).Setenv(t)
	(&storetest.Azure{Endpoint: server.URL}).Setenv(t)
	t.Setenv("STORAGE_EMULATOR_HOST", server.Listener.Addr().String())
	return server
}

func metered(t testing.TB) (context.Context, *Meter) {
	m := new(Meter)
	return WithMeter(t.Context(), m), m
}

func wantRequests(t testing.TB, m *Meter, want int64) {
	t.Helper()
	if got := m.Requests(); got != want {
		t.Errorf("made %d requests, want %d", got, want)
	}
}

func putNames(t testing.TB, s *Store, names ...string) {
	t.Helper()
	for _, name := range names {
		check(t, s.Put(t.Context(), name, []byte(name)))
	}
}

func listNames(ctx context.Context, s *Store, opts ListOptions) (names []string, err error) {
	for obj, err := range s.List(ctx, opts) {
		if err != nil {
			return names, err
		}
		names = append(names, obj.Name)
	}
	return names, nil
}

func wantListing(ctx context.Context, t testing.TB, s *Store, opts ListOptions, want ...string) {
	t.Helper()
	got, err := listNames(ctx, s, opts)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("listing %+v gave %d names %.20q, want %d names %.20q", opts, len(got), got[:min(len(got), 20)], len(want), want[:min(len(want), 20)])
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
