//go:build cgo

package sql

import (
	"os"
	"testing"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// The root package's format_test.go describes the sample.
func TestFormatVersion1ServesItsView(t *testing.T) {
	bucket := must(faulty.Load(t.Context(), os.DirFS("../../testdata/format-v1"))).Bucket(nil)
	s := must(NewSession([]Table{{"t", must(dataset.Open(t.Context(), "", dataset.Options{DataBucket: bucket}))}}, Options{}))
	defer s.close()
	l := &lake{TB: t}
	const query = "SELECT kind, count(*), sum(n) FROM t GROUP BY kind"
	says(t, l.rows(s, query), `["even",201,40210] ["odd",200,40000]`)
	says(t, l.explain(s, query), "view totals: used")
}
