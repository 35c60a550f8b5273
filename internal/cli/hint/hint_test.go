package hint

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/source"
)

const root = "../../.."

func TestRemediesAreWorded(t *testing.T) {
	for _, c := range []struct{ got, begins, holds string }{
		{Error(fmt.Errorf("a: %w", advice.With(advice.RaiseScanLimit, errors.New("b")))), "a: b; ", "--max-scan"},
		{Error(advice.BadSetting("date-order", "is odd")), "--date-order ", "is odd"},
		{Text(advice.Tag("stale", advice.Refresh)), "stale; ", "chunkdex refresh"},
	} {
		if !strings.HasPrefix(c.got, c.begins) || !strings.Contains(c.got, c.holds) {
			t.Errorf("got %q, want %q and then %q", c.got, c.begins, c.holds)
		}
	}
	if got := Text(advice.Tag("new", "from-a-later-release")); got != "new" {
		t.Errorf("an unknown code gave %q", got)
	}
}

func TestEveryCodeHasASentence(t *testing.T) {
	codes := 0
	eachNode(t, "internal/base/advice", func(_ token.Position, node ast.Node) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || fmt.Sprint(spec.Type) != "Code" {
			return
		}
		codes++
		if code := advice.Code(stringOf(spec.Values[0])); Append("fault", code) == "fault" {
			t.Errorf("%s has no sentence", code)
		}
	})
	if codes < len(sentences) {
		t.Errorf("found %d codes for %d sentences", codes, len(sentences))
	}
}

// A program that uses the SDK has no flags and no commands, so the library attaches an advice.Code instead.
func TestOnlyTheCommandLineNamesFlagsAndCommands(t *testing.T) {
	var commands []string
	eachNode(t, "internal/cli", func(_ token.Position, node ast.Node) {
		if field, ok := node.(*ast.KeyValueExpr); ok && fmt.Sprint(field.Key) == "Use" && stringOf(field.Value) != "" {
			commands = append(commands, strings.Fields(stringOf(field.Value))[0])
		}
	})
	if !slices.Contains(commands, "refresh") {
		t.Fatalf("the commands seem to be %q", commands)
	}
	// S3's directory buckets end in --x-s3 or --xa-s3, which are no flags.
	flagOrCommand := regexp.MustCompile(`(^|[^\w-])--[a-z]+(-[a-z]+)*($|[^\w-])|\bchunkdex (` + strings.Join(commands, "|") + `)\b`)
	exempt := regexp.MustCompile(`^(cmd|internal/(cli|httpapi|bench|testing))/`)
	sawException := false
	eachNode(t, ".", func(at token.Position, node ast.Node) {
		text := stringOf(node)
		switch {
		case exempt.MatchString(at.Filename) || !flagOrCommand.MatchString(text):
		case strings.Contains(text, "`aws "), strings.Contains(text, "`xz "): // another program's
		case text == source.NotSelected: // a released JSON key
			sawException = true
		default:
			t.Errorf("%s: %q names a flag or a command; attach an advice.Code instead", at, text)
		}
	})
	if !sawException {
		t.Error("the search missed source.NotSelected, so it may miss others")
	}
}

// stringOf returns the value of a string literal, or "" for any other node.
func stringOf(node ast.Node) string {
	literal, ok := node.(*ast.BasicLit)
	if !ok {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value)
	return text
}

// eachNode visits the syntax of the Go files under a folder of the module, tests aside.
func eachNode(t *testing.T, folder string, visit func(token.Position, ast.Node)) {
	t.Helper()
	files := token.NewFileSet()
	err := fs.WalkDir(os.DirFS(root), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			visit(files.Position(node.Pos()), node)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
