package blobstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

const dataLake = "abfss://lake@" + storetest.AzureAccount + ".dfs.core.windows.net"

func TestAzurite(t *testing.T) {
	server := storetest.Azurite(t)
	server.Setenv(t)
	server.MakeBucket(t, "lake")
	native, s := server.Container(t, "lake"), open(t, "az://lake")
	upload := func(name string, data []byte, opts *blockblob.UploadBufferOptions) {
		_, err := native.NewBlockBlobClient(name).UploadBuffer(t.Context(), data, opts)
		check(t, err)
	}
	conform(t, open(t, dataLake))
	missingBucket(t, "az://absent/x")
	raceProcesses(t, "azblob://lake")
	theirs, err := azureblob.OpenBucket(t.Context(), native, nil)
	check(t, err)
	callersBucket(t, "az://lake", theirs)
	gzipEncoded(t, s, func(data []byte) {
		upload("packed", data, &blockblob.UploadBufferOptions{HTTPHeaders: &azblob.HTTPHeaders{BlobContentEncoding: new("gzip")}})
	})

	t.Run("placeholder", func(t *testing.T) {
		upload("hadoop/day", nil, &blockblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})
		putNames(t, s, "hadoop/day/a")
		wantListing(t.Context(), t, s.Sub("hadoop"), ListOptions{}, "day/a")
		_, err := s.Stat(t.Context(), "hadoop/day")
		wantError(t, err, ErrNotFound)
		_, err = s.ReadAll(t.Context(), "hadoop/day")
		wantError(t, err, ErrNotFound)
	})
	t.Run("archive", func(t *testing.T) {
		putNames(t, s, "cold/a")
		for _, tier := range []azblob.AccessTier{azblob.AccessTierArchive, azblob.AccessTierCool} {
			_, err := native.NewBlobClient("cold/a").SetTier(t.Context(), tier, nil)
			check(t, err)
			archived := tier == azblob.AccessTierArchive
			if _, err = s.ReadAll(t.Context(), "cold/a"); errors.Is(err, ErrArchived) != archived || (err == nil) == archived {
				t.Errorf("a read of the %s tier gave %v", tier, err)
			}
			for obj, err := range s.Sub("cold").List(t.Context(), ListOptions{}) {
				if check(t, err); obj.Archived != archived {
					t.Errorf("the %s tier is listed as %+v", tier, obj)
				}
			}
		}
	})
	t.Run("anonymous", func(t *testing.T) {
		_, err := server.Container(t, "public").Create(t.Context(), &container.CreateOptions{Access: new(container.PublicAccessTypeContainer)})
		check(t, err)
		putNames(t, open(t, "az://public"), "a")
		wantListing(t.Context(), t, open(t, "az://public?anonymous=true"), ListOptions{}, "a")
		_, err = listNames(t.Context(), open(t, "az://lake?anonymous=true"), ListOptions{})
		wantError(t, err, ErrDenied, "no credentials")
	})
}

func refuseAsAzure(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Ms-Request-Id", "1")
	w.Header().Set("X-Ms-Error-Code", code)
	w.WriteHeader(status)
}

func TestAzureRefusals(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   error
		advice string
	}{
		{404, "BlobNotFound", ErrNotFound, "az://lake/a"},
		{404, "ContainerNotFound", ErrNoBucket, `check the name "lake"`},
		{404, "ResourceNotFound", ErrForeignReply, "404"},
		{409, "BlobBeingRehydrated", ErrArchived, "rehydrate"},
		{403, "AuthorizationPermissionMismatch", ErrDenied, "Storage Blob Data Reader"},
		{412, "LeaseIdMissing", nil, "LeaseIdMissing"},
	} {
		serve(t, func(w http.ResponseWriter, _ *http.Request) { refuseAsAzure(w, c.status, c.code) })
		_, err := open(t, "az://lake").ReadAll(t.Context(), "a")
		wantError(t, err, c.want, c.advice)
	}
}

