package main

import (
	"os"
	"testing"
)

// The suite holds its own budgets, and checks every answer.
func TestFreshness(t *testing.T) {
	files := 20_000
	if os.Getenv("CHUNKDEX_SLOW") != "" {
		files = 1_000_000
	}
	freshnessSuite(t, tiny(t, files, 1))
}
