// Gcs serves the Cloud Run functions in ./function, for a container or a local trial.
// FUNCTION_TARGET chooses Index, the default, or Maintain. It listens on PORT, and outside
// Cloud Run only on loopback. See docs/deploy.md.
package main

import (
	"cmp"
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

	_ "github.com/chunkdex/chunkdex/functions/gcs/function"
)

func main() {
	if err := os.Setenv("FUNCTION_TARGET", cmp.Or(os.Getenv("FUNCTION_TARGET"), "Index")); err != nil {
		log.Fatal(err)
	}
	host := "127.0.0.1"
	if os.Getenv("K_SERVICE") != "" {
		host = ""
	}
	log.Fatal(funcframework.StartHostPort(host, cmp.Or(os.Getenv("PORT"), "8080")))
}
