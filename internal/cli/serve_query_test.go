package cli

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chunkdex/chunkdex/internal/httpapi"
)

func TestTheServiceTakesEveryFlag(t *testing.T) {
	a := &app{}
	for _, command := range []*cobra.Command{a.lookupCommand(), a.locateCommand(), a.explainCommand()} {
		notOverHTTP := []string{"values-from", "format", "raw", "json"}
		if command.Name() == "locate" {
			notOverHTTP = append(notOverHTTP, "per-value") // which it refuses
		}
		members := httpapi.Members(command.Name())
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if slices.Contains(members, strings.ReplaceAll(flag.Name, "-", "_")) == slices.Contains(notOverHTTP, flag.Name) {
				t.Errorf("%s --%s: the service has %q", command.Name(), flag.Name, members)
			}
		})
	}
}

func TestQueriesNeedATokenOfTheirOwnBeyondLoopback(t *testing.T) {
	for _, c := range []struct{ address, token, refusal string }{
		{"127.0.0.1", "", ""}, {"0.0.0.0", "own", ""}, {"0.0.0.0", "", "set CHUNKDEX_QUERY_TOKEN"}, {"127.0.0.1", "events\n", "the events' token"},
	} {
		t.Setenv("CHUNKDEX_QUERY_TOKEN", c.token)
		s := (&app{log: newConsole(io.Discard)}).queryFlags(&cobra.Command{})
		s.on = true
		newHandler, err := s.open(call{ctx: t.Context(), data: t.TempDir()}, "events")
		if err == nil {
			_, err = newHandler(&net.TCPAddr{IP: net.ParseIP(c.address), Port: 8080}) // which does not listen
		}
		if s.close(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
