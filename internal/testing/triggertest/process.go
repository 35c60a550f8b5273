package triggertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Process runs until its test ends.
type Process struct {
	Exited chan struct{} // closed when it has
	cmd    *exec.Cmd
	log    string // the file that takes its output
}

// Start runs a command with env added to the environment, and logs its last output if the test fails.
func Start(t testing.TB, env []string, command ...string) *Process {
	t.Helper()
	p := &Process{Exited: make(chan struct{}), cmd: exec.Command(command[0], command[1:]...), log: filepath.Join(t.TempDir(), "output")}
	log, err := os.Create(p.log)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), env...), log, log
	if err := errors.Join(err, p.cmd.Start(), log.Close()); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.Exited)
	}()
	t.Cleanup(func() {
		p.Stop()
		if output := p.Output(); t.Failed() {
			t.Logf("%s:\n%s", command[0], output[max(0, len(output)-2000):])
		}
	})
	return p
}

// Stop ends the process, kills it if it lingers, and returns its exit code.
// It does not use SIGINT, which a shell's background jobs ignore.
func (p *Process) Stop() int {
	patience := 10 * time.Second
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		patience = 0
	}
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.Exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process with no warning.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.Exited
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log) // Start made it
	return string(output)
}

// Batch wraps notifications as Lambda delivers them from SQS. Their ids count from "0".
func Batch(bodies ...string) string {
	records := make([]string, len(bodies))
	for i, body := range bodies {
		records[i] = fmt.Sprintf(`{"eventSource":"aws:sqs","messageId":"%d","body":%q}`, i, body)
	}
	return `{"Records":[` + strings.Join(records, ",") + `]}`
}
