package output

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A csvSink writes a header and then rows. NULL is nothing, and empty text is "".
type csvSink struct {
	out         *bufio.Writer
	columns     *columns
	declared    func() ([]value.Field, error)
	raw, escape bool

	held       *heldRows // until the columns are known
	begun      bool
	row        []value.Value
	line, text []byte
}

func (c *csvSink) write(places []int, values []value.Value) error {
	if !c.columns.fixed {
		return c.held.add(places, values)
	}
	return c.print(places, values)
}

func (c *csvSink) print(places []int, values []value.Value) error {
	c.begin()
	c.row = c.columns.spread(c.row, places, values)
	return c.printLine(c.row)
}

// begin writes the header once. It leaves errors to the buffer, which keeps them.
func (c *csvSink) begin() {
	if c.begun || len(c.columns.names) == 0 {
		return
	}
	c.begun = true
	header := make([]value.Value, len(c.columns.names))
	for i, name := range c.columns.names {
		header[i] = value.OfText(name)
	}
	_ = c.printLine(header)
}

func (c *csvSink) printLine(row []value.Value) error {
	c.line = c.line[:0]
	for i, v := range row {
		if i > 0 {
			c.line = append(c.line, ',')
		}
		if !v.IsNull() {
			c.appendCell(v)
		}
	}
	c.line = append(c.line, '\n')
	_, err := c.out.Write(c.line)
	return err
}

func (c *csvSink) appendCell(v value.Value) {
	c.text = v.AppendText(append(c.text[:0], '\''))
	text := c.text[1:]
	if !c.raw && isFormula(text, v.Kind()) {
		text = c.text
	}
	if c.escape {
		text = appendEscaped(nil, text, false)
	}
	// Some spreadsheets split at semicolons or tabs, where a formula could then begin.
	if len(text) > 0 && text[0] != ' ' && text[len(text)-1] != ' ' && !bytes.ContainsAny(text, ",\"\r\n;\t") {
		c.line = append(c.line, text...)
		return
	}
	c.line = append(append(append(c.line, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

func isFormula(text []byte, kind value.Kind) bool {
	text = bytes.TrimLeft(text, " \n") // which an import may trim
	if len(text) == 0 || strings.IndexByte("=+-@\t\r", text[0]) < 0 {
		return false
	}
	return !numbers.Has(kind) || text[len(text)-1] > '9' // -Infinity
}

func (c *csvSink) finish() error {
	if c.columns.rows == 0 && !c.columns.fixed {
		fields, err := c.declared()
		if err != nil {
			return err
		}
		c.columns.declare(fields)
	}
	c.begin()
	return c.held.each(c.print)
}

func (c *csvSink) flush() error { return nil }
