package blobstore

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// Azure does not quite list in byte order. With a hierarchical namespace a slash sorts before every
// other character, so all of a/ comes before a-b and a.csv. Nor does it say where characters beyond
// U+FFFF sort: by UTF-16 they would come before U+E000. So each page is sorted, and the objects that
// a later page could still precede are held back.

const (
	azurePageSize = 5000 // Azure's limit
	// maxHeld is how many objects are held back before a request is spent on learning if they need be.
	maxHeld = 4 * azurePageSize
)

type azureCursor struct {
	start, marker *string  // the query, which must not change under a marker
	held          []Object // in byte order; a retry uses them again, so they are never changed
	hierarchical  bool
}

// seeks is false until a listing has shown a flat namespace. In a hierarchical one, the names between
// two others do not lie together.
func (b *azureBackend) seeks() bool { return b.seekable.Load() }

func (b *azureBackend) list(ctx context.Context, q pageQuery) (page, error) {
	cursor, resuming := q.cursor.(azureCursor)
	size := q.limit
	switch {
	case !resuming && q.after != "" && b.seeks():
		cursor.start = new(plainStart(q.after))
		size++ // The start is inclusive.
	case resuming && q.limit == pageSize && q.before == "", !resuming && q.after != "":
		size = azurePageSize
	}
	var out container.ListBlobsFlatResponse
	header, err := b.call(ctx, func(ctx context.Context) (err error) {
		out, err = b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
			Prefix: &q.prefix, StartFrom: cursor.start, Marker: cursor.marker, MaxResults: new(int32(size)),
			Include: container.ListBlobsInclude{Metadata: true},
		}).NextPage(ctx)
		return err
	})
	if err != nil {
		return page{}, err
	}
	next := valueOf(out.NextMarker)
	if out.Segment == nil || next != "" && next == valueOf(cursor.marker) {
		return page{}, errForeign("the reply is not a whole Azure listing")
	}

	objects, last := slices.Clone(cursor.held), ""
	for _, item := range out.Segment.BlobItems {
		last = valueOf(item.Name)
		about := valueOf(item.Properties)
		cursor.hierarchical = cursor.hierarchical || about.ResourceType != nil
		if valueOf(about.ResourceType) != "directory" && !isPlaceholder(valueOf(about.ContentLength), item.Metadata) {
			objects = append(objects, Object{
				Name: last, Size: valueOf(about.ContentLength), Version: azureVersion(about.ETag), Modified: valueOf(about.LastModified),
				Archived: valueOf(about.AccessTier) == container.AccessTierArchive,
			})
		}
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	if last != "" { // Azurite ignores a start, so each part of a listing would read all that precedes it.
		b.seekable.Store(!cursor.hierarchical && !strings.HasPrefix(header.Get("Server"), "Azurite"))
	}
	if next == "" {
		return page{objects: objects}, nil
	}
	settled, err := b.settled(ctx, q, cursor.hierarchical, objects, last)
	cursor.marker, cursor.held = &next, objects[settled:]
	return page{objects: objects[:settled:settled], cursor: cursor}, err
}

// plainStart shortens a name to what sorts the same in UTF-8 and UTF-16, and is valid in a request.
func plainStart(name string) string {
	if end := strings.IndexFunc(name, func(r rune) bool { return r < ' ' || r >= 0xE000 }); end >= 0 {
		return name[:end]
	}
	return name
}

// settled counts the first of objects, which no name that Azure lists after last can precede.
func (b *azureBackend) settled(ctx context.Context, q pageQuery, hierarchical bool, objects []Object, last string) (int, error) {
	if !strings.HasPrefix(last, q.prefix) { // A page may be empty.
		return 0, nil
	}
	upTo := func(name string) int {
		n, _ := slices.BinarySearchFunc(objects, successor(name), func(o Object, name string) int { return strings.Compare(o.Name, name) })
		return n
	}
	enough := maxHeld
	if q.limit < pageSize {
		enough = q.limit
	}
	for i, r := range last {
		switch {
		case i < len(q.prefix):
		case r > 0xFFFF:
			return upTo(last[:i]), nil
		case r == '/' && hierarchical:
			n := upTo(last[:i])
			if len(objects)-n < enough {
				return n, nil
			}
			if preceded, err := b.hasEarlierSibling(ctx, last[:i]); preceded || err != nil {
				return n, err
			}
		}
	}
	return upTo(last), nil
}

// hasEarlierSibling reports whether something beside a folder may sort before its content, as a-b does beside a/.
func (b *azureBackend) hasEarlierSibling(ctx context.Context, folder string) (bool, error) {
	metersOf(ctx).add(1, 0)
	var out container.ListBlobsHierarchyResponse
	_, err := b.call(ctx, func(ctx context.Context) (err error) {
		out, err = b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &folder}).NextPage(ctx)
		return err
	})
	if err != nil || out.Segment == nil || valueOf(out.NextMarker) != "" {
		return true, err
	}
	earlier := func(name *string) bool { return folder < valueOf(name) && valueOf(name) < folder+"/" }
	return slices.ContainsFunc(out.Segment.BlobItems, func(item *container.BlobItem) bool { return earlier(item.Name) }) ||
		slices.ContainsFunc(out.Segment.BlobPrefixes, func(sub *container.BlobPrefix) bool { return earlier(sub.Name) }), nil
}
