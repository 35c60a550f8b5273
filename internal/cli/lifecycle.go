package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chunkdex/chunkdex"
)

func (a *app) compactCommand() *cobra.Command {
	return a.onData(&cobra.Command{
		Use:     "compact DATA",
		Short:   "Merge the index's segments, so that lookups take fewer requests",
		Long:    "Merge small segments and drop what was deleted. No data file is read.",
		Example: "  chunkdex compact s3://logs/app/",
	}, func(c call) error {
		done, err := wait(a, c, "Compacting", func(ctx context.Context) (*chunkdex.CompactResult, error) { return c.ds.Compact(ctx, nil) })
		if err != nil {
			return err
		}
		summary := "Nothing to compact."
		if done.SegmentsBefore != done.SegmentsAfter || done.BytesBefore != done.BytesAfter {
			summary = fmt.Sprintf("Compacted %s (%s) into %d (%s).", count(done.SegmentsBefore, "segment"), size(done.BytesBefore), done.SegmentsAfter, size(done.BytesAfter))
		}
		a.out.line("%s The index is at version %d.", summary, done.Version)
		return nil
	})
}

func (a *app) vacuumCommand() *cobra.Command {
	var opts chunkdex.VacuumOptions
	command := &cobra.Command{
		Use:   "vacuum DATA",
		Short: "Expire old versions, and delete the index objects that only they need",
		Long: `Expire the versions and deleted indexes that are past the grace period, and delete what
no other version needs. Only objects that chunkdex wrote are ever deleted.`,
		Example: `  chunkdex vacuum s3://logs/app/ --dry-run
  chunkdex vacuum s3://logs/app/ --older-than 30d
  chunkdex vacuum s3://logs/app/ --older-than 0s`,
	}
	once(command, &opts.OlderThan, "older-than", keepingZero(parseDuration), "keep the versions of the last `DURATION` (default 7d)")
	command.Flags().BoolVar(&opts.Thin, "thin", false, "beyond six hours, keep only a version every day or two, and those before changes of definitions")
	command.Flags().BoolVar(&opts.DryRun, "dry-run", false, "list what would be deleted, and change nothing")
	return a.onData(command, func(c call) error {
		done, err := wait(a, c, "Vacuuming", func(ctx context.Context) (*chunkdex.VacuumResult, error) { return c.ds.Vacuum(ctx, &opts) })
		if err == nil {
			a.printVacuum(done, opts.DryRun)
		}
		return err
	})
}

func (a *app) printVacuum(done *chunkdex.VacuumResult, dryRun bool) {
	verb := "Deleted"
	if dryRun {
		verb = "Would delete"
		for _, uri := range done.Objects {
			a.out.line("%s", uri)
		}
	}
	earlier := ""
	if len(done.Earlier) > 0 {
		earlier = ", and " + count(len(done.Earlier), "earlier one")
	}
	a.out.line("%s %s (%s), keeping the versions from %d on%s.", verb, count(len(done.Objects), "object"), size(done.Bytes), done.Oldest, earlier)
	if len(done.Indexes) > 0 {
		a.out.line("%s for good: %s.", verb, strings.Join(done.Indexes, ", "))
	}
}

func (a *app) purgeCommand() *cobra.Command {
	return a.onData(&cobra.Command{
		Use:   "purge DATA",
		Short: "Remove every trace of deleted files from the index, history included",
		Long: `For erasure: refresh, rewrite every index object that a deleted or overwritten file
touched, and expire all history at once. A bucket that keeps old versions of its
objects still holds what was deleted.`,
		Example: `  aws s3 rm s3://logs/app/2026-01-05.jsonl
  chunkdex purge s3://logs/app/`,
	}, func(c call) error {
		done, err := wait(a, c, "Purging", c.ds.Purge)
		if err == nil {
			a.printVacuum(done, false)
		}
		return err
	})
}

func (a *app) verifyCommand() *cobra.Command {
	var opts chunkdex.VerifyOptions
	command := &cobra.Command{
		Use:   "verify DATA",
		Short: "Check the index's checksums and structure",
		Long:  "Check every checksum and reference. Damage is named, with exit code 2.",
		Example: `  chunkdex verify s3://logs/app/
  chunkdex verify s3://logs/app/ --data`,
	}
	command.Flags().BoolVar(&opts.Data, "data", false, "also scan the files, and compare them with the index")
	return a.onData(command, func(c call) error {
		done, err := wait(a, c, "Verifying", func(ctx context.Context) (*chunkdex.VerifyResult, error) { return c.ds.Verify(ctx, &opts) })
		if errors.Is(err, chunkdex.ErrCorrupt) && !strings.Contains(err.Error(), "refresh --full") {
			err = fmt.Errorf("%w\n`chunkdex refresh --full` repairs the index", err)
		}
		if err != nil {
			return err
		}
		a.out.line("Version %d is sound: checked %s (%s).", done.Version, count(done.Objects, "object"), size(done.Bytes))
		if opts.Data {
			a.out.line("It agrees with a scan of %s (%s).", count(done.Files, "file"), count(done.Rows, "row"))
		}
		for line := range strings.Lines(done.Unchecked) {
			a.log.warn("not compared with the files: " + strings.TrimSpace(line))
		}
		if done.Changed > 0 {
			a.log.warn(count(done.Changed, "file") + " changed or went, and could not be compared; run `chunkdex refresh`")
		}
		return nil
	})
}

// onVersion completes a command that makes one small commit.
func (a *app) onVersion(command *cobra.Command, summary string, commit func(call) (int64, error)) *cobra.Command {
	return a.onData(command, func(c call) error {
		version, err := commit(c)
		if err == nil {
			a.out.line(summary+" The index is at version %d.", c.args[0], version)
		}
		return err
	})
}

func (a *app) deleteCommand() *cobra.Command {
	return a.onVersion(&cobra.Command{
		Use:   "delete DATA NAME",
		Short: "Stop using and extending one index",
		Long: `Delete the index of this NAME, as status lists it; a column's name serves if only one
index is on it. restore undoes this until a vacuum has passed. No data file is touched.`,
		Example: `  chunkdex delete ./lake key:user_id
  chunkdex delete ./lake user_id`,
	}, "Deleted %s; `chunkdex restore` brings it back.", func(c call) (int64, error) { return c.ds.Delete(c.ctx, c.args[0]) })
}

func (a *app) restoreCommand() *cobra.Command {
	return a.onVersion(&cobra.Command{
		Use:     "restore DATA NAME",
		Short:   "Bring a deleted index back",
		Long:    "Bring a deleted index back. Lookups scan the files that it has missed, until a refresh.",
		Example: "  chunkdex restore ./lake key:user_id",
	}, "Restored %s.", func(c call) (int64, error) { return c.ds.Restore(c.ctx, c.args[0]) })
}

func (a *app) rollbackCommand() *cobra.Command {
	return a.onVersion(&cobra.Command{
		Use:   "rollback DATA VERSION",
		Short: "Commit a new version that is the same as an earlier one",
		Example: `  chunkdex history ./lake
  chunkdex rollback ./lake 2`,
	}, "Rolled back to version %s.", func(c call) (int64, error) {
		version, err := parseVersion(c.args[0])
		if err != nil {
			return 0, usagef("%q is not a VERSION: %w", c.args[0], err)
		}
		return c.ds.Rollback(c.ctx, version)
	})
}
