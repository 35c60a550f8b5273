// Package events reads bucket notifications, in every envelope that they arrive in.
//
// A notification only says "look at this object". Whether it was made, replaced or removed is
// dropped here, since notifications come late, twice and out of order, and only the bucket knows.
package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// An Object is one to look at.
type Object struct {
	Bucket string
	Key    string    // as the bucket spells it
	Time   time.Time // when it changed, or zero
}

// A Message is what is acknowledged or retried as a whole.
type Message struct {
	ID      string // set only in a batch from SQS
	Objects []Object
	// Folders were renamed or removed as a whole, with no notification for each object. Their keys end in a slash.
	Folders []Object
	// ValidationCode is set if Event Grid is asking whether its events are wanted. It must be sent back.
	ValidationCode string
	Err            error // why a message in a batch could not be read
}

// maxDepth bounds the envelopes around a notification. Real routes have up to three.
const maxDepth = 6

var errUnknown = errors.New("not a bucket notification from S3, SQS, SNS, EventBridge, Cloud Storage, Pub/Sub or Event Grid")

// Decode reads a payload. A batch from SQS gives one message for each of its own, so that a bad
// one fails alone. Anything else gives one message with no ID. A notification that changes no
// object, such as S3's test event, gives a message with no objects.
func Decode(payload []byte) ([]Message, error) {
	if batch := gridEvents(payload); batch != nil {
		m, err := fromEventGrid(batch)
		if err != nil {
			return nil, err
		}
		return []Message{m}, nil
	}
	e, err := parse(payload)
	if err != nil {
		return nil, err
	}
	if len(e.Records) == 0 || e.Records[0].MessageID == "" {
		objects, err := e.objects(0)
		if err != nil {
			return nil, err
		}
		return []Message{{Objects: objects}}, nil
	}
	messages := make([]Message, len(e.Records))
	for i, r := range e.Records {
		if r.MessageID == "" {
			return nil, fmt.Errorf("message %d of the batch has no id", i)
		}
		messages[i].ID = r.MessageID
		messages[i].Objects, messages[i].Err = r.objects(0)
	}
	return messages, nil
}

// An envelope has the fields of every shape. JSON names match without regard to case, so one
// field serves both SNS's Message and Pub/Sub's message.
type envelope struct {
	Records []record
	Event   string
	Message json.RawMessage
	Time    timestamp

	Source string // EventBridge
	Detail json.RawMessage

	S3Bucket    string // CloudTrail's notice of a delivery
	S3ObjectKey []string

	SpecVersion string // a CloudEvent in structured mode
	Data        json.RawMessage

	Bucket  string // a Cloud Storage object, which is the body of a CloudEvent in binary mode
	Name    string
	Updated timestamp
	Deleted timestamp `json:"timeDeleted"`
}

// cloudTrailTest is what CloudTrail sends when a trail is set up. It is the one notification that
// is not JSON, and with raw delivery it comes in no envelope.
const cloudTrailTest = "CloudTrail validation message."

func parse(payload []byte) (*envelope, error) {
	if string(bytes.TrimSpace(payload)) == cloudTrailTest {
		return &envelope{Records: []record{}}, nil
	}
	var e envelope
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnknown, err)
	}
	return &e, nil
}

// unwrap reads the payload inside an envelope that is itself depth deep.
func unwrap(payload []byte, depth int) ([]Object, error) {
	if depth >= maxDepth {
		return nil, fmt.Errorf("the notification is inside more than %d envelopes", maxDepth)
	}
	e, err := parse(payload)
	if err != nil {
		return nil, err
	}
	return e.objects(depth + 1)
}

func (e *envelope) objects(depth int) ([]Object, error) {
	switch {
	case e.Records != nil:
		var all []Object
		for _, r := range e.Records {
			objects, err := r.objects(depth)
			if err != nil {
				return nil, err
			}
			all = append(all, objects...)
		}
		return all, nil
	case e.Event == "s3:TestEvent":
		return nil, nil
	case e.Source == "aws.s3":
		return fromEventBridge(e.Detail, e.Time)
	case e.S3Bucket != "":
		return named(e.S3Bucket, timestamp{}, e.S3ObjectKey...)
	case e.SpecVersion != "":
		return unwrap(e.Data, depth)
	case e.Bucket != "" && !e.Deleted.IsZero():
		return named(e.Bucket, e.Deleted, e.Name)
	case e.Bucket != "":
		return named(e.Bucket, e.Updated, e.Name)
	case len(e.Message) > 0 && e.Message[0] == '"':
		return fromSNS(e.Message, depth)
	case len(e.Message) > 0:
		return fromPubSub(e.Message, depth)
	}
	return nil, errUnknown
}

func named(bucket string, at timestamp, keys ...string) ([]Object, error) {
	objects := make([]Object, len(keys))
	for i, key := range keys {
		if bucket == "" || key == "" {
			return nil, errors.New("the notification lacks a bucket or a key")
		}
		objects[i] = Object{Bucket: bucket, Key: key, Time: at.Time}
	}
	return objects, nil
}

// A timestamp is zero if it cannot be read: it only measures lag, which is not worth an event.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(text []byte) error {
	for _, layout := range []string{`"` + time.RFC3339 + `"`, `"2006-01-02T15:04:05"`} {
		if parsed, err := time.Parse(layout, string(text)); err == nil {
			t.Time = parsed.UTC()
			break
		}
	}
	return nil
}
