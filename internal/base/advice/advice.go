// Package advice names what a user can do about a fault. The library says what
// is wrong and attaches a Code; the command line turns the code into a sentence
// with its own flags. So no message of the library names a flag, and no program
// has to read English.
package advice

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/dustin/go-humanize"
)

// A Code names a remedy. Some are stored with unreadable files, so none is ever renamed.
type Code string

// Remedies that are an operation on the index.
const (
	Create          Code = "create"           // there is no index, or not the one that is needed
	Refresh         Code = "refresh"          // the index lacks files
	RefreshFull     Code = "refresh-full"     // the index is damaged
	Restore         Code = "restore"          // an index is deleted
	DeleteClustered Code = "delete-clustered" // there is a clustered index on other columns
	SelectColumns   Code = "select-columns"   // a covering index serves only a query that names its columns
	WidenGlobs      Code = "widen-globs"      // the globs that choose files leave none
	GiveFolder      Code = "give-folder"      // the data's place may be a file or a glob
	NameKey         Code = "name-key"         // values were given, and no column to look in
	RaiseScanLimit  Code = "raise-scan-limit" // reading a file would pass the query's cap
	TooLarge        Code = "too-large"        // a file could not be indexed in a function's time
	CreateAgain     Code = "create-again"     // vacuum has removed an index
	AddStatistics   Code = "add-statistics"   // a column has none
	NameIndex       Code = "name-index"       // a covering index has no name
	RefreshView     Code = "refresh-view"     // only SQL can rebuild a view
	SeeStatus       Code = "see-status"       // a segment's id is unknown
	UseLocate       Code = "use-locate"       // a chunk's URI is malformed
	SeeFile         Code = "see-file"         // a file lacks the columns that are indexed
	SetTime         Code = "set-time"         // it is not plain which column is the time
	AllowOutside    Code = "allow-outside"    // a table's log names a file outside its folder
	UpgradeRules    Code = "upgrade-rules"    // the dataset's files are read by older rules
	AcceptMove      Code = "accept-move"      // the index belongs to data elsewhere
	GiveTable       Code = "give-table"       // SQL names a table that the session lacks
)

// Remedies that concern the store and the programs that watch it.
const (
	SeeHistory  Code = "see-history"  // a version is unknown
	StartAfresh Code = "start-afresh" // no manifest of an index can be read
	MoveIndex   Code = "move-index"   // the index's place cannot hold an index
	RefreshHere Code = "refresh-here" // the files cannot be handed to a queue
	SetToken    Code = "set-token"    // a server that others can reach has no token
)

// Remedies that are a setting for reading text.
const (
	SetDecimal   Code = "set-decimal"
	SetDateOrder Code = "set-date-order"
	SetLocale    Code = "set-locale" // one of the two above
	SetDelimiter Code = "set-delimiter"
	SetEncoding  Code = "set-encoding"
	SetEscape    Code = "set-escape"
	SetQuote     Code = "set-quote"
	SetColumns   Code = "set-columns" // the first line is no header
	SetHeader    Code = "set-header"  // it is not plain which line is
	SetLines     Code = "set-lines"   // the name promises structure that the text lacks
	SkipFile     Code = "skip-file"
)

// A SettingError is a setting whose value means nothing.
type SettingError struct {
	Name    string // in lower case, with dashes
	Problem string // follows the name, as in "must be point or comma"
}

func (e *SettingError) Error() string { return "the setting " + e.Name + " " + e.Problem }

// BadSetting returns a *SettingError.
func BadSetting(name, format string, args ...any) error {
	return &SettingError{name, fmt.Sprintf(format, args...)}
}

// An ObjectsError is a column whose values are looked for, though it holds only objects.
type ObjectsError struct {
	Column string
	Member string // the path of one of their members
}

func (e *ObjectsError) Error() string {
	return fmt.Sprintf("%q holds only objects, which equal no value; name a member, such as %q", e.Column, e.Member)
}

// MostNamed is how many things a message names before it counts the rest.
const MostNamed = 10

// FirstFew returns the first few of total lines, and then one that counts the rest.
func FirstFew(lines []string, total int64) []string {
	lines = slices.Clip(lines[:min(len(lines), MostNamed)])
	if rest := total - int64(len(lines)); rest > 0 {
		lines = append(lines, "and "+humanize.Comma(rest)+" more")
	}
	return lines
}

// An Error is a fault with its remedy.
type Error struct {
	Err  error
	Code Code
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// With attaches a remedy to an error.
func With(code Code, err error) error { return &Error{err, code} }

// Of returns the remedy of an error, or "".
func Of(err error) Code {
	if advised, ok := errors.AsType[*Error](err); ok {
		return advised.Code
	}
	if errors.Is(err, wire.ErrCorrupt) {
		return RefreshFull
	}
	return ""
}

var tag = regexp.MustCompile(` \[advice:([a-z-]+)\]$`)

// Tag puts a code at the end of a message that must travel as a string: a
// warning, or a file's stored reason, which then survives a merge by any release.
func Tag(message string, code Code) string {
	if code == "" {
		return message
	}
	return message + " [advice:" + string(code) + "]"
}

// Untag undoes Tag.
func Untag(tagged string) (message string, code Code) {
	if match := tag.FindStringSubmatch(tagged); match != nil {
		return tagged[:len(tagged)-len(match[0])], Code(match[1])
	}
	return tagged, ""
}
