package chunktest

import (
	"bytes"
	_ "embed"
	"encoding/hex"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

//go:embed describe.py
var describeScript string

// Corpus returns the public test files that match a pattern such as
// "orc/*.orc", or skips the test.
func Corpus(t testing.TB, pattern string) []string {
	t.Helper()
	root := os.Getenv("CHUNKDEX_CORPUS")
	if root == "" {
		t.Skip("the corpus is missing: set CHUNKDEX_CORPUS to the folder of public test files")
	}
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file in %s matches %s (%v)", root, pattern, err)
	}
	return paths
}

// Python runs a script in a Python that has pyarrow, or skips the test.
func Python(t testing.TB, script string, args ...string) {
	t.Helper()
	python := os.Getenv("CHUNKDEX_PYTHON")
	if python == "" {
		t.Skip("set CHUNKDEX_PYTHON to a Python that has pyarrow")
	}
	command := exec.CommandContext(t.Context(), python, append([]string{"-c", script}, args...)...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("python: %v\n%s", err, output)
	}
}

// SameAsPyarrow checks, in a subtest for each Parquet or ORC file, that a Scan
// gives pyarrow's column names, kinds and values. Timestamps are compared as
// nanoseconds that wrap at 64 bits, as pyarrow's do. A union is expected as a
// struct of tag, field0, field1 and so on.
func SameAsPyarrow(t *testing.T, format chunks.Format, paths ...string) {
	t.Helper()
	dir := t.TempDir()
	Python(t, describeScript, append([]string{dir}, paths...)...)
	for i, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			sink := new(describingSink)
			if err := format.Scan(t.Context(), chunks.InMemory(path, ReadFile(t, path)), chunks.Options{}, nil, sink); err != nil {
				t.Fatal(err)
			}
			want := strings.Split(string(ReadFile(t, filepath.Join(dir, strconv.Itoa(i)))), "\n")
			sameRows(t, "Scan", sink.rows, "pyarrow", want[:len(want)-1])
		})
	}
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

type describingSink struct{ rows []string }

func (s *describingSink) EndChunk(chunks.Chunk) error { return nil }

func (s *describingSink) Batch(b *value.Batch) error {
	s.rows = append(s.rows, describeAll(appendRows(nil, b))...)
	return nil
}

func describeAll(rows []value.Value) []string {
	lines := make([]string, len(rows))
	var line []byte
	for i, row := range rows {
		line = describe(line[:0], row)
		lines[i] = string(line)
	}
	return lines
}

// describe spells a value and its kind exactly, as describe.py does.
func describe(dst []byte, v value.Value) []byte {
	switch kind := v.Kind(); kind {
	case value.Null:
		return append(dst, "null"...)
	case value.Bool, value.Int, value.Uint:
		return v.AppendText(dst)
	case value.List, value.Map, value.Struct:
		if isUnionOfNull(v) {
			return append(dst, "null"...)
		}
		dst = append(append(dst, kind.String()...), '(')
		for i, item := range v.Items() {
			if kind == value.Struct {
				dst = append(appendEscaped(dst, []byte(v.Names()[i])), '=')
			}
			dst = append(describe(dst, item), ' ')
		}
		return append(dst, ')')
	}
	dst = append(append(dst, v.Kind().String()...), ':')
	switch v.Kind() {
	case value.Float32, value.Float64:
		if math.IsNaN(v.Float()) {
			return append(dst, "nan"...)
		}
		return strconv.AppendUint(dst, math.Float64bits(v.Float()), 16)
	case value.Date, value.Time:
		return strconv.AppendInt(dst, v.Int(), 10)
	case value.Timestamp:
		seconds, nanos := v.Instant()
		return strconv.AppendInt(dst, seconds*1e9+int64(nanos), 10)
	}
	return appendEscaped(dst, v.Bytes())
}

// isUnionOfNull finds what Arrow cannot tell from a union that is itself NULL.
func isUnionOfNull(v value.Value) bool {
	names := v.Names()
	return len(names) > 1 && names[0] == "tag" && names[1] == "field0" && v.Items()[1+v.Items()[0].Int()].IsNull()
}

// appendEscaped gives printable ASCII in quotes, and anything else in hex.
func appendEscaped(dst, b []byte) []byte {
	if bytes.ContainsFunc(b, func(r rune) bool { return r < ' ' || r > '~' }) {
		return hex.AppendEncode(dst, b)
	}
	return append(append(append(dst, '"'), b...), '"')
}
