package layout

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestActive(t *testing.T) {
	for name, want := range map[string]string{
		"a.csv":                                    "",
		"a/b/2026-01-31.csv":                       "a/b/",
		"dt=2026-01-31/hour=05/a.csv":              "dt=2026-01-31/",
		"r=eu/20260131/a.csv":                      "r=eu/20260131/",
		"dt=2026-01-31T05%3A00/a.csv":              "dt=2026-01-31T05%3A00/",
		"Logs/201901310000/Trail/2026/01/31/a":     "Logs/201901310000/Trail/2026/01/31/",
		"Logs/123456789012/us-east-1/2026/01/31/a": "Logs/123456789012/us-east-1/2026/01/31/",
		"2026/01/31/23/a":                          "2026/01/31/",
		"year=2026/month=1/day=5/hour=3/a":         "year=2026/month=1/day=5/",
		"y=2026/m=01/d=05/h=03/m=00/PT1H.json":     "y=2026/m=01/d=05/",
		"month=2026-01/region=eu/a":                "month=2026-01/",
		"shop=2026/till=3/a":                       "shop=2026/till=3/",
		"ok/\xff/a":                                "ok/",
	} {
		if got := Active(name); got != want {
			t.Errorf("Active(%q) = %q, want %q", name, got, want)
		}
	}
}

// Whatever the day, each of the next forty is within reach, and the same day of the year before is not.
func TestReachHoldsTheDaysToCome(t *testing.T) {
	for _, form := range []string{
		"dt=2006-01-02/", "x/20060102/", "x/2006/01/02/", "2006/1/2/", "year=2006/month=1/day=2/", "year=2006/month=01/day=02/", "2006-01/02/", "a/2006/01/", "m=2006-01/",
	} {
		for today := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC); today.Year() == 2027; today = today.AddDate(0, 0, 1) {
			spans := Reach(Active(today.Format(form) + "a"))
			reaches := func(day time.Time) bool {
				return slices.ContainsFunc(spans, func(s Span) bool { return s.Has(day.Format(form) + "a") })
			}
			for ahead := range 40 {
				if day := today.AddDate(0, 0, ahead); !reaches(day) {
					t.Fatalf("%s does not reach %s: %q", today.Format(form), day.Format(form), spans)
				}
			}
			if reaches(today.AddDate(-1, 0, 0)) {
				t.Fatalf("%s reaches last year: %q", today.Format(form), spans)
			}
		}
	}
}

func TestSurvey(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	survey := func(clock, loaded time.Time, hoursAgo map[string]int) []string {
		s := NewSurvey(clock)
		for name, hours := range hoursAgo {
			s.Add(name+"a", now.Add(-time.Duration(hours)*time.Hour))
		}
		return slices.Compact(slices.Sorted(slices.Values(s.Active(loaded))))
	}
	steady := map[string]int{"a/2026/03/08/": 40, "a/2026/03/09/": 12, "a/2026/03/10/": 0, "b/2020/01/01/": 9000, "b/2020/01/02/": 8976, "old/": 25, "new/": 23}
	want := []string{"a/2026/03/09/", "a/2026/03/10/", "b/2020/01/02/", "new/"}
	for _, clock := range []time.Time{now, now.AddDate(10, 0, 0)} {
		if got := survey(clock, now, steady); !slices.Equal(got, want) {
			t.Errorf("at %v the active folders are %q, want %q", clock, got, want)
		}
	}
	load := map[string]int{"dt=2099-01-01/": 2, "dt=2026-02-01/": 0}
	for day := 1; day <= 10; day++ {
		load[fmt.Sprintf("dt=2026-03-%02d/", day)] = 2
	}
	want = []string{"dt=2026-02-01/", "dt=2026-03-10/"}
	if got := survey(now, now.Add(-time.Hour), load); !slices.Equal(got, want) {
		t.Errorf("after a bulk load the active folders are %q, want %q", got, want)
	}
}
