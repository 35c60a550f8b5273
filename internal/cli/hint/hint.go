// Package hint words the library's advice codes for the command line. Both
// programs use it, and it is the only place outside them that names flags.
package hint

import "github.com/chunkdex/chunkdex/internal/base/advice"

var sentences = map[advice.Code]string{
	advice.Create:         "make one with `chunkdex create DATA --key COLUMN`, or say where it is with --index",
	advice.Refresh:        "run `chunkdex refresh`",
	advice.RefreshFull:    "`chunkdex refresh --full` rebuilds the index",
	advice.Restore:        "`chunkdex restore` brings it back",
	advice.DeleteFirst:    "remove it first, with `chunkdex delete DATA NAME`",
	advice.NameKey:        "name a column with --key, or add an index with `chunkdex create DATA --key COLUMN`",
	advice.RaiseScanLimit: "raise --max-scan, run `chunkdex refresh`, or index the column",
	advice.TooLarge:       "it is scanned by lookups until `chunkdex refresh` indexes it",
	advice.UseLocate:      "`chunkdex locate` prints such URIs",
	advice.SetDecimal:     "say which with chunkdex create --decimal point|comma",
	advice.SetDateOrder:   "say which with chunkdex create --date-order dmy|mdy",
}

// Append returns a message followed by what to do about it, if the code says.
func Append(message string, code advice.Code) string {
	if sentence := sentences[code]; sentence != "" {
		return message + "; " + sentence
	}
	return message
}

// Error returns an error's message with its remedy.
func Error(err error) string { return Append(err.Error(), advice.Of(err)) }
