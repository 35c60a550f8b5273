package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chunkdex/chunkdex"
)

// An interruption is work that a signal ended.
type interruption struct {
	signal syscall.Signal
	advice string
}

func (i *interruption) Error() string { return "interrupted: " + i.advice }

// A job is long work. It shows its progress on a terminal, and hears of Ctrl-C.
type job struct {
	label string
	// patient has the first signal only close stop. Otherwise it cancels the context.
	patient bool

	stop     chan struct{}
	progress atomic.Pointer[chunkdex.Progress]
	signal   syscall.Signal // the last that came; read after the work
}

// do runs work, and turns the error of work that was cancelled into an interruption.
func (a *app) do(ctx context.Context, j *job, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j.stop = make(chan struct{})
	signals, done := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	var watcher sync.WaitGroup
	watcher.Go(func() {
		began, ticks := time.Now(), time.Tick(200*time.Millisecond)
		for {
			select {
			case <-done:
				return
			case <-ticks:
				if a.log.width > 0 {
					a.log.show(j.describe(time.Since(began), a.log.width))
				}
			case s := <-signals:
				first := j.signal == 0
				if j.signal, _ = s.(syscall.Signal); first && j.patient {
					close(j.stop)
					a.log.note("Stopping: committing the files that are done. Ctrl-C again gives them up.")
				} else {
					cancel()
					signal.Stop(signals) // one more ends the process
				}
			}
		}
	})
	err := work(ctx)
	close(done)
	watcher.Wait()
	a.log.print("")
	if err != nil && ctx.Err() != nil {
		return &interruption{j.signal, "nothing is damaged; run the same command again to resume"}
	}
	return err
}

// wait is do for work that has a result and no measure of its progress.
func wait[T any](a *app, c call, label string, work func(context.Context) (T, error)) (result T, err error) {
	err = a.do(c.ctx, &job{label: label}, func(ctx context.Context) error {
		result, err = work(ctx)
		return err
	})
	return result, err
}

func (j *job) refreshOptions() *chunkdex.RefreshOptions {
	return &chunkdex.RefreshOptions{Stop: j.stop, Progress: func(p chunkdex.Progress) { j.progress.Store(&p) }}
}

func (j *job) describe(spent time.Duration, width int) string {
	p := j.progress.Load()
	if p == nil || p.TotalBytes == 0 {
		return fmt.Sprintf("%s %c %s", j.label, `|/-\`[spent/(200*time.Millisecond)%4], spent.Round(time.Second))
	}
	share := min(float64(p.Bytes)/float64(p.TotalBytes), 1)
	columns := min(max(width-70, 10), 40)
	line := fmt.Sprintf("%s │%-*s│ %3d%%  %s/%s  %s/s", j.label, columns, bar(share, 1, columns), int(100*share),
		number(p.Files), count(p.TotalFiles, "file"), size(int64(float64(p.Bytes)/spent.Seconds())))
	if spent > 2*time.Second && share > 0.001 && share < 1 {
		line += fmt.Sprintf("  %s left", time.Duration(float64(spent)*(1-share)/share).Round(time.Second))
	}
	return line
}
