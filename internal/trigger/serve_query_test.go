package trigger

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestEventsWithNoTokenComeOnlyFromLocalPrograms(t *testing.T) {
	for _, c := range []struct {
		bound, origin string
		status        int
	}{{"127.0.0.1", "", 200}, {"127.0.0.1", "http://site.example", 403}, {"0.0.0.0", "", 403}} {
		request, response := httptest.NewRequest(http.MethodPost, "/events", nil), httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		taken := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		if localSendersOnly(&net.TCPAddr{IP: net.ParseIP(c.bound)}, taken).ServeHTTP(response, request); response.Code != c.status {
			t.Errorf("%+v: %d %s", c, response.Code, response.Body)
		}
	}
}
