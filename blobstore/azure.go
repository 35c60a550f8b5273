package blobstore

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"
)

type azureBackend struct {
	client    *container.Client
	name      string
	anonymous bool
	versioned atomic.Bool // as writes have shown
	seekable  atomic.Bool // as listings have shown
}

// call makes one request, without the client's own retries, and translates its error. It returns
// the reply's header.
func (b *azureBackend) call(ctx context.Context, request func(context.Context) error) (http.Header, error) {
	var reply *http.Response
	ctx = policy.WithCaptureResponse(ctx, &reply)
	ctx = policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
	// Go would otherwise unpack a blob whose Content-Encoding is gzip.
	ctx = policy.WithHTTPHeader(ctx, http.Header{"Accept-Encoding": {"identity"}})
	err := request(ctx)
	if reply != nil && speaksOfTheBlob(reply.StatusCode) && reply.Header.Get("X-Ms-Request-Id") == "" {
		_ = reply.Body.Close()
		return nil, errForeign("a reply lacks Azure's request id")
	}
	if err != nil {
		return nil, b.translate(err)
	}
	return reply.Header, nil
}

// speaksOfTheBlob reports whether a status would be taken for a fact, with no error code to show who sent it.
func speaksOfTheBlob(status int) bool {
	return status/100 == 2 || status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable
}

func (b *azureBackend) translate(err error) error {
	if refused, ok := errors.AsType[credentialsError](err); ok {
		return errAzureCredentials(refused)
	}
	reply, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // The URL may hold a signature.
		}
		return networkError(err)
	}
	status, code := reply.StatusCode, reply.ErrorCode
	err = errors.New(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, code)))
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case b.anonymous && (denied || code == "ResourceNotFound" || code == "PublicAccessNotPermitted"):
		return errAnonymous(err)
	case denied:
		return fmt.Errorf("%w: check that the Azure credentials are current and have the role Storage Blob Data Reader, or Contributor to write, "+
			"and that the account's firewall lets this machine in; a public container may need ?anonymous=true: %w", ErrDenied, err)
	}
	switch code {
	case "BlobNotFound":
		return ErrNotFound
	case "ContainerNotFound", "ContainerBeingDeleted":
		return errNoSuchBucket(b.name)
	case "InvalidResourceName", "OutOfRangeInput":
		return fmt.Errorf("check the names of the container and the blob: %w", err)
	case "BlobAlreadyExists":
		return ErrExists
	case "BlobArchived", "BlobBeingRehydrated":
		return fmt.Errorf("%w: rehydrate it first: %w", ErrArchived, err)
	case "Md5Mismatch":
		return transient{err, manyAttempts}
	}
	if status == http.StatusPreconditionFailed && code != "ConditionNotMet" { // such as a lease
		return err
	}
	return statusError(status, err)
}

// valueOf reads one of the SDK's optional fields.
func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// azureVersion drops the quotes, which a header has and a listing may not.
func azureVersion(etag *azcore.ETag) string { return strings.Trim(string(valueOf(etag)), `"`) }

// isPlaceholder reports whether a blob stands for a folder. Data Lake Storage has one for each
// directory, and Hadoop and blobfuse make them in flat accounts too.
func isPlaceholder(size int64, metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") {
			return size == 0 && strings.EqualFold(valueOf(value), "true")
		}
	}
	return false
}

func (b *azureBackend) stat(ctx context.Context, key string) (Object, error) {
	var out azblob.GetPropertiesResponse
	_, err := b.call(ctx, func(ctx context.Context) (err error) {
		out, err = b.client.NewBlobClient(key).GetProperties(ctx, nil)
		return err
	})
	if err != nil {
		return Object{}, err
	}
	obj := Object{Name: key, Size: valueOf(out.ContentLength), Version: azureVersion(out.ETag), Modified: valueOf(out.LastModified)}
	if isPlaceholder(obj.Size, out.Metadata) {
		return Object{}, ErrNotFound
	}
	return obj, nil
}

func (b *azureBackend) get(ctx context.Context, key, version string, r Range) (*response, error) {
	in := &azblob.DownloadStreamOptions{Range: azblob.HTTPRange{Offset: r.Offset, Count: max(r.Length, 0)}}
	if version != "" {
		in.AccessConditions = condition(azblob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + version + `"`))})
	}
	var out azblob.DownloadStreamResponse
	_, err := b.call(ctx, func(ctx context.Context) (err error) {
		out, err = b.client.NewBlobClient(key).DownloadStream(ctx, in)
		return err
	})
	if err != nil {
		return nil, err
	}
	resp := httpResponse(out.Body, azureVersion(out.ETag), out.ContentRange, out.ContentLength)
	if isPlaceholder(resp.size, out.Metadata) {
		_ = resp.Close()
		return nil, ErrNotFound
	}
	return resp, nil
}

func condition(c azblob.ModifiedAccessConditions) *azblob.AccessConditions {
	return &azblob.AccessConditions{ModifiedAccessConditions: &c}
}

// checksum returns a digest of content for the store to check.
func checksum(content *io.SectionReader) (azblob.TransferValidationType, error) {
	sum := md5.New()
	_, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size()))
	return azblob.TransferValidationTypeMD5(sum.Sum(nil)), err
}

func (b *azureBackend) put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	sum, err := checksum(content)
	if err != nil {
		return err
	}
	in := &blockblob.UploadOptions{TransactionalValidation: sum}
	if ifAbsent {
		in.AccessConditions = condition(azblob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)})
	}
	header, err := b.call(ctx, func(ctx context.Context) error {
		_, err := b.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(content), in)
		return err
	})
	if errors.Is(err, ErrChanged) {
		return ErrExists
	}
	if header.Get("X-Ms-Version-Id") != "" {
		b.versioned.Store(true)
	}
	return err
}

func (b *azureBackend) retention() (versioned, expires bool) { return b.versioned.Load(), false }

// putParts needs no cleaning up: blocks that are never committed are invisible, and go after a week.
func (b *azureBackend) putParts(ctx context.Context, c *client, key string, r io.ReaderAt, size int64) error {
	target, upload := b.client.NewBlockBlobClient(key), rand.Text()
	each := max(partSize, size/blockblob.MaxBlocks+1)
	blocks := make([]string, (size-1)/each+1)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for i := range blocks {
		// A blob's block ids must all be as long, and two writers must share none.
		blocks[i] = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s-%06d", upload, i))
		send := func(ctx context.Context, content *io.SectionReader) error {
			sum, err := checksum(content)
			if err != nil {
				return err
			}
			_, err = b.call(ctx, func(ctx context.Context) error {
				_, err := target.StageBlock(ctx, blocks[i], streaming.NopCloser(content), &blockblob.StageBlockOptions{TransactionalValidation: sum})
				return err
			})
			return err
		}
		offset := int64(i) * each
		group.Go(func() error { return c.upload(sending, r, Range{offset, min(each, size-offset)}, send) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.do(ctx, func(a *attempt) error {
		_, err := b.call(a.ctx, func(ctx context.Context) error {
			_, err := target.CommitBlockList(ctx, blocks, nil)
			return err
		})
		return err
	})
}

func (b *azureBackend) delete(ctx context.Context, key string) error {
	_, err := b.call(ctx, func(ctx context.Context) error {
		_, err := b.client.NewBlobClient(key).Delete(ctx, nil)
		return err
	})
	return err
}
