// Maintainer is the scheduled Lambda function that reconciles an index with a listing, compacts it
// and vacuums it. It takes any payload. See docs/deploy.md.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/chunkdex/chunkdex/internal/trigger"
)

func main() {
	lambda.Start(trigger.MustFromEnv().Maintain)
}
