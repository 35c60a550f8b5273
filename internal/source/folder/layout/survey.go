package layout

import (
	"maps"
	"slices"
	"time"
)

const (
	// lately is how long before the newest file a folder must have been written to be active.
	lately = 24 * time.Hour
	// More than daysAtOnce of a series' dates are written lately only by a bulk load, or by data that comes very late.
	daysAtOnce = 3
	// maxSurveyed bounds a survey's memory. With more folders written lately, all are active.
	maxSurveyed = 1 << 18
)

// A Survey finds the active folders in a full listing. It goes by the times that the
// store gives to files. The caller's clock serves only to see through times in the future.
type Survey struct {
	now, newest time.Time
	folder      string // of the file before
	current     *written
	undated     map[string]*written
	series      map[string]map[string]*written
	count       int
}

type written struct {
	date
	last time.Time
}

// NewSurvey returns an empty survey.
func NewSurvey(now time.Time) *Survey {
	return &Survey{now: now, undated: map[string]*written{}, series: map[string]map[string]*written{}}
}

// Add takes in a file. Those of one folder should come together.
func (s *Survey) Add(name string, modified time.Time) {
	if modified.After(s.newest) {
		s.newest = modified
	}
	if folder := FolderOf(name); s.current == nil || folder != s.folder {
		s.folder, s.current = folder, s.enter(Active(name))
	}
	if modified.After(s.current.last) {
		s.current.last = modified
	}
}

func (s *Survey) enter(folder string) *written {
	if s.count > maxSurveyed {
		return &written{}
	}
	d, dated := dateOf(folder)
	among := s.undated
	if dated {
		if s.series[d.series] == nil {
			s.series[d.series] = map[string]*written{}
		}
		among = s.series[d.series]
	}
	if among[folder] == nil {
		if s.count++; s.count%(maxSurveyed/4) == 0 {
			s.forgetQuiet()
		}
		among[folder] = &written{date: d}
	}
	return among[folder]
}

// forgetQuiet drops the folders that no later file can make active.
func (s *Survey) forgetQuiet() {
	quiet := func(_ string, w *written) bool { return !s.isLately(w) }
	maps.DeleteFunc(s.undated, quiet)
	s.count = len(s.undated) + 1
	for _, days := range s.series {
		if len(days) > 0 {
			newest := newestOf(days)
			maps.DeleteFunc(days, func(name string, w *written) bool { return w != newest && quiet(name, w) })
		}
		s.count += len(days)
	}
}

// Newest returns the last time at which a file was modified, or the present if that is earlier.
func (s *Survey) Newest() time.Time {
	if s.now.Before(s.newest) {
		return s.now
	}
	return s.newest
}

func (s *Survey) isLately(w *written) bool { return !w.last.Before(s.Newest().Add(-lately)) }

// Active returns the folders that were written lately, and the newest date of every series.
// Where a bulk load wrote many of a series' dates, only what was written after loaded counts.
func (s *Survey) Active(loaded time.Time) (active []string) {
	if s.count > maxSurveyed {
		return []string{""}
	}
	for folder, w := range s.undated {
		if s.isLately(w) {
			active = append(active, folder)
		}
	}
	for _, days := range s.series {
		recent := slices.DeleteFunc(slices.Collect(maps.Values(days)), func(w *written) bool { return !s.isLately(w) })
		if len(recent) > daysAtOnce {
			recent = slices.DeleteFunc(recent, func(w *written) bool { return !w.last.After(loaded) })
		}
		for _, w := range append(recent, newestOf(days)) {
			active = append(active, w.folder)
		}
	}
	return active
}

// newestOf returns the last date of a series, passing over strays that lie years after the rest.
func newestOf(days map[string]*written) *written {
	sorted := slices.SortedFunc(maps.Values(days), func(a, b *written) int {
		if order := slices.Compare(a.numbers[:], b.numbers[:]); order != 0 {
			return order
		}
		return slices.Compare([]byte(a.folder), []byte(b.folder))
	})
	last := len(sorted) - 1
	for i := last; i > 0 && i > last-daysAtOnce; i-- {
		if sorted[i].numbers[0] > sorted[i-1].numbers[0]+1 {
			last = i - 1
		}
	}
	for last > 0 && sorted[last-1].numbers == sorted[last].numbers { // the hours of one day
		last--
	}
	return sorted[last]
}
