package cluster

import "testing"

func TestOnlyTheReasonForDisorderMayDiffer(t *testing.T) {
	if checksum(Unsorted, []byte("out of order")) != checksum(Unsorted, []byte("is not sorted")) {
		t.Error("the wording of a reason counts")
	}
	if checksum(Unsorted, nil) == checksum(SortKeys, nil) || checksum(SortKeys, []byte{1}) == checksum(SortKeys, []byte{2}) {
		t.Error("different facts have one checksum")
	}
}
