package trigger

import (
	"os"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// A figure is a field of a log record that CloudWatch also keeps as a metric.
type figure struct {
	Name, Unit string
	value      int64
}

func count(name string, n int) figure { return figure{name, "Count", int64(n)} }

// report logs figures. On Lambda the record is in CloudWatch's embedded metric format, which costs
// no request and needs no permission beyond logging.
func (h *Handler) report(message string, version int64, figures ...figure) {
	fields := []any{"version", version}
	for _, f := range figures {
		fields = append(fields, f.Name, f.value)
	}
	if function := os.Getenv("AWS_LAMBDA_FUNCTION_NAME"); function != "" {
		fields = append(fields, "FunctionName", function, "_aws", map[string]any{
			"Timestamp": time.Now().UnixMilli(),
			"CloudWatchMetrics": []map[string]any{
				{"Namespace": "chunkdex", "Dimensions": [][]string{{"FunctionName"}}, "Metrics": figures},
			},
		})
	}
	h.log.Info(message, fields...)
}

// warn logs the library's warnings, each with the code of its remedy if it has one.
func (h *Handler) warn(warnings []string) {
	for _, warning := range warnings {
		if message, code := advice.Untag(warning); code != "" {
			h.log.Warn(message, "advice", code)
		} else {
			h.log.Warn(message)
		}
	}
}

func (h *Handler) reportIngest(result *chunkdex.IngestResult, changed map[string]time.Time, failures int) {
	for _, p := range result.Unreadable {
		h.log.Warn("a file is unreadable", "file", p.URI, "reason", p.Reason)
	}
	for _, p := range result.Deferred {
		h.log.Warn("a file is left to a refresh", "file", p.URI, "reason", p.Reason)
	}
	h.warn(result.Warnings)
	figures := []figure{
		count("FilesIndexed", result.Indexed),
		count("FilesRemoved", result.Removed),
		count("FilesUnreadable", len(result.Unreadable)),
		count("FilesDeferred", len(result.Deferred)),
		count("FilesWithoutKeys", result.WithoutKeys),
		count("Pieces", result.Pieces),
		count("Conflicts", result.Conflicts),
		count("Failures", failures),
	}
	var lag time.Duration
	for name, at := range changed {
		if !at.IsZero() && result.Failed[name] == nil {
			lag = max(lag, time.Since(at))
		}
	}
	if lag > 0 {
		figures = append(figures, figure{"Lag", "Milliseconds", lag.Milliseconds()})
	}
	h.report("handled events", result.Version, figures...)
}
