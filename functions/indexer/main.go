// Indexer is the Lambda function that indexes files as they change. It takes S3 events directly, or
// through SQS, SNS or EventBridge. See docs/deploy.md.
package main

import (
	"context"
	"encoding/json"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/chunkdex/chunkdex/internal/trigger"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

func main() {
	handler := trigger.MustFromEnv()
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
