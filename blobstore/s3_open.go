package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

type s3Scheme struct{ cloudScheme }

// open lets gocloud read the parameters and find the credentials.
func (s3Scheme) open(ctx context.Context, s *Store, opts Options) error {
	requesterPays, err := s.place.flag("requester_pays", false)
	if err != nil {
		return err
	}
	params := maps.Clone(s.place.params)
	params.Del("requester_pays")
	b, err := new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: "s3", Host: s.place.bucket, RawQuery: params.Encode()})
	if errors.As(err, new(config.AssumeRoleTokenProviderNotSetError)) {
		return fmt.Errorf("%w: the AWS profile asks for an MFA code, which cannot be typed here: "+
			"put the output of `aws configure export-credentials --format env` in the environment, and name no profile", ErrDenied)
	} else if err != nil {
		return err
	}
	defer b.Close()
	account, _, _ := inspectS3(b, func(o *s3.Options) {
		if requesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
		if (o.BaseEndpoint != nil || params.Has("endpoint")) && !params.Has("use_path_style") && !params.Has("s3ForcePathStyle") {
			o.UsePathStyle = true
		}
		// The SDK's own transport carries its settings, such as AWS_CA_BUNDLE.
		base, ok := o.HTTPClient.(*awshttp.BuildableClient)
		if !ok {
			base = awshttp.NewBuildableClient()
		}
		pool := &http.Client{
			Transport:     withSpares(fitTransport(base.GetTransport(), opts)),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		o.HTTPClient = pool
		s.release = pool.CloseIdleConnections
	})
	s.useCloud(opts, account.bucket)
	return nil
}

// adopt takes over the client of an s3blob bucket.
func (s3Scheme) adopt(s *Store, b *blob.Bucket, opts Options) bool {
	if !b.As(new(*s3.Client)) {
		return false
	}
	account, bucket, prefix := inspectS3(b, func(*s3.Options) {})
	s.place, s.prefix = place{scheme: "s3", bucket: bucket}, prefix
	s.useCloud(opts, account.bucket)
	return true
}

// s3Account is what the buckets that one client reaches have in common.
type s3Account struct {
	client     *s3.Client
	region     string
	anonymous  bool
	checksums  bool // uploads carry a CRC
	encryption types.ServerSideEncryption
	kmsKey     *string
}

// inspectS3 learns an s3blob bucket's settings from a write that it never sends.
// Requests then go through the native client, since s3blob rewrites some keys,
// deletes in two requests, and buffers uploads.
func inspectS3(b *blob.Bucket, adjust func(*s3.Options)) (account *s3Account, bucket, prefix string) {
	account = new(s3Account)
	_, _ = b.NewWriter(context.Background(), "-", &blob.WriterOptions{
		ContentType: contentType,
		BeforeWrite: func(as func(any) bool) error {
			if in := (*transfermanager.UploadObjectInput)(nil); as(&in) {
				bucket, prefix = *in.Bucket, (*in.Key)[:len(*in.Key)-1]
				account.encryption, account.kmsKey = types.ServerSideEncryption(in.ServerSideEncryption), in.SSEKMSKeyID
			}
			return errProbe
		},
	})
	var theirs *s3.Client
	b.As(&theirs)
	account.client = s3.New(theirs.Options(), adjust, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1") // It names the right one, if it is wrong.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.Logger = logging.Nop{}
		o.ContinueHeaderThresholdBytes = -1 // "Expect: 100-continue" costs a round trip.
		account.region = o.Region
		account.anonymous = o.Credentials == nil || aws.IsCredentialsProvider(o.Credentials, aws.AnonymousCredentials{})
		if !account.anonymous {
			o.Credentials = markedCredentials{o.Credentials}
		}
		account.checksums = o.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return account, bucket, prefix
}

// markedCredentials gives a provider's errors a type, which the SDK does not.
type markedCredentials struct{ aws.CredentialsProvider }

type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

func (c markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, credentialsError{err}
	}
	return found, nil
}

func (a *s3Account) bucket(name string) backend {
	b := &s3Backend{s3Account: a, name: name}
	b.bucketRegion.Store(&a.region)
	return b
}
