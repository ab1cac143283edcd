package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// An End is how a run ended.
type End struct {
	ID string
	// Again is the command that resumes the conversation, and empty for the demo's.
	Again   string
	Outcome session.Outcome
	// Failure is the cause of the first turn that failed, and Halted the limit that was reached.
	Failure, Halted string
	Interrupted     bool
	Turns, Children int
	Took            time.Duration
	Spent           protocol.Usage
}

// End takes the live area away, and prints the answer, the summary and what the person can do next.
func (b *Board) End(end End) error {
	answer := strings.TrimSpace(end.Outcome.Text)
	if end.Interrupted {
		answer = ""
	}
	if b.held != answer {
		b.release()
	}
	cards := slices.SortedFunc(maps.Values(b.cards), func(c, d protocol.Card) int { return c.Number - d.Number })
	for _, c := range cards {
		if end.Interrupted && !Ended(c) {
			c.State = protocol.Stopped
			b.showCards([]protocol.Card{c})
		}
	}
	if b.live && b.answers.live && answer != "" {
		b.print("")
	}
	_ = b.draw(nil)
	var err error
	if answer != "" {
		b.answers.print(b.answers.prose(end.Outcome.Text)...)
		err = b.answers.draw(nil)
	}
	if input(end.Spent) > 0 {
		summary := duration(end.Took) + " · "
		if end.Children > 0 {
			summary += plural(end.Children, "subagent") + " · "
		}
		b.section("prose", b.remark(summary+Spent(end.Spent))...)
	}
	b.advise(end, cards)
	_ = b.draw(nil)
	return err
}

func (b *Board) advise(end End, cards []protocol.Card) {
	// A command is left in one piece, so that it can be copied.
	suggest := func(why, command string) {
		b.section("prose", b.fold(Line(why), 0)...)
		b.print("  " + Clean(command))
	}
	if end.Again == "" {
		b.section("prose", b.fold("For your own code: set ANTHROPIC_API_KEY (or see `brood doctor`), then `brood run \"…\"`.", 0)...)
		return
	}
	for _, c := range cards {
		if c.Branch != "" && Ended(c) {
			suggest(fmt.Sprintf("sub-%d (%s) has work that is not merged. To see it:", c.Number, c.Title), "brood worktree review "+c.ID)
		}
	}
	if end.Interrupted {
		suggest("Interrupted. To go on:", end.Again+` "Go on"`)
	} else if end.Outcome.Stop == "" {
		b.section("prose", "Nothing was left to do. Give a prompt to go on.")
	}
}
