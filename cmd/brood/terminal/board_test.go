package terminal

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// liveBoard draws as on a terminal of this size.
func liveBoard(width, height int) (*Board, *strings.Builder) {
	var out strings.Builder
	b := NewBoard(&out, &out, func(string) string { return "" })
	b.live, b.colored = true, true
	b.size = func() (int, int) { return width, height }
	return b, &out
}

func unstyled(text string) string { return regexp.MustCompile(`\x1b\[\d+m`).ReplaceAllString(text, "") }

func frame(draft string, cards ...protocol.Card) Frame {
	return Frame{Snapshot: session.Snapshot{Sessions: []session.View{{ID: "root", Draft: &session.Draft{Text: draft}}}}, Cards: cards}
}

func TestK1_ACardShowsItsStateAndWhatTheChildIsDoing(t *testing.T) {
	b, _ := liveBoard(80, 24)
	got := unstyled(strings.Join(b.area(frame("",
		protocol.Card{Title: "Map it", State: protocol.Running, Activity: "Grep", Agent: "Explore"},
		protocol.Card{Title: "Fix it", State: protocol.Running, Agent: "worker"},
		protocol.Card{Title: "Test it", State: protocol.Queued, Place: 1},
	)), "\n"))
	if !regexp.MustCompile(`(?s)Map it +Running.*└ Grep.*Fix it +Running.*└ worker.*Test it +Queued \(#1\).*3 subagents`).MatchString(got) {
		t.Error(got)
	}
}

func TestTheLiveAreaFitsTheTerminal(t *testing.T) {
	for _, size := range [][2]int{{40, 8}, {80, 24}, {200, 60}} {
		for _, children := range []int{0, 1, 2, 3, 9, 10, 19, 20, 21, 100} {
			var cards []protocol.Card
			for i := range children {
				long := fmt.Sprint(i, strings.Repeat("漢字 long\n", 40))
				cards = append(cards, protocol.Card{Title: long, Activity: long, State: protocol.Running})
			}
			b, _ := liveBoard(size[0], size[1])
			area := b.area(frame(strings.Repeat("Some **words** of a `reply`. ", 500), cards...))
			if len(area) >= size[1] {
				t.Errorf("%v, %d children: %d rows", size, children, len(area))
			}
			for _, line := range area {
				if line = unstyled(line); columns(line) >= size[0] || strings.Contains(line, "\n") {
					t.Errorf("%v: %q", size, line)
				}
			}
		}
	}
}

func TestOnlyTheBoardsOwnEscapesReachATerminal(t *testing.T) {
	const nasty = "\x1b]52;c;eA==\a\u009b2J\b\u202e"
	b, out := liveBoard(100, 24)
	f := frame(nasty, protocol.Card{ID: "a", Title: nasty, Agent: nasty, Activity: nasty, State: protocol.Running},
		protocol.Card{ID: "b", Title: nasty, Activity: nasty, State: protocol.Failed})
	f.Notices = []session.Notice{{Text: nasty}}
	f.New = map[string][]protocol.Entry{"root": {
		{Kind: protocol.Reply, Text: nasty, Calls: []protocol.Call{{ID: "c", Name: "Bash", Title: nasty}}},
		{Kind: protocol.Result, CallID: "c", Text: nasty},
	}}
	if err := cmp.Or(b.Show(f), b.End(End{Outcome: session.Outcome{Text: nasty}})); err != nil {
		t.Fatal(err)
	}
	rest := regexp.MustCompile(`\x1b\[(\d+m|A|J|K|\?7[hl]|\?2026[hl])|\r`).ReplaceAllString(out.String(), "")
	if strings.ContainsFunc(rest, acts) || !strings.Contains(rest, "␛]52") {
		t.Errorf("%q", rest)
	}
}

func TestProseIsWrappedAndCodeIsNot(t *testing.T) {
	b, _ := liveBoard(21, 24)
	got := unstyled(strings.Join(b.prose("- one **two** three `four five` six\n```\nkeep  **this** line as it is\n```\n2 ** 3"), "\n"))
	if want := "- one two three four\n  five six\n```\nkeep  **this** line as it is\n```\n2 ** 3"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestC6_AnUnknownPriceIsNotShownAsZero(t *testing.T) {
	u := protocol.Usage{Uncached: 500, CacheRead: 1500, Output: 20, Unpriced: true}
	if got := Spent(u); got != "2.0k tokens in (75% from cache) · 20 out · cost unknown" {
		t.Error(got)
	}
}
