package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// A gridEvent is an event from Event Grid, in its own schema or as a CloudEvent.
type gridEvent struct {
	EventType, Type string
	EventTime, Time timestamp
	Subject         string
	Data            struct {
		ValidationCode                 string
		URL, SourceURL, DestinationURL string
	}
}

func (e gridEvent) kind() string { return cmp.Or(e.EventType, e.Type) }

// gridEvents returns nil unless the payload is an event of Azure's, or an array of them.
func gridEvents(payload []byte) []gridEvent {
	var batch []gridEvent
	if json.Unmarshal(payload, &batch) != nil {
		batch = make([]gridEvent, 1)
		if json.Unmarshal(payload, &batch[0]) != nil {
			return nil
		}
	}
	if len(batch) == 0 || slices.ContainsFunc(batch, func(e gridEvent) bool { return !strings.HasPrefix(e.kind(), "Microsoft.") }) {
		return nil
	}
	return batch
}

// fromEventGrid gives one message, since Event Grid retries a batch as a whole.
func fromEventGrid(batch []gridEvent) (m Message, err error) {
	for _, e := range batch {
		if e.kind() == "Microsoft.EventGrid.SubscriptionValidationEvent" {
			if m.ValidationCode = e.Data.ValidationCode; m.ValidationCode == "" {
				return m, errors.New("the validation event from Event Grid lacks its code")
			}
		}
		ofBlob := strings.HasPrefix(e.kind(), "Microsoft.Storage.Blob") && !strings.Contains(e.kind(), "Inventory") ||
			e.kind() == "Microsoft.Storage.AsyncOperationInitiated"
		ofFolder := e.kind() == "Microsoft.Storage.DirectoryRenamed" || e.kind() == "Microsoft.Storage.DirectoryDeleted"
		if !ofBlob && !ofFolder {
			continue
		}
		objects, err := e.objects()
		if err != nil {
			return m, err
		}
		for _, object := range objects {
			if ofFolder {
				object.Key = strings.TrimSuffix(object.Key, "/") + "/"
				m.Folders = append(m.Folders, object)
			} else {
				m.Objects = append(m.Objects, object)
			}
		}
	}
	return m, nil
}

// objects gives every name that the event may mean. Only the URLs have a rename's old name, and
// Azure does not promise to escape them, so each counts both as it stands and unescaped.
func (e gridEvent) objects() ([]Object, error) {
	container, key, _ := strings.Cut(strings.TrimPrefix(e.Subject, "/blobServices/default/containers/"), "/blobs/")
	objects, err := named(container, cmp.Or(e.EventTime, e.Time), key)
	if err != nil {
		return nil, err
	}
	for _, address := range []string{e.Data.URL, e.Data.SourceURL, e.Data.DestinationURL} {
		parts := strings.SplitN(address, "/", 5) // https:, nothing, the host, the container and the key
		if len(parts) < 5 {
			continue
		}
		plain, _ := url.PathUnescape(parts[4])
		for _, key := range []string{parts[4], plain} {
			object := Object{Bucket: parts[3], Key: key, Time: objects[0].Time}
			if object.Bucket != "" && key != "" && !slices.Contains(objects, object) {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}
