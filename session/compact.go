package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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

// capacity is how many tokens a session holds before it compacts, which leaves room for a reply and a summary.
func (s *session) capacity() int { return s.Budget - min(s.Budget/6, 33_000) }

func (r *run) full() bool {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	return r.s.Budget > 0 && r.s.Context > r.s.capacity()
}

// A trigger is why a session compacts.
type trigger int

const (
	manual trigger = iota
	automatic
	overflowed
)

// maxCrowded is how many compactions may follow each other with at most a step between.
const maxCrowded = 5

var errCrowded = fmt.Errorf("the context filled up again right after each of %d compactions; "+
	"choose a model with a larger window, or have it read less at a time", maxCrowded)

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
	if r.steps > r.compactedAt+1 {
		r.crowded = 0
	}
	if r.compactedAt, r.crowded = r.steps, r.crowded+1; r.crowded > maxCrowded {
		return errCrowded
	}
	r.progress(func() { r.s.activity = "Compacting" })

	var rest unread
	if why != manual {
		request.History, rest = splitUnread(request.History, r.steps > 0)
	}
	// A history that overflowed is worth sending again only if much has been taken off it.
	const much = 4000
	summary, account, err := r.summarize(ctx, *request, focus, why == overflowed && rest.tokens() < much, budget)
	err = errors.Join(err, r.edit(func(ch *change) error {
		ch.charge(r.s, account.Usage)
		r.s.activity = ""
		if err == nil {
			e := transcript.New(transcript.Summary, prompt.Summary(summary))
			e.Display, e.Response = summary, &account
			ch.goOnFrom(r, e, rest, why)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	return r.compactedHooks(ctx)
}

// goOnFrom makes a summary the start of the session's history.
func (ch *change) goOnFrom(r *run, summary *transcript.Entry, rest unread, why trigger) {
	s := r.s
	room, images := max(s.capacity()-prefixTokens(r.prefix)-tokens(summary.Blocks), s.Budget/8), math.MaxInt
	if why == overflowed {
		// The provider takes less than was reckoned with: fewer tokens, bytes or images.
		room, images = min(room, max(s.Context/2, 12_000)), 4
	}
	blocks, cut := rest.fit(room, images)
	summary.Blocks = append(summary.Blocks, blocks...)
	if cut {
		ch.then(func() {
			ch.notify(s, false, "The latest messages did not fit the model's context window, so it got them with parts left out. It can read a long text from a file.")
		})
	}
	s.Window, s.Context, s.Told = s.Entries, prefixTokens(r.prefix), nil
	ch.append(s, summary)
	ch.remind(s)
	r.compacted = why != manual
	ch.then(func() {
		s.recent, s.inherited = slices.Clone(s.recent[len(s.recent)-(s.Entries-s.Window):]), nil
	})
}

// remind tells a session what the host knows exactly, and a summary may have lost.
func (ch *change) remind(s *session) {
	var lines []string
	// A fork's directive has gone with the history, and its prefix is still its parent's (F2).
	for at := 0; s.Fork != nil && lines == nil && at < s.Entries; at++ {
		for _, e := range ch.read(s, span{at, at + 1}) {
			if e.Kind == transcript.Task {
				lines = append(lines, prompt.StillFork(s.rules.Title, abridge(shown(e), s.Budget/4)))
			}
		}
	}
	for _, j := range s.jobs {
		if !j.ended {
			lines = append(lines, "Still running: "+j.label())
		}
	}
	if slices.ContainsFunc(s.Todos, func(t Todo) bool { return t.Status != "completed" }) {
		lines = append(lines, "Your task list:")
		for _, t := range s.Todos {
			lines = append(lines, fmt.Sprintf("- (%s) %s", t.Status, t.Content))
		}
	}
	if lines != nil {
		ch.append(s, topical(strings.Join(lines, "\n")))
	}
	ch.showRoster(s)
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
	if len(history) == 0 {
		return "Nothing has been done yet.", account, nil
	}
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
		reply, err := r.models.Complete(ctx, &request, r.sink(ctx, true))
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
			case transcript.Image:
				fmt.Fprintf(&text, "(%s) %s\n\n", e.Kind, prompt.ImageLeftOut)
			case transcript.ToolCall:
				fmt.Fprintf(&text, "(call) %s %s\n\n", b.Name, abridge(string(b.Input), toolBytes))
			case transcript.ToolResult:
				fmt.Fprintf(&text, "(result) %s\n\n", abridge(b.Text, toolBytes))
			}
		}
	}
	return abridge(text.String(), size)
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
