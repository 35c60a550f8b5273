package events

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

// A record is an element of Records, from S3, SQS or SNS.
type record struct {
	EventSource string
	EventName   string
	EventTime   timestamp
	S3          *location

	MessageID string
	Body      string

	SNS *struct{ Message json.RawMessage }
}

type location struct {
	Bucket struct{ Name string }
	Object struct{ Key string }
}

func (r record) objects(depth int) ([]Object, error) {
	switch {
	case r.SNS != nil:
		return fromSNS(r.SNS.Message, depth)
	case r.S3 == nil:
		return unwrap([]byte(r.Body), depth)
	case leavesContent(r.EventName):
		return nil, nil
	}
	keys := spellings(r.S3.Object.Key)
	// These two always escape keys. Other stores that send this shape may not.
	if r.EventSource == "aws:s3" || r.EventSource == "minio:s3" {
		keys = keys[len(keys)-1:]
	}
	return named(r.S3.Bucket.Name, r.EventTime, keys...)
}

// leavesContent reports whether an event is known to change no object's bytes. A name that is not
// known gets a look, which does no harm, but reads must not: the look would cause another event.
func leavesContent(eventName string) bool {
	for _, word := range []string{"ObjectAccessed", "Tagging", "ObjectAcl", "Retention", "LegalHold", "Bucket", "Scanner"} {
		if strings.Contains(eventName, word) {
			return true
		}
	}
	return false
}

// spellings gives a key as it stands and then, if that differs, with its form encoding undone.
func spellings(key string) []string {
	if plain, err := url.QueryUnescape(key); err == nil && plain != key {
		return []string{key, plain}
	}
	return []string{key}
}

func fromSNS(message json.RawMessage, depth int) ([]Object, error) {
	var text string
	if err := json.Unmarshal(message, &text); err != nil {
		return nil, fmt.Errorf("reading an SNS message: %w", err)
	}
	return unwrap([]byte(text), depth)
}

// fromEventBridge gives both spellings of the key, since AWS does not say which one it sends.
func fromEventBridge(detail json.RawMessage, at timestamp) ([]Object, error) {
	var l location
	if err := json.Unmarshal(detail, &l); err != nil {
		return nil, fmt.Errorf("reading an EventBridge event: %w", err)
	}
	return named(l.Bucket.Name, at, spellings(l.Object.Key)...)
}

// Encode gives a notification about one object, in the form that S3 sends.
func Encode(bucket, key string) string {
	type object = map[string]any
	// Marshal cannot fail on maps of strings.
	payload, _ := json.Marshal(object{"Records": []object{{
		"eventSource": "aws:s3",
		"eventName":   "ObjectCreated:Put",
		"s3":          object{"bucket": object{"name": bucket}, "object": object{"key": url.QueryEscape(key)}},
	}}})
	return string(payload)
}
