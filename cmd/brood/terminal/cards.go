package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
)

// Ended reports whether a child has no run in progress or queued.
func Ended(c protocol.Card) bool {
	return c.State == protocol.Done || c.State == protocol.Failed || c.State == protocol.Stopped
}

// showCards prints the cards whose state has changed. On a terminal that is only at their end.
func (b *Board) showCards(cards []protocol.Card) {
	for _, c := range cards {
		was := b.cards[c.ID]
		b.cards[c.ID] = c
		switch {
		case c.State == was.State && (!Ended(c) || c.Entries == was.Entries):
		case !b.live:
			b.section("card", plainCard(c))
		case Ended(c):
			b.section("card", b.card(c, 0)...)
		}
	}
}

func plainCard(c protocol.Card) string {
	line := fmt.Sprintf("[sub-%d] %s: %s (%s)", c.Number, rpc.Label(c), c.Title, c.Agent)
	if Ended(c) {
		line += " · " + duration(elapsed(c))
	}
	if Ended(c) && input(c.Usage) > 0 {
		line += " · " + Spent(c.Usage)
	}
	if c.State == protocol.Failed {
		line += " · " + c.Activity
	}
	return Line(line)
}

func elapsed(c protocol.Card) time.Duration {
	d := time.Duration(c.ElapsedMs) * time.Millisecond
	if !c.Since.IsZero() {
		d += time.Since(c.Since)
	}
	return d
}

func spinner(took time.Duration) string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[int(took/(80*time.Millisecond))%len(frames)])
}

// card is a child's title and figures and, while it works or if it failed, a line beneath (K1).
func (b *Board) card(c protocol.Card, took time.Duration) []string {
	mark, color := spinner(took), cyan
	switch c.State {
	case protocol.Queued:
		mark, color = "○", dim
	case protocol.Waiting:
		mark, color = "?", yellow
	case protocol.Done:
		mark, color = "✓", green
	case protocol.Failed:
		mark, color = "✗", red
	case protocol.Stopped:
		mark, color = "■", yellow
	}
	width, _ := b.size()
	width = min(width, widest+16) - 1
	const label = 12
	agent, clock, spent := fit(Line(c.Agent), 16), fmt.Sprintf("%6s", duration(elapsed(c))), ""
	if input(c.Usage) > 0 {
		if spent = fmt.Sprintf(" %6s tok %3d%% cached", count(input(c.Usage)+c.Usage.Output), cached(c.Usage)); !c.Usage.Unpriced {
			spent += fmt.Sprintf("%8s", price(c.Usage))
		}
	}
	if c.State == protocol.Queued {
		clock, spent = "", ""
	}
	// The columns that there is room for.
	figures, room := clock, 6
	if width >= 75 {
		figures, room = clock+spent, room+31
	}
	if width >= 99 {
		figures, room = agent+figures, room+16
	}
	title := fit(Line(c.Title), max(width-5-label-room, 10))
	lines := []string{"  " + b.paint(color, mark) + " " + b.paint(bold, title) + " " + b.paint(color, fit(rpc.Label(c), label)) + b.paint(dim, figures)}
	switch activity := Line(cmp.Or(c.Activity, c.Agent)); c.State {
	case protocol.Running, protocol.Waiting:
		lines = append(lines, b.paint(dim, "    └ "+clip(activity, width-6)))
	case protocol.Failed:
		lines = append(lines, b.paint(dim, "    └ "+strings.Join(b.fold(activity, 6), "\n      ")))
	}
	return lines
}

// area is what is under way: the root's reply so far, the cards that have not ended, and a status line.
// It is never taller than the terminal, since rows that have scrolled away cannot be redrawn.
func (b *Board) area(f Frame) []string {
	if !b.live {
		return nil
	}
	width, height := b.size()
	room := height - 4
	var lines []string
	active := slices.DeleteFunc(slices.Clone(f.Cards), Ended)
	for i, c := range active {
		card := b.card(c, f.Took)
		if 2*len(active) > room {
			card = card[:1]
		}
		if len(lines)+len(card) > room-1 && i < len(active)-1 {
			lines = append(lines, b.paint(dim, fmt.Sprintf("    and %d more", len(active)-i)))
			break
		}
		lines = append(lines, card...)
	}
	text := b.held
	if draft := f.Sessions[0].Draft; draft != nil {
		text = draft.Text
	}
	if len(lines) > 0 && (b.last != "card" || text != "") {
		lines = slices.Insert(lines, 0, "")
	}
	if spare := room - len(lines) - 1; text != "" && spare > 0 {
		prose := b.prose(tail(text, spare*width))
		lines = slices.Concat([]string{""}, prose[max(len(prose)-spare, 0):], lines)
	}
	status := fmt.Sprintf("%s · %s", b.status(f, len(active)), duration(f.Took))
	if input(f.Spent) > 0 {
		status += " · " + count(input(f.Spent)+f.Spent.Output) + " tokens · " + price(f.Spent)
	}
	return append(lines, "", b.paint(cyan, spinner(f.Took))+" "+b.paint(dim, clip(status, width-3)))
}

// tail keeps the cost of a frame from growing with the reply.
func tail(text string, size int) string {
	if len(text) <= size {
		return text
	}
	text = cut.Tail(text, size)
	if _, lines, found := strings.Cut(text, "\n"); found {
		return lines
	}
	return text
}

func (b *Board) status(f Frame, active int) string {
	root := f.Sessions[0]
	switch {
	case !f.Turn.Running && f.HeldReports > 0:
		return "Holding " + plural(f.HeldReports, "report") + " until the others arrive"
	case !f.Turn.Running && active > 0:
		return "Waiting for " + plural(active, "subagent")
	case !f.Turn.Running && len(f.Jobs) > 0:
		return "Waiting for " + clip(Line(f.Jobs[0].Title), 40)
	case root.Draft != nil && root.Draft.Text != "":
		return "Writing"
	case len(root.Calls) > 0:
		return clip(Line(cmp.Or(b.calls[root.Calls[0]].Title, "Working")), 48)
	}
	return Line(cmp.Or(root.Activity, "Thinking"))
}
