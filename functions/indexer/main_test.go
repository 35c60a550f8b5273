package main

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

const allDone = `{"batchItemFailures":[]}`

// TestMain lets the test program be the function, so that tests start real processes with no build.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestFailuresAreReportedOneByOne(t *testing.T) {
	f := startFleet(t, 1, 0)
	indexer := f.writers[0]
	f.Upload("good.csv", "a")
	f.Upload("denied.csv", "b")
	f.Put("broken.parquet", "PAR1\x15\x04\x15\x00\x00\x00 cut short")
	f.recorder.Intercept(func(r *http.Request) int {
		if strings.HasSuffix(r.URL.Path, "denied.csv") {
			return http.StatusForbidden
		}
		return 0
	})
	denied := events.Encode("data", "denied.csv")
	reply, err := indexer.Invoke(triggertest.Batch(
		events.Encode("data", "good.csv"), denied, events.Encode("data", "broken.parquet"), "not JSON",
		`{"Event":"s3:TestEvent"}`, events.Encode("other", "denied.csv")))
	if want := `{"batchItemFailures":[{"itemIdentifier":"1"},{"itemIdentifier":"3"}]}`; reply != want || err != nil {
		t.Errorf("got %s, %v; want %s", reply, err, want)
	}
	for name, want := range map[string]float64{"FilesIndexed": 1, "FilesUnreadable": 1, "Failures": 2, "Conflicts": 0} {
		if got, ok := firstMetrics(t, indexer)[name]; got != want || !ok {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if _, err := indexer.Invoke(denied); err == nil {
		t.Error("a direct event was acknowledged though its file is not indexed")
	}
	if _, err := indexer.Invoke(`{"hello":1}`); err == nil {
		t.Error("a payload that is no event was acknowledged")
	}

	f.recorder.Intercept(nil)
	f.Delete("broken.parquet")
	f.deliver(indexer, denied, events.Encode("data", "broken.parquet"))
	f.Expect(1, "a", "b")
}

// firstMetrics reads the first record in the embedded metric format, as CloudWatch would.
func firstMetrics(t *testing.T, indexer *lambdaInstance) map[string]float64 {
	triggertest.Await(t, "metrics", func() bool { return strings.Contains(indexer.Output(), `"_aws"`) })
	metrics := map[string]float64{}
	for line := range strings.Lines(indexer.Output()) {
		var fields map[string]any
		var record struct {
			AWS struct {
				Timestamp         int64
				CloudWatchMetrics []struct {
					Namespace  string
					Dimensions [][]string
					Metrics    []struct{ Name, Unit string }
				}
			} `json:"_aws"`
		}
		if json.Unmarshal([]byte(line), &fields) != nil || json.Unmarshal([]byte(line), &record) != nil {
			t.Fatalf("a log line is not JSON: %s", line)
		}
		for _, directive := range record.AWS.CloudWatchMetrics {
			if record.AWS.Timestamp == 0 || directive.Namespace != "chunkdex" || fields[directive.Dimensions[0][0]] != "function" {
				t.Errorf("the alarms would not see %s", line)
			}
			for _, metric := range directive.Metrics {
				metrics[metric.Name] = fields[metric.Name].(float64)
			}
		}
		if len(metrics) > 0 {
			return metrics
		}
	}
	return nil
}

func TestCommitsWhatItHasBeforeTheDeadline(t *testing.T) {
	f := startFleet(t, 1, 0)
	indexer := f.writers[0]
	f.Upload("quick.csv", "a")
	f.Upload("stalled.csv", "b")
	f.recorder.Intercept(stall("stalled.csv"))
	indexer.Timeout = 4 * time.Second
	reply, err := indexer.Invoke(triggertest.Batch(events.Encode("data", "quick.csv"), events.Encode("data", "stalled.csv")))
	if err != nil || reply != `{"batchItemFailures":[{"itemIdentifier":"1"}]}` {
		t.Fatalf("got %s, %v", reply, err)
	}
	f.Expect(1, "a")
}

func TestLargeFileIsLeftToARefresh(t *testing.T) {
	f := startFleet(t, 1, 0)
	indexer := f.writers[0]
	f.Upload("large.csv", append(slices.Repeat([]string{"filler"}, 200_000), "last")...)
	f.recorder.Intercept(stall("large.csv"))
	indexer.Timeout = 4 * time.Second
	f.deliver(indexer, events.Encode("data", "large.csv"))
	if metrics := firstMetrics(t, indexer); metrics["FilesDeferred"] != 1 || !strings.Contains(indexer.Output(), "too large") {
		t.Errorf("the file is not named as too large: %v", metrics)
	}
	f.Expect(1, "last")
	if result, err := f.Open().Refresh(t.Context(), nil); err != nil || result.Indexed != 1 {
		t.Errorf("the refresh gave %+v, %v", result, err)
	}
}

// stall never answers a read of a file.
func stall(name string) func(*http.Request) int {
	return func(r *http.Request) int {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, name) {
			<-r.Context().Done()
		}
		return 0
	}
}

func TestNamesAMissingSetting(t *testing.T) {
	_, err := startLambda(t, os.Args[0], "CHUNKDEX_DATA=").Invoke("{}")
	if err == nil || !strings.Contains(err.Error(), "CHUNKDEX_DATA is not set") {
		t.Errorf("got %v", err)
	}
}
