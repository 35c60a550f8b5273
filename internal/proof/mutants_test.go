package proof

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each mutant takes one safeguard out of the commit, and the simulation must notice.
func TestSimulationCatchesMutants(t *testing.T) {
	if !slow {
		t.Skip("set CHUNKDEX_SLOW to build and run the mutants")
	}
	const readBack = "stored, readErr := l.read(ctx, nameOf(next.Version))"
	source := must(filepath.Abs("../../manifest/commit.go"))
	original := string(must(os.ReadFile(source)))
	finding := regexp.MustCompile(`the simulation found a fault.*\n.*FAULT.*`)
	for _, mutant := range []struct{ name, old, new string }{
		{"a refused write is taken as won", readBack, "if refused { return nil }; " + readBack},
		{"a refused write is taken as lost", readBack, "if refused { return ErrConflict }; " + readBack},
		{"objects below the fence are admitted", "return base >= m.Fence", "return true"},
		{"nothing is checked after the write", "err := l.confirm(ctx, next);", "err := error(nil);"},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			if strings.Count(original, mutant.old) != 1 {
				t.Fatalf("%s no longer has %q once", source, mutant.old)
			}
			dir := t.TempDir()
			mutated, overlay := filepath.Join(dir, "commit.go"), filepath.Join(dir, "overlay.json")
			check(os.WriteFile(mutated, []byte(strings.Replace(original, mutant.old, mutant.new, 1)), 0o666))
			check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{source: mutated}})), 0o666))
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "^TestSimulation$", ".", "-seeds", "1000").CombinedOutput()
			if !finding.Match(output) {
				t.Fatalf("the mutant was not caught:\n%s", output)
			}
			t.Logf("%s", finding.Find(output))
		})
	}
}
