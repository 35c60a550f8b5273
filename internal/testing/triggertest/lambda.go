package triggertest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Process runs until its test ends.
type Process struct {
	exited chan struct{}
	cmd    *exec.Cmd

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a command with env added to the environment, and logs its last output if the test fails.
func Start(t testing.TB, env []string, command ...string) *Process {
	t.Helper()
	p := &Process{exited: make(chan struct{}), cmd: exec.Command(command[0], command[1:]...)}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = append(os.Environ(), env...), p, p, time.Second
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop()
		if output := p.Output(); t.Failed() {
			t.Logf("%s:\n%s", command[0], output[max(0, len(output)-2000):])
		}
	})
	return p
}

// Stop ends the process, kills it if it lingers, and returns its exit code.
// It does not use SIGINT, which a shell's background jobs ignore.
func (p *Process) Stop() int {
	patience := 10 * time.Second
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		patience = 0
	}
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// A Lambda is one instance of a function, behind as much of Lambda's runtime API as it uses.
type Lambda struct {
	*Process
	Timeout time.Duration

	payloads chan string
	replies  chan reply
}

type reply struct {
	body   string
	failed bool
}

// StartLambda runs program as a function, and returns when it has started up.
func StartLambda(t testing.TB, program string, env ...string) *Lambda {
	t.Helper()
	l := &Lambda{Timeout: 2 * time.Minute, payloads: make(chan string), replies: make(chan reply, 1)}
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
	l.Process = Start(t, append(runtime, env...), program)
	select {
	case <-started:
	case <-l.exited:
	}
	return l
}

// Invoke returns the function's reply to a payload. Calls must not overlap.
func (l *Lambda) Invoke(payload string) (string, error) {
	select {
	case l.payloads <- payload:
	case <-l.exited:
	}
	select {
	case r := <-l.replies:
		if r.failed {
			return "", errors.New(r.body)
		}
		return r.body, nil
	case <-l.exited:
		return "", fmt.Errorf("the function exited: %s", l.Output())
	case <-time.After(l.Timeout):
		return "", errors.New("the function timed out")
	}
}

// Batch wraps notifications as Lambda delivers them from SQS. Their ids count from "0".
func Batch(bodies ...string) string {
	records := make([]string, len(bodies))
	for i, body := range bodies {
		records[i] = fmt.Sprintf(`{"eventSource":"aws:sqs","messageId":"%d","body":%q}`, i, body)
	}
	return `{"Records":[` + strings.Join(records, ",") + `]}`
}
