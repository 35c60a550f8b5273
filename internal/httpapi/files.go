package httpapi

import (
	"context"
	"embed"
	"net/http"
	"path"
)

// contentPolicy lets the page load only its own files and ask only its own service. With
// trusted types, the browser also refuses any assignment that would read a string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed page openapi.json
var files embed.FS

// contentTypes stands in for the system's table, which on Windows may call a script plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
	".svg": "image/svg+xml", ".json": "application/json",
}

// addFiles adds a route for each embedded file.
func addFiles(routes map[string]route) {
	routes["/"], routes["/openapi.json"] = fileRoute("page/index.html"), fileRoute("openapi.json")
	entries, _ := files.ReadDir("page") // it is embedded
	for _, entry := range entries {
		if name := "page/" + entry.Name(); entry.Name() != "index.html" {
			routes["/"+name] = fileRoute(name)
		}
	}
}

func fileRoute(name string) route {
	return route{http.MethodGet, public, func(_ context.Context, x *exchange) error {
		content, err := files.ReadFile(name)
		if err == nil {
			x.w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
			_, _ = impatientWriter{x.w}.Write(content) // the client may have gone
		}
		return err
	}}
}
