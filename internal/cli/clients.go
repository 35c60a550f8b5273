package cli

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
)

// clientCommands are the plumbing under python/ and spark/. Each reads its request, as JSON, from standard input.
func (a *app) clientCommands() []*cobra.Command {
	return []*cobra.Command{a.callCommand(), a.ruleOutCommand()}
}

func readRequest(command *cobra.Command, request any) error {
	decoder := json.NewDecoder(command.InOrStdin())
	decoder.DisallowUnknownFields() // A newer client must not be half understood.
	if err := decoder.Decode(request); err != nil {
		return fmt.Errorf("reading the request from standard input: %w", err)
	}
	return nil
}

// A commandLine is a command with its arguments, which can be of any number and hold any text.
type commandLine struct {
	Command string
	Args    []string
	Flags   map[string]flagValues
}

// flagValues is a flag's text as it would be typed, or a list.
type flagValues struct {
	Text *string
	List []string
}

func (a *app) callCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "call",
		Short:   "Run the command that standard input describes",
		Example: `  echo '{"command":"lookup","args":["lake","42"],"flags":{"limit":{"text":"1"},"select":{"list":["id","ts"]}}}' | chunkdex call`,
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var line commandLine
			if err := readRequest(command, &line); err != nil {
				return err
			}
			root := a.rootCommand()
			called, _, err := root.Find([]string{line.Command})
			if err != nil {
				return err
			}
			root.SetArgs(line.arguments(called))
			return childExit(a.exitCode(root.ExecuteC()))
		},
	}
}

func (line commandLine) arguments(command *cobra.Command) []string {
	args := []string{line.Command}
	for _, name := range slices.Sorted(maps.Keys(line.Flags)) {
		for _, text := range line.Flags[name].spelled(command.Flag(name)) {
			args = append(args, "--"+name+"="+text)
		}
	}
	args = append(args, "--")
	for _, arg := range line.Args {
		args = append(args, protected+arg) // It is taken off again, so an argument's own is kept.
	}
	return args
}

// spelled returns the text of each use of a flag, which is nil if the command has no such flag.
func (v flagValues) spelled(flag *pflag.Flag) []string {
	switch {
	case v.Text != nil && flag != nil && flag.Value.Type() == "bool" && *v.Text == flag.DefValue:
		return nil // Some flags are refused together, whatever their values.
	case v.Text != nil:
		return []string{*v.Text}
	case flag == nil:
		return []string{""}
	}
	if placeholder, _ := pflag.UnquoteUsage(flag); !strings.Contains(placeholder, ",") || len(v.List) == 0 {
		return v.List
	}
	var joined bytes.Buffer // for a flag of the form COL,COL
	_ = csv.NewWriter(&joined).WriteAll([][]string{v.List})
	return []string{strings.TrimSuffix(joined.String(), "\n")}
}

func (a *app) ruleOutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rule-out DATA",
		Short: "Print the files that another engine need not read",
		Long: `Print, as JSON, the files in which the index shows that a filter is true of no row, each
as the listing has it now. Any other file must be read. "folder" narrows the listing.`,
		Example: `  echo '{"folder":"2026/","filter":{"column":["id"],"type":"text","op":"in","values":["a1"]}}' | chunkdex rule-out lake`,
		Hidden:  true,
		Args:    argumentsOfUse,
		RunE: func(command *cobra.Command, args []string) error {
			var request struct {
				Folder string
				Filter query.Filter
			}
			if err := readRequest(command, &request); err != nil {
				return err
			}
			options := dataset.Options{Index: cmp.Or(a.index, os.Getenv("CHUNKDEX_INDEX")), Logger: a.logger(slog.LevelWarn)}
			d, err := dataset.Open(command.Context(), args[0], options)
			if err != nil {
				return err
			}
			defer d.Close()
			objects, err := (&query.Engine{Dataset: d}).RuledOut(command.Context(), request.Folder, request.Filter)
			if err != nil {
				return err
			}
			files := make([]ruledOutFile, len(objects))
			for i, o := range objects {
				files[i] = ruledOutFile{o.Name, o.Size, o.Version, o.Modified.UnixMilli()}
			}
			return a.out.json(map[string]any{"index": d.Index.URL(""), "files": files})
		},
	}
}

type ruledOutFile struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Version  string `json:"version"`
	Modified int64  `json:"modified_ms"`
}
