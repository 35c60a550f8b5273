package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"
)

// flushDelay is how long a line may wait for others to be sent with. A short answer then takes one packet.
const flushDelay = 10 * time.Millisecond

// mustJSON is for values of this package, all of which JSON can hold.
func mustJSON(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

func (x *exchange) sendJSON(v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return refusal(http.StatusInternalServerError, "corrupt", err.Error())
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(x.status)
	_, _ = impatientWriter{x.w}.Write(append(text, '\n')) // the client may have gone
	return nil
}

// An impatientWriter sends at once, and fails if the client takes nothing for stallTime.
type impatientWriter struct{ w http.ResponseWriter }

func (i impatientWriter) Write(p []byte) (n int, err error) {
	const piece = 64 << 10
	control := http.NewResponseController(i.w)
	for n < len(p) && err == nil {
		_ = control.SetWriteDeadline(time.Now().Add(stallTime)) // Lambda has no such thing, and no flush
		var written int
		written, err = i.w.Write(p[n:min(n+piece, len(p))])
		n += written
	}
	if err == nil {
		if err = control.Flush(); errors.Is(err, http.ErrNotSupported) {
			err = nil
		}
	}
	return n, err
}

// A lineWriter sends JSON lines soon after they are written. Until the first, it leaves the response alone.
type lineWriter struct {
	w http.ResponseWriter

	mu      sync.Mutex
	out     *bufio.Writer
	flusher *time.Timer // set while lines wait
}

func newLineWriter(w http.ResponseWriter) *lineWriter { return &lineWriter{w: w} }

// write fails once ctx has ended, and with context.Canceled once the client has gone.
func (l *lineWriter) write(ctx context.Context, line []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		l.w.Header().Set("Content-Type", "application/x-ndjson")
		l.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the rows back
		l.out = bufio.NewWriterSize(impatientWriter{l.w}, 32<<10)
	}
	if l.flusher == nil {
		l.flusher = time.AfterFunc(flushDelay, l.flush)
	}
	_, _ = l.out.Write(line) // the buffer keeps its error
	if l.out.WriteByte('\n') != nil {
		return context.Canceled
	}
	return nil
}

// flush sends the lines that wait. After it, nothing is sent unless more is written.
func (l *lineWriter) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flusher != nil {
		l.flusher.Stop()
		l.flusher = nil
		_ = l.out.Flush() // the next write reports it
	}
}
