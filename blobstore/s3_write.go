package blobstore

import (
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	maxParts      = 10000 // S3's limit
	parallelParts = 8
	abortTimeout  = 2 * time.Second
)

// protect returns a CRC for the store to check, and the option that lets it
// stand in for the signature's much slower SHA-256 of the content.
func (b *s3Backend) protect(content *io.SectionReader) (crc *string, opts []func(*s3.Options), err error) {
	if !b.checksums {
		return nil, nil, nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return nil, nil, err
	}
	opts = append(opts, s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware))
	return aws.String(base64.StdEncoding.EncodeToString(sum.Sum(nil))), opts, nil
}

func (b *s3Backend) put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	crc, opts, err := b.protect(content)
	if err != nil {
		return err
	}
	in := &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: content, ContentLength: aws.Int64(content.Size()), ChecksumCRC32: crc,
		ServerSideEncryption: b.encryption, SSEKMSKeyId: b.kmsKey,
	}
	if ifAbsent {
		in.IfNoneMatch = aws.String("*")
	}
	out, err := callS3(ctx, b, b.client.PutObject, in, opts...)
	switch {
	case errors.Is(err, ErrChanged):
		return ErrExists
	case err != nil:
		return err
	case out.ETag == nil || isWebPage(out.ResultMetadata):
		return errForeign("the reply to a write is not S3's")
	}
	if version := aws.ToString(out.VersionId); version != "" && version != "null" {
		b.versioned.Store(true)
	}
	if out.Expiration != nil {
		b.expires.Store(true)
	}
	return nil
}

func (b *s3Backend) retention() (versioned, expires bool) {
	return b.versioned.Load(), b.expires.Load()
}

func (b *s3Backend) putParts(ctx context.Context, c *client, key string, r io.ReaderAt, size int64) error {
	start := &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key, ServerSideEncryption: b.encryption, SSEKMSKeyId: b.kmsKey}
	if b.checksums {
		start.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	var upload *s3.CreateMultipartUploadOutput
	err := c.do(ctx, func(a *attempt) (err error) {
		upload, err = callS3(a.ctx, b, b.client.CreateMultipartUpload, start)
		return err
	})
	if err != nil {
		return err
	}
	parts, err := b.sendParts(ctx, c, key, upload.UploadId, r, size)
	if err == nil {
		err = c.do(ctx, func(a *attempt) error {
			a.watchFor(10*a.stall, a.stall) // Joining the parts can take minutes.
			_, err := callS3(a.ctx, b, b.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
				Bucket: &b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			})
			return err
		})
	}
	if err != nil {
		// Parts that are left behind are invisible, but are paid for.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		metersOf(ctx).add(1, 0)
		_, _ = callS3(ctx, b, b.client.AbortMultipartUpload, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload.UploadId})
	}
	return err
}

func (b *s3Backend) sendParts(ctx context.Context, c *client, key string, uploadID *string, r io.ReaderAt, size int64) ([]types.CompletedPart, error) {
	each := max(partSize, size/maxParts+1)
	parts := make([]types.CompletedPart, (size-1)/each+1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for i := range parts {
		number, offset := aws.Int32(int32(i+1)), int64(i)*each
		send := func(ctx context.Context, content *io.SectionReader) error {
			crc, opts, err := b.protect(content)
			if err != nil {
				return err
			}
			out, err := callS3(ctx, b, b.client.UploadPart, &s3.UploadPartInput{
				Bucket: &b.name, Key: &key, UploadId: uploadID, PartNumber: number,
				Body: content, ContentLength: aws.Int64(content.Size()), ChecksumCRC32: crc,
			}, opts...)
			if err == nil {
				parts[i] = types.CompletedPart{PartNumber: number, ETag: out.ETag, ChecksumCRC32: crc}
			}
			return err
		}
		group.Go(func() error { return c.upload(ctx, r, Range{offset, min(each, size-offset)}, send) })
	}
	return parts, group.Wait()
}
