package sources_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

// A grower commits a file with one row to a table, and returns the name that the commit has in the log.
type grower func(id int32) string

var growers = map[string]func(*lake) grower{
	"delta": func(l *lake) grower {
		d := &tabletest.Delta{Put: l.put}
		d.Commit(tabletest.Protocol(), tabletest.Metadata(tabletest.DeltaColumns, ""))
		return func(id int32) string { return d.Commit(d.Write(fmt.Sprint(id, ".parquet"), rowsOf(id, id)).Add()) }
	},
	"iceberg": icebergGrower("%05d-a"), "iceberg with no catalog": icebergGrower("v%d"),
}

func icebergGrower(naming string) func(*lake) grower {
	return func(l *lake) grower {
		table := &tabletest.Iceberg{Put: l.put, Schemas: []string{tabletest.IcebergColumns}, Naming: naming}
		return func(id int32) string {
			return table.Commit(table.Write(tabletest.Data, fmt.Sprint(id, ".parquet"), 1, rowsOf(id, id)))
		}
	}
}

// lookUp returns a lookup's round trips, and the files of the log that it read.
func (l *lake) lookUp(ds *chunkdex.Dataset, name string) (trips int, read []string) {
	ops, trips := l.watch(func() {
		if rows := must(gathered(ds.Lookup(l.Context(), "name", name))); len(rows) != 1 {
			l.Errorf("%s has the rows %v", name, rows)
		}
	})
	for _, op := range ops {
		inLog := strings.HasPrefix(op.Name, "_delta_log/") || strings.HasPrefix(op.Name, "metadata/")
		if op.Kind == faulty.Read && inLog {
			read = append(read, op.Name)
		} else if op.Kind == faulty.List && !inLog && !strings.HasPrefix(op.Name, "_chunkdex/") {
			l.Errorf("the data was listed, from %q", op.Name)
		}
	}
	return trips, read
}

func TestALookupReadsOnlyTheCommitsThatTheIndexLacks(t *testing.T) {
	for format, start := range growers {
		synctest.Test(t, func(t *testing.T) {
			l := newLake(t)
			grow := start(l)
			for id := range int32(100) {
				grow(id)
			}
			l.create(byName)
			if trips, read := l.lookUp(l.warm, "n7"); trips != 4 || len(read) > 0 {
				t.Errorf("%s, cold: %d round trips, and read %v", format, trips, read)
			}
			l.lookUp(l.warm, "n8")
			if trips, read := l.lookUp(l.warm, "n9"); trips != 2 || len(read) > 0 {
				t.Errorf("%s, warm: %d round trips, and read %v", format, trips, read)
			}
			grow(100)
			// Iceberg reads the new metadata, two manifest lists and one manifest.
			if trips, read := l.lookUp(l.open(), "n100"); trips > 7 || len(read) != map[bool]int{true: 1, false: 4}[format == "delta"] {
				t.Errorf("%s, a commit behind: %d round trips, and read %v", format, trips, read)
			}
			// However far the table has gone on, its newest commit is found.
			for id, gap := int32(101), int32(1); gap < 30; gap += 4 {
				for end := id + gap; id < end; id++ {
					grow(id)
				}
				l.lookUp(l.warm, fmt.Sprint("n", id-1))
			}
		})
	}
}

func TestAStoredStateThatIsWrongIsIgnored(t *testing.T) {
	const state = "_chunkdex/table.state"
	for _, start := range growers {
		l := newLake(t)
		grow := start(l)
		grow(0)
		version := l.create(byName).Version
		old := l.read(state)
		grow(1)
		l.refresh(1)
		current := l.read(state)
		for _, content := range []string{old, "", current[:len(current)/2], strings.Replace(current, "name", "nome", 1)} {
			l.put(state, content)
			l.wantIDs("name LIKE 'n%'", 0, 1)
		}
		l.put(state, current)
		must(l.open().Rollback(t.Context(), version))
		l.wantIDs("name LIKE 'n%'", 0, 1)
	}
}

func TestTheEventOfACommitIndexesItsFiles(t *testing.T) {
	for format, start := range growers {
		l := newLake(t)
		grow := start(l)
		grow(0)
		version := l.create(byName).Version
		l.put("uncommitted.parquet", rowsOf(9, 9))
		if result := must(l.warm.Ingest(t.Context(), []string{"uncommitted.parquet"})); result.Version != version || result.Unchanged != 1 {
			t.Errorf("%s: a file that no commit has gave %+v", format, result)
		}
		grow(1) // its event is lost
		ds := l.open()
		name, matters := ds.FileName("", grow(2))
		if result := must(ds.Ingest(t.Context(), []string{name})); !matters || result.Indexed != 2 || len(result.Failed) > 0 {
			t.Errorf("%s: the commit %q gave %+v", format, name, result)
		}
		if _, read := l.lookUp(l.open(), "n2"); len(read) > 0 || len(must(ds.Pending(t.Context()))) > 0 {
			t.Errorf("%s: a lookup then read %v", format, read)
		}

		name = grow(3)
		l.remove("3.parquet")
		if result := must(ds.Ingest(t.Context(), []string{name})); result.Failed[name] == nil {
			t.Errorf("%s: a commit whose file cannot be read gave %+v", format, result)
		}
	}
}

func TestMoreFilesThanAStateHoldsAsChanges(t *testing.T) {
	l, d, a, _ := newDelta(t)
	l.create(chunkdex.Definition{Keys: byName.Keys})
	content := rowsOf(9, 9)
	var adds []string
	for i := range 4200 {
		adds = append(adds, d.Write(fmt.Sprint("many/", i), content).Add())
	}
	d.Commit(adds...)
	l.remove("_chunkdex/table.state")
	few := chunkdex.Query{Values: []string{"n0", "n9"}, Only: []string{"a.*", "many/419?"}, Columns: []string{"id"}}
	nines := slices.Repeat([]string{`{"id":9}`}, 10)
	l.want(few, append(nines, `{"id":0}`)...)
	d.Commit(a.Remove())
	l.want(few, nines...)
	l.refresh(4200)
	if _, read := l.lookUp(l.open(), "n5"); len(read) > 0 {
		t.Errorf("a lookup read %v", read)
	}
}

// Each commit moves one row to a new file, so a lookup that mixed two snapshots would find none or two.
func TestALookupSeesOneSnapshotWhileTheTableChanges(t *testing.T) {
	l, d, holder, _ := newDelta(t)
	l.create(covered)
	done := make(chan struct{})
	var others sync.WaitGroup
	repeat := func(work func()) {
		others.Go(func() {
			for last := false; !last; work() {
				select {
				case <-done:
					last = true
				default:
				}
			}
		})
	}
	repeat(func() { must(l.open().Refresh(t.Context(), nil)) })
	repeat(func() { l.want(values("n1"), `{"id":1,"name":"n1"}`) })
	repeat(func() { l.wantIDs("id = 1", 1) })
	for i := range 40 {
		next := d.Write(fmt.Sprint(i, ".parquet"), rowsOf(0, 1))
		d.Commit(holder.Remove(), d.Without(holder, fmt.Sprint("v", i), 1).Add(), next.Add())
		holder = next
		l.want(values("n1"), `{"id":1,"name":"n1"}`)
	}
	close(done)
	others.Wait()
}
