package orc

import (
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // functions and containers often have no zone files

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/slots"
)

const secondsPerDay = 86400

// gregorianDay takes a day counted in the hybrid calendar, and returns the day
// that has the same year, month and day in the Gregorian calendar.
func gregorianDay(day int64) int64 {
	const (
		firstGregorianDay = -141427 // 1582-10-15
		julianYearZero    = -719470 // 0000-03-01 in the Julian calendar
		fourYears         = 4*365 + 1
	)
	if day >= firstGregorianDay || day < math.MinInt32 {
		return day
	}
	// Years are taken to begin in March, so that only their last day can differ.
	days := day - julianYearZero
	year := floorDiv(4*days+3, fourYears)
	days -= floorDiv(year*fourYears, 4)
	return time.Date(int(year), time.March, 1+int(days), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// javaZones are the short names that Java has and the time zone database lacks.
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", //nolint:misspell // a zone
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh", "Z": "UTC",
}

var (
	fixedZone = regexp.MustCompile(`^(?:GMT|UTC|UT)?([+-])(\d\d?)(?::?(\d\d))?$`)
	// namedZone leaves out "localtime", "posixrules" and paths, which are this machine's.
	namedZone   = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
	loadedZones sync.Map
)

// loadZone returns a writer's zone. Files that name none are taken as UTC.
func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if m := fixedZone.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + "0" + m[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	if long, ok := javaZones[name]; ok {
		return loadZone(long)
	}
	if namedZone.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(name); err == nil {
			loadedZones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, chunks.Faultf("its timestamps are in the unknown time zone %.64q", name)
}

// timestamps decodes a column to what the writer's clocks showed, which for
// instants is UTC.
type timestamps struct {
	seconds, nanos *stream
	julian         bool
	zone           *time.Location
	epoch          int64 // the start of 2015 in the zone

	offset, from, to int64 // the zone's offset, for instants in [from, to)
}

func newTimestamps(seconds, nanos *stream, zone *time.Location, julian bool) *timestamps {
	epoch := time.Date(2015, time.January, 1, 0, 0, 0, 0, zone).Unix()
	return &timestamps{seconds: seconds, nanos: nanos, julian: julian, zone: zone, epoch: epoch}
}

// nanoUnits is indexed by the low bits of stored nanoseconds, which count the zeros removed.
var nanoUnits = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (t *timestamps) next() (seconds, nanos int64) {
	seconds, nanos = t.seconds.int()+t.epoch, t.nanos.int()
	nanos = nanos >> 3 * nanoUnits[nanos&7]
	// Before 1970, Java's writer rounds milliseconds up to a second and keeps the
	// fraction as well. Arrow's stores a negative fraction instead.
	if seconds < 0 && nanos >= 1e6 || nanos < 0 {
		seconds--
	}
	if nanos < 0 {
		nanos += 1e9
	}
	if nanos < 0 || nanos >= 1e9 {
		t.nanos.faultf("a timestamp's fraction is a second or more")
	}
	if seconds < t.from || seconds >= t.to {
		t.findOffset(seconds)
	}
	if seconds += t.offset; t.julian && seconds < 0 {
		day := floorDiv(seconds, secondsPerDay)
		seconds += (gregorianDay(day) - day) * secondsPerDay
	}
	return seconds, nanos
}

func (t *timestamps) findOffset(seconds int64) {
	instant := time.Unix(seconds, 0).In(t.zone)
	_, offset := instant.Zone()
	t.offset, t.from, t.to = int64(offset), math.MinInt64, math.MaxInt64
	from, to := instant.ZoneBounds()
	if !from.IsZero() {
		t.from = seconds // from can be too early, where a zone's table gives way to its rule
	}
	if !to.IsZero() {
		t.to = to.Unix()
	}
}

func (t *timestamps) value() value.Value { return value.OfTimestamp(t.next()) }

// fill uses Ints, unless the batch has a time that nanoseconds in an int64 cannot reach.
func (t *timestamps) fill(v *value.Vector, rows, present int) {
	const reach = math.MaxInt64 / 1_000_000_000
	v.Ints, v.Values = sized(v.Ints, rows), nil
	for i := range present {
		seconds, nanos := t.next()
		if seconds > -reach && seconds < reach {
			v.Ints[i] = seconds*1e9 + nanos
			continue
		}
		v.Values = make([]value.Value, rows)
		for j := range i {
			v.Values[j] = v.Type.OfInt(v.Ints[j])
		}
		v.Values[i] = value.OfTimestamp(seconds, nanos)
		for j := i + 1; j < present; j++ {
			v.Values[j] = t.value()
		}
		v.Ints = nil
		v.Values = slots.Spread(v.Values[:present], v.Nulls)
		return
	}
	v.Ints = slots.Spread(v.Ints[:present], v.Nulls)
}
