package terminal

import (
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
	// drawn is the height of the live area, and pending what is to scroll above it.
	drawn   int
	pending strings.Builder
}

func newScreen(out io.Writer, getenv func(string) string) *screen {
	live := Is(out) && getenv("TERM") != "dumb" && enableEscapes(out.(*os.File))
	return &screen{out: out, live: live, colored: live && getenv("NO_COLOR") == ""}
}

func (s *screen) size() (width, height int) {
	if s.live {
		if width, height, err := term.GetSize(int(s.out.(*os.File).Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}
	return 200, 24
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
		frame.WriteString("\r" + strings.Repeat("\x1b[A", s.drawn) + "\x1b[J")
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
