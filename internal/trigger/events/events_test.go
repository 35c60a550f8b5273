package events

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func s3Event(source, name, key string) string {
	return fmt.Sprintf(`{"Records":[{"eventVersion":"2.6","eventSource":%q,"eventTime":"2025-03-01T10:00:00.000Z","eventName":%q,
		"s3":{"bucket":{"name":"b"},"object":{"key":%q,"size":5,"sequencer":"0A"}}}]}`, source, name, key)
}

func sqsBatch(bodies ...string) string {
	records := make([]string, len(bodies))
	for i, body := range bodies {
		records[i] = fmt.Sprintf(`{"messageId":"m%d","eventSource":"aws:sqs","attributes":{"SentTimestamp":"1"},"body":%q}`, i, body)
	}
	return `{"Records":[` + strings.Join(records, ",") + `]}`
}

func snsNotice(message string) string {
	return `{"Type":"Notification","MessageId":"n","Message":` + strconv.Quote(message) + `}`
}

func bridgeEvent(key string) string {
	return `{"version":"0","detail-type":"Object Deleted","source":"aws.s3","time":"2025-03-01T10:00:00Z",
		"detail":{"bucket":{"name":"b"},"object":{"key":"` + key + `"},"reason":"Lifecycle Expiration"}}`
}

const (
	testEvent = `{"Service":"Amazon S3","Event":"s3:TestEvent","Time":"2025-03-01T10:00:00.000Z","Bucket":"b"}`
	gcsObject = `{"kind":"storage#object","bucket":"b","name":"a+b %41","generation":"17","size":"5","updated":"2025-03-01T10:00:00Z"}`
)

var upload = s3Event("aws:s3", "ObjectCreated:Put", "dt%3D1/a+b%2Bc%2541%C3%A9")

const uploaded = "dt=1/a b+c%41é"

var notifications = []struct {
	name, payload string
	keys          []string
}{
	{"S3", upload, []string{uploaded}},
	{"delete", s3Event("aws:s3", "ObjectRemoved:DeleteMarkerCreated", "k"), []string{"k"}},
	{"expiry", s3Event("aws:s3", "LifecycleExpiration:Delete", "k"), []string{"k"}},
	{"event of a new kind", s3Event("aws:s3", "ObjectRenamed:Put", "k"), []string{"k"}},
	{"key that is not escaped", s3Event("aws:s3", "ObjectCreated:Put", "100%"), []string{"100%"}},
	{"time with no zone", strings.Replace(upload, ".000Z", ".000000", 1), []string{uploaded}},
	{"MinIO", `{"EventName":"s3:ObjectCreated:Put","Key":"b/a/b c",` + s3Event("minio:s3", "s3:ObjectCreated:Put", "a%2Fb+c")[1:], []string{"a/b c"}},
	{"another store", s3Event("ceph:s3", "ObjectCreated:Put", "a+b"), []string{"a+b", "a b"}},
	{"tagging", s3Event("minio:s3", "s3:ObjectCreated:PutTagging", "k"), nil},
	{"read", s3Event("minio:s3", "s3:ObjectAccessed:Head", "k"), nil},
	{"test event", testEvent, nil},
	{"SQS", sqsBatch(upload), []string{uploaded}},
	{"test event in SQS", sqsBatch(testEvent), nil},
	{"SNS", `{"Records":[{"EventSource":"aws:sns","Sns":{"MessageId":"n","Message":` + strconv.Quote(upload) + `}}]}`, []string{uploaded}},
	{"SNS in SQS", sqsBatch(snsNotice(upload)), []string{uploaded}},
	{"EventBridge", bridgeEvent("a/b"), []string{"a/b"}},
	{"EventBridge in SNS in SQS", sqsBatch(snsNotice(bridgeEvent("a+b%3D"))), []string{"a+b%3D", "a b="}},
	{"CloudTrail", snsNotice(`{"s3Bucket":"b","s3ObjectKey":["x+1.json.gz","y.json.gz"]}`), []string{"x+1.json.gz", "y.json.gz"}},
	{"CloudTrail's test", snsNotice("CloudTrail validation message."), nil},
	{"binary CloudEvent", gcsObject, []string{"a+b %41"}},
	{"structured CloudEvent", `{"specversion":"1.0","type":"google.cloud.storage.object.v1.deleted","source":"//storage","data":` + gcsObject + `}`, []string{"a+b %41"}},
	{"Pub/Sub attributes", `{"message":{"attributes":{"bucketId":"b","objectId":"a+b","eventType":"OBJECT_DELETE","eventTime":"2025-03-01T11:00:00+01:00"}},"subscription":"s"}`, []string{"a+b"}},
	{"Pub/Sub data", `{"message":{"data":"` + base64.StdEncoding.EncodeToString([]byte(gcsObject)) + `"}}`, []string{"a+b %41"}},
}

