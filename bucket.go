package chunkdex

// Bucket returns the S3 or GCS bucket of the data, and the prefix that makes a
// file's name its key. Both are empty for other stores.
func (ds *Dataset) Bucket() (bucket, prefix string) { return ds.d.Data.Bucket() }
