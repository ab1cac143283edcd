// Package terminal shows conversations to a person at a command line. Whatever a
// model, a tool or a file wrote passes through Clean before it is printed.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"github.com/brood/brood/rpc/protocol"
)

// Is reports whether a reader or writer is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// acts reports whether a terminal would act on a character, or reorder text because of it.
func acts(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// Clean makes control characters visible and harmless. Line feeds and tabs stay.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !acts(r):
			return r
		case r < ' ':
			return '\u2400' + r // its picture, such as ␛
		}
		return unicode.ReplacementChar
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Line is Clean, on one line.
func Line(text string) string { return Clean(strings.Join(strings.Fields(text), " ")) }

// WriteJSON writes a value on one line, with escapes for the control characters that JSON would let through.
func WriteJSON(w io.Writer, v any) error {
	var plain, safe strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if acts(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, safe.String())
	return err
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func columns(text string) (n int) {
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

// clip cuts a line to at most n columns.
func clip(line string, n int) string {
	if columns(line) <= n {
		return line
	}
	for i, r := range line {
		if n -= runeWidth(r); n < 1 {
			return line[:i] + "…"
		}
	}
	return line
}

// fit makes a line exactly n columns wide.
func fit(line string, n int) string {
	line = clip(line, n)
	return line + strings.Repeat(" ", max(n-columns(line), 0))
}

// Spent words a usage. An unknown price is never shown as zero.
func Spent(u protocol.Usage) string {
	return fmt.Sprintf("%s tokens in (%d%% from cache) · %s out · %s", count(input(u)), cached(u), count(u.Output), price(u))
}

func cached(u protocol.Usage) (percent int) { return 100 * u.CacheRead / max(input(u), 1) }

func input(u protocol.Usage) int { return u.Uncached + u.CacheRead + u.CacheWrite }

func price(u protocol.Usage) string {
	switch {
	case u.Unpriced:
		return "cost unknown"
	case u.Cost > 0 && u.Cost < 0.0005:
		return "<$0.001"
	case u.Cost < 1:
		return fmt.Sprintf("$%.3f", u.Cost)
	}
	return fmt.Sprintf("$%.2f", u.Cost)
}

func count(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.2fM", float64(n)/1e6)
}

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
