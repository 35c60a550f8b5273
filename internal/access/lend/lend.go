// Package lend lets a public package give the rest of this module a function that it does
// not export. Whatever a public package exports, every later release must keep.
//
// Both sides act while they are initialized, so a wrong name or type fails every test.
package lend

import "fmt"

var lent = map[string]any{}

// Out offers functions by name. It is for a package's init.
func Out(functions map[string]any) {
	for name, function := range functions {
		lent[name] = function
	}
}

// Borrow returns a function that an imported package has offered.
func Borrow[F any](name string) F {
	function, ok := lent[name].(F)
	if !ok {
		panic(fmt.Sprintf("%s is lent as %T, not as %T", name, lent[name], function))
	}
	return function
}
