package chunkdex_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/chunkdex/chunkdex"
)

// exampleFolder stands in for a location such as "s3://logs/app/".
func exampleFolder() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "requests.csv"), []byte("request_id,status,path\n"+
			"1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d,200,/home\n"+
			"e0000000-0000-4000-8000-000000000009,500,/cart\n"), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir, func() { _ = os.RemoveAll(dir) }
}

// exampleDataset is exampleFolder with an index on request_id.
func exampleDataset() (ds *chunkdex.Dataset, remove func()) {
	dir, remove := exampleFolder()
	ds, err := chunkdex.Open(context.Background(), dir, nil)
	if err == nil {
		_, err = ds.Create(context.Background(), chunkdex.Definition{Keys: []string{"request_id"}}, nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	return ds, remove
}

func Example() {
	data, remove := exampleFolder()
	defer remove()

	ctx := context.Background()
	ds, err := chunkdex.Open(ctx, data, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer ds.Close()
	if _, err := ds.Create(ctx, chunkdex.Definition{Keys: []string{"request_id"}}, nil); err != nil {
		log.Fatal(err)
	}
	for row, err := range ds.Lookup(ctx, "request_id", "{E0000000-0000-4000-8000-000000000009}") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row.Get("path"), "in row", row.Origin().Row)
	}
	// Output: /cart in row 1
}

func ExampleDataset_Query() {
	ds, remove := exampleDataset()
	defer remove()

	result := ds.Query(context.Background(), chunkdex.Query{
		Where:   chunkdex.And(chunkdex.Compare("status", ">=", 500), chunkdex.Where("path LIKE '/c%'")),
		Columns: []string{"path", "status"},
	})
	for row, err := range result.Rows() {
		if incomplete, ok := errors.AsType[*chunkdex.IncompleteError](err); ok {
			log.Printf("%d files could not be read", len(incomplete.Files))
			break
		} else if err != nil {
			log.Fatal(err)
		}
		var request struct {
			Path   string
			Status int
		}
		if err := row.Decode(&request); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%+v\n", request)
	}
	fmt.Println("version", result.Summary().Version, "read", result.Summary().Cost.Chunks, "chunk")
	// Output:
	// {Path:/cart Status:500}
	// version 2 read 1 chunk
}

func ExampleDataset_Locate() {
	ds, remove := exampleDataset()
	defer remove()

	ctx := context.Background()
	for chunk, err := range ds.Locate(ctx, chunkdex.Query{Values: []string{"1a2b3c4d5e6f4a7b8c9d0e1f2a3b4c5d"}}) {
		if err != nil {
			log.Fatal(err)
		}
		// The URI could as well be sent to another process.
		for row, err := range ds.ReadChunk(ctx, chunk.URI) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(row.Get("path"))
		}
	}
	// Output:
	// /home
	// /cart
}

func ExampleResult_Counts() {
	ds, remove := exampleDataset()
	defer remove()

	q := chunkdex.Query{Values: []string{"e0000000-0000-4000-8000-000000000009", "erased-long-ago"}}
	fmt.Println(ds.Query(context.Background(), q).Counts())
	// Output: [1 0] <nil>
}
