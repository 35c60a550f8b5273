package localstack_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
)

func TestMinIOWebhook(t *testing.T) {
	setting(t, "CHUNKDEX_MINIO", "the minio program")
	setting(t, "CHUNKDEX_BIN", "the chunkdex program")
	port := freePort(t)
	stack := triggertest.Start(t, []string{"MINIO_PORT=" + port, "SERVE_PORT=" + freePort(t), "CHUNKDEX_KEYS="}, "./up")
	triggertest.Await(t, "the stack", func() bool { return strings.Contains(stack.Output(), "Ctrl-C") })

	(&storetest.Server{Endpoint: "http://127.0.0.1:" + port}).Setenv(t)
	folder := triggertest.OpenFolder(t, "s3://data/", "")
	awaitRows := func(id string, want int) {
		triggertest.Await(t, id, func() bool {
			rows, err := folder.Count(folder.Open(), id)
			return rows == want && err == nil && len(folder.Pending()) == 0
		})
	}
	const name = "dt=2025/a b+c%41é.csv"
	folder.Upload(name, "first")
	awaitRows("first", 1)
	folder.Upload(name, "second")
	awaitRows("second", 1)
	folder.Delete(name)
	awaitRows("second", 0)

	// The commands that it prints work as they stand, but for how long a busy machine takes.
	var commands []string
	_, advice, _ := strings.Cut(stack.Output(), "try:")
	for line := range strings.Lines(advice) {
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "sleep 2; "); ok {
			commands = append(commands, "for _ in $(seq 60); do "+command+" && break; sleep 1; done")
		} else if strings.HasPrefix(line, "  ") {
			commands = append(commands, command)
		}
	}
	if output := run(t, ".", nil, "bash", "-ec", strings.Join(commands, "\n")); !strings.Contains(string(output), `"status":"200"`) {
		t.Errorf("%q printed %s", commands, output)
	}

	if code := stack.Stop(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
	if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
		t.Error("MinIO was left running", conn.Close())
	}
	if _, err := os.Stat(filepath.Dir(strings.TrimPrefix(commands[0], ". "))); err == nil {
		t.Error("the stack's files were left behind")
	}
}
