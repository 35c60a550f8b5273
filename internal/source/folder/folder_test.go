package folder

import (
	"testing"

	"github.com/chunkdex/chunkdex/internal/source"
)

func TestNotData(t *testing.T) {
	for name, want := range map[string]string{
		"000000_0": "", "_day=1/x": "", "a/../b": "", "metadata/rows.json": "", "my_file": "",
		"a/_SUCCESS": source.Marker, "a_$folder$": source.Marker, "q.csv.metadata": source.Marker, ".part-0.crc": source.Checksum,
		"_temporary/0/x": source.Staging, ".hive-staging_1/day=1/x": source.Staging, "sub/_chunkdex/latest.manifest": source.Staging,
		"_delta_log/0.json": source.DeltaLog, ".hoodie/1.commit": source.HudiLog, "t/metadata/v1.metadata.json": source.IcebergLog,
	} {
		if got := Open(nil).NotData(name); got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}
