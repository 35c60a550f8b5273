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

const commitFile, additionFile = "manifest/commit.go", "internal/indexer/addition.go"

// Each mutant puts a return before one safeguard.
var mutants = []struct{ name, file, before, when, result string }{
	{"a refused write is taken as won", commitFile, readBack, "refused", "nil"},
	{"a refused write is taken as lost", commitFile, readBack, "refused", "ErrConflict"},
	{"objects below the fence are admitted", commitFile, "return base >= m.Fence", "true", "true"},
	{"nothing is checked after the write", commitFile, "name := nameOf(next.Version)", "true", "nil"},
	{"an added index is taken to cover unread files", additionFile, "return unread, context.Cause(scanCtx)", "true", "nil, context.Cause(scanCtx)"},
}

// The mutants exist only in an overlay. One build holds them all, and a variable chooses.
func TestSimulationCatchesMutants(t *testing.T) {
	if !slow {
		t.Skip("set CHUNKDEX_SLOW to build and run the mutants")
	}
	texts := map[string]string{}
	for _, m := range mutants {
		source := must(filepath.Abs("../../../" + m.file))
		if texts[source] == "" {
			texts[source] = strings.Replace(string(must(os.ReadFile(source))), "import (", `import ("os"`, 1)
		}
		if strings.Count(texts[source], m.before) != 1 {
			t.Fatalf("%s no longer has %q once", source, m.before)
		}
		mutation := fmt.Sprintf(`if os.Getenv("MUTANT") == %q && %s { return %s }; %s`, m.name, m.when, m.result, m.before)
		texts[source] = strings.Replace(texts[source], m.before, mutation, 1)
	}
	dir, mutated := t.TempDir(), map[string]string{}
	for source, text := range texts {
		mutated[source] = filepath.Join(dir, filepath.Base(source))
		check(os.WriteFile(mutated[source], []byte(text), 0o666))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": mutated})), 0o666))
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
