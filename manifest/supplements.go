package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/invindex"
)

// A release that knows of no supplements would have its vacuum delete them. So a stored manifest
// also lists their objects among those of their index, which every release keeps. Such a
// release's purge empties that list, and a supplement that is not on it counts for nothing.

// withSupplementsListed returns the indexes as they are stored.
func (m *Manifest) withSupplementsListed() []Index {
	indexes := slices.Clone(m.Indexes)
	for i := range indexes {
		objects := map[string]invindex.Object{}
		for _, segment := range m.Segments {
			if supplement := segment.Sections[indexes[i].Number].Supplement; supplement != nil {
				maps.Copy(objects, described(supplement))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			indexes[i].Objects = append(slices.Clip(indexes[i].Objects), NamedObject{name, objects[name].Size, objects[name].Checksum})
		}
	}
	return indexes
}

// dropUnlistedSupplements is the inverse, for a manifest that has just been read.
func (m *Manifest) dropUnlistedSupplements() {
	listed := map[int]map[string]bool{}
	for i := range m.Indexes {
		index, names := &m.Indexes[i], map[string]bool{}
		var own []NamedObject
		for _, object := range index.Objects {
			if strings.HasSuffix(object.Name, ".segment") || strings.HasSuffix(object.Name, ".part") {
				names[object.Name] = true
			} else {
				own = append(own, object)
			}
		}
		index.Objects, listed[index.Number] = own, names
	}
	for _, segment := range m.Segments {
		maps.DeleteFunc(segment.Sections, func(number int, section invindex.Section) bool {
			return section.Supplement != nil && slices.ContainsFunc(section.Supplement.Objects(), func(name string) bool { return !listed[number][name] })
		})
	}
}
