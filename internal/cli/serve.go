package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/trigger"
)

func (a *app) serveCommand() *cobra.Command {
	var opts trigger.ServeOptions
	command := &cobra.Command{
		Use:   "serve DATA",
		Short: "Index uploads as their notifications arrive over HTTP, and answer queries",
		Long: `Take bucket notifications, such as MinIO's webhook sends, at POST /events, and answer
GET /healthz. It takes the flags of create, and makes the indexes that they and
$CHUNKDEX_DEFINITION name if those never existed. With --maintain it also refreshes, compacts
and vacuums. On SIGTERM or Ctrl-C, the requests in hand are finished.`,
		Example: `  chunkdex serve s3://logs/app/ --key request_id --maintain 1h
  CHUNKDEX_TOKEN=secret chunkdex serve s3://logs/app/ --listen :8080`,
	}
	once(command, &opts.Listen, "listen", parseText, "the `ADDR` to listen on (default 127.0.0.1:8080)")
	once(command, &opts.Token, "token", parseText, "the bearer `TOKEN` that events must have, needed beyond loopback (default $CHUNKDEX_TOKEN)")
	once(command, &opts.Maintain, "maintain", func(text string) (time.Duration, error) {
		interval, err := parseDuration(text)
		if err == nil && interval <= 0 {
			err = errors.New("give the time between runs, such as 1h")
		}
		return interval, err
	}, "refresh, compact and vacuum at the start, and then every `DURATION`")
	definition := definitionFlags(command)
	queries := a.queryFlags(command)
	return a.onData(command, func(c call) error {
		def, err := definition()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process
		if !reflect.DeepEqual(def, chunkdex.Definition{Tuning: map[string]string{}}) {
			if err := c.ds.Ensure(ctx, def); err != nil {
				return err
			}
		}
		opts.Token, opts.Logger = cmp.Or(opts.Token, os.Getenv("CHUNKDEX_TOKEN")), a.logger(slog.LevelInfo)
		if opts.Queries, err = queries.open(c, opts.Token); err != nil {
			return err
		}
		defer queries.close()
		opts.Ready = func(address string) { a.log.note("Listening on http://%s/events", address) }
		return trigger.Serve(ctx, c.ds, opts)
	})
}
