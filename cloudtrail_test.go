package chunkdex_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

type trailEvent = map[string]any

// realTrail returns a lake of the corpus's CloudTrail files, and their events as encoding/json reads them.
func realTrail(t *testing.T) (l *testLake, events []trailEvent) {
	paths := ok(filepath.Glob(filepath.Join(os.Getenv("CHUNKDEX_CORPUS"), "logs", "cloudtrail", "*.json.gz")))
	if len(paths) == 0 {
		t.Skip("set CHUNKDEX_CORPUS to a folder with logs/cloudtrail")
	}
	l = newTestLake(t, nil)
	for _, path := range paths {
		content := ok(os.ReadFile(path))
		var file struct{ Records []trailEvent }
		if err := json.NewDecoder(ok(gzip.NewReader(bytes.NewReader(content)))).Decode(&file); err != nil {
			t.Fatal(err)
		}
		l.put(filepath.Base(path), string(content))
		events = append(events, file.Records...)
	}
	return l, events
}

func TestRealCloudTrail(t *testing.T) {
	l, events := realTrail(t)
	from := time.Date(2023, 7, 10, 12, 0, 0, 0, time.UTC)
	user := func(e trailEvent) any { return e["userIdentity"].(trailEvent)["arn"] }
	some := events[len(events)/2]
	cases := []struct {
		query   chunkdex.Query
		matches func(trailEvent) bool
	}{
		{chunkdex.Query{}, func(trailEvent) bool { return true }},
		{byWhere("eventTime BETWEEN '2023-07-10 12:00:00' AND '2023-07-10 12:10:00'"), func(e trailEvent) bool {
			at := ok(time.Parse(time.RFC3339, e["eventTime"].(string)))
			return !at.Before(from) && !at.After(from.Add(10*time.Minute))
		}},
		{chunkdex.Query{Keys: []string{"eventID"}, Values: []string{some["eventID"].(string)}}, func(e trailEvent) bool { return e["eventID"] == some["eventID"] }},
		{chunkdex.Query{Keys: []string{"userIdentity.arn"}, Values: []string{user(some).(string)}}, func(e trailEvent) bool { return user(e) == user(some) }},
		{byWhere("errorCode IS NOT NULL"), func(e trailEvent) bool { return e["errorCode"] != nil }},
	}
	check := func(state string) {
		for _, c := range cases {
			want, got := map[any][]trailEvent{}, map[any][]trailEvent{}
			for _, e := range events {
				if c.matches(e) {
					want[e["eventID"]] = append(want[e["eventID"]], e)
				}
			}
			c.query.Scan = true
			for _, line := range ok(gathered(l.open().Query(t.Context(), c.query).Rows())) {
				var e trailEvent
				if err := json.Unmarshal([]byte(line), &e); err != nil {
					t.Fatal(err)
				}
				got[e["eventID"]] = append(got[e["eventID"]], e)
			}
			if len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %+v gives %d events, which are not the %d of encoding/json", state, c.query, len(got), len(want))
			}
		}
	}
	check("with no index")
	l.create(chunkdex.Definition{Keys: []string{"eventID", "userIdentity.arn"}, ChunkBytes: 16 << 10})
	check("with an index")
}