func TestDecode(t *testing.T) {
	for _, n := range notifications {
		t.Run(n.name, func(t *testing.T) {
			messages, err := Decode([]byte(n.payload))
			if err != nil || len(messages) != 1 || messages[0].Err != nil {
				t.Fatalf("got %+v, %v", messages, err)
			}
			at := time.Date(2025, 3, 1, 10, 0, 0, 0, time.UTC)
			if n.name == "CloudTrail" {
				at = time.Time{}
			}
			var want []Object
			for _, key := range n.keys {
				want = append(want, Object{"b", key, at})
			}
			if got := messages[0].Objects; !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestDecodeRefuses(t *testing.T) {
	deep := upload
	for range maxDepth + 1 {
		deep = snsNotice(deep)
	}
	for payload, want := range map[string]string{
		``:                                   "not a bucket notification",
		`{}`:                                 "not a bucket notification",
		`null`:                               "not a bucket notification",
		`[1]`:                                "not a bucket notification",
		`{"Records":[{"dynamodb":{}}]}`:      "not a bucket notification",
		upload[:len(upload)-3]:               "unexpected end",
		s3Event("aws:s3", "Put", ""):         "lacks a bucket or a key",
		`{"source":"aws.s3","detail":{}}`:    "lacks a bucket or a key",
		`{"message":{"data":"*"}}`:           "Pub/Sub message",
		`{"Records":[{"messageId":"m"},{}]}`: "has no id",
		deep:                                 "envelopes",
	} {
		if _, err := Decode([]byte(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", payload, err, want)
		}
	}
}

func TestBadMessageFailsAlone(t *testing.T) {
	messages, err := Decode([]byte(sqsBatch(upload, "hello", upload)))
	if err != nil || len(messages) != 3 {
		t.Fatalf("got %+v, %v", messages, err)
	}
	for i, m := range messages {
		if bad := i == 1; m.ID != fmt.Sprint("m", i) || (m.Err != nil) != bad || (len(m.Objects) == 0) != bad {
			t.Errorf("message %d is %+v", i, m)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, n := range notifications {
		f.Add([]byte(n.payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		messages, _ := Decode(payload)
		for _, m := range messages {
			if m.ID == "" && (len(messages) > 1 || m.Err != nil) {
				t.Errorf("a message with no id could fail unreported: %+v", messages)
			}
			if slices.ContainsFunc(m.Objects, func(o Object) bool { return o.Bucket == "" || o.Key == "" }) {
				t.Errorf("an object has no name: %+v", m)
			}
		}
		// Any bytes at all, taken as a key, must survive a backfill's message.
		if key := string(payload); key != "" {
			messages, err := Decode([]byte(Encode("b", key)))
			if err != nil || !slices.Equal(messages[0].Objects, []Object{{Bucket: "b", Key: key}}) {
				t.Errorf("the key %q came back as %+v, %v", key, messages, err)
			}
		}
	})
}

func TestCloudTrailsTestMessageByRawDelivery(t *testing.T) {
	for _, payload := range []string{
		`{"Records":[{"messageId":"1","eventSource":"aws:sqs","body":"CloudTrail validation message."}]}`,
		"CloudTrail validation message.\n",
	} {
		messages, err := Decode([]byte(payload))
		if err != nil || len(messages) != 1 || messages[0].Err != nil || len(messages[0].Objects) > 0 {
			t.Errorf("%s gave %+v, %v", payload, messages, err)
		}
	}
}
