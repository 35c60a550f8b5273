package covering

import (
	"context"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/manifest"
)

// Kind is the covering index. It rules out no chunk: the planner reads it in
// place of those that are left, after choosing row groups with Section.Choose.
var Kind index.Kind = kind{}

type kind struct{}

func (kind) Info() index.Info { return index.Info{Rules: Rules} }

func (kind) Define(def *manifest.Index) error {
	d := &Definition{Columns: def.Columns}
	if err := d.decode(def.Details); err != nil {
		return fmt.Errorf("the covering index %q: %w", def.Name, err)
	}
	return nil
}

func (kind) Serves(*manifest.Index, *index.Question) ([]*predicate.Leaf, string) {
	return nil, "the other indexes left no chunk to read"
}

func (kind) Prune(context.Context, index.Section, *index.Question, []*predicate.Leaf) (index.Verdict, error) {
	return index.Verdict{}, nil
}

func (kind) Describe(_ context.Context, s index.Section) (any, error) {
	return s.Sections[s.Def.Number], nil
}
