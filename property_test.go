package chunkdex_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
)

type event struct {
	Serial int64  `parquet:"serial"` // unique over all versions of all files
	ID     string `parquet:"id"`
	User   int64  `parquet:"user"`
	Note   string `parquet:"note"`
}

// A model is a lake together with what a plain scan of it would give.
type model struct {
	*testLake
	r      *rand.Rand
	files  map[string][]event
	serial int64
	ids    []string
}

func (m *model) write(name string) {
	events := make([]event, m.r.IntN(60))
	for i := range events {
		if len(m.ids) == 0 || m.r.IntN(4) > 0 {
			m.ids = append(m.ids, randomGUID(m.r))
		}
		m.serial++
		id := m.ids[max(0, len(m.ids)-1-m.r.IntN(3)*m.r.IntN(40))]
		events[i] = event{m.serial, id, int64(m.r.IntN(4) * m.r.IntN(30)), fmt.Sprintf("saw order%d today", m.r.IntN(200))}
	}
	m.files[name] = events
	var text strings.Builder
	format := m.r.IntN(4)
	if format == 0 {
		m.put(name, parquetOf(events, parquet.MaxRowsPerRowGroup(int64(1+m.r.IntN(50))), parquet.PageBufferSize(64+m.r.IntN(500))))
		return
	}
	if format == 1 {
		text.WriteString("serial,id,user,note\n")
	}
	for _, e := range events {
		if format == 1 {
			fmt.Fprintf(&text, "%d,%s,%d,%s\n", e.Serial, strings.ToUpper(e.ID), e.User, e.Note)
		} else {
			fmt.Fprintf(&text, `{"serial":%d,"id":%q,"user":%d,"note":%q}`+"\n", e.Serial, e.ID, e.User, e.Note)
		}
	}
	if format < 3 {
		m.put(name, text.String())
		return
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	ok(w.Write([]byte(text.String())))
	ok(0, w.Close())
	m.put(name, packed.String())
}

// question returns a query and the test that a scan would make of each row.
func (m *model) question() (chunkdex.Query, func(event) bool) {
	id, user, serial := m.ids[m.r.IntN(len(m.ids))], int64(m.r.IntN(12)), m.r.Int64N(m.serial)
	switch m.r.IntN(7) {
	case 0:
		some := m.ids[m.r.IntN(len(m.ids)):]
		return chunkdex.Query{Keys: []string{"id"}, Values: some}, func(e event) bool { return slices.Contains(some, e.ID) }
	case 1:
		return chunkdex.Query{Keys: []string{"user"}, Values: []string{fmt.Sprint(user)}}, func(e event) bool { return e.User == user }
	case 2:
		order := fmt.Sprintf("order%d", m.r.IntN(200))
		return chunkdex.Query{Keys: []string{"note"}, Values: []string{order}}, func(e event) bool { return e.Note == "saw "+order+" today" }
	case 3:
		return byWhere(fmt.Sprintf("serial BETWEEN %d AND %d OR user = %d AND NOT serial > %[1]d", serial, serial+20, user)),
			func(e event) bool {
				return e.Serial >= serial && e.Serial <= serial+20 || e.User == user && e.Serial <= serial
			}
	case 4:
		q := chunkdex.Query{Keys: []string{"id"}, Values: []string{id}, Where: chunkdex.Compare("serial", ">", serial)}
		return q, func(e event) bool { return e.ID == id && e.Serial > serial }
	case 5:
		return chunkdex.Query{}, func(event) bool { return true }
	}
	return chunkdex.Query{Keys: []string{"id"}, Values: []string{"{" + strings.ToUpper(id) + "}"}}, func(e event) bool { return e.ID == id }
}

func (m *model) check(ds *chunkdex.Dataset, indexedOnly bool) {
	q, matches := m.question()
	q.IndexedOnly = indexedOnly
	var want, got []string
	for name, events := range m.files {
		for row, e := range events {
			if matches(e) {
				want = append(want, fmt.Sprint(e.Serial, " ", name, " ", row))
			}
		}
	}
	for row, err := range ds.Query(m.t.Context(), q).Rows() {
		var e event
		if err == nil {
			err = row.Decode(&e)
		}
		if err != nil {
			m.t.Fatalf("%+v: %v", q, err)
		}
		origin := row.Origin()
		got = append(got, fmt.Sprint(e.Serial, " ", origin.File[strings.Index(origin.File, "day"):], " ", origin.Row))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		m.t.Fatalf("%+v:\n got %v\nwant %v", q, got, want)
	}
}

func TestLookupsEqualAPlainScan(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			r, ctx := rand.New(rand.NewPCG(seed, 1)), t.Context()
			m := &model{testLake: newTestLake(t, nil), r: r, files: map[string][]event{}}
			for len(m.ids) == 0 {
				m.write("day0/first")
			}
			pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
			def := chunkdex.Definition{
				Keys: []string{"id"}, Tokens: []string{"note"}, ChunkRows: int64(1 + r.IntN(30)), ChunkBytes: int64(1 + r.IntN(900)),
				ExpectedKeys: int64(r.IntN(2)),
				Tuning: map[string]string{
					"footers": pick("end", "stripe"), "bloom": pick("auto", "all"), "group-rows": pick("1", "5", "128"),
					"codec": pick("none", "s2", "zstd"), "encoding": pick("auto", "varint", "fixed", "dictionary"),
				},
			}
			ds := m.create(def)
			for range 25 {
				name, current := fmt.Sprintf("day%d/part-%d", r.IntN(3), r.IntN(5)), false
				switch r.IntN(12) {
				case 0, 1, 2, 3, 4:
					m.write(name)
				case 5:
					if _, exists := m.files[name]; exists {
						m.remove(name)
						delete(m.files, name)
					}
				case 6:
					current = !ok(ds.Refresh(ctx, &chunkdex.RefreshOptions{Full: r.IntN(4) == 0})).Unfinished
				case 7:
					current = len(ok(ds.Ingest(ctx, append(ok(ds.Pending(ctx)), slices.Collect(maps.Keys(m.files))...))).Failed) == 0
				case 8:
					ok(ds.Compact(ctx, nil))
				case 9:
					ok(ds.Vacuum(ctx, &chunkdex.VacuumOptions{OlderThan: -1}))
				case 10:
					more := chunkdex.Definition{Keys: []string{"user"}, ClusterBy: []string{"serial"}, Statistics: []string{"user"}}
					ok(0, ds.Ensure(ctx, more))
				case 11:
					ok(ds.Delete(ctx, "id"))
					m.write(name)
					ok(ds.Refresh(ctx, nil))
					m.check(ds, true)
					ok(ds.Restore(ctx, "id"))
					current = true
				}
				m.check(ds, false)
				m.check(m.open(), current)
			}
			ok(ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true}))
		})
	}
}
