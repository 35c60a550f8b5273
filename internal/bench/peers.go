package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
)

var (
	//go:embed peer_duckdb.py
	duckdbScript string
	//go:embed peer_lance.py
	lanceScript string
)

// A peer is a Python process that prints a line when it is ready, and answers each line with one.
type peer struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.Writer
	answers *bufio.Scanner
	stop    func()
}

func startPeer(t *testing.T, python, script string, env []string, args ...string) *peer {
	p := &peer{t: t, cmd: exec.Command(python, append([]string{"-u", "-c", script}, args...)...)}
	p.cmd.Env, p.cmd.Stderr = env, os.Stderr
	in, err := p.cmd.StdinPipe()
	check(t, err)
	out, err := p.cmd.StdoutPipe()
	check(t, err)
	check(t, p.cmd.Start())
	p.in, p.answers = in, bufio.NewScanner(out)
	p.stop = sync.OnceFunc(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	})
	t.Cleanup(p.stop)
	p.answer()
	return p
}

func (p *peer) answer() string {
	if !p.answers.Scan() {
		p.t.Fatalf("%s ended without an answer", p.cmd.Path)
	}
	return p.answers.Text()
}

func (p *peer) ask(line string) string {
	_, err := fmt.Fprintln(p.in, line)
	check(p.t, err)
	return p.answer()
}

// lookup expects the number of cells that were found.
func (p *peer) lookup(id string) {
	if cells := p.ask(id); cells != strconv.Itoa(logColumns) {
		p.t.Fatalf("%s found %s cells for %s, not one whole row", p.cmd.Path, cells, id)
	}
}

// peerEngine leaves the start of Python and its imports out of a cold lookup.
func (s *stage) peerEngine(name string, start func() *peer) engine {
	return engine{
		name: name,
		cold: func(id string) sample {
			p := start()
			defer p.stop()
			return s.measure(func() { p.lookup(id) })
		},
		connect: func() func(string) { return start().lookup },
	}
}

func (s *stage) duckdb(python string) engine {
	return s.peerEngine("DuckDB", func() *peer { return startPeer(s.t, python, duckdbScript, s.delayedEnv, s.url("")) })
}

// lance leaves the copy into Lance's own format out of the build.
func (s *stage) lance(python string) engine {
	const suffix = ".lance"
	start := func(env []string) *peer { return startPeer(s.t, python, lanceScript, env, s.url(suffix), s.local) }
	e := s.peerEngine("Lance", func() *peer { return start(s.delayedEnv) })
	e.build = func() (sample, int64) {
		s.remove(suffix)
		copier := start(s.directEnv)
		copier.ask("copy")
		copier.stop()
		p := start(s.delayedEnv)
		defer p.stop()
		built := s.measure(func() { p.ask("index") })
		built.peak = peakMemory(p.cmd.Process.Pid)
		return built, s.size(suffix + "/_indices")
	}
	return e
}
