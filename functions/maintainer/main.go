// Maintainer is the scheduled Lambda function that reconciles an index with a listing, compacts it
// and vacuums it. It takes any payload. See docs/deploy.md.
package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/chunkdex/chunkdex/internal/trigger"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handler, err := trigger.FromEnv(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambda.Start(handler.Maintain)
}
