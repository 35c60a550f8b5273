package main

import (
	"os"
	"testing"
	"time"
)

func TestService(t *testing.T) {
	if os.Getenv("CHUNKDEX_MINIO") == "" {
		t.Skip("set CHUNKDEX_MINIO to the minio program to run this")
	}
	// Alone, a lookup in so small a lake makes three requests, of which two are listings.
	if l := measureService(t, tiny(t, 3, 1000), time.Second); len(l.times) < serviceCallers || float64(l.requests) > 2.5*float64(len(l.times)) {
		t.Errorf("%d answers took %d requests", len(l.times), l.requests)
	}
}
