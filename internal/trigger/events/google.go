package events

import (
	"encoding/json"
	"fmt"
)

// fromPubSub reads a pushed message. Cloud Storage names the object in its attributes, whatever
// the payload format; a message without them may carry another notification as its data.
func fromPubSub(message json.RawMessage, depth int) ([]Object, error) {
	var m struct {
		Attributes struct {
			BucketID, ObjectID string
			EventTime          timestamp
		}
		Data []byte
	}
	if err := json.Unmarshal(message, &m); err != nil {
		return nil, fmt.Errorf("reading a Pub/Sub message: %w", err)
	}
	if a := m.Attributes; a.BucketID != "" {
		return named(a.BucketID, a.EventTime, a.ObjectID)
	}
	return unwrap(m.Data, depth)
}
