// These tests run each whole chain from an upload to a lookup, with the programs that are deployed.
// Each skips unless the environment names its tools; .ci/cloud installs them and sets it.
package localstack_test

import (
	"archive/zip"
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

func setting(t *testing.T, name, meaning string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skipf("set %s to %s to run this", name, meaning)
	}
	return os.Getenv(name)
}

// run returns what a command prints.
func run(t *testing.T, dir string, env []string, command ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", command, err, output[max(0, len(output)-2000):], &stderr)
	}
	return output
}

// unpack returns the folder that an archive was unpacked in.
func unpack(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	check(t, err)
	defer archive.Close()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive))
	return filepath.Clean(dir)
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func awaitPort(t *testing.T, port string) {
	t.Helper()
	triggertest.Await(t, "a server to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
}

// post returns the body of a reply, which must be 200.
func post(t *testing.T, url string, header http.Header, body []byte) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	check(t, err)
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	var reply bytes.Buffer
	if _, err := reply.ReadFrom(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %v", resp.Status, &reply, err)
	}
	return reply.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
