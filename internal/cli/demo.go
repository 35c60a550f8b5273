package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/output"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Make a small lake, index it, and find one GUID",
		Long: `Write made-up web requests as Parquet, CSV and JSON, index them, find one GUID, and
show what the index saved. DIR must be new or empty; the default is a temporary folder.`,
		Example: `  chunkdex demo
  chunkdex demo ./lake`,
		Args: argumentsOfUse,
		RunE: func(command *cobra.Command, args []string) error {
			if a.index != "" {
				return usagef("the demo keeps its index in its own folder, and takes no --index")
			}
			return a.demo(command.Context(), strings.Join(args, ""))
		},
	}
}

func (a *app) demo(ctx context.Context, dir string) (err error) {
	if strings.Contains(dir, "://") {
		return usagef("the demo needs a local folder, not a URL")
	}
	temporary := dir == ""
	if temporary {
		if dir, err = os.MkdirTemp("", "chunkdex-demo-"); err != nil {
			return err
		}
	}
	if err := a.do(ctx, &job{label: "Writing"}, func(ctx context.Context) error { return makeLake(ctx, dir) }); err != nil {
		return err
	}
	a.out.line("Made-up web requests, as Parquet, CSV and JSON, are in %s", dir)
	command := demoCommandLine(dir)

	a.out.heading("$ %s", command("create", "--key request_id --key user_id --statistics status,latency_ms"))
	ds, err := chunkdex.Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	defer ds.Close()
	def := chunkdex.Definition{Keys: []string{"request_id", "user_id"}, Statistics: []string{"status", "latency_ms"}}
	err = a.refresh(call{ctx: ctx}, func(ctx context.Context, opts *chunkdex.RefreshOptions) (*chunkdex.RefreshResult, error) {
		return ds.Create(ctx, def, opts)
	})
	if err != nil {
		return err
	}

	id := demoID(demoRows*demoDays/2 + 1_234).String()
	a.out.heading("$ %s", command("lookup", id))
	if err := a.demoSaving(ctx, dir, id); err != nil {
		return err
	}

	a.out.heading("Try next")
	a.out.line("  %s", command("explain", id))
	a.out.line("  %s", command("lookup", `--key user_id 4242 --where "status = 200"`))
	a.out.line("  %s", command("stats", "latency_ms"))
	a.out.line("  %s", command("status", ""))
	if temporary {
		a.out.line("")
		a.out.line("Delete %s when you are done.", dir)
	}
	a.out.heading("Or search in a browser, at http://127.0.0.1:8080/#q=%s", id)
	a.out.line("  %s", command("serve", "--query"))
	return nil
}

// demoSaving finds the id with the index and without, each time with nothing cached.
func (a *app) demoSaving(ctx context.Context, dir, id string) error {
	measure := func(q chunkdex.Query, w io.Writer) (chunkdex.Cost, error) {
		ds, err := chunkdex.Open(ctx, dir, nil)
		if err != nil {
			return chunkdex.Cost{}, err
		}
		defer ds.Close()
		result := ds.Query(ctx, q)
		rows, err := result.Write(w, &chunkdex.WriteOptions{Format: output.Table})
		if err == nil && rows == 0 {
			err = errors.New("the demo's files have been changed; give a new folder")
		}
		return result.Summary().Cost, err
	}
	indexed, err := measure(chunkdex.Query{Values: []string{id}}, a.out)
	if err != nil {
		return err
	}
	// No index serves a pattern that begins with %.
	scan, err := measure(chunkdex.Query{Where: chunkdex.Like("request_id", "%"+id)}, io.Discard)
	if err != nil {
		return err
	}
	a.out.heading("The index read %.0f times fewer bytes than a scan", float64(scan.Bytes)/float64(indexed.Bytes))
	row := func(name string, cost chunkdex.Cost) []string {
		return []string{name, count(cost.Files, "file"), size(cost.Bytes), elapsed(cost.Time.Round(time.Millisecond)), bar(float64(cost.Bytes), float64(scan.Bytes), 30)}
	}
	a.out.grid("lrrrb", [][]string{row("scan", scan), row("index", indexed)})
	return nil
}

// demoCommandLine returns a way to spell commands on dir that can be pasted where the demo was run.
func demoCommandLine(dir string) func(name, rest string) string {
	program, data := shellWord(os.Args[0]), shellWord(dir)
	if strings.Contains(os.Args[0], "go-build") {
		program = "go run ./cmd/chunkdex"
	}
	if os.Getenv("CHUNKDEX_INDEX") != "" {
		data += " --index " + shellWord(filepath.Join(dir, "_chunkdex"))
	}
	return func(name, rest string) string {
		return strings.TrimSpace(fmt.Sprint(program, " ", name, " ", data, " ", rest))
	}
}

func shellWord(word string) string {
	if strings.HasPrefix(word, "-") {
		word = "./" + word
	}
	if !strings.ContainsAny(filepath.ToSlash(word), " \t\n'\"\\$`!&|;<>()[]{}*?#~") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
