package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/trigger"
)

func (a *app) serveCommand() *cobra.Command {
	var def chunkdex.Definition
	var opts trigger.ServeOptions
	command := &cobra.Command{
		Use:   "serve DATA",
		Short: "Index uploads as their notifications arrive over HTTP, and answer queries",
		Long: `Take bucket notifications, such as MinIO's webhook sends, at POST /events, and answer
GET /healthz. The indexes that --key, --tokens, $CHUNKDEX_KEYS and $CHUNKDEX_TOKENS name
are made if they never existed. On SIGTERM or Ctrl-C, the requests in hand are finished.`,
		Example: `  chunkdex serve s3://logs/app/ --key request_id
  CHUNKDEX_TOKEN=secret chunkdex serve s3://logs/app/ --listen :8080`,
	}
	once(command, &opts.Listen, "listen", parseText, "the `ADDR` to listen on (default 127.0.0.1:8080)")
	once(command, &opts.Token, "token", parseText, "the bearer `TOKEN` that events must have, needed beyond loopback (default $CHUNKDEX_TOKEN)")
	keyFlags(command, &def)
	queries := a.queryFlags(command)
	return a.onData(command, func(c call) (err error) {
		ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process
		if def.Keys != nil || def.Tokens != nil {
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
