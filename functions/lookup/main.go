// Lookup is the Lambda function that answers queries, as `chunkdex serve --query` does. It stands
// behind a function URL with IAM authentication and response streaming. See docs/service.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/lambdaurl"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/httpapi"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handler, err := fromEnv(log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambdaurl.Start(handler)
}

// fromEnv serves the dataset that CHUNKDEX_DATA and CHUNKDEX_INDEX name, within limits such as CHUNKDEX_MAX_ROWS.
func fromEnv(log *slog.Logger) (http.Handler, error) {
	data := os.Getenv("CHUNKDEX_DATA")
	if data == "" {
		return nil, errors.New("CHUNKDEX_DATA is not set: give the folder to search, such as s3://bucket/prefix/")
	}
	var limits httpapi.Limits
	for _, setting := range limits.Settings() {
		name := "CHUNKDEX_" + strings.ToUpper(strings.ReplaceAll(setting.Name, "-", "_"))
		if text := os.Getenv(name); text != "" {
			if err := setting.Set(text); err != nil {
				return nil, fmt.Errorf("%s is %q: %w", name, text, err)
			}
		}
	}
	ds, err := chunkdex.Open(context.Background(), data, &chunkdex.Options{Index: os.Getenv("CHUNKDEX_INDEX"), MaxStaleness: limits.Staleness, Logger: log})
	if err != nil {
		return nil, err
	}
	return requireIAM(httpapi.New(ds, httpapi.Options{Authenticated: true, Limits: limits, Logger: log})), nil
}

// requireIAM keeps the data private even if the URL's authentication is turned off by mistake.
func requireIAM(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if event, ok := lambdaurl.RequestFromContext(r.Context()); ok && event.RequestContext.Authorizer != nil && event.RequestContext.Authorizer.IAM != nil {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintln(w, `{"error":"IAM has not authenticated this request; the function's URL needs the authentication type AWS_IAM","code":"unauthorized"}`)
	})
}
