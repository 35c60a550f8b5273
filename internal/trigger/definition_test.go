package trigger

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

// The modules' own tests show that their variables give this file.
func TestTerraformCanSetEveryOption(t *testing.T) {
	text, err := os.ReadFile("../../terraform/every-option.json")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("CHUNKDEX_DEFINITION", string(text))
	t.Setenv("CHUNKDEX_KEYS", "id")
	t.Setenv("CHUNKDEX_TOKENS", "message")
	def, err := definitionFromEnv()
	if err != nil {
		t.Fatal(err)
	}
	for _, options := range []any{def, def.Text, def.Covering[0]} {
		for field, value := range reflect.ValueOf(options).Fields() {
			if value.IsZero() {
				t.Errorf("%s is not set", field.Name)
			}
		}
	}
}

func TestDefinitionFromTheEnvironment(t *testing.T) {
	_, folder := setUp(t)
	for definition, want := range map[string]string{
		`{"keys":["id"]}`: `unknown field "keys"`, `{"text":{"delimeter":";"}}`: "delimeter", `{"key":"id"}`: "key", `{} {}`: "follows", `id`: "invalid",
	} {
		t.Setenv("CHUNKDEX_DEFINITION", definition)
		if _, err := FromEnv(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "CHUNKDEX_DEFINITION") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", definition, err)
		}
	}
	t.Setenv("CHUNKDEX_DEFINITION", `{"skip":["*.bak"],"text":{"delimiter":"|","header":"none","columns":["status","request_id"]}}`)
	folder.Put("a.csv", "200|first\n")
	folder.Put("a.bak", "200|first\n")
	notify(t, restart(t), "log/a.csv", "log/a.bak")
	folder.Expect(1, "first")
}

func TestAnAddedIndexIsBackfilledThroughTheTopic(t *testing.T) {
	h, folder := setUp(t)
	folder.Upload("a.csv", "first")
	notify(t, h, "log/a.csv")

	published := make(chan []byte, 10)
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Data []byte } }
		if json.NewDecoder(r.Body).Decode(&request) != nil || r.URL.Path != "/v1/projects/p/topics/t:publish" || len(request.Messages) != 1 {
			http.Error(w, "not the one piece", http.StatusBadRequest)
			return
		}
		published <- request.Messages[0].Data
		fmt.Fprint(w, `{"messageIds":["1"]}`)
	}))
	defer broker.Close()
	t.Setenv("PUBSUB_EMULATOR_HOST", strings.TrimPrefix(broker.URL, "http://"))
	t.Setenv("CHUNKDEX_QUEUE", "projects/p/topics/t")
	t.Setenv("CHUNKDEX_DEFINITION", `{"key":["status"]}`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := restart(t).Maintain(ctx); err != nil || folder.Uncovered() != 1 {
		t.Fatalf("the maintainer should only have queued the work: %v", err)
	}
	pushed, err := events.Decode(fmt.Appendf(nil, `{"message":{"data":%q}}`, base64.StdEncoding.EncodeToString(<-published)))
	if err == nil {
		err = h.Index(ctx, pushed)[0]
	}
	if err != nil || folder.Uncovered() != 0 {
		t.Errorf("the indexer did not add the index: %v", err)
	}
}

func TestServeMaintains(t *testing.T) {
	h, folder := setUp(t)
	folder.Upload("before.csv", "before")
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- Serve(ctx, h.ds, ServeOptions{Listen: "0", Maintain: 10 * time.Millisecond}) }()
	reader := folder.Open()
	found := func(id string, want int) func() bool {
		return func() bool {
			rows, err := folder.Count(reader, id)
			return rows == want && err == nil
		}
	}
	triggertest.Await(t, "the first run", found("before", 1))
	folder.Upload("unannounced.csv", "after")
	triggertest.Await(t, "a later run", found("after", 1))
	stop()
	if err := <-result; err != nil {
		t.Error(err)
	}
}
