package worktree

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// A comment quotes at most this much of the lines that it is about.
const (
	maxQuotedLines = 12
	maxQuotedWidth = 300
)

// Comments returns the one message that takes the person's comments to the child, with the lines quoted (W14).
func (m *Manager) Comments(ctx context.Context, id string, comments []Comment) (string, error) {
	changes, err := m.Changes(ctx, id)
	if err != nil {
		return "", err
	}
	oldPaths := map[string]string{}
	for _, c := range changes {
		oldPaths[c.Path] = c.OldPath
	}
	if len(comments) == 0 {
		return "", refuse(Invalid, "There are no comments to send", "Write one first.")
	}
	var b strings.Builder
	b.WriteString("I reviewed your changes. Deal with these comments in the same worktree, then report what you did about each.\n")
	files := map[string]Sides{}
	for i, c := range comments {
		if strings.TrimSpace(c.Text) == "" || c.Line < 0 || c.EndLine != 0 && c.EndLine < c.Line || c.Side != "" && c.Side != "old" && c.Side != "new" {
			return "", refuse(Invalid, fmt.Sprintf("Comment %d is malformed", i+1), `Give it text, lines that count up from 1, and the side "old" or "new".`, c.Path)
		}
		sides, seen := files[c.Path]
		if !seen {
			if sides, err = m.Read(ctx, id, c.Path, oldPaths[c.Path]); err != nil {
				return "", err
			}
			files[c.Path] = sides
		}
		fmt.Fprintf(&b, "\n%d. %s\n%s%s\n", i+1, c.place(), c.quote(sides), strings.TrimSpace(c.Text))
	}
	return b.String(), nil
}

func (c Comment) place() string {
	place := Quote(c.Path)
	if c.Line > 0 {
		place += fmt.Sprintf(":%d", c.Line)
		if c.EndLine > c.Line {
			place += fmt.Sprintf("-%d", c.EndLine)
		}
	}
	if c.Side == "old" {
		place += " (before your change)"
	}
	return place
}

func (c Comment) quote(sides Sides) string {
	text := sides.New
	if c.Side == "old" {
		text = sides.Old
	}
	if text == nil {
		return ""
	}
	var b strings.Builder
	n := 0
	for line := range strings.Lines(*text) {
		if n++; n > cmp.Or(c.EndLine, c.Line) {
			break
		}
		if n >= c.Line+maxQuotedLines {
			return b.String() + "> …\n"
		}
		if n >= c.Line {
			fmt.Fprintf(&b, "> %.*s\n", maxQuotedWidth, strings.TrimRight(line, "\r\n"))
		}
	}
	return b.String()
}
