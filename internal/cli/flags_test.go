package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q gives %v, want an error", text, got)
		}
	}
}

func TestParsers(t *testing.T) {
	checkParser(t, parseCount, map[string]int64{"1": 1, "010": 10, "20_000": 20_000, "1e9": 1e9}, "", "0", "-1", "1.5", "1e19", "1e999999999", "0x10")
	checkParser(t, parseSize, map[string]int64{"0": 0, "10MB": 1e7, "1.5 GiB": 3 << 29, "4k": 4000, "7B": 7}, "", "MB", "-1", "1MK", "9999PB")
	checkParser(t, parseDuration, map[string]time.Duration{"0": 0, "0s": 0, "0d": 0, "7d": 168 * time.Hour, "1w1.5d30m": 204*time.Hour + 30*time.Minute},
		"", "7", "d", "-1h", "-1d", "999999d", "15000w9999d")
	joined := func(text string) (string, error) {
		names, err := parseNames(text)
		return strings.Join(names, "|"), err
	}
	checkParser(t, joined, map[string]string{"a, b.c": "a|b.c", `"a,b",c`: "a,b|c", `5" disk`: `5" disk`}, "", "a,,b")
}

func TestLists(t *testing.T) {
	for name, text := range map[string]string{
		"plain":              "a1\né 2",
		"old Mac":            "a1\r\ré 2\r",
		"pasted":             "\ta1\u00a0\n\u200bé 2 \n",
		"joined, with marks": "\ufeffa1\r\n\ufeffé 2\r\n",
		"spreadsheet":        "sep=;\r\n\"a1\"\r\n\"\"\r\n\"\xe9 2\"\r\n",
		"empty columns":      "a1,,\n,,\n\"é 2\",,\n",
		"UTF-16LE":           "a\x001\x00\n\x00\xe9\x00 \x002\x00",
		"UTF-16BE":           "\xfe\xff\x00a\x001\x00\n\x00\xe9\x00 \x002",
	} {
		if l, err := parseList(name, []byte(text)); err != nil || !slices.Equal(l.values, []string{"a1", "é 2"}) {
			t.Errorf("%s: got %+v, %v", name, l, err)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"1.5e3MiB", "1w2d3h", `"a,b",c`, "\xff\xfea\x00", "\"a\"\"\"\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bytes, _ := parseSize(text)
		duration, _ := parseDuration(text)
		if names, _ := parseNames(text); bytes < 0 || duration < 0 || slices.Contains(names, "") {
			t.Errorf("%q gives %d, %v and %q", text, bytes, duration, names)
		}
		unfit := func(v string) bool { return v == "" || strings.ContainsAny(v, "\r\n") || !utf8.ValidString(v) }
		if l, err := parseList("list", []byte(text)); err == nil && slices.ContainsFunc(l.values, unfit) {
			t.Errorf("%q gives the values %q", text, l.values)
		}
	})
}

func quietApp() *app { return &app{out: newPrinter(io.Discard), log: newConsole(io.Discard)} }

func TestExamplesUseRealFlags(t *testing.T) {
	root := quietApp().rootCommand()
	for _, command := range root.Commands() {
		if !strings.Contains(command.Example, "chunkdex "+command.Name()) {
			t.Errorf("%s has no example", command.Name())
		}
		for line := range strings.Lines(command.Example) {
			_, line, _ = strings.Cut(strings.Split(line, "$(")[0], "chunkdex ")
			words := strings.Fields(line)
			shown, _, _ := root.Find(words)
			for _, word := range words {
				if name, ok := strings.CutPrefix(word, "--"); ok && !shown.DisableFlagParsing && shown.Flag(name) == nil {
					t.Errorf("%s has no flag %s", shown.Name(), word)
				}
			}
		}
	}
}
