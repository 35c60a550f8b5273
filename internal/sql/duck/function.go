//go:build cgo

package duck

/*
void chunkdexCall(void *, void *, void *);
void chunkdexEnd(void *);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"slices"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Function is a scalar function that Go supplies. Its arguments may have any
// type, and it is NULL if any of them is.
type Function struct {
	Name      string
	Arguments int
	Result    *value.Type
	// Start returns what computes the results of one chunk, on one thread. The arguments are valid only during a call.
	Start func() func(arguments []value.Value) value.Value
}

// Define makes a function known.
func (db *DB) Define(f Function) error {
	function, anything, result := capi.CreateScalarFunction(), capi.CreateLogicalType(capi.TypeAny), logicalType(f.Result)
	defer capi.DestroyScalarFunction(&function)
	defer capi.DestroyLogicalType(&anything)
	defer capi.DestroyLogicalType(&result)
	capi.ScalarFunctionSetName(function, f.Name)
	for range f.Arguments {
		capi.ScalarFunctionAddParameter(function, anything)
	}
	capi.ScalarFunctionSetReturnType(function, result)
	capi.ScalarFunctionSetExtraInfo(function, boxed(cgo.NewHandle(&f)), C.chunkdexEnd)
	capi.ScalarFunctionSetFunction(function, C.chunkdexCall)
	if capi.RegisterScalarFunction(db.connection, function) != capi.StateSuccess {
		return fmt.Errorf("DuckDB refused the function %s", f.Name)
	}
	return nil
}

//export chunkdexCall
func chunkdexCall(pointer, input, output unsafe.Pointer) {
	info := capi.FunctionInfo{Ptr: pointer}
	f := unboxed[*Function](capi.ScalarFunctionGetExtraInfo(info))
	if err := f.call(capi.DataChunk{Ptr: input}, capi.Vector{Ptr: output}); err != nil {
		capi.ScalarFunctionSetError(info, cText(fmt.Errorf("%s: %w", f.Name, err)))
	}
}

func (f *Function) call(input capi.DataChunk, output capi.Vector) error {
	readers, arguments := make([]reader, f.Arguments), make([]value.Value, f.Arguments)
	for i := range readers {
		vector := capi.DataChunkGetVector(input, capi.IdxT(i))
		d, err := decoderOf(capi.VectorGetColumnType(vector))
		if err != nil {
			return err
		}
		readers[i] = d.reader(vector)
	}
	var results Vector
	results.attach(f.Result, output, ChunkRows)
	defer results.seal()
	compute := f.Start()
	for row := range int(capi.DataChunkGetSize(input)) {
		for i, read := range readers {
			arguments[i] = read(row)
		}
		if slices.ContainsFunc(arguments, value.Value.IsNull) {
			results.AppendNull()
		} else if err := results.Append(compute(arguments)); err != nil {
			return err
		}
	}
	return nil
}
