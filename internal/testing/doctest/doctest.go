// Package doctest reads the examples in docs/, so that tests can hold the code to them.
package doctest

import (
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Block returns the fenced block of a page that opens with the given words.
func Block(t testing.TB, page, opening string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	_, rest, opened := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "```"+opening+"\n")
	block, _, closed := strings.Cut(rest, "```")
	if err != nil || !opened || !closed {
		t.Fatalf("%s has no block %q: %v", page, opening, err)
	}
	return block
}

var leadingHex = regexp.MustCompile(`(?m)^[0-9a-f]{2}(?: [0-9a-f]{2})*`)

// Bytes returns the hex that the lines of a block begin with.
func Bytes(t testing.TB, page, opening string) []byte {
	t.Helper()
	digits := strings.Join(leadingHex.FindAllString(Block(t, page, opening), -1), "")
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil || len(data) == 0 {
		t.Fatalf("the block %q of %s has no hex: %v", opening, page, err)
	}
	return data
}
