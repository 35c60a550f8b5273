//go:build cgo

package duck

/*
#include <stdint.h>
#include <stdlib.h>

void chunkdexBind(void *);
void chunkdexInit(void *);
void chunkdexFill(void *, void *);
void chunkdexEnd(void *);
*/
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// ScanFunction is the table function that reads the Source with a given number.
const ScanFunction = "chunkdex_scan"

// A Source is a table that Go supplies.
type Source interface {
	Fields() []value.Field
	EstimatedRows() int64
	// Open may be called many times, from any thread. columns index Fields.
	Open(columns []int) Stream
}

// A Stream is one reading of a Source.
type Stream interface {
	// Next calls take with a sealed chunk and the place in it of each column that
	// was asked for, or does not call it at the end. It is called from many threads.
	Next(take func(c *Chunk, places []int)) error
	Close()
}

// Add returns the number by which ScanFunction reads a source.
func (db *DB) Add(source Source) int {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.sources = append(db.sources, source)
	return len(db.sources) - 1
}

// boxed returns C memory that holds a handle, for DuckDB to keep and then free.
func boxed(h cgo.Handle) unsafe.Pointer {
	box := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(box) = h
	return box
}

func unboxed[T any](box unsafe.Pointer) T { return (*cgo.Handle)(box).Value().(T) }

func (db *DB) registerScan() bool {
	function, number := capi.CreateTableFunction(), capi.CreateLogicalType(capi.TypeBigInt)
	defer capi.DestroyTableFunction(&function)
	defer capi.DestroyLogicalType(&number)
	capi.TableFunctionSetName(function, ScanFunction)
	capi.TableFunctionAddParameter(function, number)
	capi.TableFunctionSetExtraInfo(function, boxed(cgo.NewHandle(db)), C.chunkdexEnd)
	capi.TableFunctionSupportsProjectionPushdown(function, true)
	capi.TableFunctionSetBind(function, C.chunkdexBind)
	capi.TableFunctionSetInit(function, C.chunkdexInit)
	capi.TableFunctionSetFunction(function, C.chunkdexFill)
	return capi.RegisterTableFunction(db.connection, function) == capi.StateSuccess
}

//export chunkdexBind
func chunkdexBind(pointer unsafe.Pointer) {
	info := capi.BindInfo{Ptr: pointer}
	db, argument := unboxed[*DB](capi.BindGetExtraInfo(info)), capi.BindGetParameter(info, 0)
	defer capi.DestroyValue(&argument)
	db.mu.Lock()
	defer db.mu.Unlock()
	number := capi.GetInt64(argument)
	if number < 0 || number >= int64(len(db.sources)) {
		capi.BindSetError(info, cText(fmt.Errorf("there is no scan %d; select from a table by its name", number)))
		return
	}
	source := db.sources[number]
	for _, field := range source.Fields() {
		logical := logicalType(field.Type)
		capi.BindAddResultColumn(info, field.Name, logical)
		capi.DestroyLogicalType(&logical)
	}
	capi.BindSetCardinality(info, capi.IdxT(max(source.EstimatedRows(), 1)), false)
	capi.BindSetBindData(info, boxed(cgo.NewHandle(source)), C.chunkdexEnd)
}

// A reading is a stream with the places of its columns in DuckDB's output.
type reading struct {
	Stream
	outputs []capi.IdxT
}

//export chunkdexInit
func chunkdexInit(pointer unsafe.Pointer) {
	info := capi.InitInfo{Ptr: pointer}
	source, r := unboxed[Source](capi.InitGetBindData(info)), &reading{}
	var columns []int
	for i := range capi.InitGetColumnCount(info) {
		// A query that needs no column may ask for a virtual one, and never reads it.
		if column := capi.InitGetColumnIndex(info, i); column < capi.IdxT(len(source.Fields())) {
			columns, r.outputs = append(columns, int(column)), append(r.outputs, i)
		}
	}
	r.Stream = source.Open(columns)
	capi.InitSetMaxThreads(info, capi.IdxT(runtime.NumCPU()))
	capi.InitSetInitData(info, boxed(cgo.NewHandle(r)), C.chunkdexEnd)
}

//export chunkdexFill
func chunkdexFill(pointer, chunk unsafe.Pointer) {
	info, output := capi.FunctionInfo{Ptr: pointer}, capi.DataChunk{Ptr: chunk}
	r := unboxed[*reading](capi.FunctionGetInitData(info))
	err := r.Next(func(c *Chunk, places []int) {
		for i, place := range places {
			capi.VectorReferenceVector(capi.DataChunkGetVector(output, r.outputs[i]), c.Columns[place].vector)
		}
		capi.DataChunkSetSize(output, capi.IdxT(c.Rows))
	})
	if err != nil {
		db := unboxed[*DB](capi.FunctionGetExtraInfo(info))
		db.mu.Lock()
		defer db.mu.Unlock()
		db.failure = err
		capi.FunctionSetError(info, cText(err))
	}
}

//export chunkdexEnd
func chunkdexEnd(box unsafe.Pointer) {
	h := *(*cgo.Handle)(box)
	if r, ok := h.Value().(*reading); ok {
		r.Close()
	}
	h.Delete()
	C.free(box)
}
