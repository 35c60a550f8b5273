package httpapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chunkdex/chunkdex"
)

var spec = must(jsonschema.UnmarshalJSON(bytes.NewReader(must(files.ReadFile("openapi.json")))))

// at returns the object at a path within another, following references. It is nil if there is none.
func at(node any, path ...string) map[string]any {
	object, _ := node.(map[string]any)
	if ref, is := object["$ref"].(string); is {
		object = at(spec, strings.Split(ref, "/")[1:]...)
	}
	if len(path) == 0 || object == nil {
		return object
	}
	return at(object[path[0]], path[1:]...)
}

var (
	compiling sync.Mutex
	compiler  = jsonschema.NewCompiler()
	_         = compiler.AddResource("urn:spec", spec)
)

// validate checks JSON against the schema at a pointer into the description.
func validate(pointer, text string) error {
	compiling.Lock()
	defer compiling.Unlock()
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return must(compiler.Compile("urn:spec#" + pointer)).Validate(instance)
}

func checkAgainstSpec(t *testing.T, req *http.Request, got *httptest.ResponseRecorder) {
	t.Helper()
	kind, escape := got.Header().Get("Content-Type"), strings.NewReplacer("/", "~1").Replace
	if !strings.HasSuffix(kind, "json") {
		return
	}
	pointer := "/paths/" + escape(req.URL.Path) + "/" + strings.ToLower(req.Method) + "/responses/200/content/" + escape(kind) + "/schema"
	if got.Code != http.StatusOK {
		pointer = "/components/schemas/Error"
	}
	texts := []string{got.Body.String()}
	if kind == "application/x-ndjson" {
		texts = slices.Collect(strings.Lines(texts[0]))
	}
	for _, text := range texts {
		if err := validate(pointer, text); err != nil {
			t.Errorf("openapi.json does not allow %s: %v", text, err)
		}
	}
}

func keys(objects ...map[string]any) (names []string) {
	for _, object := range objects {
		names = slices.AppendSeq(names, maps.Keys(object))
	}
	return slices.Sorted(slices.Values(names))
}

func TestOpenAPIHasEveryRouteAndMember(t *testing.T) {
	routes := New(nil, Options{}).routes
	maps.DeleteFunc(routes, func(path string, _ route) bool { return strings.HasPrefix(path, "/page/") })
	if got, want := keys(at(spec, "paths")), slices.Sorted(maps.Keys(routes)); !slices.Equal(got, want) {
		t.Fatalf("it has the routes %q, and the code %q", got, want)
	}
	for path, route := range routes {
		operation := at(spec, "paths", path, strings.ToLower(route.method))
		if _, open := operation["security"]; operation == nil || open != (route.kind == public) {
			t.Errorf("%s: it has another method, or other security", path)
		}
		if route.method == http.MethodPost {
			own := at(operation, "requestBody", "content", "application/json", "schema", "properties")
			got, want := keys(own, at(spec, "components", "schemas", "Question", "properties")), Members(strings.TrimPrefix(path, "/v1/"))
			if !slices.Equal(got, want) {
				t.Errorf("%s: it has the members %q, and the code %q", path, got, want)
			}
		}
	}
}

func TestOpenAPIAndTheCodeTakeTheSameTypes(t *testing.T) {
	for route, schema := range map[string]string{"lookup": "LookupQuestion", "locate": "LocateQuestion"} {
		for _, name := range Members(route) {
			taken := false
			for _, sample := range []string{`true`, `"1767312000"`, `"full"`, `["a"]`, `{}`} {
				body := `{"` + name + `":` + sample + `}`
				err := readMembers([]byte(body), new(question).members(route))
				if taken = taken || err == nil; err == nil && validate("/components/schemas/"+schema, body) != nil {
					t.Errorf("%s takes %s, which openapi.json does not allow", route, body)
				}
			}
			if !taken {
				t.Errorf("%s takes no sample for %s", route, name)
			}
		}
	}
}

func TestOpenAPIHasEveryFieldOfAnAnswer(t *testing.T) {
	for name, example := range map[string]any{
		"Summary": summary{}, "Error": failure{}, "About": about{}, "Explanation": chunkdex.Explanation{}, "Status": chunkdex.Status{}, "Column": chunkdex.Column{},
	} {
		compareFields(t, name, at(spec, "components", "schemas", name), reflect.TypeOf(example))
	}
}

func compareFields(t *testing.T, name string, schema map[string]any, goType reflect.Type) {
	switch {
	case goType.Implements(reflect.TypeFor[json.Marshaler]()):
	case goType.Kind() == reflect.Slice:
		compareFields(t, name, at(schema, "items"), goType.Elem())
	case goType.Kind() == reflect.Struct:
		fields := map[string]any{}
		for _, field := range reflect.VisibleFields(goType) {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" {
				fields[tag] = true
				compareFields(t, name+"."+tag, at(schema, "properties", tag), field.Type)
			}
		}
		if got, want := keys(at(schema, "properties")), keys(fields); !slices.Equal(got, want) {
			t.Errorf("%s: openapi.json has %q, and the code %q", name, got, want)
		}
	}
}
