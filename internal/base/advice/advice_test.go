package advice

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/wire"
)

func TestACodeSurvivesWrapping(t *testing.T) {
	for err, want := range map[error]Code{
		io.EOF: "",
		fmt.Errorf("a: %w", With(Refresh, io.EOF)): Refresh,
		wire.Corrupt("torn"):                       RefreshFull,
		With(StartAfresh, wire.Corrupt("torn")):    StartAfresh,
	} {
		if got := Of(err); got != want {
			t.Errorf("Of(%v) = %q, want %q", err, got, want)
		}
	}
	if err := With(Refresh, io.EOF); !errors.Is(err, io.EOF) || err.Error() != io.EOF.Error() {
		t.Errorf("With changed the error to %v", err)
	}
}

func TestTags(t *testing.T) {
	for _, c := range []struct {
		tagged, message string
		code            Code
	}{
		{"big [advice:too-large]", "big", TooLarge},
		{"plain", "plain", ""},
		{"a [advice:refresh] b", "a [advice:refresh] b", ""},
		{"new [advice:from-a-later-release]", "new", "from-a-later-release"},
	} {
		if got := Tag(c.message, c.code); got != c.tagged {
			t.Errorf("Tag gave %q, want %q", got, c.tagged)
		}
		if message, code := Untag(c.tagged); message != c.message || code != c.code {
			t.Errorf("Untag(%q) = %q, %q", c.tagged, message, code)
		}
	}
}

func TestFirstFew(t *testing.T) {
	lines := strings.Split("abcdefghijkl", "")
	if got := FirstFew(lines[:MostNamed], MostNamed); !slices.Equal(got, lines[:MostNamed]) {
		t.Errorf("with none left over, got %q", got)
	}
	if got := strings.Join(FirstFew(lines, 1244), ""); got != "abcdefghijand 1,234 more" || lines[MostNamed] != "k" {
		t.Errorf("got %q, and left the lines as %q", got, lines)
	}
}
