package invindex

import "github.com/chunkdex/chunkdex/internal/access/lend"

func init() {
	lend.Out(map[string]any{
		"invindex.prefetch":       (*Reader).prefetch,
		"invindex.staged":         (*Store).staged,
		"invindex.publish":        (*Store).publish,
		"invindex.discard":        (*Store).discard,
		"invindex.newSupplement":  (*Store).newSupplement,
		"invindex.attach":         (*Segment).attach,
		"invindex.hasSupplement":  (*Segment).hasSupplement,
		"invindex.keeping":        Segment.keeping,
		"invindex.described":      (*Segment).described,
		"invindex.sharing":        (*Store).sharing,
		"invindex.renumberInputs": renumberInputs,
		"invindex.numberedAs":     (*Writer).numberedAs,
		"invindex.mergeKeysPart":  (*Writer).mergeKeysPart,
	})
}
