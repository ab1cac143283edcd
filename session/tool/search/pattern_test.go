package search

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// agreesWithRegexp checks the literals and the automaton against package regexp.
func agreesWithRegexp(t *testing.T, expr string, ignoreCase bool, text []byte) {
	t.Helper()
	if p, err := Compile(expr, ignoreCase, false); err == nil {
		var got, want []string
		for start, end := range p.Matcher().Lines(text) {
			got = append(got, string(text[start:end]))
		}
		for line := range bytes.Lines(text) {
			if p.Regexp.Match(bytes.TrimSuffix(line, []byte("\n"))) {
				want = append(want, string(line))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q (ignoring case: %v) in %q:\ngot  %q\nwant %q", expr, ignoreCase, text, got, want)
		}
	}
	if p, err := Compile(expr, ignoreCase, true); err == nil {
		// An empty match after the last newline is on no line.
		match := p.Regexp.FindIndex(text)
		want := match != nil && (match[0] < len(text) || len(text) > 0 && text[len(text)-1] != '\n')
		got := false
		for range p.Matcher().Lines(text) {
			got = true
		}
		if got != want {
			t.Fatalf("%q (ignoring case: %v) across the lines of %q: got %v", expr, ignoreCase, text, got)
		}
	}
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	join := func(most int, from ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(from[random.IntN(len(from))])
		}
		return text.String()
	}
	for range 4000 {
		expr := join(5, "te", "task", "Q", "ate", "sat", "k", "é", " ", ".", `\w`, `\s`, `\b`, `\B`, "^", "$", "[^a]", "(ta|Qe)", "|", "*", "+", "?", "{2}", `\n`, `\x{FFFD}`, `\pL`, `\z`, "(?i:at)")
		text := join(60, "te", "task", "TASK", "ſ", "ta", "\u212A", "Q", "q", "at", "e", "s", "é", "É", " ", "\n", "\n", "\xff", "________")
		agreesWithRegexp(t, expr, random.IntN(2) == 0, []byte(text))
	}
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	text := make([]byte, 30_000)
	for i := range text {
		if text[i] = "ab"[random.IntN(2)]; i%100 == 99 {
			text[i] = '\n'
		}
	}
	agreesWithRegexp(t, "a[ab]{14}$", false, text)
}

func FuzzPattern(f *testing.F) {
	f.Add(`func \w+\(|^$`, true, []byte("FUNC f()\n\nend"))
	f.Fuzz(func(t *testing.T, expr string, ignoreCase bool, text []byte) {
		agreesWithRegexp(t, expr, ignoreCase, text)
	})
}
