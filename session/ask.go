package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// An ask is an open question. It is state, not a request in flight, so it
// outlasts any one client (K2).
type ask struct {
	Ask
	// waiting are the sessions that it holds up.
	waiting  []*session
	answered chan struct{}
	answer   Answer
}

// errHeadless stands for the answer when there is nobody to ask (K2).
var errHeadless = errors.New("nobody is there to ask, since this run is headless")

// The ids of the options that most asks have.
const (
	optionOnce   = "allow_once"
	optionAlways = "allow_always"
	optionReject = "reject_once"
)

// ask puts a question to the person, and waits for the answer or the end of the
// run. All sessions that reach the spend limit share one question.
func (r *run) ask(ctx context.Context, question Ask) (Answer, error) {
	c := r.c
	if c.client.Load().Headless {
		return Answer{}, errHeadless
	}
	a := &ask{Ask: question, answered: make(chan struct{})}
	r.progress(func() {
		if i := slices.IndexFunc(c.asks, func(o *ask) bool { return o.Kind == AskSpend && a.Kind == AskSpend }); i >= 0 {
			a = c.asks[i]
		} else {
			c.askSerial++
			a.ID, a.Session, a.Asker = c.askSerial, r.s.id, r.s.rules.Title
			c.asks = append(c.asks, a)
		}
		a.waiting = append(a.waiting, r.s)
	})
	select {
	case <-a.answered:
		return a.answer, nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.waiting = slices.DeleteFunc(a.waiting, func(s *session) bool { return s == r.s }); len(a.waiting) == 0 {
		c.settleAsk(a, Answer{})
	}
	return Answer{}, context.Cause(ctx)
}

// Answer settles an open ask.
func (c *Conversation) Answer(id int, answer Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.asks, func(a *ask) bool { return a.ID == id })
	if i < 0 {
		return fmt.Errorf("open question %d: %w", id, ErrNotFound)
	}
	a := c.asks[i]
	if answer.Option != "" && !slices.ContainsFunc(a.Options, func(o Option) bool { return o.ID == answer.Option }) {
		return fmt.Errorf("%q is not one of the options offered", answer.Option)
	}
	if a.Kind == AskSpend && answer.Option == optionOnce {
		// Here, so that no run asks again before another has recorded the leave.
		c.tree.AllowSpend()
	}
	c.settleAsk(a, answer)
	return nil
}

// settleAsk closes an ask if it is still open. The caller holds the lock.
func (c *Conversation) settleAsk(a *ask, answer Answer) {
	if i := slices.Index(c.asks, a); i >= 0 {
		c.asks = slices.Delete(c.asks, i, i+1)
		a.answer = answer
		close(a.answered)
		c.publish(a.waiting...)
	}
}

// settleAsks gives one answer to every open ask of a kind. The caller holds the lock.
func (c *Conversation) settleAsks(kind AskKind, answer Answer) {
	for _, a := range slices.Clone(c.asks) {
		if a.Kind == kind {
			c.settleAsk(a, answer)
		}
	}
}

func (c *Conversation) spendLimit() string {
	return fmt.Sprintf("This conversation has reached its spend limit of $%.2f since you last wrote.", c.tree.Limits.Spend)
}

// checkSpend pauses a run before its next request while the conversation is over its limit (L6).
func (r *run) checkSpend(ctx context.Context) error {
	c := r.c
	c.mu.Lock()
	over, question, root := c.tree.OverSpent(), "", c.id
	if over {
		question = c.spendLimit()
	}
	c.mu.Unlock()
	if !over {
		return nil
	}
	answer, err := r.ask(ctx, Ask{Kind: AskSpend, Title: "Spend more?", Detail: question, Options: []Option{
		{optionOnce, "Spend as much again", optionOnce}, {optionReject, "Stop", optionReject},
	}})
	if answer.Option == optionOnce || ctx.Err() != nil {
		return err
	}
	if err := r.edit(func(ch *change) error {
		ch.overSpent = true
		_, err := ch.stop(root, true)
		return err
	}); err != nil {
		return err
	}
	return errStopped
}
