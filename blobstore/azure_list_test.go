package blobstore

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"
)

// azureLister stands in for List Blobs where Azurite differs from Azure: it takes a start, cuts
// pages short, and can have a hierarchical namespace.
type azureLister struct {
	hierarchical bool
	maxPage      int
	names        []string // in the service's order
	directories  map[string]bool
	started      atomic.Int32 // listings that had a start
}

func (l *azureLister) compare(a, b string) int {
	if l.hierarchical {
		a, b = strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00")
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

func serveAzureListing(t *testing.T, hierarchical bool, maxPage int, files []string) *azureLister {
	l := &azureLister{hierarchical: hierarchical, maxPage: maxPage, names: slices.Clone(files), directories: map[string]bool{}}
	for _, name := range files {
		for i, r := range name {
			if hierarchical && r == '/' && !l.directories[name[:i]] {
				l.directories[name[:i]], l.names = true, append(l.names, name[:i])
			}
		}
	}
	slices.SortFunc(l.names, l.compare)
	serve(t, l.ServeHTTP)
	return l
}

func (l *azureLister) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	at, _ := slices.BinarySearchFunc(l.names, q.Get("startFrom"), l.compare)
	if q.Has("marker") {
		at, _ = strconv.Atoi(q.Get("marker"))
	} else if q.Has("startFrom") {
		l.started.Add(1)
	}
	room := azurePageSize
	if q.Has("maxresults") {
		room, _ = strconv.Atoi(q.Get("maxresults"))
		room = min(room, l.maxPage)
	}
	w.Header().Set("X-Ms-Request-Id", "1")
	fmt.Fprint(w, "<EnumerationResults><Blobs>")
	marker := ""
	for ; at < len(l.names) && marker == ""; at++ {
		name, kind := l.names[at], ""
		rest, wanted := strings.CutPrefix(name, q.Get("prefix"))
		if l.hierarchical {
			kind = "<ResourceType>" + map[bool]string{true: "directory", false: "file"}[l.directories[name]] + "</ResourceType>"
		}
		switch {
		case !wanted, q.Has("delimiter") && strings.Contains(rest, "/"):
		case q.Has("delimiter") && l.directories[name]:
			fmt.Fprintf(w, "<BlobPrefix><Name>%s/</Name></BlobPrefix>", name)
		case room == 0:
			marker = strconv.Itoa(at)
		default:
			fmt.Fprintf(w, "<Blob><Name>%s</Name><Properties><Etag>0x1</Etag>%s</Properties></Blob>", name, kind)
			room--
		}
	}
	fmt.Fprintf(w, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", marker)
}

func TestAzureListsInByteOrder(t *testing.T) {
	steps := []string{"a", "a-b", "a.b", "a b", "a0", "b", "😀", "！"}
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		var files []string
		for range 40 {
			name := ""
			for range random.IntN(3) {
				name += steps[random.IntN(len(steps))] + "/"
			}
			files = append(files, name+steps[random.IntN(len(steps))]+".csv")
		}
		slices.Sort(files)
		files = slices.Compact(files)
		serveAzureListing(t, seed%3 > 0, 1+random.IntN(8), files)
		s, ctx, cut := open(t, "az://lake"), t.Context(), random.IntN(len(files)-3)
		wantListing(ctx, t, s, ListOptions{}, files...)
		wantListing(ctx, t, s, ListOptions{Limit: cut + 1}, files[:cut+1]...)
		wantListing(ctx, t, s, ListOptions{After: files[cut], Limit: 2}, files[cut+1:cut+3]...)
		wantListing(ctx, t, s, ListOptions{Splits: func() []string { return files[cut : cut+3] }}, files...)
		outside := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return strings.HasPrefix(name, "a/") })
		wantListing(ctx, t, s, ListOptions{Skip: []string{"a/"}}, outside...)
		inside := slices.DeleteFunc(files, func(name string) bool { return !strings.HasPrefix(name, "a") })
		wantListing(ctx, t, s, ListOptions{Prefix: "a"}, inside...)
	}
}

func TestAzureSeeksOnlyInAFlatNamespace(t *testing.T) {
	for hierarchical, want := range map[bool]int32{false: 1, true: 0} {
		lister := serveAzureListing(t, hierarchical, pageSize, []string{"a/1", "b/1"})
		s := open(t, "az://lake")
		for range 2 { // The first listing shows the kind.
			wantListing(t.Context(), t, s, ListOptions{After: "a/1"}, "b/1")
		}
		if got := lister.started.Load(); got != want {
			t.Errorf("hierarchical is %v, and %d listings had a start", hierarchical, got)
		}
	}
}

func TestAzureDoesNotHoldBackAWholeDirectory(t *testing.T) {
	serveAzureListing(t, true, azurePageSize, numbered("logs/%05d", 2*maxHeld))
	b, query := open(t, "az://lake").backend, pageQuery{limit: pageSize}
	for listed := 0; listed == 0; {
		p, err := b.list(t.Context(), query)
		if check(t, err); p.cursor == nil {
			t.Fatal("nothing was given out before the last page")
		}
		listed, query.cursor = len(p.objects), p.cursor
	}
}
