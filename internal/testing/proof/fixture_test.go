// Package proof tests the guarantees in docs/guarantees.md, through the SDK.
package proof

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

const indexFolder = "_chunkdex/"

var everyKind = chunkdex.Definition{
	Keys: []string{"id"}, Tokens: []string{"message"}, ClusterBy: []string{"n"}, Statistics: []string{"n"}, ChunkBytes: 128,
	Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"n"}, Include: []string{"id"}, Buckets: 1}},
}

// noGrace keeps only what the newest version needs.
var noGrace = &chunkdex.VacuumOptions{OlderThan: -1}

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := playRole(role, os.Args[1:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	debug.SetGCPercent(400) // the heap is tiny, and would be collected all the time
	indexer.WholeVersions = 2
	warmUp()
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

// warmUp has the shared compressors make their channels outside any synctest bubble.
func warmUp() {
	ctx := context.Background()
	bucket := faulty.New().Bucket(nil)
	check(bucket.WriteAll(ctx, "a.csv", csvOf(rowsOf("a.csv", 1, 2000)), nil))
	ds := must(chunkdex.Open(ctx, "", &chunkdex.Options{DataBucket: bucket}))
	must(ds.Create(ctx, everyKind, nil))
	must(ds.Verify(ctx, &chunkdex.VerifyOptions{Data: true}))
	must(ds.Statistics(ctx))
	must(idsOf(ds.Query(ctx, covered(0, 99).query).Rows()))
}

// check and must are for the steps that only set a test up.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A row's id tells its file, the edition of that file, and its place in it.
type row struct {
	id, team, token string
	n               int
}

func rowsOf(name string, edition, count int) []row {
	rows := make([]row, count)
	for i := range rows {
		mix := edition*7 + i*5 + int(name[0])
		rows[i] = row{fmt.Sprintf("%s~%d~%d", name, edition, i), fmt.Sprint("team", mix%5), fmt.Sprintf("%032x", 0xabcdef00+mix%7), edition%9*10 + i}
	}
	return rows
}

func csvOf(rows []row) []byte {
	if len(rows) == 0 {
		return nil
	}
	text := []byte("id,team,n,message\n")
	for _, r := range rows {
		text = fmt.Appendf(text, "%s,%s,%d,saw %s today\n", r.id, r.team, r.n, r.token)
	}
	return text
}

// A question is a query with the same test written out in Go.
type question struct {
	query   chunkdex.Query
	matches func(row) bool
}

func byIDs(ids ...string) question {
	return question{chunkdex.Query{Keys: []string{"id"}, Values: ids}, func(r row) bool { return slices.Contains(ids, r.id) }}
}

func byTeam(team string) question {
	return question{chunkdex.Query{Keys: []string{"team"}, Values: []string{team}}, func(r row) bool { return r.team == team }}
}

func byToken(token string) question {
	return question{chunkdex.Query{Keys: []string{"tokens:message"}, Values: []string{token}}, func(r row) bool { return r.token == token }}
}

func anywhere(token string) question {
	return question{chunkdex.Query{All: true, Values: []string{token}}, func(r row) bool { return r.token == token }}
}

func containing(text string) question {
	query := chunkdex.Query{Keys: []string{"message"}, Contains: true, Values: []string{text}}
	return question{query, func(r row) bool { return strings.Contains(r.token, text) }}
}

func byRange(low, high int) question {
	where := chunkdex.Where(fmt.Sprintf("n BETWEEN %d AND %d", low, high))
	return question{chunkdex.Query{Where: where}, func(r row) bool { return low <= r.n && r.n <= high }}
}

// covered asks only for what the covering index holds.
func covered(low, high int) question {
	q := byRange(low, high)
	q.query.Columns = []string{"id"}
	return q
}

func everything() question { return question{matches: func(row) bool { return true }} }

// answerFrom returns the sorted ids of the rows that match.
func (q question) answerFrom(rows []row) (ids []string) {
	for _, r := range rows {
		if q.matches(r) {
			ids = append(ids, r.id)
		}
	}
	slices.Sort(ids)
	return ids
}

// idsOf returns the sorted ids that came before any error.
func idsOf(rows iter.Seq2[chunkdex.Row, error]) (ids []string, err error) {
	for r, rowErr := range rows {
		if err = rowErr; err == nil {
			ids = append(ids, fmt.Sprint(r.Get("id")))
		}
	}
	slices.Sort(ids)
	return ids, err
}

type hook = func(context.Context, faulty.Op) faulty.Fault

// A lake is a folder in memory, its index, and the rows that it should give.
type lake struct {
	testing.TB
	disk   *faulty.Disk
	bucket *blob.Bucket // meets no faults
	files  map[string][]row
}

func newLake(t testing.TB) *lake {
	disk := faulty.New()
	return &lake{t, disk, disk.Bucket(nil), map[string][]row{}}
}

// open returns a handle with nothing cached, whose requests go through h.
func (l *lake) open(h hook) *chunkdex.Dataset {
	return must(chunkdex.Open(l.Context(), "", &chunkdex.Options{DataBucket: l.disk.Bucket(h)}))
}

func (l *lake) put(name string, content []byte) {
	check(l.bucket.WriteAll(l.Context(), name, content, &blob.WriterOptions{ContentType: "text/plain"}))
}

func (l *lake) write(name string, edition, count int) {
	l.files[name] = rowsOf(name, edition, count)
	l.put(name, csvOf(l.files[name]))
}

func (l *lake) remove(name string) {
	delete(l.files, name)
	check(l.bucket.Delete(l.Context(), name))
}

// add writes a file and ingests it.
func (l *lake) add(name string, edition, count int) {
	l.write(name, edition, count)
	check(ingest(l.Context(), l.open(nil), name))
}

func ingest(ctx context.Context, ds *chunkdex.Dataset, names ...string) error {
	result, err := ds.Ingest(ctx, names)
	if err == nil {
		for _, err := range result.Failed {
			return err
		}
	}
	return err
}

// objects returns the content of everything under a prefix.
func (l *lake) objects(prefix string) map[string]string {
	all, ctx := map[string]string{}, context.Background() // a fuzz target may not ask for the test's
	for list := l.bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			return all
		}
		check(err)
		all[object.Key] = string(must(l.bucket.ReadAll(ctx, object.Key)))
	}
}

