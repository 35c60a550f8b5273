//go:build cgo

// Package duck runs an embedded DuckDB on chunkdex's values. It uses the C
// bindings directly, because database/sql's driver moves one cell at a time.
package duck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A DB is a database in memory with one connection, for one goroutine.
type DB struct {
	// Scratch is a folder that Close removes.
	Scratch string

	database   capi.Database
	connection capi.Connection

	mu      sync.Mutex
	sources []Source
	failure error // of a source, in the statement that is running
}

// Open returns a database whose time zone is UTC, and which never loads an extension by itself.
func Open(ctx context.Context) (*DB, error) {
	scratch, err := os.MkdirTemp("", "chunkdex-sql-")
	if err != nil {
		return nil, err
	}
	db := &DB{Scratch: scratch}
	if err := db.open(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	return db, nil
}

func (db *DB) open(ctx context.Context) error {
	var config capi.Config
	capi.CreateConfig(&config)
	defer capi.DestroyConfig(&config)
	for name, setting := range map[string]string{
		"autoinstall_known_extensions": "false", "autoload_known_extensions": "false", "temp_directory": db.Scratch,
	} {
		if capi.SetConfig(config, name, setting) != capi.StateSuccess {
			return fmt.Errorf("it has no setting %s", name)
		}
	}
	var message string
	if capi.OpenExt("", &db.database, config, &message) != capi.StateSuccess {
		return errors.New(message)
	}
	if capi.Connect(db.database, &db.connection) != capi.StateSuccess || !db.registerScan() {
		return errors.New("it refused a connection")
	}
	// That optimizer makes some averages a sum over a count, so their last bit would depend on the plan.
	return db.Exec(ctx, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET disabled_optimizers = 'aggregate_function_rewriter'")
}

// Close frees the database.
func (db *DB) Close() {
	capi.Disconnect(&db.connection)
	capi.Close(&db.database)
	db.Discard()
}

// Discard removes the database's files.
func (db *DB) Discard() { _ = os.RemoveAll(db.Scratch) }

// Name quotes an identifier.
func Name(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Text quotes a string literal.
func Text(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A Sink takes a result: its columns, then its rows. A row is valid only during the call.
type Sink interface {
	Columns([]value.Field) error
	Row([]value.Value) error
}

// Table is a Sink that keeps everything.
type Table struct {
	Fields []value.Field
	Rows   [][]value.Value
}

// Columns begins a result, and drops any earlier one.
func (t *Table) Columns(fields []value.Field) error {
	t.Fields, t.Rows = fields, nil
	return nil
}

// Row keeps a copy of a row.
func (t *Table) Row(row []value.Value) error {
	kept := make([]value.Value, len(row))
	for i, v := range row {
		kept[i] = v.Clone()
	}
	t.Rows = append(t.Rows, kept)
	return nil
}

// Exec runs statements and drops their results.
func (db *DB) Exec(ctx context.Context, text string) error { return db.Query(ctx, text, nil) }

// All returns the whole result of a query.
func (db *DB) All(ctx context.Context, text string) (*Table, error) {
	t := &Table{}
	return t, db.Query(ctx, text, t)
}

func (db *DB) extract(text string, into *capi.ExtractedStatements) (capi.IdxT, error) {
	if strings.ContainsRune(text, 0) {
		return 0, errors.New("SQL cannot hold a NUL byte; write chr(0)")
	}
	if !utf8.ValidString(text) {
		return 0, errors.New("SQL must be UTF-8")
	}
	count := capi.ExtractStatements(db.connection, text, into)
	if message := capi.ExtractStatementsError(*into); count == 0 && message != "" {
		return 0, errors.New(message)
	}
	return count, nil
}

// Check returns the text's first mistake of syntax.
func (db *DB) Check(text string) error {
	var statements capi.ExtractedStatements
	defer capi.DestroyExtracted(&statements)
	_, err := db.extract(text, &statements)
	return err
}

// Query runs statements, and streams the rows of those that have any to sink.
func (db *DB) Query(ctx context.Context, text string, sink Sink) error {
	var statements capi.ExtractedStatements
	defer capi.DestroyExtracted(&statements)
	count, err := db.extract(text, &statements)
	if err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		capi.Interrupt(db.connection)
		close(interrupted)
	})
	defer func() {
		if !stop() {
			<-interrupted
		}
	}()
	for i := range count {
		if err := db.run(ctx, statements, i, sink); err != nil {
			return db.cause(ctx, err)
		}
	}
	return nil
}

// cause prefers the Go error that DuckDB's message was made from.
func (db *DB) cause(ctx context.Context, err error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	failure := db.failure
	switch db.failure = nil; {
	case ctx.Err() != nil:
		return ctx.Err()
	case failure != nil && strings.Contains(err.Error(), cText(failure)):
		return failure
	}
	return err
}

func (db *DB) run(ctx context.Context, statements capi.ExtractedStatements, i capi.IdxT, sink Sink) error {
	var prepared capi.PreparedStatement
	defer capi.DestroyPrepare(&prepared)
	if capi.PrepareExtractedStatement(db.connection, statements, i, &prepared) != capi.StateSuccess {
		return errors.New(capi.PrepareError(prepared))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	execute := capi.ExecutePrepared
	if sink != nil && capi.PreparedStatementType(prepared) == capi.StatementTypeSelect {
		execute = capi.ExecutePreparedStreaming // deprecated, but its successor is not in the C API yet
	}
	var result capi.Result
	defer capi.DestroyResult(&result)
	if execute(prepared, &result) != capi.StateSuccess {
		return errors.New(capi.ResultError(&result))
	}
	if sink == nil || capi.ResultReturnType(result) != capi.ResultTypeQueryResult {
		return nil
	}
	return readResult(ctx, &result, sink)
}

// A Column describes one column of a query.
type Column struct {
	Name string
	SQL  string // its type, as DuckDB writes it
}

// Describe binds a query without running it.
func (db *DB) Describe(ctx context.Context, query string) ([]Column, error) {
	described, err := db.All(ctx, "DESCRIBE "+query)
	if err != nil {
		return nil, err
	}
	columns := make([]Column, len(described.Rows))
	for i, row := range described.Rows {
		columns[i] = Column{row[0].String(), row[1].String()}
	}
	return columns, nil
}
