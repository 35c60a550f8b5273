// Package hint words the library's advice codes for the command line. Both
// programs use it, and it is the only place outside them that names flags.
package hint

import (
	"errors"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
)

var sentences = map[advice.Code]string{
	advice.Create:          "make one with `chunkdex create DATA --key COLUMN` or --all, or say where it is with --index",
	advice.Refresh:         "run `chunkdex refresh`",
	advice.RefreshFull:     "`chunkdex refresh --full` rebuilds the index",
	advice.Restore:         "`chunkdex restore` brings it back",
	advice.DeleteClustered: "remove it first, with `chunkdex delete DATA clustered`",
	advice.SelectColumns:   "name some with --select",
	advice.GiveFolder:      "to choose one file or a glob, give its folder and --only",
	advice.NameKey:         "name a column with --key, or add an index with `chunkdex create DATA --key COLUMN`",
	advice.RaiseScanLimit:  "raise --max-scan, run `chunkdex refresh`, or index the column",
	advice.TooLarge:        "it is scanned by lookups until `chunkdex refresh` indexes it",
	advice.CreateAgain:     "`chunkdex create` makes it again",
	advice.AddStatistics:   "add them with `chunkdex create DATA --statistics COLUMN`",
	advice.NameIndex:       "give one with --name",
	advice.RefreshView:     "rebuild it with `chunkdex sql` and REFRESH MATERIALIZED VIEW",
	advice.SeeStatus:       "`chunkdex status` lists the newest one's",
	advice.UseLocate:       "`chunkdex locate` prints such URIs",
	advice.SeeHistory:      "see `chunkdex history`",
	advice.StartAfresh:     "remove that folder and run `chunkdex create` again",
	advice.MoveIndex:       "choose another place with --index",
	advice.RefreshHere:     "refresh a local folder without --queue",
	advice.SetToken:        "set --token or CHUNKDEX_TOKEN",
	advice.SetDecimal:      "say which with chunkdex create --decimal point|comma",
	advice.SetDateOrder:    "say which with chunkdex create --date-order dmy|mdy",
	advice.SetLocale:       "see --decimal and --date-order",
	advice.SetDelimiter:    "say which with --delimiter",
	advice.SetEncoding:     "name its encoding with --encoding",
	advice.SetEscape:       `pass --delimiter, --escape backslash and --null '\N', with --columns A,B if it has no header; or --escape none`,
	advice.SetTime:         "name it with `chunkdex create DATA --time COLUMN`, or compare it with --where",
	advice.UpgradeRules:    "`chunkdex refresh --full` upgrades it",
	advice.AllowOutside:    "if the table's log is to be trusted, add ?outside=allow to its --source, as in `chunkdex create DATA --source 'delta?outside=allow'`",
	advice.AcceptMove:      "check DATA and --index, or run `chunkdex refresh DATA --moved` if the index now belongs here",
	advice.SetQuote:        "mend it, or pass --quote none if quotes are ordinary characters",
	advice.SetColumns:      "name the columns with --columns A,B, pass --header none to number them, or --header N if line N is the header",
	advice.SetHeader:       "say which line is the header with --header N, or pass --header none, or another --delimiter",
	advice.SetLines:        "replace it, leave it out with --skip, or pass --input-format lines",
	advice.SkipFile:        "leave it out with --skip",
	advice.SeeFile:         "if they should, see how `chunkdex lookup DATA --only NAME --limit 1` reads them",
	advice.GiveTable:       "give every table with --table",
}

// Append returns a message followed by what to do about it, if the code says.
func Append(message string, code advice.Code) string {
	if code == advice.WidenGlobs { // the flags are the subject of this one
		return "--only and --skip leave no file; their globs are matched against names within the data folder"
	}
	if lead, files, listed := strings.Cut(message, ": "); code == advice.SeeFile && listed { // the files stay last
		return lead + "; " + sentences[code] + ": " + files
	}
	if code == advice.SetDecimal || code == advice.SetDateOrder { // these answer the question that the message leaves
		return message + ": " + sentences[code]
	}
	if sentence := sentences[code]; sentence != "" {
		return message + "; " + sentence
	}
	return message
}

// Error returns an error's message with its remedy.
func Error(err error) string {
	if setting, ok := errors.AsType[*advice.SettingError](err); ok {
		return "--" + setting.Name + " " + setting.Problem
	}
	if objects, ok := errors.AsType[*advice.ObjectsError](err); ok {
		return objects.Error() + ", or find the ids anywhere inside it with `chunkdex create DATA --tokens " + objects.Column + "`"
	}
	return Append(err.Error(), advice.Of(err))
}

// Text returns a warning or a reason, with the remedy that advice.Tag gave it in words.
func Text(tagged string) string { return Append(advice.Untag(tagged)) }
