//go:build cgo

package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/chunkdex/chunkdex/internal/output"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A printer writes one result after another.
type printer struct {
	to      io.Writer
	options output.Options
	writer  *output.Writer // of the latest result
}

// check refuses a format before any work is done.
func (p *printer) check() error {
	w, err := output.New(p.to, p.options)
	if err == nil {
		w.Abort()
	}
	return err
}

func (p *printer) Columns(fields []value.Field) (err error) {
	if p.writer != nil && p.options.Format == output.Parquet {
		return errors.New("a Parquet file holds one result, and the script has several")
	}
	p.options.Fields = fields
	p.writer, err = output.New(p.to, p.options)
	return err
}

// Row prints a JSON string as its text, without the quotes.
func (p *printer) Row(row []value.Value) error {
	for i, v := range row {
		if v.Kind() == value.JSON && p.options.Format != output.Parquet && bytes.HasPrefix(v.Bytes(), []byte(`"`)) {
			row[i] = value.OfJSON(v.Bytes())
		}
	}
	return p.writer.WriteValues(row)
}

func (p *printer) End() error { return p.writer.Close() }

func (p *printer) abort() {
	if p.writer != nil {
		p.writer.Abort()
	}
}
