package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

// A lambdaInstance is one instance of a function, behind as much of Lambda's runtime API as it uses.
type lambdaInstance struct {
	*triggertest.Process
	Timeout time.Duration

	payloads chan string
	replies  chan reply
}

type reply struct {
	body   string
	failed bool
}

// startLambda runs program as a function, and returns when it has started up.
func startLambda(t testing.TB, program string, env ...string) *lambdaInstance {
	t.Helper()
	l := &lambdaInstance{Timeout: 2 * time.Minute, payloads: make(chan string), replies: make(chan reply, 1)}
	started := make(chan struct{})
	markStarted := sync.OnceFunc(func() { close(started) })
	api := http.NewServeMux()
	api.HandleFunc("GET /2018-06-01/runtime/invocation/next", func(w http.ResponseWriter, r *http.Request) {
		markStarted()
		select {
		case payload := <-l.payloads:
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "request")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(l.Timeout).UnixMilli(), 10))
			_, _ = io.WriteString(w, payload)
		case <-r.Context().Done():
		}
	})
	api.HandleFunc("POST /2018-06-01/runtime/invocation/request/{outcome}", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		l.replies <- reply{string(body), err != nil || r.PathValue("outcome") != "response"}
		w.WriteHeader(http.StatusAccepted)
	})
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	runtime := []string{"AWS_LAMBDA_FUNCTION_NAME=function", "AWS_LAMBDA_RUNTIME_API=" + strings.TrimPrefix(server.URL, "http://")}
	l.Process = triggertest.Start(t, append(runtime, env...), program)
	select {
	case <-started:
	case <-l.Exited:
	}
	return l
}

// Invoke returns the function's reply to a payload. Calls must not overlap.
func (l *lambdaInstance) Invoke(payload string) (string, error) {
	select {
	case l.payloads <- payload:
	case <-l.Exited:
	}
	select {
	case r := <-l.replies:
		if r.failed {
			return "", errors.New(r.body)
		}
		return r.body, nil
	case <-l.Exited:
		return "", fmt.Errorf("the function exited: %s", l.Output())
	case <-time.After(l.Timeout):
		return "", errors.New("the function timed out")
	}
}
