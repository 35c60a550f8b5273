package proof

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const readBack = "stored, readErr := l.read(ctx, nameOf(next.Version))"

// Each mutant puts a return before one safeguard in manifest/commit.go.
var mutants = []struct{ name, before, when, result string }{
	{"a refused write is taken as won", readBack, "refused", "nil"},
	{"a refused write is taken as lost", readBack, "refused", "ErrConflict"},
	{"objects below the fence are admitted", "return base >= m.Fence", "true", "true"},
	{"nothing is checked after the write", "name := nameOf(next.Version)", "true", "nil"},
}

// The mutants exist only in an overlay. One build holds them all, and a variable chooses.
func TestSimulationCatchesMutants(t *testing.T) {
	if !slow {
		t.Skip("set CHUNKDEX_SLOW to build and run the mutants")
	}
	source := must(filepath.Abs("../../../manifest/commit.go"))
	text := strings.Replace(string(must(os.ReadFile(source))), "import (", `import ("os"`, 1)
	for _, m := range mutants {
		if strings.Count(text, m.before) != 1 {
			t.Fatalf("%s no longer has %q once", source, m.before)
		}
		text = strings.Replace(text, m.before, fmt.Sprintf(`if os.Getenv("MUTANT") == %q && %s { return %s }; %s`, m.name, m.when, m.result, m.before), 1)
	}
	dir := t.TempDir()
	mutated, overlay, program := filepath.Join(dir, "commit.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	check(os.WriteFile(mutated, []byte(text), 0o666))
	check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{source: mutated}})), 0o666))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	finding := regexp.MustCompile(`the simulation found a fault.*\n.*FAULT.*`)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Setenv("MUTANT", m.name)
			output, _ := exec.CommandContext(t.Context(), program, "-test.run", "^TestSimulation$", "-test.timeout", "5m", "-seeds", "1000").CombinedOutput()
			if !finding.Match(output) {
				t.Fatalf("the mutant was not caught:\n%s", output)
			}
			t.Logf("%s", finding.Find(output))
		})
	}
}
