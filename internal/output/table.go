package output

import (
	"bufio"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// A page of rows is measured before it is printed.
	pageRows  = 1000
	pageBytes = 4 << 20
	// maxPadded keeps one huge cell from widening every row. It sticks out instead.
	maxPadded = 500

	gap  = "  "
	null = "NULL"
)

var numbers = value.KindsOf(value.Int, value.Uint, value.Float32, value.Float64, value.Decimal, value.Numeral)

type cell struct {
	place int
	text  string
}

// A tableSink prints pages of aligned rows, under a new heading whenever the
// columns have grown. No cell is shortened: once a table is wider than its
// terminal, each row becomes a block with a line for each column.
type tableSink struct {
	out       *bufio.Writer
	columns   *columns
	room      int                                // 0 for no limit
	highlight func(column, text string) [][2]int // may be nil

	page    [][]cell
	size    int
	layout  []tableColumn
	printed []tableColumn // as of the last heading
	begun   bool
	scratch []byte
	grid    []GridColumn
}

type tableColumn struct {
	name   string
	width  int
	number bool
	text   bool
}

func (t *tableSink) write(places []int, values []value.Value) error {
	for _, name := range t.columns.names[len(t.layout):] {
		name = Escape(name)
		t.layout = append(t.layout, tableColumn{name: name, width: Width(name)})
	}
	row := make([]cell, len(values))
	for i, v := range values {
		column := &t.layout[places[i]]
		row[i] = cell{places[i], null}
		if !v.IsNull() {
			t.scratch = v.AppendText(t.scratch[:0])
			row[i].text = string(appendEscaped(nil, t.scratch, false))
			column.text = column.text || !numbers.Has(v.Kind())
			column.number = !column.text
		}
		column.width = max(column.width, min(Width(row[i].text), max(maxPadded, t.room+1)))
		t.size += len(row[i].text) + 32
	}
	if t.page = append(t.page, row); len(t.page) < pageRows && t.size < pageBytes {
		return nil
	}
	return t.flush()
}

func (t *tableSink) flush() error {
	if len(t.page) == 0 {
		return nil
	}
	total := len(gap) * (len(t.layout) - 1)
	for _, column := range t.layout {
		total += column.width
	}
	if t.room > 0 && total > t.room && len(t.layout) > 1 {
		t.printBlocks()
	} else {
		t.printGrid()
	}
	t.page, t.size = nil, 0
	return t.out.Flush()
}

func (t *tableSink) separate() {
	if t.begun {
		_ = t.out.WriteByte('\n')
	}
	t.begun = true
}

func (t *tableSink) printGrid() {
	line := make([]string, len(t.layout))
	if !slices.Equal(t.layout, t.printed) {
		t.separate()
		t.printed = slices.Clone(t.layout)
		rules := make([]string, len(t.layout))
		for i, column := range t.layout {
			line[i], rules[i] = column.name, strings.Repeat("─", column.width)
		}
		t.printLine(t.layout, line, nil)
		t.printLine(t.layout, rules, nil)
	}
	for _, row := range t.page {
		clear(line)
		for _, c := range row {
			line[c.place] = c.text
		}
		t.printLine(t.layout, line, t.columns.names)
	}
}

func (t *tableSink) printBlocks() {
	layout := make([]tableColumn, 2)
	for _, column := range t.layout {
		layout[0].width = max(layout[0].width, min(Width(column.name), t.room/2))
	}
	for _, row := range t.page {
		t.separate()
		for _, c := range row {
			t.printLine(layout, []string{t.layout[c.place].name, c.text}, []string{"", t.columns.names[c.place]})
		}
	}
}

// printLine highlights the cells that have the name of a column. It leaves errors to the buffer, which keeps them for the flush.
func (t *tableSink) printLine(layout []tableColumn, cells, names []string) {
	t.grid = t.grid[:0]
	for i, column := range layout {
		t.grid = append(t.grid, GridColumn{Width: column.width, Right: column.number})
		if t.highlight != nil && names != nil && names[i] != "" {
			t.grid[i].Paint = func(text string) string { return painted(text, t.highlight(names[i], text)) }
		}
	}
	t.scratch = AppendGridLine(t.scratch[:0], 0, t.grid, cells)
	_, _ = t.out.Write(t.scratch)
}

// painted returns text with its spans in bold red, as grep shows a match.
func painted(text string, spans [][2]int) string {
	var b strings.Builder
	done := 0
	for _, span := range spans {
		b.WriteString(text[done:span[0]] + "\x1b[1;31m" + text[span[0]:span[1]] + "\x1b[0m")
		done = span[1]
	}
	return b.String() + text[done:]
}

// A GridColumn says how a column of text is laid out.
type GridColumn struct {
	Width int
	Right bool                     // aligned
	Paint func(text string) string // may be nil; adds what takes no room, such as colour
}

// AppendGridLine appends one line of escaped cells, with no spaces at its end.
func AppendGridLine(line []byte, indent int, columns []GridColumn, cells []string) []byte {
	owed := indent
	for i, text := range cells {
		padding := max(columns[i].Width-Width(text), 0)
		if columns[i].Right {
			owed, padding = owed+padding, 0
		}
		if text != "" {
			if columns[i].Paint != nil {
				text = columns[i].Paint(text)
			}
			line, owed = append(append(line, strings.Repeat(" ", owed)...), text...), 0
		}
		owed += padding + len(gap)
	}
	return append(line, '\n')
}

func (t *tableSink) finish() error { return t.flush() }
