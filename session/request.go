package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// Reply admits new mail, gets the model's next response and stores it.
func (r *run) Reply(ctx context.Context) (*transcript.Entry, error) {
	if err := r.halted(); err != nil {
		return nil, err
	}
	if err := r.checkSpend(ctx); err != nil {
		return nil, err
	}
	if r.full() {
		if err := r.compact(ctx, automatic, ""); err != nil {
			return nil, err
		}
	}
	reply, err := r.complete(ctx)
	if errors.Is(err, provider.ErrOverflow) {
		if err = r.compact(ctx, overflowed, ""); err == nil {
			reply, err = r.complete(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	r.announce()
	r.steps++
	return reply, r.edit(func(ch *change) error {
		s, usage := r.s, reply.Response.Usage
		r.draft, r.open, r.replyAt, r.reported = nil, reply.Calls(), s.Entries, 0
		ch.append(s, reply)
		ch.charge(s, usage)
		if usage.Input() > 0 {
			s.Context = usage.Input() + usage.Output
		}
		if text := reply.Text(); text != "" && len(r.open) == 0 {
			s.activity = progressLine(text)
		}
		return nil
	})
}

// complete sends the transcript, with whatever has arrived since the last step.
func (r *run) complete(ctx context.Context) (*transcript.Entry, error) {
	topics := r.topics()
	var request *provider.Request
	err := r.edit(func(ch *change) error {
		if r.s.rules.State != delegate.Running {
			return errStopped
		}
		ch.catchUp(r)
		for _, text := range append(ch.hooks.held[r.s.id], r.remarks...) {
			ch.append(r.s, note(text))
		}
		r.remarks = nil
		delete(ch.hooks.held, r.s.id)
		ch.update(r.s, topics)
		if r.compacted {
			r.compacted = false
			ch.append(r.s, note(prompt.Continue))
		}
		request = ch.request(r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r.models.Complete(ctx, request, r.sink(ctx, false))
}

// catchUp admits the mail that joins a run between its steps (T1, R3, R6).
func (ch *change) catchUp(r *run) {
	mail := ch.tree.Take(r.s.number())
	ch.admit(r, mail)
	amends := func(m delegate.Message) bool { return m.Kind == delegate.FromParent || m.Kind == delegate.FromPerson }
	if !r.s.isRoot() && r.steps > 0 && r.s.rules.Awaited && slices.ContainsFunc(mail, amends) {
		ch.append(r.s, note(prompt.Amended))
	}
}

func (ch *change) request(r *run) *provider.Request {
	history, err := ch.history(r.s)
	if err != nil {
		ch.broken = err
	}
	effort := r.s.Effort
	if r.s.isRoot() {
		effort = ch.settings.Effort
	}
	r.model, r.effort = ch.modelOf(r.s), effort
	return &provider.Request{Model: r.model, Effort: effort, Prefix: r.prefix, History: history, CacheKey: ch.id}
}

// charge adds a request's cost to its run, session and conversation (C6).
func (ch *change) charge(s *session, usage transcript.Usage) {
	s.Usage, s.Last.Usage = s.Usage.Plus(usage), s.Last.Usage.Plus(usage)
	ch.tree.Spend(usage.Cost)
	ch.touch(s)
}

// chargeCutOff stores the cost of the responses that closing cut off, and nothing else.
func (c *Conversation) chargeCutOff() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch := &change{Conversation: c, now: time.Now()}
	for _, s := range c.sessions {
		if s.cutOff.Input() > 0 {
			ch.charge(s, s.cutOff)
		}
	}
	if len(ch.dirty) == 0 || c.fault != nil {
		return nil
	}
	ch.stage()
	return c.store.Commit(c.key, &ch.batch)
}

// remark keeps a note for the session's next request. It may be called while calls are running.
func (r *run) remark(text string) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	r.remarks = append(r.remarks, text)
}
