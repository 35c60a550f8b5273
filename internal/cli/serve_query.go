package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/httpapi"
)

// A queryService is what --query adds to serve.
type queryService struct {
	app     *app
	command *cobra.Command
	on      bool
	limits  httpapi.Limits
	ds      *chunkdex.Dataset
}

func (a *app) queryFlags(command *cobra.Command) *queryService {
	s := &queryService{app: a, command: command}
	command.Long += `

With --query, also answer lookups at POST /v1/lookup, and serve a search page at /. Callers
need the bearer token in $CHUNKDEX_QUERY_TOKEN, which may be unset only on loopback.
Queries only read, and need no index.`
	command.Example += "\n  chunkdex serve ./lake --query"
	command.Flags().BoolVar(&s.on, "query", false, "answer queries over HTTP, and serve the search page")
	for _, setting := range s.limits.Settings() {
		once(command, new(bool), setting.Name, func(text string) (bool, error) { return true, setting.Set(text) }, setting.Usage)
	}
	return s
}

// open returns what makes the handler once the address is known, or nil without --query.
func (s *queryService) open(c call, eventsToken string) (func(*net.TCPAddr) (http.Handler, error), error) {
	if !s.on {
		for _, setting := range s.limits.Settings() {
			if s.command.Flags().Changed(setting.Name) {
				return nil, usagef("--%s limits queries, so it needs --query", setting.Name)
			}
		}
		return nil, nil
	}
	token := strings.TrimSpace(os.Getenv("CHUNKDEX_QUERY_TOKEN")) // a header cannot carry a secret file's last newline
	if token != "" && token == strings.TrimSpace(eventsToken) {
		return nil, errors.New("CHUNKDEX_QUERY_TOKEN is the events' token, which must not read data; give it another")
	}
	// A handle of their own keeps queries from waiting behind the requests of indexing.
	var err error
	s.ds, err = chunkdex.Open(c.ctx, c.data, &chunkdex.Options{
		Index: cmp.Or(s.app.index, os.Getenv("CHUNKDEX_INDEX")), MaxStaleness: s.limits.Staleness, Logger: s.app.logger(slog.LevelWarn),
	})
	return func(address *net.TCPAddr) (http.Handler, error) {
		if token == "" && !address.IP.IsLoopback() {
			return nil, fmt.Errorf("other machines could reach %s, so queries need a bearer token; set CHUNKDEX_QUERY_TOKEN", address)
		}
		s.app.log.note("Search at http://%s/", browsable(address))
		return httpapi.New(s.ds, httpapi.Options{Token: token, Limits: s.limits, Logger: s.app.logger(slog.LevelInfo)}), nil
	}, err
}

func (s *queryService) close() {
	if s.ds != nil {
		_ = s.ds.Close() // it has only read
	}
}

func browsable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("localhost:%d", address.Port)
	}
	return address.String()
}
