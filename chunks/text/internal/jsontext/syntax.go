package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// MaxDepth is how deeply a record's arrays and objects may nest.
const MaxDepth = 1000

// What the checks below return in place of an index.
const (
	short   = -1 // the text ends before the value does
	invalid = -2
	tooDeep = -3
)

// A checker finds where values end, and checks their syntax on the way. Unlike
// encoding/json it works on a part of a stream, and takes NaN and Infinity.
type checker struct {
	reached   int  // about how far a failed check got
	logEvents bool // the outermost object has a member of this name
}

// value returns the index after the value that begins at text[i].
func (c *checker) value(text []byte, i, depth int) int {
	if c.reached = i; i == len(text) {
		return short
	}
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{':
		if i = skipSpace(text, i+1); i < len(text) && text[i] == '}' && depth < MaxDepth {
			return i + 1
		}
		return c.members(text, i, depth+1)
	case '[':
		return c.elements(text, skipSpace(text, i+1), depth+1)
	case 't':
		return wordEnd(text, i, "true")
	case 'f':
		return wordEnd(text, i, "false")
	case 'n':
		return wordEnd(text, i, "null")
	case 'N':
		return wordEnd(text, i, "NaN")
	}
	return numberEnd(text, i)
}

// members returns the index after the brace that ends the members from text[i].
func (c *checker) members(text []byte, i, depth int) int {
	if depth > MaxDepth {
		return tooDeep
	}
	for {
		if i == len(text) || text[i] != '"' {
			return failure(text, i)
		}
		end := stringEnd(text, i)
		if end < 0 {
			return end
		}
		if depth == 1 && string(text[i:end]) == `"logEvents"` {
			c.logEvents = true
		}
		if i = skipSpace(text, end); i == len(text) || text[i] != ':' {
			return failure(text, i)
		}
		if i = c.value(text, skipSpace(text, i+1), depth); i < 0 {
			return i
		}
		if i = skipSpace(text, i); i == len(text) || text[i] != ',' {
			return closed(text, i, '}')
		}
		i = skipSpace(text, i+1)
	}
}

func (c *checker) elements(text []byte, i, depth int) int {
	if depth > MaxDepth {
		return tooDeep
	}
	if i < len(text) && text[i] == ']' {
		return i + 1
	}
	for {
		if i = c.value(text, i, depth); i < 0 {
			return i
		}
		if i = skipSpace(text, i); i == len(text) || text[i] != ',' {
			return closed(text, i, ']')
		}
		i = skipSpace(text, i+1)
	}
}

func closed(text []byte, i int, closer byte) int {
	if i < len(text) && text[i] == closer {
		return i + 1
	}
	return failure(text, i)
}

func failure(text []byte, i int) int {
	if i >= len(text) {
		return short
	}
	return invalid
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	return i
}

func stringEnd(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i++; ; i++ {
		// Pass eight bytes at a time that hold no quote, backslash or control.
		for ; i+8 <= len(text); i += 8 {
			word := binary.LittleEndian.Uint64(text[i:])
			quote, backslash := word^(ones*'"'), word^(ones*'\\')
			if found := ((quote - ones) | (backslash - ones) | (word - ones*' ')) &^ word & highs; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch {
		case i == len(text) || text[i] < ' ':
			return failure(text, i)
		case text[i] == '"':
			return i + 1
		case text[i] == '\\':
			if i = escapeLast(text, i+1); i < 0 {
				return i
			}
		}
	}
}

// escapeLast returns the index of the last byte of the escape whose letter is at i.
func escapeLast(text []byte, i int) int {
	if i == len(text) {
		return short
	}
	switch text[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		for range 4 {
			if i++; i == len(text) || strings.IndexByte("0123456789abcdefABCDEF", text[i]) < 0 {
				return failure(text, i)
			}
		}
		return i
	}
	return invalid
}

func wordEnd(text []byte, i int, word string) int {
	for j := range len(word) {
		if i+j == len(text) || text[i+j] != word[j] {
			return failure(text, i+j)
		}
	}
	return i + len(word)
}

func numberEnd(text []byte, i int) int {
	if text[i] == '-' {
		i++
	}
	if i < len(text) && text[i] == 'I' {
		return wordEnd(text, i, "Infinity")
	}
	if i < len(text) && text[i] == '0' {
		i++
	} else if i = digitsEnd(text, i); i < 0 {
		return i
	}
	if i < len(text) && text[i] == '.' {
		if i = digitsEnd(text, i+1); i < 0 {
			return i
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if i++; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		return digitsEnd(text, i)
	}
	return i
}

// digitsEnd passes one digit or more.
func digitsEnd(text []byte, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return failure(text, i)
	}
	return i
}

// expect passes tokens that may have space before them.
func expect(text []byte, i int, tokens ...string) int {
	for _, token := range tokens {
		if i = wordEnd(text, skipSpace(text, i), token); i < 0 {
			break
		}
	}
	return i
}

// TrailingObject returns where the JSON object begins that a line ends with, or -1.
func TrailingObject(line []byte) int {
	const mostTries = 4 // of braces that come before it, so that the time is linear
	if !bytes.HasSuffix(line, closeBrace) {
		return -1
	}
	var c checker
	for start, tries := 0, 0; tries < mostTries; tries++ {
		next := bytes.IndexByte(line[start:], '{')
		if next < 0 {
			break
		}
		start += next
		end := c.value(line, start, 0)
		if end == len(line) {
			return start
		}
		start = max(end, start+1)
	}
	return -1
}
