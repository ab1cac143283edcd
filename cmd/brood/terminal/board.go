package terminal

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// A Frame is a conversation at one moment. Its Notices are only those that are new.
type Frame struct {
	session.Snapshot
	// Cards are the children that have worked in this run.
	Cards []protocol.Card
	// New holds the entries since the last frame, by session.
	New   map[string][]protocol.Entry
	Took  time.Duration
	Spent protocol.Usage
}

// A Board shows progress: live cards on a terminal, and elsewhere a line for each change. The answer goes elsewhere.
type Board struct {
	*screen
	answers *screen

	// held is a reply that will be the answer, unless the work goes on.
	held string
	// last is the kind of what was last printed. A blank line parts two kinds.
	last  string
	calls map[string]protocol.Call
	cards map[string]protocol.Card
}

// NewBoard returns a board that writes the answer to one place and all else to another.
func NewBoard(answer, progress io.Writer, getenv func(string) string) *Board {
	return &Board{
		screen: newScreen(progress, getenv), answers: newScreen(answer, getenv),
		calls: map[string]protocol.Call{}, cards: map[string]protocol.Card{},
	}
}

// WantsChildren is false: a child is shown as its card.
func (b *Board) WantsChildren() bool { return false }

func (b *Board) section(kind string, lines ...string) {
	if b.live && (b.last != kind || kind == "prose") {
		b.print("")
	}
	b.last = kind
	b.print(lines...)
}

// Introduce prints a title, a remark and the prompt.
func (b *Board) Introduce(title, remark, prompt string) {
	b.section("prose", b.paint(bold, title))
	b.print(b.remark(remark)...)
	b.section("prose")
	for _, line := range b.prose("› " + prompt) {
		b.print(b.paint(bold, line))
	}
}

func (b *Board) remark(text string) []string {
	lines := b.fold(text, 0)
	for i, line := range lines {
		lines[i] = b.paint(dim, line)
	}
	return lines
}

// Show prints what has happened since the last frame, and redraws the cards.
func (b *Board) Show(f Frame) error {
	for _, e := range f.New[f.Sessions[0].ID] {
		// One frame may hold much, so a card is placed by the entry that mentions it.
		if len(e.Peers) > 0 {
			b.release()
			b.showCards(slices.DeleteFunc(slices.Clone(f.Cards), func(c protocol.Card) bool { return !slices.Contains(e.Peers, c.ID) }))
		}
		b.showEntry(e)
	}
	if !f.Turn.Running && !f.Quiet {
		b.release()
	}
	b.showCards(f.Cards)
	for _, n := range f.Notices {
		if child, ok := b.cards[n.Session]; ok {
			n.Text = Line(child.Title) + ": " + n.Text
		}
		b.showNotice(n)
	}
	// Nobody reading the progress is no reason to stop the work.
	_ = b.draw(b.area(f))
	return nil
}

func (b *Board) showNotice(n session.Notice) {
	mark, color := "! ", yellow
	if n.IsError {
		color = red
	}
	for line := range strings.SplitSeq(Clean(n.Text), "\n") {
		for _, row := range b.fold(line, 2) {
			b.section("notice", b.paint(color, mark)+row)
			mark = "  "
		}
	}
}

// fold wraps plain text that is shown with an indent. Elsewhere than on a terminal, a line stays a line.
func (b *Board) fold(line string, indent int) []string {
	if !b.live {
		return []string{line}
	}
	width, _ := b.size()
	return new(screen).wrap(line, min(width, widest)-indent-1)
}

func (b *Board) release() {
	if b.held != "" {
		b.section("prose", b.prose(b.held)...)
		b.held = ""
	}
}

func (b *Board) showEntry(e protocol.Entry) {
	width, _ := b.size()
	switch e.Kind {
	case protocol.Reply:
		b.release()
		if b.held = strings.TrimSpace(e.Text); len(e.Calls) > 0 {
			b.release()
		}
		for _, call := range e.Calls {
			b.calls[call.ID] = call
		}
	case protocol.Result:
		call := b.calls[e.CallID]
		delete(b.calls, e.CallID)
		if call.Name == "Agent" && len(e.Peers) > 0 {
			return // Its card says it all.
		}
		mark := b.paint(dim, "•")
		if e.IsError {
			mark = b.paint(red, "✗")
		}
		b.section("call", "  "+mark+" "+b.title(call, width-5))
		b.showResult(call, e, width-7)
	case protocol.Summary:
		b.section("call", b.paint(dim, "  • Compacted the conversation"))
	}
}

func (b *Board) title(call protocol.Call, width int) string {
	name, subject, _ := strings.Cut(clip(Line(call.Title), width), " ")
	return strings.TrimSpace(name + " " + b.paint(dim, subject))
}

// showResult prints the part of a result that a person wants to see without asking.
func (b *Board) showResult(call protocol.Call, e protocol.Entry, width int) {
	lines := strings.Split(strings.ReplaceAll(Clean(strings.TrimSpace(e.Text)), "\t", "    "), "\n")
	switch {
	case call.Name == "Bash" && len(lines) > 1:
		lines = lines[max(len(lines)-4, 0):]
	case e.IsError:
		// What follows the first sentence is advice to the model.
		cause, _, _ := strings.Cut(lines[0], ". ")
		lines = b.fold(clip(cause, 3*width), 6)
	case call.Name == "Bash" || call.Name == "integrate_worktree":
		lines = lines[:1]
	case call.Name == "TodoWrite":
		lines = nil
		for _, todo := range gjson.GetBytes(call.Input, "todos").Array() {
			mark := map[string]string{"completed": "✓", "in_progress": "›"}[todo.Get("status").String()]
			lines = append(lines, cmp.Or(mark, "○")+" "+Line(todo.Get("content").String()))
		}
	case call.Name == "review_worktree":
		b.showDiff(lines, width)
		return
	default:
		return
	}
	for _, line := range lines {
		b.print(b.paint(dim, "    │ "+clip(line, width)))
	}
}

func (b *Board) showDiff(lines []string, width int) {
	const most = 40
	shown, inHunk := 0, false
	for _, line := range lines {
		st := dim
		switch {
		case strings.HasPrefix(line, "diff --git "):
			line, st, inHunk = line[strings.LastIndex(line, " b/")+1:], bold, false
			line = strings.TrimPrefix(line, "b/")
		case strings.HasPrefix(line, "@@"):
			inHunk = true
			continue
		case !inHunk || line == "" || !strings.ContainsAny(line[:1], "+- "):
			continue
		case line[0] == '+':
			st = green
		case line[0] == '-':
			st = red
		}
		if shown++; shown <= most {
			b.print(b.paint(dim, "    │ ") + b.paint(st, clip(line, width)))
		}
	}
	if shown > most {
		b.print(b.paint(dim, "    │ … "+plural(shown-most, "more line")))
	}
}
