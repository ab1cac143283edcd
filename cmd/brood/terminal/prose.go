package terminal

import "strings"

// widest keeps prose readable in a wide window.
const widest = 100

// prose lays out a model's Markdown. On a terminal it wraps paragraphs, and
// styles headings, bold and code; elsewhere the text is left as it is.
func (s *screen) prose(text string) []string {
	lines := strings.Split(strings.Trim(Clean(text), "\n"), "\n")
	if !s.live {
		return lines
	}
	width, _ := s.size()
	var out []string
	fenced := false
	for _, line := range lines {
		trimmed := strings.TrimLeft(line, " ")
		switch title := strings.TrimLeft(line, "#"); {
		case strings.HasPrefix(trimmed, "```"):
			fenced = !fenced
			out = append(out, s.paint(dim, line))
		case fenced || strings.HasPrefix(trimmed, "|") || strings.HasPrefix(line, "\t"):
			out = append(out, line)
		case title != line && strings.HasPrefix(title, " "):
			out = append(out, s.paint(bold, line))
		default:
			out = append(out, s.wrap(line, min(width, widest)-1)...)
		}
	}
	return out
}

// wrap breaks a paragraph at spaces, and hangs a list item under its first word.
func (s *screen) wrap(paragraph string, width int) []string {
	words := strings.Fields(paragraph)
	if len(words) == 0 {
		return []string{""}
	}
	indent := paragraph[:len(paragraph)-len(strings.TrimLeft(paragraph, " "))]
	line, used := indent, len(indent)
	if first := words[0]; first == "-" || first == "*" || strings.TrimLeft(first, "0123456789") == "." {
		indent += strings.Repeat(" ", len(first)+1)
	}
	var lines []string
	marks := inline{screen: s, code: strings.Count(paragraph, "`")%2 == 0, strong: strings.Count(paragraph, "**")%2 == 0}
	for i, word := range words {
		styled, n := marks.style(word)
		switch {
		case i == 0:
		case used+1+n > width:
			lines, line, used = append(lines, line), indent, len(indent)
		default:
			line, used = line+" ", used+1
		}
		line, used = line+styled, used+n
	}
	return append(lines, line)
}

// inline turns `code` and **bold** into styles, word by word.
type inline struct {
	screen *screen
	// code and strong say that the paragraph's marks of that kind pair up.
	code, strong     bool
	inCode, inStrong bool
}

func (m *inline) style(word string) (styled string, width int) {
	if !m.screen.colored {
		return word, columns(word)
	}
	var out strings.Builder
	emit := func(text string) {
		width += columns(text)
		switch {
		case m.inCode:
			text = m.screen.paint(cyan, text)
		case m.inStrong:
			text = m.screen.paint(bold, text)
		}
		out.WriteString(text)
	}
	from := 0
	for i := 0; i < len(word); i++ {
		switch {
		case m.code && word[i] == '`':
			emit(word[from:i])
			m.inCode, from = !m.inCode, i+1
		case m.strong && !m.inCode && strings.HasPrefix(word[i:], "**"):
			emit(word[from:i])
			m.inStrong, from = !m.inStrong, i+2
			i++
		}
	}
	emit(word[from:])
	return out.String(), width
}
