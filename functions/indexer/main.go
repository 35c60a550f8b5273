// Indexer is the Lambda function that indexes files as they change. It takes S3 events directly, or
// through SQS, SNS or EventBridge. See docs/deploy.md.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/chunkdex/chunkdex/internal/events"
	"github.com/chunkdex/chunkdex/internal/trigger"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handler, err := trigger.FromEnv(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	lambda.Start(func(ctx context.Context, payload json.RawMessage) (lambdaevents.SQSEventResponse, error) {
		reply := lambdaevents.SQSEventResponse{BatchItemFailures: []lambdaevents.SQSBatchItemFailure{}}
		messages, err := events.Decode(payload)
		if err != nil {
			return reply, err
		}
		for i, err := range handler.Index(ctx, messages) {
			if err == nil {
				continue
			}
			if messages[i].ID == "" {
				return reply, err // Outside SQS, only an error brings a retry.
			}
			reply.BatchItemFailures = append(reply.BatchItemFailures, lambdaevents.SQSBatchItemFailure{ItemIdentifier: messages[i].ID})
		}
		return reply, nil
	})
}
