package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// The most tokens that a child, and a child further down, budgets against (M4).
const (
	childBudget  = 128_000
	deeperBudget = 64_000
)

// budget returns how many tokens the session's requests may have. The caller holds the lock.
func (c *Conversation) budget(s *session, window int) int {
	switch {
	case s.Fork != nil:
		return c.budget(c.parent(s), window)
	case s.rules.Depth > 1:
		return min(window, deeperBudget)
	case s.rules.Depth == 1:
		return min(window, childBudget)
	}
	return window
}

// full reports whether the session is near its budget, leaving room for a reply and a summary.
func (r *run) full() bool {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	s := r.s
	return s.Budget > 0 && s.Context > s.Budget-min(s.Budget/6, 33_000)
}

// A trigger is why a session compacts.
type trigger int

const (
	manual trigger = iota
	automatic
	overflowed
)

// compact replaces the session's history with a summary. It keeps no reply, so
// no signed reasoning outlives the prefix that it was bound to (C3).
func (r *run) compact(ctx context.Context, why trigger, focus string) error {
	var request *provider.Request
	var budget int
	err := r.edit(func(ch *change) error {
		request, budget = ch.request(r), r.s.Budget
		return nil
	})
	if err != nil {
		return err
	}
	if lastReply(request.History) < 0 && why != overflowed {
		if why == manual {
			return errors.New("there is nothing to compact yet")
		}
		return nil
	}
	if proceed, err := r.preCompactHooks(ctx, why, focus); !proceed {
		return err
	}
	r.progress(func() { r.s.activity = "Compacting" })

	// What the model has not answered yet goes on word for word, if it is not itself the trouble.
	var kept []transcript.Block
	if why != manual {
		request.History, kept = splitUnanswered(request.History, budget/4)
	}
	summary, account, err := r.summarize(ctx, *request, focus, why == overflowed, budget)
	err = errors.Join(err, r.edit(func(ch *change) error {
		s := r.s
		ch.charge(s, account.Usage)
		s.activity = ""
		if err != nil {
			return nil
		}
		e := transcript.New(transcript.Summary, prompt.Summary(summary))
		e.Display, e.Blocks = summary, append(e.Blocks, kept...)
		e.Response = &account
		s.Window, s.Context, s.Told = s.Entries, prefixTokens(r.prefix), nil
		ch.append(s, e)
		if s.Fork != nil {
			// The directive has gone with the history, and the prefix is still its parent's (F2).
			ch.append(s, note(fmt.Sprintf("You are still a fork, and your one task is %q. The original does the rest, and gets all that you write.", s.rules.Title)))
		}
		ch.showRoster(s)
		r.compacted = why != manual
		ch.then(func() {
			s.recent, s.inherited = slices.Clone(s.recent[len(s.recent)-(s.Entries-s.Window):]), nil
		})
		return nil
	}))
	if err != nil {
		return err
	}
	return r.compactedHooks(ctx)
}

// splitUnanswered takes the messages after the last step off a history, unless they pass limit tokens.
func splitUnanswered(history []*transcript.Entry, limit int) (answered []*transcript.Entry, rest []transcript.Block) {
	end, size := len(history), 0
	for ; end > 0 && !slices.Contains([]transcript.Kind{transcript.Reply, transcript.Result, transcript.Summary}, history[end-1].Kind); end-- {
		size += tokens(history[end-1])
	}
	if size > limit || end == 0 {
		return history, nil
	}
	for _, e := range history[end:] {
		if e.Kind != transcript.Note {
			rest = append(rest, e.Blocks...)
		}
	}
	return history[:end], rest
}

// summarize asks first with the whole history, which reads the cache. If that
// cannot fit, or gets no text, it asks with ever shorter extracts. The response
// that it returns accounts for all of its requests (C6).
func (r *run) summarize(ctx context.Context, request provider.Request, focus string, tooLong bool, budget int) (string, transcript.Response, error) {
	const extracts = 4
	instruction := prompt.Compact
	if focus != "" {
		instruction += "\nThe person asks you to attend to: " + focus
	}
	history := request.History
	account := transcript.Response{Model: request.Model, Stop: transcript.EndTurn}
	attempt := 0
	if tooLong {
		attempt = 1
	}
	for size := 2 * budget; attempt <= extracts; attempt++ {
		request.History = append(slices.Clip(history), note(instruction))
		if attempt > 0 {
			text := extract(history, size)
			size = len(text) / 2
			request.History = []*transcript.Entry{note("A shortened record of this session so far:\n\n" + text), note(instruction)}
		}
		reply, err := r.models.Complete(ctx, &request, &sink{run: r, hidden: true})
		if errors.Is(err, provider.ErrOverflow) {
			continue
		} else if err != nil {
			return "", account, err
		}
		account.Usage, account.Miss = account.Usage.Plus(reply.Response.Usage), cmp.Or(account.Miss, reply.Response.Miss)
		if summary := strings.TrimSpace(reply.Text()); summary != "" && len(reply.Calls()) == 0 && reply.Response.Stop != transcript.Refusal {
			return summary, account, nil
		}
	}
	return "", account, errors.New("the history could not be summarised to fit the model's context window; choose a model with a larger one, or start a new conversation")
}

// extract renders a history as text of about size bytes. Tool traffic gives way
// first, and then the middle.
func extract(history []*transcript.Entry, size int) string {
	const toolBytes = 1500
	var text strings.Builder
	for _, e := range history {
		for _, b := range e.Blocks {
			switch b.Type {
			case transcript.Text:
				fmt.Fprintf(&text, "(%s) %s\n\n", e.Kind, b.Text)
			case transcript.ToolCall:
				fmt.Fprintf(&text, "(call) %s %s\n\n", b.Name, abridge(string(b.Input), toolBytes))
			case transcript.ToolResult:
				fmt.Fprintf(&text, "(result) %s\n\n", abridge(b.Text, toolBytes))
			}
		}
	}
	return abridge(text.String(), size)
}

func abridge(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return prompt.Head(text, size/3) + "\n[…]\n" + prompt.Tail(text, size-size/3)
}

func prefixTokens(p *provider.Prefix) (n int) {
	for _, t := range p.Tools {
		n += len(t.Description) + len(t.Schema)
	}
	for _, text := range p.System {
		n += len(text)
	}
	return n / 4
}

// compactCommand is the one command that is Brood's own.
const compactCommand = "compact"
