package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/output"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status DATA",
		Short: "Show the indexes, and the files that are new, changed, gone or unreadable",
		Example: `  chunkdex status s3://logs/app/
  chunkdex status s3://logs/app/ --json | jq .new.count`,
	}
	asJSON := jsonFlag(command)
	return a.onData(command, func(c call) error {
		status, err := wait(a, c, "Listing", func(ctx context.Context) (*chunkdex.Status, error) { return c.ds.Status(ctx) })
		if err != nil {
			return err
		}
		defer a.log.warn(status.Warnings...)
		if *asJSON {
			return a.out.json(status)
		}
		a.printIndex(status)
		a.printFiles(status)
		return nil
	})
}

func (a *app) printIndex(s *chunkdex.Status) {
	a.out.line("Data     %s", s.Data)
	a.out.line("Index    %s (%s)", s.Index, size(s.IndexBytes))
	a.out.line("Version  %d, committed %s ago (%s)", s.Version, age(s.Committed), instant(s.Committed))
	a.out.line("Holds    %s (%s), %s, %s", count(s.Files, "file"), size(s.DataBytes), count(s.Rows, "row"), count(s.Chunks, "chunk"))
	if len(s.Only) > 0 {
		a.out.line("Only     %s", strings.Join(s.Only, "  "))
	}
	if len(s.Skip) > 0 {
		a.out.line("Skip     %s", strings.Join(s.Skip, "  "))
	}

	a.out.heading("Indexes")
	var rows [][]string
	for _, index := range s.Indexes {
		state := index.State
		if state == "behind" {
			state += " by " + count(index.Lacking, "file")
		}
		about := cmp.Or(strings.Join(strings.Fields(index.Query), " "), strings.Join(index.Columns, ", "))
		if index.Name == index.Kind+":"+about {
			about = ""
		} else if index.Name != index.Kind {
			about = index.Kind + ": " + about
		}
		rows = append(rows, []string{index.Name, state, size(index.Bytes), about})
	}
	a.out.grid("llrl", rows)

	a.out.heading("Segments: %s", number(len(s.Segments)))
	rows = nil
	for _, segment := range s.Segments {
		rows = append(rows, []string{segment.ID, count(segment.Files, "file"), count(segment.Rows, "row"), size(segment.Bytes), ""})
		if segment.DeadFiles > 0 {
			rows[len(rows)-1][4] = count(segment.DeadFiles, "dropped file") + " to compact"
		}
	}
	a.out.grid("lrrrl", rows)
}

func (a *app) printFiles(s *chunkdex.Status) {
	section := func(title string, total int64, lines []string) {
		if total > 0 {
			a.out.heading("%s: %s", title, count(total, "file"))
		}
		for _, line := range lines {
			a.out.line("  %s", line)
		}
	}
	files := func(title string, l chunkdex.FileList) { section(title, l.Count, advice.FirstFew(l.Names, l.Count)) }
	files("New", s.New)
	files("Changed", s.Changed)
	files("Gone", s.Gone)
	section("Unreadable", int64(len(s.Unreadable)), problemLines(s.Unreadable))
	section("Not sorted", int64(len(s.Unsorted)), problemLines(s.Unsorted))
	for _, reason := range slices.Sorted(maps.Keys(s.Skipped)) {
		files("Skipped ("+reason+")", s.Skipped[reason])
	}
	a.out.line("")
	behind := slices.ContainsFunc(s.Indexes, func(index chunkdex.IndexStatus) bool { return index.State == "behind" })
	switch {
	case behind || s.New.Count+s.Changed.Count+s.Gone.Count > 0:
		a.out.line("Lookups scan what the index lacks. `chunkdex refresh` brings it up to date.")
	case len(s.Unreadable) > 0:
		a.out.line("Answers are incomplete until the unreadable files are mended, or left out with `chunkdex create --skip`.")
	default:
		a.out.line("The index is up to date.")
	}
}

func (a *app) historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "history DATA",
		Short: "List the versions of the index, newest first",
		Example: `  chunkdex history s3://logs/app/
  chunkdex history s3://logs/app/ --json | head -1`,
	}
	asJSON := jsonFlag(command)
	return a.onData(command, func(c call) error {
		const page = 1000
		header := []string{"version", "time", "files", "rows", "segments", "operation"}
		var rows [][]string
		flush := func() {
			if len(rows) > 0 {
				a.out.grid("rlrrrl", append([][]string{header}, rows...))
			}
			rows = nil
		}
		defer flush()
		for commit, err := range c.ds.History(c.ctx) {
			if err == nil && *asJSON {
				err = a.out.json(commit)
			} else if err == nil {
				rows = append(rows, []string{
					strconv.FormatInt(commit.Version, 10), instant(commit.Time), number(commit.Files), number(commit.Rows),
					number(commit.Segments), strings.TrimSpace(commit.Operation + " " + commit.Detail),
				})
			}
			if len(rows) == page {
				flush()
			}
			if err := cmp.Or(err, a.out.err); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *app) inspectCommand() *cobra.Command {
	return a.onData(&cobra.Command{
		Use:   "inspect DATA [VERSION|SEGMENT]",
		Short: "Print a manifest or a segment as JSON",
		Long: `Print the newest manifest, that of a VERSION, or a SEGMENT by the id that status shows.
The JSON is for people to read, and its shape may change.`,
		Example: `  chunkdex inspect ./lake
  chunkdex inspect ./lake 2
  chunkdex inspect ./lake "$(chunkdex status ./lake --json | jq -r '.segments[0].id')"`,
	}, func(c call) error {
		text, err := c.ds.Inspect(c.ctx, strings.Join(c.args, ""))
		if err == nil {
			_, err = fmt.Fprintf(a.out, "%s\n", output.EscapeJSON(text))
		}
		return err
	})
}
