package cli_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chunkdex/chunkdex/internal/cli"
	"github.com/chunkdex/chunkdex/internal/output/parquetout"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"chunkdex": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/scripts",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "rows": rows, "write": write, "parquet": parquet, "copydir": copydir, "damage": damage,
			"capture": capture, "await": await, "mockaws": mockaws, "post": post,
		},
	})
}

// exits CODE ARG... runs chunkdex, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec("chunkdex", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

// rows LINE... checks that standard output is these lines, in any order.
func rows(ts *testscript.TestScript, _ bool, want []string) {
	got := strings.Split(ts.ReadFile("stdout"), "\n")
	got = slices.Sorted(slices.Values(got[:len(got)-1]))
	if slices.Sort(want); !slices.Equal(got, want) {
		ts.Fatalf("the lines are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func writeFile(ts *testscript.TestScript, name string, content []byte) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(name), content, 0o666))
}

func unescape(ts *testscript.TestScript, text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}

// write FILE TEXT writes a file. Both may have Go's escapes.
func write(ts *testscript.TestScript, _ bool, args []string) {
	writeFile(ts, unescape(ts, args[0]), []byte(unescape(ts, args[1])))
}

// parquet FILE TYPE VALUE... writes a file with the one column id.
func parquet(ts *testscript.TestScript, _ bool, args []string) {
	t := map[string]*value.Type{
		"uuid": {Kind: value.UUID}, "binary": {Kind: value.Binary}, "text": {Kind: value.Text},
		"int32": {Kind: value.Int, Bits: 32}, "int64": {Kind: value.Int, Bits: 64},
		"decimal9": {Kind: value.Decimal, Precision: 9, Scale: 2}, "decimal30": {Kind: value.Decimal, Precision: 30, Scale: 4},
	}[args[1]]
	var file bytes.Buffer
	w, err := parquetout.NewWriter(&file, []value.Field{{Name: "id", Type: t}})
	ts.Check(err)
	for _, text := range args[2:] {
		v := value.OfText(text)
		if t.Kind == value.UUID || t.Kind == value.Binary {
			content, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
			ts.Check(err)
			v = value.OfBytes(t.Kind, content)
		} else if _, ok := new(big.Rat).SetString(text); ok && t.Kind != value.Text {
			v = value.OfBytes(value.Decimal, []byte(text))
		}
		ts.Check(w.Write([]value.Value{v}))
	}
	ts.Check(w.Close())
	writeFile(ts, args[0], file.Bytes())
}

// copydir FROM TO copies a folder.
func copydir(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

// damage GLOB inverts every byte of the files that match.
func damage(ts *testscript.TestScript, _ bool, args []string) {
	names, _ := filepath.Glob(ts.MkAbs(args[0]))
	if len(names) == 0 {
		ts.Fatalf("no file matches %s", args[0])
	}
	for _, name := range names {
		content := []byte(ts.ReadFile(name))
		for i := range content {
			content[i] = ^content[i]
		}
		ts.Check(os.Remove(name))
		writeFile(ts, name, content)
	}
}

// await FILE TEXT waits until a file holds the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if content, _ := os.ReadFile(ts.MkAbs(args[0])); bytes.Contains(content, []byte(args[1])) {
			return
		}
	}
	ts.Fatalf("%s never held %q", args[0], args[1])
}

// capture NAME FILE BEFORE AFTER sets a variable to the text between the first BEFORE and the AFTER that follows.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	_, rest, _ := strings.Cut(ts.ReadFile(args[1]), args[2])
	text, _, found := strings.Cut(rest, args[3])
	if !found {
		ts.Fatalf("%s has no %s…%s", args[1], args[2], args[3])
	}
	ts.Setenv(args[0], text)
}

// mockaws STATUS CODE [KEY] points AWS_ENDPOINT_URL at a server that refuses every
// request or, given a key, every request but a listing of that one object.
func mockaws(ts *testscript.TestScript, _ bool, args []string) {
	status, err := strconv.Atoi(args[0])
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(args) > 2 && r.URL.Query().Has("list-type") {
			fmt.Fprintf(w, "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>%s</Key><ETag>1</ETag><Size>9</Size></Contents></ListBucketResult>", args[2])
			return
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused</Message></Error>", args[1])
	}))
	ts.Defer(server.Close)
	ts.Setenv("AWS_ENDPOINT_URL", server.URL)
}

// post URL TOKEN FILE sends a file, and prints the answer.
func post(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodPost, args[0], strings.NewReader(ts.ReadFile(args[2])))
	ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+args[1])
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	fmt.Fprintln(ts.Stdout(), response.Status)
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}
