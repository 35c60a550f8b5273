package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chunkdex/chunkdex/internal/output"
)

// A style is the parameter of a terminal's colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	yellow style = "1;33"
	cyan   style = "36"
)

// A screen is what is known of where a stream goes.
type screen struct {
	width  int // 0 if it is not a terminal
	colour bool
}

func screenOf(w io.Writer) screen {
	width := output.TerminalWidth(w)
	// Windows' old console prints colour sequences as they are.
	able := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return screen{width, width > 0 && able && os.Getenv("NO_COLOR") == ""}
}

func (s screen) paint(st style, text string) string {
	if !s.colour || st == plain {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// A printer is standard output. It keeps its first error, so callers need not check.
type printer struct {
	screen
	w   io.Writer
	err error
}

func newPrinter(w io.Writer) *printer { return &printer{screen: screenOf(w), w: w} }

func (p *printer) Unwrap() io.Writer { return p.w }

func (p *printer) Write(b []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.w.Write(b)
	}
	return n, p.err
}

func (p *printer) pipeClosed() bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // Windows' own
	return errors.Is(p.err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(p.err, brokenPipe) || errors.Is(p.err, noData))
}

// line prints one line, whatever the arguments hold.
func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(p, output.Escape(fmt.Sprintf(format, args...)))
}

// heading begins a further section.
func (p *printer) heading(format string, args ...any) {
	fmt.Fprintf(p, "\n%s\n", p.paint(bold, output.Escape(fmt.Sprintf(format, args...))))
}

// json prints a value on one line.
func (p *printer) json(v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := p.Write(output.EscapeJSON(text.Bytes()))
	return err
}

// grid prints indented columns. layout has a letter for each: l or r for its alignment, or b for a bar.
func (p *printer) grid(layout string, rows [][]string) {
	columns := make([]output.GridColumn, len(layout))
	for i, letter := range layout {
		if columns[i].Right = letter == 'r'; letter == 'b' {
			columns[i].Paint = func(text string) string { return p.paint(cyan, text) }
		}
	}
	for _, row := range rows {
		for i := range row {
			row[i] = output.Escape(row[i])
			columns[i].Width = max(columns[i].Width, output.Width(row[i]))
		}
	}
	for _, row := range rows {
		_, _ = p.Write(output.AppendGridLine(nil, 2, columns, row))
	}
}

// bar draws a share of so many columns. Only nothing draws as nothing.
func bar(part, whole float64, columns int) string {
	if part <= 0 || whole <= 0 {
		return ""
	}
	eighths := max(int(min(part/whole, 1)*float64(8*columns)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func number[T int | int64](n T) string { return humanize.Comma(int64(n)) }

func count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	n, prefixes := float64(bytes)/1000, "kMGTPE"
	for n >= 999.95 {
		n, prefixes = n/1000, prefixes[1:]
	}
	return fmt.Sprintf("%.1f %cB", n, prefixes[0])
}

func elapsed(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 1))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func age(then time.Time) string {
	switch d := max(time.Since(then), 0); {
	case d < 2*time.Minute:
		return count(int(d.Seconds()), "second")
	case d < 2*time.Hour:
		return count(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return count(int(d.Hours()), "hour")
	default:
		return count(int(d.Hours()/24), "day")
	}
}

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339) }
