package faulty

import (
	"context"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
)

// Refusing is [Disk.Bucket], for a store that also has errors of its own. refusal is
// asked about each Read and Stat that would succeed, and what it returns takes its place.
func (d *Disk) Refusing(hook func(context.Context, Op) Fault, refusal func(Op) error) *blob.Bucket {
	return blob.NewBucket(refusing{&bucket{disk: d, hook: hook}, refusal})
}

type refusing struct {
	*bucket
	refusal func(Op) error
}

func (b refusing) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	attributes, err := b.bucket.Attributes(ctx, key)
	if err == nil {
		err = b.refusal(Op{Stat, key})
	}
	return attributes, err
}

func (b refusing) NewRangeReader(ctx context.Context, key string, offset, length int64, opts *driver.ReaderOptions) (driver.Reader, error) {
	reader, err := b.bucket.NewRangeReader(ctx, key, offset, length, opts)
	if err == nil {
		err = b.refusal(Op{Read, key})
	}
	return reader, err
}
