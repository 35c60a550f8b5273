package chunkdex

import (
	"errors"

	"github.com/chunkdex/chunkdex/manifest"
)

func (c CoveringIndex) index() (manifest.Index, error) {
	return manifest.Index{}, errors.New("covering indexes are not supported")
}
