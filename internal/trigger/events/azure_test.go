package events

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func gridPayloads(kind, key, data string) []string {
	common := fmt.Sprintf(`"subject":"/blobServices/default/containers/b/blobs/%s","data":{%s}`, key, data)
	cloudEvent := fmt.Sprintf(`{"specversion":"1.0","source":"/subscriptions/s","type":%q,"time":"2025-03-01T10:00:00Z",%s}`, kind, common)
	own := fmt.Sprintf(`[{"topic":"/subscriptions/s","eventType":%q,"eventTime":"2025-03-01T10:00:00.0000000Z",%s}]`, kind, common)
	return []string{own, cloudEvent, "[" + cloudEvent + "]"}
}

func TestEventGrid(t *testing.T) {
	const root = "https://acct.dfs.core.windows.net/"
	for _, c := range []struct{ kind, key, data, want string }{
		{"Storage.BlobCreated", "x/blobs/a+b", `"url":"` + root + `b/x/blobs/a+b","contentLength":5`, "[b:x/blobs/a+b] [] "},
		{"Storage.BlobDeleted", "a b", `"url":"` + root + `b/a%20b"`, "[b:a b b:a%20b] [] "},
		{"Storage.BlobTierChanged", "100%#1", `"url":"` + root + `b/100%#1"`, "[b:100%#1] [] "},
		{"Storage.BlobRenamed", "new", `"sourceUrl":"` + root + `c/old","destinationUrl":"` + root + `b/new"`, "[b:new c:old] [] "},
		{"Storage.DirectoryRenamed", "new", `"sourceUrl":"` + root + `b/x/old","destinationUrl":"` + root + `b/new"`, "[] [b:new/ b:x/old/] "},
		{"Storage.DirectoryDeleted", "old", `"url":"` + root + `b/old","recursive":"true"`, "[] [b:old/] "},
		{"Storage.DirectoryCreated", "new", `"url":"` + root + `b/new"`, "[] [] "},
		{"Storage.BlobInventoryPolicyCompleted", "", "", "[] [] "},
		{"EventGrid.SubscriptionValidationEvent", "", `"validationCode":"512d"`, "[] [] 512d"},
	} {
		for _, payload := range gridPayloads("Microsoft."+c.kind, c.key, c.data) {
			messages, err := Decode([]byte(payload))
			if err != nil || len(messages) != 1 {
				t.Fatalf("%s gave %+v, %v", payload, messages, err)
			}
			names := func(objects []Object) (names []string) {
				for _, o := range objects {
					if names = append(names, o.Bucket+":"+o.Key); !o.Time.Equal(time.Date(2025, 3, 1, 10, 0, 0, 0, time.UTC)) {
						t.Errorf("%s has the time %v", payload, o.Time)
					}
				}
				return names
			}
			m := messages[0]
			if got := fmt.Sprintf("%v %v %s", names(m.Objects), names(m.Folders), m.ValidationCode); got != c.want {
				t.Errorf("%s gave %q, want %q", payload, got, c.want)
			}
		}
	}
	for _, kind := range []string{"Microsoft.Storage.BlobCreated", "Microsoft.EventGrid.SubscriptionValidationEvent"} {
		if _, err := Decode([]byte(gridPayloads(kind, "", "")[0])); err == nil || !strings.Contains(err.Error(), "lacks") {
			t.Errorf("an empty %s gave %v", kind, err)
		}
	}
}
