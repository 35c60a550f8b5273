package chunkdex

import (
	"context"
	"errors"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/dataset/verify"
)

// VerifyOptions say how much is verified.
type VerifyOptions struct {
	// Data also scans the files, and compares their rows with what every index holds of them.
	Data bool
}

// A VerifyResult tells what was verified.
type VerifyResult struct {
	Version        int64
	Objects, Bytes int64 // of the index
	Files, Rows    int64 // compared with a scan
	// Changed counts the files that were not compared, since they have changed or gone.
	Changed int64
	// Unchecked has a line for each other thing that could not be compared with
	// the files, such as a view.
	Unchecked string
}

// Verify reads every object of the last hundred versions, and checks every
// checksum and reference. If it finds damage it returns an error that wraps
// [ErrCorrupt] and has a line for each damaged object. opts may be nil.
func (ds *Dataset) Verify(ctx context.Context, opts *VerifyOptions) (*VerifyResult, error) {
	d := ds.d.Uncached()
	return dataset.WithLatest(ctx, d, func(s *dataset.Snapshot) (*VerifyResult, error) {
		report, err := verify.Index(ctx, d, s.Manifest)
		if err == nil && len(report.Damage) == 0 && orDefault(opts).Data {
			err = verify.Data(ctx, d, s, report)
		}
		if err != nil {
			return nil, err
		}
		for _, damage := range report.Damage {
			err = errors.Join(err, damage.Err)
		}
		if err != nil {
			return nil, err
		}
		return &VerifyResult{s.Version, report.Objects, report.Bytes, report.Files, report.Rows, report.Changed, strings.Join(report.Unchecked(), "\n")}, nil
	})
}
