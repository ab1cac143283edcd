package terminal

import (
	"cmp"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// A style is the parameter of an SGR sequence.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A screen is an output that scrolls and, on a terminal, has a live area at its foot.
type screen struct {
	out           io.Writer
	live, colored bool
	size          func() (width, height int)
	// drawn is the height of the live area, and pending what is to scroll above it.
	drawn   int
	pending strings.Builder
}

func newScreen(out io.Writer, getenv func(string) string) *screen {
	s := &screen{out: out, size: func() (int, int) { return 200, 24 }}
	if file, _ := out.(*os.File); Is(out) && getenv("TERM") != "dumb" && enableEscapes(file) {
		s.live, s.colored = true, getenv("NO_COLOR") == ""
		s.size = func() (int, int) {
			width, height, _ := term.GetSize(int(file.Fd()))
			return cmp.Or(width, 80), cmp.Or(height, 24)
		}
	}
	return s
}

func (s *screen) paint(st style, text string) string {
	if !s.colored || text == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

func (s *screen) print(lines ...string) {
	for _, line := range lines {
		s.pending.WriteString(line + "\n")
	}
}

// draw writes what was printed, and replaces the live area, in one write.
func (s *screen) draw(area []string) error {
	var frame strings.Builder
	if s.drawn > 0 {
		// The first row is erased apart: tmux keeps a screen that is erased from its top in the scrollback.
		frame.WriteString("\r" + strings.Repeat("\x1b[A", s.drawn-1) + "\x1b[J\x1b[A\x1b[K")
	}
	frame.WriteString(s.pending.String())
	s.pending.Reset()
	if s.drawn = 0; s.live && len(area) > 0 {
		// With wrapping off, a line is one row however wide the terminal draws its characters.
		frame.WriteString("\x1b[?7l" + strings.Join(area, "\n") + "\n\x1b[?7h")
		s.drawn = len(area)
	}
	if frame.Len() == 0 {
		return nil
	}
	text := frame.String()
	if s.live {
		text = "\x1b[?2026h" + text + "\x1b[?2026l" // Terminals that know this show the frame at once.
	}
	_, err := io.WriteString(s.out, text)
	return err
}
