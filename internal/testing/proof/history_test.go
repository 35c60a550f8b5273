package proof

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

const day = 24 * time.Hour

func versionsOf(ds *chunkdex.Dataset, l *lake) (versions []int64) {
	for commit, err := range ds.History(l.Context()) {
		check(err)
		versions = append(versions, commit.Version)
	}
	return versions
}

func TestThinnedHistory(t *testing.T) {
	scripted(t, "", func(l *lake) {
		ds, thin := l.open(nil), &chunkdex.VacuumOptions{Thin: true}
		var beforeDelete int64
		for i := range 40 { // ten days
			time.Sleep(6 * time.Hour)
			l.add(fmt.Sprint(i%3, ".csv"), i+1, 4)
			if i == 21 {
				beforeDelete = must(newestManifest(l)).Version
				must(ds.Delete(l.Context(), "tokens:message"))
			}
			must(ds.Vacuum(l.Context(), thin))
		}
		result := must(ds.Vacuum(l.Context(), thin))
		if len(result.Earlier) < 5 || len(result.Earlier) > 7 || !slices.Contains(result.Earlier, beforeDelete) {
			l.Fatalf("the checkpoints are %v, and the delete replaced %d", result.Earlier, beforeDelete)
		}
		versions := versionsOf(ds, l)
		if stored := l.objects(indexFolder + "manifests/"); len(stored) != len(versions) || len(versions) > 20 {
			l.Errorf("there are %d manifests for the versions %v", len(stored), versions)
		}
		for _, version := range versions {
			result := ds.Query(l.Context(), chunkdex.Query{At: version, Keys: []string{"id"}, Values: []string{"a.csv~1~0"}})
			if ids, err := idsOf(result.Rows()); len(ids) != 1 || err != nil {
				l.Errorf("version %d gives %v, %v", version, ids, err)
			}
		}
		if _, err := ds.Rollback(l.Context(), beforeDelete-1); !errors.Is(err, chunkdex.ErrNoVersion) {
			l.Errorf("a version between checkpoints gives %v", err)
		}
		must(ds.Restore(l.Context(), "tokens:message")) // its grace period is still seven days

		must(ds.Rollback(l.Context(), beforeDelete))
		must(ds.Vacuum(l.Context(), noGrace))
		l.expectRight(false)
		if status := must(ds.Status(l.Context())); status.Files != 6 || status.Changed.Count != 3 {
			l.Errorf("the rollback gave %+v", status)
		}
	})
}

func TestPurgeEndsCheckpoints(t *testing.T) {
	scripted(t, "", func(l *lake) {
		ds := l.open(nil)
		for i := range 5 {
			time.Sleep(day)
			l.add("k.csv", i+1, 4)
		}
		if result := must(ds.Vacuum(l.Context(), &chunkdex.VacuumOptions{Thin: true})); len(result.Earlier) == 0 {
			l.Fatal("there is no checkpoint")
		}
		must(ds.Purge(l.Context()))
		if versions, strays := versionsOf(ds, l), l.strays(); len(versions) != 1 || len(strays) > 0 {
			l.Errorf("a purge left the versions %v, and %q", versions, strays)
		}
	})
}
