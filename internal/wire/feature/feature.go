// Package feature names what an index may hold that earlier releases would get
// wrong. A manifest lists such features, and a release refuses those that it does not know.
package feature

import "slices"

// Rules is the newest generation of the rules by which files are read.
const Rules = 1

// NewRules is needed to read an index once the first rules would give other rows or columns for one of its files.
const NewRules = "the second rules for reading files"

var known = []string{NewRules}

// Unknown returns those of the features that this release lacks.
func Unknown(features []string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(name string) bool { return slices.Contains(known, name) })
}

// With returns a list that has the feature. It does not change the one that it is given.
func With(features []string, name string) []string {
	if slices.Contains(features, name) {
		return features
	}
	return append(slices.Clip(features), name)
}
