// Package trigger keeps an index current from bucket notifications and a schedule. It is all that
// the functions and `chunkdex serve` do, less their runtimes, which it must not import: the command
// line would pay for them at every start.
package trigger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

// A Handler acts on one dataset. It is safe for concurrent use.
type Handler struct {
	ds      *chunkdex.Dataset
	log     *slog.Logger
	wanted  chunkdex.Definition
	ensured atomic.Bool
	queue   queue // if set, the maintainer shares large work through it
	keepAll bool  // history is not thinned
}

// FromEnv opens the dataset that CHUNKDEX_DATA and CHUNKDEX_INDEX name.
func FromEnv(ctx context.Context, log *slog.Logger) (*Handler, error) {
	data := os.Getenv("CHUNKDEX_DATA")
	if data == "" {
		return nil, errors.New("CHUNKDEX_DATA is not set: give the folder to index, such as s3://bucket/prefix/")
	}
	tempMB, err := strconv.ParseUint(cmp.Or(os.Getenv("CHUNKDEX_TEMP_MB"), "0"), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("CHUNKDEX_TEMP_MB is %q: give the MiB that a temporary file may take", os.Getenv("CHUNKDEX_TEMP_MB"))
	}
	ds, err := chunkdex.Open(ctx, data, &chunkdex.Options{Index: os.Getenv("CHUNKDEX_INDEX"), Logger: log, TempBytes: int64(tempMB) << 20})
	if err != nil {
		return nil, err
	}
	h, err := New(ds, log)
	if err != nil {
		return nil, err
	}
	if name := os.Getenv("CHUNKDEX_QUEUE"); name != "" {
		if h.queue, err = openQueue(ctx, data, name); err != nil {
			return nil, fmt.Errorf("CHUNKDEX_QUEUE: %w", err)
		}
	}
	return h, nil
}

// MustFromEnv is FromEnv for a Lambda function, which logs JSON to standard output and exits if it cannot start.
func MustFromEnv() *Handler {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	handler, err := FromEnv(context.Background(), log)
	if err != nil {
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	return handler
}

// New returns a handler of an open dataset. It makes the indexes that the environment defines.
func New(ds *chunkdex.Dataset, log *slog.Logger) (*Handler, error) {
	wanted, err := definitionFromEnv()
	if err != nil {
		return nil, err
	}
	history := cmp.Or(os.Getenv("CHUNKDEX_HISTORY"), "thin")
	if history != "thin" && history != "all" {
		return nil, fmt.Errorf("CHUNKDEX_HISTORY is %q: give thin or all", history)
	}
	return &Handler{ds: ds, log: log, wanted: wanted, keepAll: history == "all"}, nil
}

// definitionFromEnv reads CHUNKDEX_DEFINITION, and adds the columns of CHUNKDEX_KEYS and CHUNKDEX_TOKENS.
func definitionFromEnv() (def chunkdex.Definition, err error) {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(os.Getenv("CHUNKDEX_DEFINITION")), "{}")))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&def); err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("something follows the object")
		}
	}
	if err != nil {
		return def, fmt.Errorf(`CHUNKDEX_DEFINITION is not a definition such as {"key":["request_id"]}: %w`, err)
	}
	def.Keys = append(def.Keys, columns(os.Getenv("CHUNKDEX_KEYS"))...)
	def.Tokens = append(def.Tokens, columns(os.Getenv("CHUNKDEX_TOKENS"))...)
	return def, nil
}

func columns(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Index looks at every file that the messages name, in one commit. For each message it returns nil
// if a manifest now covers all of its files, and otherwise why it must be delivered again.
func (h *Handler) Index(ctx context.Context, messages []events.Message) []error {
	ctx, cancel := leaveTimeToReply(ctx)
	defer cancel()

	names := make([][]string, len(messages))
	changed := map[string]time.Time{}
	for i, m := range messages {
		for _, object := range m.Objects {
			if name, ok := h.ds.FileName(object.Bucket, object.Key); ok {
				names[i] = append(names[i], name)
				changed[name] = object.Time
			}
		}
	}
	result := h.ingest(ctx, slices.Sorted(maps.Keys(changed)))

	errs := make([]error, len(messages))
	failures := 0
	for i, m := range messages {
		if errs[i] = m.Err; m.Err != nil {
			h.log.Warn("cannot read a message", "id", m.ID, "error", m.Err)
		}
		for _, name := range names[i] {
			if errs[i] == nil {
				errs[i] = result.Failed[name]
			}
		}
		if errs[i] != nil {
			failures++
		}
	}
	if len(changed) > 0 || failures > 0 {
		h.reportIngest(result, changed, failures)
	}
	return errs
}

// ingest folds an error into the result, as the failure of every file.
func (h *Handler) ingest(ctx context.Context, names []string) *chunkdex.IngestResult {
	if len(names) == 0 {
		return &chunkdex.IngestResult{}
	}
	var result *chunkdex.IngestResult
	err := h.ensure(ctx)
	if err == nil {
		result, err = h.ds.Ingest(ctx, names)
	}
	if err == nil {
		for name, err := range result.Failed {
			h.log.Warn("a file is not indexed yet, and will be retried", "file", name, "error", err)
		}
		return result
	}
	h.log.Error("nothing was indexed, and all will be retried", "files", len(names), "error", err)
	h.ensured.Store(false) // The index may have been removed.
	result = &chunkdex.IngestResult{Failed: map[string]error{}}
	for _, name := range names {
		result.Failed[name] = err
	}
	return result
}

// ensure makes the wanted indexes on first use.
func (h *Handler) ensure(ctx context.Context) error {
	if h.ensured.Load() {
		return nil
	}
	err := h.ds.Ensure(ctx, h.wanted)
	h.ensured.Store(err == nil)
	return err
}

// leaveTimeToReply brings a deadline forward. A function that reaches its time limit is stopped
// before it can say which messages it handled, and all of them are delivered again.
func leaveTimeToReply(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/10, 2*time.Second)))
}
