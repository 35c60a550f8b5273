package text

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/delimited"
	"github.com/chunkdex/chunkdex/chunks/text/internal/jsontext"
	"github.com/chunkdex/chunkdex/chunks/text/internal/logs"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/value"
)

// sampleBytes is how much of a text is judged, unless its first records are longer.
const sampleBytes = 64 << 10

// detect finds a text's layout, and leaves the input where its rows begin.
// JSON and AWS's logs are told first, so that no flag meant for other files
// changes how they are read.
func detect(in *rows.Input, name string, s settings) (*layout, error) {
	sample, edge := in.Peek(sampleBytes)
	for bytes.HasPrefix(sample, []byte(charset.Mark)) {
		in.Skip(len(charset.Mark))
		sample, edge = in.Peek(sampleBytes)
	}
	if isBinary(sample) {
		return nil, advice.With(advice.SkipFile, chunks.Faultf("it holds binary data, not text, Parquet or ORC"))
	}
	l := &layout{legacy: charset.Choose(s.encoding, sample), newRules: s.hints.NewRules}
	likeness, oneArray := jsontext.Sniff(sample, edge)
	ending := extension(name, l.newRules)
	patterned := s.pattern != nil && namedDelimiters[ending] == 0 && logs.FitsPattern(s.pattern, sample, edge)
	if likeness == jsontext.Certain || likeness == jsontext.Probable && !s.lines && !patterned || likeness > jsontext.Unlike && s.json {
		l.syntax, l.oneArray = jsonSyntax, oneArray
		return l, nil
	}
	for edge == rows.Open && len(sample) < rows.MaxRecord/2 && !delimited.Enough(sample) {
		sample, edge = in.Peek(2 * len(sample))
	}

	if kind, names := logs.Sniff(sample, edge, l.newRules); kind != logs.Lines && !patterned {
		l.syntax, l.names, l.locale = logSyntax+syntax(kind), names, value.DecimalPoint
		return l, nil
	}
	hints := s.hints
	hints.Legacy, hints.Named, hints.Log = l.legacy, namedDelimiters[ending], slices.Contains(logExtensions, ending)
	l.syntax, l.locale, l.pattern = linesSyntax, hints.Locale, s.pattern
	if patterned || s.lines {
		return l, nil
	}
	if l.newRules && hints.Named == 0 && !hints.Stated() && !hints.Forced && logs.IsStamped(sample, edge) {
		l.syntax = stampedSyntax
		return l, nil
	}
	if hints.Named == 0 && logs.IsApplicationLog(sample, edge) && !hints.DescribesDump() {
		return l, nil
	}
	shape, err := delimited.Sniff(sample, edge, hints)
	if hints.Log && !hints.Stated() && (shape == nil || len(shape.Names) == 1) {
		return l, nil
	}
	structured := slices.Contains(structuredExtensions, ending) || l.newRules && slices.Contains(archiveExtensions, ending)
	if shape == nil && err == nil && structured && !rows.IsBlank(bytes.TrimSpace(sample)) {
		err = advice.With(advice.SetLines, chunks.Faultf("its name ends in %s, but it holds other text", ending))
	}
	if shape == nil {
		return l, err
	}
	in.Skip(shape.Start)
	l.syntax, l.dialect, l.names, l.locale, l.pattern = tableSyntax, shape.Dialect, shape.Names, shape.Locale, nil
	return l, nil
}

// extension returns a name's ending in lower case, before any that tell of compression or of a log's rotation.
func extension(name string, newRules bool) string {
	name = strings.ToLower(name)
	for slices.Contains(codecExtensions, path.Ext(name)) || newRules && slices.Contains(newCodecExtensions, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(rotation.ReplaceAllString(name, "$1"))
}

// rotation matches the end of app.log.1 or app.log-20250301.
var rotation = regexp.MustCompile(`(\.log|\.out|\.err)[-._][-._\d]+$`)

// What a name suggests, where content leaves it open.
var (
	codecExtensions    = []string{".gz", ".gzip", ".zst", ".zstd"}
	newCodecExtensions = []string{".bz2", ".bzip2", ".xz", ".lz4", ".snappy", ".sz", ".deflate", ".zlib", ".zz"}

	namedDelimiters = map[string]byte{".csv": ',', ".tsv": '\t', ".tab": '\t'}
	logExtensions   = []string{".log", ".out", ".err"}
	// A file with one of these endings that holds mere lines is broken, as a saved error page is.
	structuredExtensions = []string{".parquet", ".orc", ".json", ".jsonl", ".ndjson"}
	archiveExtensions    = []string{".zip", ".tar", ".tgz"}
)
