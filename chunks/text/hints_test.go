package text_test

import (
	"github.com/chunkdex/chunkdex/chunks/text"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
)

func init() { text.HintError, text.HintAppend = hint.Error, hint.Append }
