package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	gcaws "gocloud.dev/aws"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

const (
	sendBatch    = 10 // the most that SQS takes
	sendParallel = 16
	sendAttempts = 6
)

// A queue sends one batch of messages to the indexers, and adds those that it has sent to a count.
type queue func(ctx context.Context, messages []string, sent *atomic.Int64) error

// openQueue returns the queue with an SQS URL or a Pub/Sub topic's name. It makes no request.
func openQueue(ctx context.Context, dataURL, name string) (queue, error) {
	if topicName.MatchString(name) {
		return openTopic(ctx, name)
	}
	client, err := queueClient(ctx, dataURL, name)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, messages []string, sent *atomic.Int64) error {
		entries := make([]types.SendMessageBatchRequestEntry, len(messages))
		for i, message := range messages {
			entries[i].Id, entries[i].MessageBody = aws.String(strconv.Itoa(i)), aws.String(message)
		}
		return send(ctx, client, &sqs.SendMessageBatchInput{QueueUrl: &name, Entries: entries}, sent)
	}, nil
}

// Enqueue puts a refresh's work on a queue, for the indexers to take: each file that it would look at,
// and the pieces of any larger work. It returns how many messages were queued, also with an error;
// queueing one twice does no harm.
//
// A message names one file or piece, so that each is retried alone and the function's batch size is what
// bounds its work. Messages are sent as the profile or role that dataURL, where ds was opened, names.
func Enqueue(ctx context.Context, ds *chunkdex.Dataset, dataURL, queueURL string) (messages int, err error) {
	if bucket, _ := ds.Bucket(); bucket == "" {
		return 0, advice.With(advice.RefreshHere, errors.New("only files in a bucket can be queued"))
	}
	q, err := openQueue(ctx, dataURL, queueURL)
	if err != nil {
		return 0, err
	}
	// The functions make the index on first use, which a new deployment has not had.
	if err := ds.Ensure(ctx, chunkdex.Definition{}); err != nil {
		return 0, err
	}
	pieces, err := ds.Plan(ctx)
	if err != nil {
		return 0, err
	}
	names, err := ds.Pending(ctx)
	if err != nil {
		return 0, err
	}
	return q.put(ctx, ds, append(names, pieces...))
}

// put sends a notification for each name, and returns how many it sent.
func (q queue) put(ctx context.Context, ds *chunkdex.Dataset, names []string) (int, error) {
	bucket, prefix := ds.Bucket()
	var sent atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sendParallel)
	for batch := range slices.Chunk(names, sendBatch) {
		group.Go(func() error {
			var messages []string
			for _, name := range batch {
				messages = append(messages, events.Encode(bucket, prefix+name))
			}
			return q(ctx, messages, &sent)
		})
		if ctx.Err() != nil {
			break
		}
	}
	// A cancelled context can end the loop with no send to report it.
	if err := group.Wait(); err != nil || int(sent.Load()) < len(names) {
		return int(sent.Load()), fmt.Errorf("queued %d of %d files: %w", sent.Load(), len(names), cmp.Or(err, ctx.Err()))
	}
	return len(names), nil
}

// send retries the entries that fail inside a successful reply, which the AWS SDK does not.
func send(ctx context.Context, client *sqs.Client, batch *sqs.SendMessageBatchInput, sent *atomic.Int64) error {
	for attempt := 1; ; attempt++ {
		reply, err := client.SendMessageBatch(ctx, batch)
		if err != nil {
			return err
		}
		before := len(batch.Entries)
		batch.Entries = slices.DeleteFunc(batch.Entries, func(entry types.SendMessageBatchRequestEntry) bool {
			return slices.ContainsFunc(reply.Successful, func(ok types.SendMessageBatchResultEntry) bool { return aws.ToString(ok.Id) == *entry.Id })
		})
		sent.Add(int64(before - len(batch.Entries)))
		switch {
		case len(batch.Entries) == 0:
			return nil
		case len(reply.Failed) == 0:
			return errors.New("the queue neither took nor refused a message")
		case attempt == sendAttempts || reply.Failed[0].SenderFault:
			return fmt.Errorf("the queue refused a message: %s: %s", aws.ToString(reply.Failed[0].Code), aws.ToString(reply.Failed[0].Message))
		}
		select {
		case <-time.After(25 * time.Millisecond << attempt):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// identityOf returns the parameters of a data URL that choose AWS credentials.
func identityOf(dataURL string) url.Values {
	_, query, _ := strings.Cut(dataURL, "?")
	params, _ := url.ParseQuery(query) // Opening the dataset has checked them.
	maps.DeleteFunc(params, func(name string, _ []string) bool {
		return !strings.HasPrefix(name, "role") && !slices.Contains([]string{"profile", "region", "web_identity_token_file"}, name)
	})
	return params
}

var awsQueueHost = regexp.MustCompile(`^(?:sqs\.([a-z0-9-]+)|([a-z0-9-]+)\.queue)\.amazonaws\.com(?:\.cn)?$`)

// queueClient goes where the URL points. Left alone, the AWS SDK would go to the default region.
func queueClient(ctx context.Context, dataURL, queueURL string) (*sqs.Client, error) {
	u, err := url.Parse(queueURL)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || len(u.Path) < 2 {
		return nil, fmt.Errorf("%q is not a queue's URL, such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME", queueURL)
	}
	cfg, err := gcaws.V2ConfigFromURLParams(ctx, identityOf(dataURL))
	if err != nil {
		return nil, err
	}
	return sqs.NewFromConfig(cfg, func(o *sqs.Options) {
		if match := awsQueueHost.FindStringSubmatch(u.Host); match != nil {
			o.Region = cmp.Or(match[1], match[2])
		} else {
			o.Region, o.BaseEndpoint = cmp.Or(o.Region, "us-east-1"), aws.String(u.Scheme+"://"+u.Host)
		}
	}), nil
}
