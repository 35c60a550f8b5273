package sources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

const (
	hudiProperties = ".hoodie/hoodie.properties"
	hudiSchema     = `{"type":"record","name":"r","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"},{"name":"day","type":"int"}]}`
)

func newHudi(t *testing.T) *lake {
	l := newLake(t)
	l.put(hudiProperties, "hoodie.table.name=t\nhoodie.table.version=6\nhoodie.table.partition.fields=day\nhoodie.datasource.write.drop.partition.columns=true\n")
	return l
}

// commitHudi completes an instant that wrote some files and, if it is a replacecommit, replaced the file group b.
func (l *lake) commitHudi(instant string, files ...string) {
	var stats []string
	for _, name := range files {
		stats = append(stats, fmt.Sprintf(`{"path":%q,"fileSizeInBytes":%d}`, name, len(l.read(name))))
	}
	replaced := "{}"
	if strings.HasSuffix(instant, "replacecommit") {
		replaced = `{"day=2":["b"]}`
	}
	l.put(".hoodie/"+instant, fmt.Sprintf(`{"partitionToWriteStats":{"":[%s]},"partitionToReplaceFileIds":%s,"extraMetadata":{"schema":%q}}`,
		strings.Join(stats, ","), replaced, hudiSchema))
}

func TestHudiTimeline(t *testing.T) {
	l := newHudi(t)
	// The instants 010 and 020 have been archived, and 015 never ended.
	l.put("day=1/a_0-0-0_010.parquet", rowsOf(90, 90))
	l.put("day=1/a_0-0-0_020.parquet", rowsOf(0, 1))
	l.put("day=2/b_0-0-0_010.parquet", rowsOf(2, 3))
	l.put("day=2/b_0-0-0_015.parquet", rowsOf(91, 91))
	l.put(".hoodie/015.inflight", "")
	l.put("day=2/c_0-0-0_030.parquet", rowsOf(4, 4))
	l.put("day=2/c_0-0-1_030.parquet", rowsOf(92, 92)) // a task's other attempt
	l.put(".hoodie/metadata/files/m_0-0-0_010.parquet", rowsOf(93, 93))
	l.commitHudi("030.commit", "day=2/c_0-0-0_030.parquet")
	l.create(byName)
	l.wantIDs("true", 0, 1, 2, 3, 4)
	l.wantIDs("day = 1", 0, 1)

	l.put(".hoodie/040.commit.requested", "")
	l.put("day=1/a_0-0-0_040.parquet", rowsOf(1, 1))
	l.wantIDs("day = 1", 0, 1)
	l.commitHudi("040.commit", "day=1/a_0-0-0_040.parquet")
	l.commitHudi("050.replacecommit")
	ops, _ := l.watch(func() { must(gathered(l.warm.Query(t.Context(), where("true")).Rows())) })
	for _, op := range ops {
		if op.Kind == faulty.List && !strings.HasPrefix(op.Name, ".hoodie/") && !strings.HasPrefix(op.Name, "_chunkdex/") {
			t.Errorf("new commits led to a listing of %q", op.Name)
		}
	}
	l.wantIDs("true", 1, 4)
	l.refresh(1)

	l.remove(".hoodie/050.replacecommit") // a restore
	l.wantIDs("true", 1, 2, 3, 4)
}

func TestHudiTablesThatAreRefused(t *testing.T) {
	for setting, words := range map[string]string{
		"hoodie.table.type=MERGE_ON_READ": "merge-on-read", "hoodie.table.version=10": "table version 10",
		`hoodie.bootstrap.base.path=s3\://b/t`: "bootstrapped", "hoodie.table.base.file.format=HFILE": "HFILE",
	} {
		l := newHudi(t)
		l.put("a_0-0-0_010.parquet", rowsOf(0, 1))
		l.commitHudi("010.commit", "a_0-0-0_010.parquet")
		l.create(byName)
		l.put(hudiProperties, l.read(hudiProperties)+setting)
		l.wantRefusal(values("n1"), words)
	}
}