func (l *lake) clone(t testing.TB) *lake {
	other := newLake(t)
	other.files = maps.Clone(l.files)
	for name, content := range l.objects("") {
		other.put(name, []byte(content))
	}
	return other
}

func (l *lake) rows() []row { return slices.Concat(slices.Collect(maps.Values(l.files))...) }

// questions use each kind of index, and between them touch every file.
func (l *lake) questions() []question {
	ids := []string{"absent"}
	for _, rows := range l.files {
		if len(rows) > 0 {
			ids = append(ids, rows[0].id, rows[len(rows)-1].id)
		}
	}
	return []question{byIDs(ids...), byToken(fmt.Sprintf("%032x", 0xabcdef03)), byRange(12, 21), covered(11, 62)}
}

// ask fails the test if an answer is wrong, and returns the error that it ended with.
func (l *lake) ask(ds *chunkdex.Dataset, q question, indexedOnly bool) error {
	l.Helper()
	q.query.IndexedOnly = indexedOnly
	got, err := idsOf(ds.Query(l.Context(), q.query).Rows())
	want := q.answerFrom(l.rows())
	if err != nil {
		want = slices.DeleteFunc(want, func(id string) bool { return !slices.Contains(got, id) })
	}
	if !slices.Equal(got, want) {
		l.Fatalf("%+v gave\n%v, %v; want\n%v", q.query, got, err, want)
	}
	return err
}

// expectRight checks that lookups are right and the index verifies. With
// indexedOnly, the index alone must know every file.
func (l *lake) expectRight(indexedOnly bool) {
	l.Helper()
	ds := l.open(nil)
	for _, q := range l.questions() {
		if err := l.ask(ds, q, indexedOnly); err != nil {
			l.Fatalf("%+v: %v", q.query, err)
		}
	}
	if _, err := ds.Verify(l.Context(), &chunkdex.VerifyOptions{Data: true}); err != nil {
		l.Fatalf("verify: %v", err)
	}
}

func isManifestWrite(op faulty.Op) bool {
	return op.Kind == faulty.Create && strings.HasPrefix(op.Name, indexFolder+"manifests/")
}

func errorOf[T any](_ T, err error) error { return err }
