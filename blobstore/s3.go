package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

type s3Backend struct {
	*s3Account
	name               string
	bucketRegion       atomic.Pointer[string]
	versioned, expires atomic.Bool // as writes have shown
}

// callS3 makes one request in the bucket's region, and translates its error.
func callS3[In, Out any](ctx context.Context, b *s3Backend, call func(context.Context, In, ...func(*s3.Options)) (Out, error), in In, opts ...func(*s3.Options)) (Out, error) {
	region := *b.bucketRegion.Load()
	out, err := call(ctx, in, append(opts, func(o *s3.Options) { o.Region = region })...)
	if err != nil {
		return out, b.translate(err, region)
	}
	return out, nil
}

func (b *s3Backend) translate(err error, region string) error {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	switch {
	case errors.As(err, new(credentialsError)):
		return fmt.Errorf("%w: no usable AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add ?anonymous=true for a public bucket: %w", ErrDenied, err)
	case unsent:
		return networkError(err)
	case !ok:
		return err
	}
	status, code := reply.HTTPStatusCode(), ""
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		err = fmt.Errorf("HTTP %d: %w", status, api)
	} else if status < 300 || status >= 500 {
		return networkError(err) // The reply was cut short or garbled.
	}
	redirected := status/100 == 3 || code == "AuthorizationHeaderMalformed" || code == "IllegalLocationConstraintException"
	if actual := reply.Response.Header.Get("X-Amz-Bucket-Region"); actual != "" && actual != region && (redirected || status == http.StatusBadRequest) {
		b.bucketRegion.Store(&actual)
		return transient{fmt.Errorf("the bucket is in another region: set AWS_REGION=%s: %w", actual, err), manyAttempts}
	}
	switch {
	case redirected:
		return fmt.Errorf("the bucket may not be in %s: set AWS_REGION to its region: %w", region, err)
	case code == "NoSuchBucket", code == "InvalidBucketName":
		return errNoSuchBucket(b.name)
	case code == "NoSuchKey":
		return ErrNotFound
	case status == http.StatusNotFound && reply.Response.Request.Method == http.MethodHead:
		return ErrNotFound // It has no body to say more, so stat confirms it.
	case code == "NoSuchUpload":
		return err
	case code == "InvalidObjectState":
		return fmt.Errorf("%w: restore it first: %w", ErrArchived, err)
	case status == http.StatusForbidden, status == http.StatusUnauthorized, code == "ExpiredToken", code == "InvalidToken":
		if b.anonymous {
			return errAnonymous(err)
		}
		return fmt.Errorf("%w: check that the AWS credentials are current and allow s3:ListBucket and s3:GetObject, and s3:PutObject and s3:DeleteObject to write; "+
			"a public bucket may need ?anonymous=true, and a requester-pays bucket ?requester_pays=true: %w", ErrDenied, err)
	}
	switch code {
	case "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "SlowDown", "InternalError", "IncompleteBody", "BadDigest":
		return transient{err, manyAttempts}
	}
	return statusError(status, err)
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// s3Object keeps whole seconds, since only listings give more.
func s3Object(key string, size *int64, etag *string, modified *time.Time) Object {
	return Object{Name: key, Size: aws.ToInt64(size), Version: unquote(etag), Modified: aws.ToTime(modified).Truncate(time.Second)}
}

// isArchived goes by the class, which does not tell for Intelligent-Tiering's archives.
func isArchived(o types.Object) bool {
	cold := o.StorageClass == types.ObjectStorageClassGlacier || o.StorageClass == types.ObjectStorageClassDeepArchive
	restored := o.RestoreStatus != nil && (o.RestoreStatus.RestoreExpiryDate != nil || !aws.ToBool(o.RestoreStatus.IsRestoreInProgress))
	return cold && !restored
}

// isWebPage reports whether a reply is HTML without S3's request id, as a proxy's page is.
// An empty reply is no page, though some stand-ins for S3 label it as HTML.
func isWebPage(result middleware.Metadata) bool {
	reply, ok := awsmiddleware.GetRawResponse(result).(*smithyhttp.Response)
	return ok && reply.ContentLength != 0 && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") && reply.Header.Get("X-Amz-Request-Id") == ""
}

func (b *s3Backend) stat(ctx context.Context, key string) (Object, error) {
	out, err := callS3(ctx, b, b.client.HeadObject, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if errors.Is(err, ErrNotFound) {
		return Object{}, cmp.Or(confirm(ctx, b, key, ""), err)
	} else if err != nil {
		return Object{}, err
	}
	obj := s3Object(key, out.ContentLength, out.ETag, out.LastModified)
	if obj.Version != "" && isWebPage(out.ResultMetadata) {
		err = confirm(ctx, b, key, obj.Version)
	}
	return obj, err
}

func (b *s3Backend) get(ctx context.Context, key, version string, r Range) (*response, error) {
	in := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if version != "" {
		in.IfMatch = aws.String(`"` + version + `"`)
	}
	if r.Length > 0 {
		in.Range = aws.String(fmt.Sprintf("bytes=%d-%d", r.Offset, r.end()-1))
	}
	out, err := callS3(ctx, b, b.client.GetObject, in)
	if err != nil {
		return nil, err
	}
	return httpResponse(out.Body, unquote(out.ETag), out.ContentRange, out.ContentLength), nil
}

func (b *s3Backend) delete(ctx context.Context, key string) error {
	out, err := callS3(ctx, b, b.client.DeleteObject, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if err == nil && isWebPage(out.ResultMetadata) {
		return confirm(ctx, b, key, "")
	}
	return err
}

func (b *s3Backend) seeks() bool { return true }

func (b *s3Backend) list(ctx context.Context, q pageQuery) (page, error) {
	if strings.HasSuffix(b.name, "--x-s3") || strings.HasSuffix(b.name, "--xa-s3") {
		return page{}, fmt.Errorf("this is a directory bucket: %w", errUnordered)
	}
	// Without the encoding, XML could not carry every key.
	in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &q.prefix, MaxKeys: aws.Int32(int32(q.limit)), EncodingType: types.EncodingTypeUrl}
	in.OptionalObjectAttributes = []types.OptionalObjectAttributes{types.OptionalObjectAttributesRestoreStatus}
	if token, ok := q.cursor.(string); ok {
		in.ContinuationToken = &token
	} else if q.after != "" {
		in.StartAfter = &q.after
	}
	out, err := callS3(ctx, b, b.client.ListObjectsV2, in)
	if errors.Is(err, ErrNotFound) {
		return page{}, errNoSuchBucket(b.name)
	} else if err != nil {
		return page{}, err
	}
	token := aws.ToString(out.NextContinuationToken)
	if out.IsTruncated == nil || *out.IsTruncated && (token == "" || token == q.cursor) {
		return page{}, errForeign("the reply is not a whole S3 listing")
	}
	p := page{objects: make([]Object, len(out.Contents))}
	for i, o := range out.Contents {
		key := aws.ToString(o.Key)
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return page{}, err
			}
		}
		p.objects[i] = s3Object(key, o.Size, o.ETag, o.LastModified)
		p.objects[i].Archived = isArchived(o)
	}
	if *out.IsTruncated {
		p.cursor = token
	}
	return p, nil
}
