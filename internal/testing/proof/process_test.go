package proof

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

// roleVariable makes the test binary one of the processes under test.
const roleVariable = "CHUNKDEX_PROOF_ROLE"

// playRole works on the dataset at args[0], and prints a line for each thing done.
func playRole(role string, args []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // should the parent die
	defer cancel()
	ds, err := chunkdex.Open(ctx, args[0], nil)
	if err != nil {
		return err
	}
	for _, arg := range args[1:] {
		switch role {
		case "create":
			err = refreshed(ds.Create(ctx, chunkdex.Definition{Keys: []string{arg}}, nil))
		case "ingest":
			err = ingest(ctx, ds, arg)
		case "maintain":
			time.Sleep(20 * time.Millisecond)
			err = errors.Join(errorOf(ds.Compact(ctx, nil)), errorOf(ds.Vacuum(ctx, noGrace)))
		case "rebuild":
			err = errors.Join(refreshed(ds.Refresh(ctx, &chunkdex.RefreshOptions{Full: true})), errorOf(ds.Purge(ctx)))
		}
		if err == nil {
			fmt.Println(arg)
		} else if role == "create" { // the others may be outrun by a vacuum with no grace
			return err
		}
	}
	return nil
}

// runRole runs a process and returns its lines. Unless killAfter is negative, it
// is killed that long after its first line.
func runRole(t *testing.T, killAfter time.Duration, role string, args ...string) (lines []string, killed bool) {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	output := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	for output.Scan() {
		if lines = append(lines, output.Text()); len(lines) == 1 && killAfter >= 0 {
			defer time.AfterFunc(killAfter, func() { _ = cmd.Process.Kill() }).Stop()
		}
	}
	err := cmd.Wait()
	if err != nil && (killAfter < 0 || len(lines) == 0 || cmd.ProcessState.ExitCode() == 2) { // 2 is a panic
		t.Errorf("%s: %v", role, err)
	}
	return lines, err != nil
}

func TestProcessesOnALocalFolder(t *testing.T) { raceAndKill(t, t.TempDir()) }

func TestProcessesOnMinIO(t *testing.T) {
	server := storetest.MinIO(t)
	server.Setenv(t)
	server.MakeBucket(t, "lake")
	raceAndKill(t, "s3://lake/logs/")
}

// A contest is real processes on one dataset.
type contest struct {
	*testing.T
	location string
	data     *blobstore.Store
	random   *rand.Rand

	mu           sync.Mutex
	acknowledged []string
	kills        int
}

func raceAndKill(t *testing.T, location string) {
	c := &contest{T: t, location: location, data: must(blobstore.Open(t.Context(), location, nil)), random: rand.New(rand.NewPCG(1, 2))}
	defer c.data.Close()
	c.acknowledged = c.upload("first", 3)
	var creating sync.WaitGroup
	for _, key := range []string{"id", "team", "n"} {
		creating.Go(func() { runRole(t, -1, "create", location, key) })
	}
	creating.Wait()
	if status := c.audit(); len(status.Indexes) != 4 {
		t.Fatalf("three creates at once made the indexes %+v", status.Indexes)
	}

	rounds := 2
	if slow {
		rounds = 15
	}
	for round := range rounds {
		var running sync.WaitGroup
		for writer := range 3 {
			c.start(&running, "ingest", c.upload(fmt.Sprint(round, "-", writer), 10))
		}
		// A rebuild would hide a lost file, so it comes after the audit.
		c.start(&running, "maintain", slices.Repeat([]string{"again"}, 200))
		running.Wait()
		c.audit()
		c.start(&running, "rebuild", slices.Repeat([]string{"again"}, 200))
		running.Wait()
		c.audit()
	}
	if t.Logf("%d processes were killed, and %d files acknowledged", c.kills, len(c.acknowledged)); c.kills < rounds {
		t.Error("too few processes lived long enough to be killed")
	}
}

func (c *contest) upload(prefix string, count int) (names []string) {
	for i := range count {
		name := fmt.Sprint(prefix, "-", i, ".csv")
		check(c.data.Put(c.Context(), name, csvOf(rowsOf(name, 1, 3))))
		names = append(names, name)
	}
	return names
}

func (c *contest) start(running *sync.WaitGroup, role string, args []string) {
	killAfter := time.Duration(c.random.Int64N(int64(200 * time.Millisecond)))
	running.Go(func() {
		lines, killed := runRole(c.T, killAfter, role, append([]string{c.location}, args...)...)
		c.mu.Lock()
		defer c.mu.Unlock()
		if role == "ingest" {
			c.acknowledged = append(c.acknowledged, lines...)
		}
		if killed {
			c.kills++
		}
	})
}

// audit checks that the index verifies, and alone finds each acknowledged file's row once.
func (c *contest) audit() *chunkdex.Status {
	ds := must(chunkdex.Open(c.Context(), c.location, &chunkdex.Options{IndexedOnly: true}))
	defer ds.Close()
	var want []string
	for _, name := range c.acknowledged {
		want = append(want, rowsOf(name, 1, 3)[2].id)
	}
	slices.Sort(want)
	if got, err := idsOf(ds.Lookup(c.Context(), "id", want...)); err != nil || !slices.Equal(got, want) {
		c.Fatalf("the lookup gave\n%v, %v; want\n%v", got, err, want)
	}
	if _, err := ds.Verify(c.Context(), nil); err != nil {
		c.Fatal(err)
	}
	return must(ds.Status(c.Context()))
}
