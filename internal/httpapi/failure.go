package httpapi

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
)

const badRequest = "bad-request"

// statusLeft is nginx's status for a client that has gone. Only the log and the metrics see it.
const statusLeft = 499

// A failure is an error as a caller is told it.
type failure struct {
	Message string `json:"error"`
	Code    string `json:"code"`
	status  int
}

func (f *failure) Error() string { return f.Message }

func refusal(status int, code, message string) error { return &failure{message, code, status} }

// explained replaces an error that the end of ctx has brought about by the reason for that end.
func explained(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// faults are the errors that no other request would have avoided, or that have a status of their own.
var faults = []struct {
	err    error
	status int
	code   string
}{
	{context.Canceled, statusLeft, "left"},
	{chunkdex.ErrNoIndex, http.StatusNotFound, "no-index"},
	{chunkdex.ErrNoVersion, http.StatusBadRequest, badRequest},
	{chunkdex.ErrDenied, http.StatusBadGateway, "denied"},
	{chunkdex.ErrNoBucket, http.StatusBadGateway, "no-bucket"},
	{chunkdex.ErrCorrupt, http.StatusInternalServerError, "corrupt"},
	{chunkdex.ErrTooNew, http.StatusInternalServerError, "too-new"},
	{chunkdex.ErrOtherData, http.StatusInternalServerError, "other-data"},
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	message := withRemedy(err.Error(), advice.Of(err))
	for _, fault := range faults {
		if errors.Is(err, fault.err) {
			return &failure{message, fault.code, fault.status}
		}
	}
	if errors.As(err, new(*fs.PathError)) { // as every failure of a store is
		return &failure{message, "store", http.StatusBadGateway}
	}
	return &failure{message, badRequest, http.StatusBadRequest}
}

// remedies replace those of the command line that name a flag of lookup. The others are for the operator, who has it.
var remedies = map[advice.Code]string{
	advice.NameKey:        `name a column in "key", or set "all"`,
	advice.SelectColumns:  `name some in "select"`,
	advice.RaiseScanLimit: "narrow the search, or have the operator refresh the index, index the column or raise --max-scan",
	advice.SetTime:        "compare one in the filter, or have the operator name it with `chunkdex create DATA --time COLUMN`",
}

func withRemedy(message string, code advice.Code) string {
	if remedy, own := remedies[code]; own {
		return message + "; " + remedy
	}
	return strings.TrimSpace(hint.Append(message, code))
}

// worded gives tagged messages their remedies, and is never nil.
func worded(tagged []string) []string {
	messages := make([]string, len(tagged))
	for i, message := range tagged {
		messages[i] = withRemedy(advice.Untag(message))
	}
	return messages
}

func (x *exchange) refuse(f *failure) {
	x.status, x.outcome = f.status, f.Code
	_ = x.sendJSON(f) // which has only strings
}
