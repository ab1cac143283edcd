package cut

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEveryCutKeepsWholeCharactersAndLosesLessThanOne(t *testing.T) {
	const s = "aé€😀z"
	for n := range len(s) + 2 {
		head, tail := Head(s, n), Tail(s, n)
		for _, part := range []string{head, tail} {
			if !utf8.ValidString(part) || len(part) > n || len(part) <= min(n, len(s))-utf8.UTFMax {
				t.Errorf("cut to %d bytes: %q", n, part)
			}
		}
		if !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) {
			t.Errorf("cut to %d bytes: head %q, tail %q", n, head, tail)
		}
		if short := Short(s, n); (short == head+"…") != (n < len(s)) {
			t.Errorf("Short(%d) = %q", n, short)
		}
	}
}
