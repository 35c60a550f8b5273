package cli

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/output"
)

// A console is standard error. All that it prints is escaped. It is safe for concurrent use.
type console struct {
	screen
	mu    sync.Mutex
	w     io.Writer
	shown int // the width of the progress line that is on the screen
}

func newConsole(w io.Writer) *console { return &console{screen: screenOf(w), w: w} }

func (c *console) Write(p []byte) (int, error) {
	c.print(output.EscapeLines(string(p)))
	return len(p), nil
}

func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown > 0 {
		text, c.shown = "\r"+strings.Repeat(" ", c.shown)+"\r"+text, 0
	}
	fmt.Fprint(c.w, text)
}

// show replaces the progress line.
func (c *console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const echo = len("^C") // which the terminal may have put after it
	runes := []rune(line)
	runes = runes[:min(len(runes), max(output.TerminalWidth(c.w)-echo-1, 0))]
	fmt.Fprint(c.w, "\r"+string(runes)+strings.Repeat(" ", max(c.shown-echo-len(runes), 0)))
	c.shown = max(c.shown, len(runes)+echo)
}

func (c *console) note(format string, args ...any) {
	c.print(output.Escape(fmt.Sprintf(format, args...)) + "\n")
}

// say prints a message under a label such as "warning".
func (c *console) say(label, format string, args ...any) {
	st := yellow
	if label == "error" {
		st = red
	}
	c.print("chunkdex: " + c.paint(st, label+":") + " " + output.EscapeLines(fmt.Sprintf(format, args...)) + "\n")
}

func (c *console) warn(warnings ...string) {
	for _, warning := range advice.FirstFew(warnings, int64(len(warnings))) {
		c.say("warning", "%s", output.Escape(hint.Text(warning)))
	}
}

func (c *console) problems(label, message string, files []chunkdex.FileProblem) {
	if len(files) > 0 {
		c.say(label, "%s", message)
	}
	for _, line := range problemLines(files) {
		c.note("  %s", line)
	}
}

func problemLines(files []chunkdex.FileProblem) (lines []string) {
	for _, file := range files {
		lines = append(lines, file.URI+": "+hint.Append(file.Reason, advice.Code(file.Code)))
	}
	return advice.FirstFew(lines, int64(len(files)))
}

func (a *app) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(a.log, &slog.HandlerOptions{Level: level}))
}
