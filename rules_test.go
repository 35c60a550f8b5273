package chunkdex_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/released"
)

// A sharedLake is a local folder that this tree and the last release both work on.
type sharedLake struct {
	*testing.T
	dir, program string
}

func newSharedLake(t *testing.T, files map[string]string) sharedLake {
	l := sharedLake{t, t.TempDir(), released.Program(t)}
	for name, content := range files {
		l.put(name, content)
	}
	return l
}

func (l sharedLake) put(name, content string) {
	path := filepath.Join(l.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		l.Fatal(err)
	}
}

func (l sharedLake) open() *chunkdex.Dataset { return ok(chunkdex.Open(l.Context(), l.dir, nil)) }

// release runs a command of the last release, and checks its exit code and part of its output.
func (l sharedLake) release(code int, want, command string, args ...string) {
	l.Helper()
	cmd := exec.CommandContext(l.Context(), l.program, append([]string{command, l.dir}, args...)...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), want) {
		l.Fatalf("the release's %s %q exits with %d, want %d and %q:\n%s", command, args, cmd.ProcessState.ExitCode(), code, want, output)
	}
}

var filesOfNewRules = map[string]string{
	"wrapped.json":     `{"id":"k1","log":"{\"user\":\"bob\"}"}`,
	"m=02/m=00/a.json": `{"id":"k2"}`,
	"azure.json":       `{"records":[{"id":"k3"},{"id":"k4"}]}`,
	"app.log":          "Starting\n2026-02-25 08:13:51 INFO {\"id\":\"k5\"}\n",
}

func unscanned(q chunkdex.Query, columns ...string) chunkdex.Query {
	q.MaxScan, q.Columns = -1, columns
	return q
}

func TestADatasetKeepsItsRulesUntilAFullRefresh(t *testing.T) {
	l := newSharedLake(t, filesOfNewRules)
	l.release(0, "Indexed 4 files", "create", "--key", "id")
	l.put("later.json", `{"id":"k6","log":"{\"user\":\"eve\"}"}`)
	ds := l.open()
	if done := ok(ds.Refresh(t.Context(), nil)); done.Indexed != 1 {
		t.Errorf("installing a release indexed %d files, want only the new one", done.Indexed)
	}
	l.release(0, "k6", "lookup", "k6", "--max-scan", "0")
	wantRows(t, ds, unscanned(byValue("k1", "k3", "k5", "k6"), "id"), `{"id":"k1"}`, `{"id":"k6"}`)
	// A column that only the new rules can see is an error, and never "no match".
	for _, where := range []string{"log.user = 'bob'", "m_2 = 2", "time IS NOT NULL"} {
		if rows, err := gathered(ds.Query(t.Context(), byWhere(where)).Rows()); !errors.Is(err, chunkdex.ErrNoColumn) {
			t.Errorf("%s gives %v, %v", where, rows, err)
		}
	}

	ok(ds.Refresh(t.Context(), &chunkdex.RefreshOptions{Full: true}))
	wantRows(t, ds, unscanned(byValue("k3", "k5"), "id"), `{"id":"k3"}`, `{"id":"k5"}`)
	wantRows(t, ds, unscanned(byWhere("log.user = 'bob' OR m_2 = 2 OR time IS NOT NULL"), "id"), `{"id":"k1"}`, `{"id":"k2"}`, `{"id":"k5"}`)
	l.release(2, "second rules for reading", "lookup", "k1")
	l.release(2, "second rules for reading", "refresh")
}

func TestTheReleaseRefusesOnlyWhatItWouldMisread(t *testing.T) {
	for name, content := range filesOfNewRules {
		l := newSharedLake(t, map[string]string{"plain.csv": "id,n\nk0,1\n"})
		ds := l.open()
		ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
		l.release(0, "k0", "lookup", "k0", "--max-scan", "0")
		l.put(name, content)
		ok(ds.Refresh(t.Context(), nil))
		l.release(2, "second rules for reading", "lookup", "k0")
	}
}

func TestTheReleasesZoneMapsHideNoNewColumn(t *testing.T) {
	l := newSharedLake(t, map[string]string{"plain.csv": "id,n\nk0,1\n"})
	ds := l.open()
	ok(ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil))
	for name, content := range filesOfNewRules {
		l.put(name, content)
	}
	l.release(0, "Indexed 4 files", "refresh")
	for range 2 {
		wantRows(t, ds, chunkdex.Query{Values: []string{"k0", "k3", "k5"}, Columns: []string{"id"}}, `{"id":"k0"}`, `{"id":"k3"}`, `{"id":"k5"}`)
		wantRows(t, ds, chunkdex.Query{Where: chunkdex.Where("log.user = 'bob' OR m_2 = 2"), Columns: []string{"id"}}, `{"id":"k1"}`, `{"id":"k2"}`)
		ok(ds.Refresh(t.Context(), nil))
	}
}
