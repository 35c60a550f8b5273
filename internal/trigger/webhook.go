package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

const (
	// maxBody is Lambda's limit on a payload, so whatever a function takes, a webhook does.
	maxBody = 6 << 20
	// maxBodies bounds the bytes of all the requests that have not been answered.
	maxBodies = 64 << 20
	// maxRunning is above one so that a large file does not hold up every other.
	maxRunning = 2
	// maxBatch bounds the messages that share one commit, and so one deadline.
	maxBatch = 1000
)

var pendingKeys = lend.Borrow[func(ds *chunkdex.Dataset, ctx context.Context, bucket, folder string) ([]string, error)]("chunkdex.pendingKeys")

var (
	errBusy = errors.New("earlier events are still being indexed")
	errFull = errors.New("other requests have taken all the room for bodies")
)

// Webhook takes notifications over HTTP, and answers 200 only once a manifest covers them. Requests
// that arrive while it is busy share one commit.
//
// Work belongs to ctx and not to a request, so a file that outlasts its sender's patience is still
// indexed. If timeout is not zero, each request is answered within it.
//
// It also answers Event Grid's two handshakes: its validation event, and CloudEvents' OPTIONS request.
func (h *Handler) Webhook(ctx context.Context, timeout time.Duration) http.Handler {
	return &webhook{ctx: ctx, timeout: timeout, index: h.indexWithFolders, running: make(chan struct{}, maxRunning)}
}

// indexWithFolders is Index, once each folder that a message names has been replaced by the files that differ in it.
func (h *Handler) indexWithFolders(ctx context.Context, messages []events.Message) []error {
	for i := range messages {
		m := &messages[i]
		for _, folder := range m.Folders {
			var keys []string
			err := h.ensure(ctx)
			if err == nil {
				keys, err = pendingKeys(h.ds, ctx, folder.Bucket, folder.Key)
			}
			if err != nil {
				h.ensured.Store(false) // The index may have been removed.
				m.Err = err
			}
			for _, key := range keys {
				m.Objects = append(m.Objects, events.Object{Bucket: folder.Bucket, Key: key, Time: folder.Time})
			}
		}
	}
	return h.Index(ctx, messages)
}

type webhook struct {
	ctx     context.Context
	timeout time.Duration
	index   func(context.Context, []events.Message) []error
	running chan struct{}
	held    atomic.Int64 // bytes, of maxBodies

	mu      sync.Mutex
	waiting *batch
}

type batch struct {
	messages []events.Message
	errs     []error // one for each message, or nil if the batch never ran
	done     chan struct{}
}

func (hook *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodOptions {
		w.Header().Set("Allow", http.MethodPost)
		w.Header().Set("WebHook-Allowed-Origin", r.Header.Get("WebHook-Request-Origin"))
		w.Header().Set("WebHook-Allowed-Rate", "*")
		return
	}
	counted := &countedBody{Reader: http.MaxBytesReader(w, r.Body, maxBody), total: &hook.held}
	defer counted.release()
	body, err := io.ReadAll(counted)
	if errors.Is(err, errFull) {
		http.Error(w, "send this again: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the body is over %d MiB", maxBody>>20), http.StatusRequestEntityTooLarge)
		return
	}
	var messages []events.Message
	if err == nil {
		messages, err = events.Decode(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if code := messages[0].ValidationCode; code != "" {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"validationResponse": code})
	} else if err := hook.submit(messages); err != nil {
		http.Error(w, "send this again: "+err.Error(), http.StatusServiceUnavailable)
	}
}

// A countedBody adds its bytes to a total as they arrive, so that a sender
// takes no room by only announcing a length.
type countedBody struct {
	io.Reader
	total *atomic.Int64
	own   int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.own += int64(n)
	if n > 0 && b.total.Add(int64(n)) > maxBodies {
		return n, errFull
	}
	return n, err
}

func (b *countedBody) release() { b.total.Add(-b.own) }

// submit adds messages to the waiting batch. The request that starts a batch runs it.
func (hook *webhook) submit(messages []events.Message) error {
	hook.mu.Lock()
	starts := hook.waiting == nil || len(hook.waiting.messages) >= maxBatch
	if starts {
		hook.waiting = &batch{done: make(chan struct{})}
	}
	b := hook.waiting
	first := len(b.messages)
	b.messages = append(b.messages, messages...)
	hook.mu.Unlock()

	if starts {
		hook.run(b)
	}
	if <-b.done; b.errs == nil {
		return errBusy
	}
	return errors.Join(b.errs[first : first+len(messages)]...)
}

func (hook *webhook) run(b *batch) {
	defer close(b.done)
	ctx := hook.ctx
	var tooLate <-chan time.Time
	if hook.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, hook.timeout)
		defer cancel()
		// With little time left, a file of ordinary size would be taken for one that is too large.
		tooLate = time.After(hook.timeout / 2)
	}
	select {
	case hook.running <- struct{}{}:
		defer func() { <-hook.running }()
		hook.seal(b)
		b.errs = hook.index(ctx, b.messages)
	case <-tooLate:
		hook.seal(b)
	}
}

// seal stops more messages from joining b.
func (hook *webhook) seal(b *batch) {
	hook.mu.Lock()
	defer hook.mu.Unlock()
	if hook.waiting == b {
		hook.waiting = nil
	}
}
