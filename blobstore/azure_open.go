package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

// azureScheme is Blob Storage, and Data Lake Storage through its Blob endpoint.
type azureScheme struct {
	cloudScheme
	namesAccount bool // the host is container@account.dfs.core.windows.net
}

func (a azureScheme) locate(p place, host, path string) (place, string, error) {
	if a.namesAccount {
		host, p.host, _ = strings.Cut(host, "@")
		if host == "" || strings.Contains(host, ":") || strings.Count(p.host, ".") < 2 {
			return p, "", fmt.Errorf("write this location as %s://container@account.dfs.core.windows.net/prefix/, with no credentials", p.scheme)
		}
	}
	p, path, err := a.cloudScheme.locate(p, host, path)
	p.alias, p.scheme = p.scheme, "az"
	return p, path, err
}

func (azureScheme) open(ctx context.Context, s *Store, opts Options) error {
	anonymous, err := s.place.flag("anonymous", false)
	if err != nil {
		return err
	}
	pool := &http.Client{
		Transport:     withSpares(fitTransport(&http.Transport{Proxy: http.ProxyFromEnvironment}, opts)),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	login := azureLogin{params: azureParams(s.place), anonymous: anonymous, options: new(service.ClientOptions)}
	login.options.Transport = pool
	account, err := login.connect(ctx)
	if err != nil {
		return err
	}
	s.release, s.place.service = pool.CloseIdleConnections, serviceOf(account.URL())
	s.useCloud(opts, func(name string) backend {
		return &azureBackend{client: account.NewContainerClient(name), name: name, anonymous: anonymous}
	})
	return nil
}

// azureParams returns a place's parameters as gocloud takes them.
func azureParams(p place) url.Values {
	params := maps.Clone(p.params)
	params.Del("anonymous")
	if labels := strings.SplitN(strings.ToLower(p.host), ".", 3); p.host != "" {
		params.Set("storage_account", labels[0])
		params.Set("domain", "blob."+labels[2])
	}
	return params
}

// serviceOf drops the signature that an account's URL may carry.
func serviceOf(accountURL string) string {
	accountURL, _, _ = strings.Cut(accountURL, "?")
	return strings.TrimSuffix(accountURL, "/")
}

// An azureLogin finds an account and its credentials. It reads the variables that gocloud's own
// opener does, which keeps its first reading for good, and takes neither a pool nor an emulator's
// connection string.
type azureLogin struct {
	params    url.Values
	anonymous bool
	options   *service.ClientOptions
}

func (l azureLogin) connect(ctx context.Context) (*service.Client, error) {
	if text := cmp.Or(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGEBLOB_CONNECTIONSTRING")); text != "" {
		account, err := service.NewClientFromConnectionString(strings.TrimSpace(text), l.options)
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_CONNECTION_STRING cannot be used: %w", err)
		}
		endpoint, named := serviceOf(account.URL()), l.params.Get("storage_account")
		same := named == "" || strings.Contains(endpoint, "//"+named+".") || path.Base(endpoint) == named ||
			strings.Contains(text+";", "AccountName="+named+";")
		switch {
		case same && l.anonymous:
			return service.NewClientWithNoCredential(endpoint, l.options)
		case same:
			return account, l.checkNames()
		case !l.anonymous: // Its account may well have a container of the same name.
			return nil, fmt.Errorf("AZURE_STORAGE_CONNECTION_STRING is for %s, not for the account %q: change or unset it", endpoint, named)
		}
	}
	return l.connectByName(ctx)
}

// checkNames refuses the parameters that gocloud would, had it been asked.
func (l azureLogin) checkNames() error {
	for name := range l.params {
		switch name {
		case "storage_account", "domain", "protocol", "cdn", "localemu":
		default:
			return fmt.Errorf("parameter %q is not supported", name)
		}
	}
	return nil
}

// connectByName has gocloud build the account's URL, which keeps credentials to Azure's own domains.
func (l azureLogin) connectByName(ctx context.Context) (*service.Client, error) {
	opener := azureblob.URLOpener{ServiceURLOptions: *azureblob.NewDefaultServiceURLOptions()}
	name := cmp.Or(l.params.Get("storage_account"), opener.ServiceURLOptions.AccountName)
	if name == "" {
		return nil, errors.New("no storage account is named: set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT, " +
			"or write abfss://container@account.dfs.core.windows.net/prefix/")
	}
	if l.anonymous {
		opener.ServiceURLOptions.SASToken, opener.ServiceURLOptions.Protocol = "", os.Getenv("AZURE_STORAGE_PROTOCOL")
	}
	signature := strings.TrimPrefix(opener.ServiceURLOptions.SASToken, "?")
	opener.ServiceURLOptions.SASToken = signature
	var endpoint string
	opener.MakeClient = func(u azureblob.ServiceURL, _ azureblob.ContainerName) (*container.Client, error) {
		endpoint = string(u)
		return nil, errProbe
	}
	if _, err := opener.OpenBucketURL(ctx, &url.URL{Host: "-", RawQuery: l.params.Encode()}); !errors.Is(err, errProbe) {
		return nil, err
	}
	if key := os.Getenv("AZURE_STORAGE_KEY"); key != "" && !l.anonymous {
		credential, err := service.NewSharedKeyCredential(name, key)
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_KEY cannot be used: %w", err)
		}
		return service.NewClientWithSharedKeyCredential(serviceOf(endpoint), credential, l.options)
	}
	if l.anonymous || signature != "" {
		return service.NewClientWithNoCredential(endpoint, l.options)
	}
	chain, err := azidentity.NewDefaultAzureCredential(nil) // It asks nobody until a request needs a token.
	if err != nil {
		return nil, errAzureCredentials(err)
	}
	return service.NewClient(endpoint, markedTokens{chain}, l.options)
}

// markedTokens gives a credential's errors one type, which the SDK does not.
type markedTokens struct{ azcore.TokenCredential }

func (c markedTokens) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, opts)
	if err != nil {
		return token, credentialsError{err}
	}
	return token, nil
}

func errAzureCredentials(err error) error {
	return fmt.Errorf("%w: no usable Azure credentials: run `az login`, set AZURE_STORAGE_CONNECTION_STRING, "+
		"or add ?anonymous=true for a public container: %w", ErrDenied, err)
}

// adopt takes over the client of an azureblob bucket, and learns its prefix from a listing that it
// never sends. Requests go through the native client, since azureblob rewrites some keys.
func (azureScheme) adopt(s *Store, b *blob.Bucket, opts Options) bool {
	var native *container.Client
	if !b.As(&native) {
		return false
	}
	parts, err := azblob.ParseURL(native.URL())
	if err != nil {
		return false
	}
	name := parts.ContainerName
	s.place = place{scheme: "az", bucket: name, service: strings.TrimSuffix(serviceOf(native.URL()), "/"+name)}
	_, _, _ = b.ListPage(context.Background(), blob.FirstPageToken, 1, &blob.ListOptions{BeforeList: func(as func(any) bool) error {
		if listing := (*container.ListBlobsHierarchyOptions)(nil); as(&listing) {
			s.prefix = valueOf(listing.Prefix)
		}
		return errProbe
	}})
	s.useCloud(opts, func(other string) backend {
		if other != name {
			return nil // A container's client reaches no other.
		}
		return &azureBackend{client: native, name: name}
	})
	return true
}
