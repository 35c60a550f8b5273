package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// The token is sent only to the catalog that the environment names beside it. The
// catalog's address is stored in the index, and whoever can write there could change it.
const (
	tokenVariable   = "CHUNKDEX_CATALOG_TOKEN" //nolint:gosec // a variable's name
	catalogVariable = "CHUNKDEX_CATALOG"
)

var catalogClient = &http.Client{
	Timeout:       time.Minute,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (o options) check() error {
	if o.Catalog == "" && o.Table == "" && o.Warehouse == "" {
		return nil
	}
	address, err := url.Parse(o.Catalog)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("needs catalog=URL, with an http or https URL")
	case address.User != nil || address.RawQuery != "":
		return errors.New("cannot hold credentials or parameters in the catalog's URL: set " + tokenVariable)
	case strings.LastIndexByte(o.Table, '.') < 1 || strings.HasSuffix(o.Table, "."):
		return errors.New("needs table=NAMESPACE.NAME with a catalog")
	}
	return nil
}

// askCatalog loads the table, as https://iceberg.apache.org/rest-catalog-spec/ describes.
func (l log) askCatalog(ctx context.Context, was position) (now position, err error) {
	if now.Route = was.Route; now.Route == "" {
		if now.Route, err = l.route(ctx); err != nil {
			return now, err
		}
	}
	var loaded struct {
		Location string `json:"metadata-location"`
		Metadata json.RawMessage
	}
	if err := l.get(ctx, now.Route+"?snapshots=refs", &loaded); err != nil {
		return now, err
	}
	if loaded.Metadata == nil {
		return now, fmt.Errorf("the catalog at %s sent no metadata for %s", l.Catalog, l.Table)
	}
	if now.Name, now.Proof = cmp.Or(loaded.Location, "the catalog's metadata"), loaded.Location; now.Proof != was.Proof || now.Proof == "" {
		now.content = loaded.Metadata
	}
	return now, nil
}

// route returns the table's path in the catalog.
func (l log) route(ctx context.Context) (string, error) {
	type properties struct {
		Prefix    string
		Separator string `json:"namespace-separator"`
	}
	var config struct{ Defaults, Overrides properties }
	path := "/v1/config"
	if l.Warehouse != "" {
		path += "?warehouse=" + url.QueryEscape(l.Warehouse)
	}
	if err := l.get(ctx, path, &config); err != nil {
		return "", err
	}
	parts := strings.Split(l.Table, ".")
	for i := range parts {
		parts[i] = url.PathEscape(parts[i])
	}
	prefix := strings.TrimSuffix("/v1/"+strings.Trim(cmp.Or(config.Overrides.Prefix, config.Defaults.Prefix), "/"), "/")
	namespace := strings.Join(parts[:len(parts)-1], cmp.Or(config.Overrides.Separator, config.Defaults.Separator, "%1F"))
	return prefix + "/namespaces/" + namespace + "/tables/" + parts[len(parts)-1], nil
}

func (l log) get(ctx context.Context, path string, into any) error {
	base := strings.TrimRight(l.Catalog, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
	if err != nil {
		return err
	}
	host := request.URL.Hostname()
	private := request.URL.Scheme == "https" || host == "localhost" || net.ParseIP(host).IsLoopback()
	token := os.Getenv(tokenVariable)
	sent := token != "" && private && strings.TrimRight(os.Getenv(catalogVariable), "/") == base
	if sent {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := catalogClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// The reply's own words are left out, since they may quote the token.
	switch code := response.StatusCode; {
	case code == http.StatusOK:
	case (code == http.StatusUnauthorized || code == http.StatusForbidden) && !sent:
		return fmt.Errorf("the catalog at %s wants a token: set %s to it, and %s to that address, which must be https", base, tokenVariable, catalogVariable)
	default:
		return fmt.Errorf("the catalog at %s answered %d %s for %s", base, code, http.StatusText(code), l.Table)
	}
	body, err := readBounded(response.Body)
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("the reply of the catalog at %s: %w", base, err)
	}
	return nil
}
