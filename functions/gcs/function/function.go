// Package function registers two Cloud Run functions. Index takes storage CloudEvents and Pub/Sub
// notifications, and Maintain takes a scheduled call.
//
// Google builds a function from the package at the root of its archive, which cannot be a main
// package, so scripts/build-functions puts this one there.
package function

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	// Google's build adds a main package that needs this, and adds nothing to a vendor folder.
	_ "github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/chunkdex/chunkdex/internal/trigger"
)

func init() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: forCloudLogging}))
	if err := register(log); err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
}

// register uses the HTTP signature, which takes a CloudEvent and a plain Pub/Sub push alike.
func register(log *slog.Logger) error {
	// Cloud Run does not tell a function its time limit. This default is its own.
	timeout, err := time.ParseDuration(cmp.Or(os.Getenv("CHUNKDEX_TIMEOUT"), "60s"))
	if err != nil || timeout <= 0 {
		return fmt.Errorf("CHUNKDEX_TIMEOUT is %q: give the function's time limit, such as 300s", os.Getenv("CHUNKDEX_TIMEOUT"))
	}
	handler, err := trigger.FromEnv(context.Background(), log)
	if err != nil {
		return err
	}
	functions.HTTP("Index", handler.Webhook(context.Background(), timeout).ServeHTTP)
	functions.HTTP("Maintain", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		if err := handler.Maintain(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return nil
}

// forCloudLogging gives a record's level and text the names that Cloud Logging reads.
func forCloudLogging(groups []string, field slog.Attr) slog.Attr {
	switch {
	case len(groups) > 0:
	case field.Key == slog.MessageKey:
		field.Key = "message"
	case field.Key == slog.LevelKey && field.Value.String() == slog.LevelWarn.String():
		return slog.String("severity", "WARNING")
	case field.Key == slog.LevelKey:
		field.Key = "severity"
	}
	return field
}
