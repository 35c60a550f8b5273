package storetest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// AzureAccount is the name of the storage account of every [Azure].
const AzureAccount = "localdev"

// Azure is a Blob Storage endpoint that takes a dummy key.
type Azure struct {
	Endpoint string // http://127.0.0.1:PORT
}

var azureKey = base64.StdEncoding.EncodeToString([]byte(password))

// Azurite runs the azurite-blob program that CHUNKDEX_AZURITE names until the
// test ends, and skips the test if that is unset.
func Azurite(t testing.TB) *Azure {
	t.Helper()
	program := os.Getenv("CHUNKDEX_AZURITE")
	if program == "" {
		t.Skip("set CHUNKDEX_AZURITE to the azurite-blob program to run this")
	}
	address, err := freeAddress()
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := strings.Cut(address, ":")
	cmd := exec.Command(program, "--blobHost", host, "--blobPort", port, "--inMemoryPersistence", "--silent", "--disableTelemetry", "--skipApiVersionCheck")
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "AZURITE_ACCOUNTS="+AzureAccount+":"+azureKey)
	s := &Azure{Endpoint: "http://" + address}
	stop, err := startServer(cmd, s.Endpoint, http.StatusBadRequest)
	if err != nil {
		t.Fatalf("starting Azurite: %v", err)
	}
	t.Cleanup(stop)
	return s
}

func (s *Azure) connectionString() string {
	return fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s/%[1]s;", AzureAccount, azureKey, s.Endpoint)
}

// Setenv points this process at the server until the test ends. With a connection
// string set, Azure's default credentials, which ask a metadata service, are never tried.
func (s *Azure) Setenv(t testing.TB) {
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", s.connectionString())
}

// Container returns a plain client for a container.
func (s *Azure) Container(t testing.TB, name string) *container.Client {
	t.Helper()
	opts := new(container.ClientOptions)
	opts.Transport = unpooledClient()
	client, err := container.NewClientFromConnectionString(s.connectionString(), name, opts)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// MakeBucket creates a container.
func (s *Azure) MakeBucket(t testing.TB, name string) {
	t.Helper()
	if _, err := s.Container(t, name).Create(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
}
