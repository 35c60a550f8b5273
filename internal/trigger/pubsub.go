package trigger

import (
	"context"
	"encoding/base64"
	"os"
	"regexp"
	"sync/atomic"

	"google.golang.org/api/option"
	"google.golang.org/api/pubsub/v1"
)

var topicName = regexp.MustCompile(`^projects/[^/]+/topics/[^/]+$`)

// openTopic returns a Pub/Sub topic as a queue. Like Google's own client, it honours PUBSUB_EMULATOR_HOST.
func openTopic(ctx context.Context, name string) (queue, error) {
	var options []option.ClientOption
	if emulator := os.Getenv("PUBSUB_EMULATOR_HOST"); emulator != "" {
		options = append(options, option.WithEndpoint("http://"+emulator+"/"), option.WithoutAuthentication())
	}
	service, err := pubsub.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, messages []string, sent *atomic.Int64) error {
		request := &pubsub.PublishRequest{}
		for _, message := range messages {
			request.Messages = append(request.Messages, &pubsub.PubsubMessage{Data: base64.StdEncoding.EncodeToString([]byte(message))})
		}
		reply, err := service.Projects.Topics.Publish(name, request).Context(ctx).Do()
		if err == nil {
			sent.Add(int64(len(reply.MessageIds)))
		}
		return err
	}, nil
}
