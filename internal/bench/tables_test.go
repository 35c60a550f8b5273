package main

import "testing"

func TestTables(t *testing.T) {
	costs := tablesSuite(t, tiny(t, 520, 100))
	if behind, bare := costs["delta"][2], costs["delta"][3]; behind.logReads != 1 || bare.logReads < 5 {
		t.Errorf("a commit behind: %+v; without the stored state: %+v", behind, bare)
	}
}