func TestAzureBelievesOnlyItsOwnReplies(t *testing.T) {
	for _, status := range []int{0, http.StatusPreconditionFailed} {
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			success := map[string]int{http.MethodPut: http.StatusCreated, http.MethodDelete: http.StatusAccepted}
			w.Header().Set("ETag", `"page"`)
			w.WriteHeader(max(status, success[r.Method], http.StatusOK))
			fmt.Fprint(w, "<html>Welcome</html>")
		})
		s, ctx := open(t, "az://lake"), t.Context()
		_, statErr := s.Stat(ctx, "a")
		_, readErr := s.ReadRanges(ctx, "a", "1", []Range{{0, 1}})
		_, listErr := listNames(ctx, s, ListOptions{})
		for _, err := range []error{statErr, readErr, listErr, s.Create(ctx, "a", nil), s.Delete(ctx, "a")} {
			wantError(t, err, ErrForeignReply)
		}
	}
}

func TestAzureLocations(t *testing.T) {
	serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("opening sent %s", r.URL) })
	for _, location := range []string{"az://lake/a/", "azblob://lake/a/", dataLake + "/a/"} {
		s := open(t, location)
		if prefix, ok := s.Within(open(t, "az://lake")); !ok || prefix != "a/" || s.URL("") != location {
			t.Errorf("%s opens %s, which Within puts at %q, %v", location, s.URL(""), prefix, ok)
		}
	}
	for location, want := range map[string]string{
		"abfss://lake/a": "container@account", "abfss://user:secret@a.dfs.core.windows.net": "no credentials", "az://key@lake": "credentials",
		"az://lake?x=1": `"x"`, "abfss://lake@other.dfs.core.windows.net": `not for the account "other"`,
		"abfss://lake@other.dfs.example.com?anonymous=true": "not allowed",
	} {
		_, err := Open(t.Context(), location, nil)
		wantError(t, err, nil, want)
	}
	other, err := open(t, dataLake).Open(t.Context(), "abfss://lake@other.dfs.core.windows.net?anonymous=true")
	check(t, err)
	if _, ok := other.Within(open(t, dataLake)); ok || other.place.service != "https://other.blob.core.windows.net" {
		t.Errorf("another account's container is at %s", other.place.service)
	}
}

func TestAzureCredentials(t *testing.T) {
	var sent string
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		authorization, _, _ := strings.Cut(r.Header.Get("Authorization"), ":")
		sent = r.URL.RequestURI() + " " + authorization
		sendObject(w, r, "1", nil)
	})
	emulator := "az://lake?localemu=true&protocol=http&domain=" + server.Listener.Addr().String()
	for _, c := range []struct{ connection, key, signature, want string }{
		{"BlobEndpoint=" + server.URL + "/x;SharedAccessSignature=sig=secret", "a2V5", "", "/x/lake/a?sig=secret "},
		{"", "a2V5", "", "/acct/lake/a SharedKey acct"},
		{"", "", "?sig=secret", "/acct/lake/a?sig=secret "},
	} {
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", c.connection)
		t.Setenv("AZURE_STORAGEBLOB_CONNECTIONSTRING", "")
		t.Setenv("AZURE_STORAGE_ACCOUNT", "acct")
		t.Setenv("AZURE_STORAGE_KEY", c.key)
		t.Setenv("AZURE_STORAGE_SAS_TOKEN", c.signature)
		_, err := open(t, emulator).ReadAll(t.Context(), "a")
		if check(t, err); sent != c.want {
			t.Errorf("sent %q, want %q", sent, c.want)
		}
	}

	server.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if err := open(t, emulator).tryPut(t.Context(), "a", nil); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a broken connection gave %v", err)
	}
}

type noTokens struct{}

func (noTokens) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{}, errors.New("nobody is logged in")
}

func TestAzureWithoutAToken(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	native, err := container.NewClient("https://"+server.Listener.Addr().String()+"/acct/lake", markedTokens{noTokens{}}, nil)
	check(t, err)
	theirs, err := azureblob.OpenBucket(t.Context(), native, nil)
	check(t, err)
	defer theirs.Close()
	wantError(t, FromBucket(theirs, nil).PutFrom(t.Context(), "a", bytes.NewReader(nil), 0), ErrDenied, "az login", "nobody is logged in")
}
