//go:build unix

package cli

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

func TestInterruptStopsAndThenCancels(t *testing.T) {
	for twice, want := range map[bool]string{false: "are committed; run the same command", true: "nothing is damaged; run the same command"} {
		a := quietApp()
		var said strings.Builder
		a.log = newConsole(&said)
		err := a.refresh(call{ctx: t.Context()}, func(ctx context.Context, opts *chunkdex.RefreshOptions) (*chunkdex.RefreshResult, error) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
			if <-opts.Stop; ctx.Err() != nil {
				t.Error("the first signal cancelled the work")
			}
			if twice {
				_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
				<-ctx.Done()
			}
			return &chunkdex.RefreshResult{Unfinished: true}, ctx.Err()
		})
		if code := a.exitCode(nil, err); code != 130 || !strings.Contains(said.String(), want) {
			t.Errorf("exited with %d after %q, want 130 after %q", code, said.String(), want)
		}
	}
}

func TestProgressBar(t *testing.T) {
	j := &job{label: "Indexing"}
	j.refreshOptions().Progress(chunkdex.Progress{Files: 1, TotalFiles: 4, Bytes: 5e6, TotalBytes: 10e6})
	if got, want := j.describe(5*time.Second, 80), "Indexing │█████     │  50%  1/4 files  1.0 MB/s  5s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
