package trigger

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

// A flakyQueue fails the first entry of each batch of several, and refuses any that names "refused".
type flakyQueue struct {
	mu     sync.Mutex
	bodies []string
}

func (q *flakyQueue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Entries []struct{ ID, MessageBody string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Entries) > 10 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	reply := map[string][]map[string]any{}
	for i, e := range request.Entries {
		if refused := strings.Contains(e.MessageBody, "refused"); refused || i == 0 && len(request.Entries) > 1 {
			reply["Failed"] = append(reply["Failed"], map[string]any{"Id": e.ID, "SenderFault": refused, "Code": "Trouble"})
			continue
		}
		q.bodies = append(q.bodies, e.MessageBody)
		sum := fmt.Sprintf("%x", md5.Sum([]byte(e.MessageBody)))
		reply["Successful"] = append(reply["Successful"], map[string]any{"Id": e.ID, "MD5OfMessageBody": sum, "MessageId": sum})
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func TestEnqueue(t *testing.T) {
	h, folder := setUp(t)
	queue := &flakyQueue{}
	server := httptest.NewServer(queue)
	defer server.Close()
	(&storetest.Server{Endpoint: server.URL}).Setenv(t)

	folder.Upload("indexed.csv", "indexed")
	notify(t, h, "log/indexed.csv")
	var ids []string
	for i := range 25 {
		ids = append(ids, fmt.Sprint("id", i))
		folder.Upload(fmt.Sprintf("a b+c=%d.csv", i), ids[i])
	}
	if files, err := Enqueue(t.Context(), h.ds, folder.Data, server.URL+"/1/queue"); files != 25 || len(queue.bodies) != 25 || err != nil {
		t.Fatalf("reported %d files and sent %d: %v", files, len(queue.bodies), err)
	}
	var messages []events.Message
	for _, body := range queue.bodies {
		decoded, err := events.Decode([]byte(body))
		if err != nil {
			t.Fatal(err)
		}
		messages = append(messages, decoded...)
	}
	h.Index(t.Context(), messages)
	folder.Expect(1, ids...)

	folder.Upload("refused.csv", "x")
	if _, err := Enqueue(t.Context(), h.ds, folder.Data, server.URL+"/1/queue"); err == nil || !strings.Contains(err.Error(), "queued 0 of 1 files") {
		t.Errorf("got %v", err)
	}
}

func TestQueueClientFollowsTheURL(t *testing.T) {
	(&storetest.Server{}).Setenv(t)
	for queue, want := range map[string]string{
		"https://sqs.eu-west-2.amazonaws.com/1/q":   "eu-west-2 ",
		"https://eu-west-3.queue.amazonaws.com/1/q": "eu-west-3 ",
		"http://127.0.0.1:4566/1/q":                 "us-east-1 http://127.0.0.1:4566",
	} {
		client, err := queueClient(t.Context(), "s3://b", queue)
		if err != nil {
			t.Fatal(err)
		}
		if got := client.Options().Region + " " + aws.ToString(client.Options().BaseEndpoint); got != want {
			t.Errorf("%s: got %q, want %q", queue, got, want)
		}
	}
	if _, err := queueClient(t.Context(), "s3://b", "arn:aws:sqs:us-east-1:1:q"); err == nil {
		t.Error("an ARN was taken for a URL")
	}
}

func TestQueueClientHasTheDatasIdentity(t *testing.T) {
	(&storetest.Server{Endpoint: "http://127.0.0.1:4566"}).Setenv(t)
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[profile other]\naws_access_key_id = other\naws_secret_access_key = dummy\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", file)
	for data, want := range map[string]string{"s3://b?profile=other&use_path_style=true": "other", "s3://b?anonymous=true": "localdev"} {
		client, err := queueClient(t.Context(), data, "http://127.0.0.1:4566/1/q")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := client.Options().Credentials.Retrieve(t.Context()); got.AccessKeyID != want {
			t.Errorf("%s sends as %q, want %q: %v", data, got.AccessKeyID, want, err)
		}
	}
	if got := identityOf("s3://b?role=arn:r&role_external_id=x&endpoint=e").Encode(); got != "role=arn%3Ar&role_external_id=x" {
		t.Errorf("a role's parameters are %s", got)
	}
}
