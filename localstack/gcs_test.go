package localstack_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

// wrapper does what the main package that Google's buildpack adds does, but on loopback.
const wrapper = `package main

import (
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	_ "github.com/chunkdex/chunkdex/deployed"
)

func main() { panic(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }
`

// buildAsGoogleDoes compiles the archive with nothing but what it holds.
// Google sets no tags; these let it share the other archives' build cache.
func buildAsGoogleDoes(t *testing.T, archive string) (program string) {
	source := unpack(t, archive)
	app := filepath.Join(source, "functions.local", "app")
	check(t, os.MkdirAll(app, 0o755))
	check(t, os.WriteFile(filepath.Join(app, "main.go"), []byte(wrapper), 0o644))
	offline := []string{"GOPROXY=off", "GOFLAGS=", "GOWORK=off", "GOMODCACHE=" + t.TempDir(), "CGO_ENABLED=0"}
	run(t, source, offline, "go", "list", "-m", "github.com/GoogleCloudPlatform/functions-framework-go")
	program = filepath.Join(t.TempDir(), "function")
	run(t, source, offline, "go", "build", "-trimpath", "-tags=netgo,osusergo,disable_grpc_modules,grpcnotrace", "-ldflags=-s -w", "-o", program, app)
	return program
}

func TestGoogleFunction(t *testing.T) {
	dist := setting(t, "CHUNKDEX_DIST", "the folder of built archives")
	program := buildAsGoogleDoes(t, filepath.Join(dist, "gcs.zip"))

	broker := pstest.NewServer()
	defer broker.Close()
	_, err := broker.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: "projects/local/topics/events"})
	check(t, err)
	t.Setenv("PUBSUB_EMULATOR_HOST", broker.Addr)
	store, err := fakestorage.NewServerWithOptions(fakestorage.Options{
		Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1",
		EventOptions: fakestorage.EventManagerOptions{
			ProjectID: "local", TopicName: "events", Bucket: "data",
			NotifyOn: fakestorage.EventNotificationOptions{Finalize: true, Delete: true},
		},
	})
	check(t, err)
	defer store.Stop()
	t.Setenv("STORAGE_EMULATOR_HOST", store.URL())
	store.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "data"})
	store.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "index"})
	folder := triggertest.OpenFolder(t, "gs://data/app/", "gs://index/")

	start := func(target string) (url string) {
		port := freePort(t)
		triggertest.Start(t, append(folder.Env(), "FUNCTION_TARGET="+target, "PORT="+port), program)
		awaitPort(t, port)
		return "http://127.0.0.1:" + port
	}
	index, maintain := start("Index"), start("Maintain")

	// The broker cannot push, so this does, and newest first.
	push := func(count int) {
		triggertest.Await(t, "notifications", func() bool { return len(broker.Messages()) == count })
		messages := broker.Messages()
		broker.ClearMessages()
		for i := range messages {
			m := messages[count-1-i]
			body, err := json.Marshal(map[string]any{"message": map[string]any{"attributes": m.Attributes, "data": m.Data, "messageId": m.ID}})
			check(t, err)
			post(t, index, http.Header{}, body)
		}
		if pending := folder.Pending(); len(pending) > 0 {
			t.Errorf("the index is behind on %q", pending)
		}
	}
	const name = "dt=2025/a b+c%41é.csv"
	folder.Upload(name, "first")
	push(1)
	folder.Expect(1, "first")
	folder.Upload(name, "second")
	push(2) // An overwrite also announces a delete.
	folder.Expect(1, "second")
	folder.Delete(name)
	push(1)
	folder.Expect(0, "first", "second")

	folder.Upload("eventarc.csv", "third")
	post(t, index, http.Header{
		"Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Type": {"google.cloud.storage.object.v1.finalized"},
		"Ce-Source": {"//storage.googleapis.com/projects/_/buckets/data"}, "Ce-Subject": {"objects/app/eventarc.csv"},
	}, []byte(`{"kind":"storage#object","bucket":"data","name":"app/eventarc.csv","generation":"1"}`))
	folder.Expect(1, "third")

	folder.Upload("unannounced.csv", "fourth")
	post(t, maintain, http.Header{}, nil)
	folder.Expect(1, "third", "fourth")
}
