// Package cut shortens text by bytes without splitting a character.
package cut

import "unicode/utf8"

// Boundary moves an offset in s back to the start of the character that it is in.
func Boundary[T string | []byte](s T, at int) int {
	for steps := 1; steps < utf8.UTFMax && at > 0 && at < len(s) && !utf8.RuneStart(s[at]); steps++ {
		at--
	}
	return at
}

// Head returns at most the first n bytes of s.
func Head(s string, n int) string { return s[:Boundary(s, max(0, min(n, len(s))))] }

// Tail returns at most the last n bytes of s.
func Tail(s string, n int) string {
	from := max(len(s)-n, 0)
	for from < len(s) && !utf8.RuneStart(s[from]) {
		from++
	}
	return s[from:]
}

// Short is Head, with an ellipsis after it if anything was left out.
func Short(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}
