package proof

import (
	"testing"

	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

func TestProcessesOnAzurite(t *testing.T) {
	server := storetest.Azurite(t)
	server.Setenv(t)
	server.MakeBucket(t, "lake")
	raceAndKill(t, "az://lake/logs/")
}
