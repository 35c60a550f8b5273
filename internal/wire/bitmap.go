package wire

import "github.com/RoaringBitmap/roaring/v2"

// MarshalBitmap returns numbers in roaring's portable format. It stores runs only where
// they take a quarter of the room, since roaring checks them in quadratic time.
func MarshalBitmap(numbers []uint32) []byte {
	plain := roaring.BitmapOf(numbers...)
	runs := plain.Clone()
	if runs.RunOptimize(); 4*runs.GetSerializedSizeInBytes() <= plain.GetSerializedSizeInBytes() {
		plain = runs
	}
	data, _ := plain.ToBytes() // writing to memory cannot fail
	return data
}

// UnmarshalBitmap reports whether data is a sound bitmap of numbers below end.
func UnmarshalBitmap(data []byte, end int64) (*roaring.Bitmap, bool) {
	b := roaring.New()
	return b, b.UnmarshalBinary(data) == nil && b.Validate() == nil && (b.IsEmpty() || int64(b.Maximum()) < end)
}
