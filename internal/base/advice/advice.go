// Package advice names what a user can do about a fault. The library says what
// is wrong and attaches a Code; the command line turns the code into a sentence
// with its own flags. So no message of the library names a flag, and no program
// has to read English.
package advice

import "errors"

// A Code names a remedy. Some are stored with unreadable files, so none is ever renamed.
type Code string

// Remedies that are an operation on the index.
const (
	Create         Code = "create"           // there is no index, or not the one that is needed
	Refresh        Code = "refresh"          // the index lacks files
	RefreshFull    Code = "refresh-full"     // the index is damaged
	Restore        Code = "restore"          // an index is deleted
	DeleteFirst    Code = "delete-first"     // an index of that name has another definition
	NameKey        Code = "name-key"         // values were given, and no column to look in
	RaiseScanLimit Code = "raise-scan-limit" // reading a file would pass the query's cap
	TooLarge       Code = "too-large"        // a file could not be indexed in a function's time
	UseLocate      Code = "use-locate"       // a chunk's URI is malformed
)

// Remedies that are a setting for reading text.
const (
	SetDecimal   Code = "set-decimal"
	SetDateOrder Code = "set-date-order"
)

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
	return ""
}
