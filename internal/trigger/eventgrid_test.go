package trigger

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestEventGridHandshakes(t *testing.T) {
	h, _ := setUp(t)
	hook := h.Webhook(t.Context(), 0)
	reply := httptest.NewRecorder()
	hook.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/events", strings.NewReader(
		`[{"eventType":"Microsoft.EventGrid.SubscriptionValidationEvent","subject":"","data":{"validationCode":"512d"}}]`)))
	if got := reply.Body.String(); reply.Code != http.StatusOK || got != `{"validationResponse":"512d"}`+"\n" {
		t.Errorf("the validation event got %d %s", reply.Code, got)
	}

	reply = httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodOptions, "/events", nil)
	request.Header.Set("WebHook-Request-Origin", "eventgrid.azure.net")
	hook.ServeHTTP(reply, request)
	if got := reply.Header().Get("WebHook-Allowed-Origin"); reply.Code != http.StatusOK || got != "eventgrid.azure.net" {
		t.Errorf("OPTIONS got %d, and allowed %q", reply.Code, got)
	}
}

func TestEventGridRenames(t *testing.T) {
	h, folder := setUp(t)
	send := func(kind, from, to string, wantPending ...string) {
		t.Helper()
		const root = "https://acct.dfs.core.windows.net/b/"
		event := fmt.Sprintf(`[{"eventType":"Microsoft.Storage.%s","subject":"/blobServices/default/containers/b/blobs/%s",
			"data":{"sourceUrl":%q,"destinationUrl":%q}}]`, kind, to, root+from, root+to)
		reply := httptest.NewRecorder()
		h.Webhook(t.Context(), 0).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/events", strings.NewReader(event)))
		if pending := folder.Pending(); reply.Code != http.StatusOK || !slices.Equal(pending, wantPending) {
			t.Fatalf("%s to %s got %d %s, and left %q", kind, to, reply.Code, reply.Body, pending)
		}
	}
	folder.Upload("day[1]/x/a.csv", "a")
	folder.Upload("day1/unannounced.csv", "u")
	send("DirectoryRenamed", "log/_temporary/0", "log/day[1]", "day1/unannounced.csv")
	folder.Expect(1, "a")

	folder.Delete("day[1]/x/a.csv")
	folder.Upload("day2/x/a.csv", "a")
	send("DirectoryRenamed", "log/day[1]", "log/day2", "day1/unannounced.csv")
	folder.Delete("day2/x/a.csv")
	folder.Upload("b.csv", "a")
	send("BlobRenamed", "log/day2/x/a.csv", "log/b.csv", "day1/unannounced.csv")
	folder.Expect(1, "a")

	send("DirectoryRenamed", "other", "logs", "day1/unannounced.csv")
	send("DirectoryRenamed", "staging", "log")
	folder.Expect(1, "u")
}
