package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// OwnedError refuses a write to a conversation that another process owns (I8).
type OwnedError struct{ PID int }

func (e *OwnedError) Error() string {
	return fmt.Sprintf("this conversation is open in another Brood (process %d); write there, or close it there first", e.PID)
}

// pollInterval is how often a conversation that another process owns is read again.
const pollInterval = 250 * time.Millisecond

// own makes the conversation writable if it is not: it takes the lock, reads
// what the last owner left, and recovers it (I8, R8).
func (c *Conversation) own() error {
	c.owning.Lock()
	defer c.owning.Unlock()
	c.mu.Lock()
	unwritable := c.unwritable
	c.mu.Unlock()
	if unwritable == nil || errors.Is(unwritable, errClosed) || c.client.Load().ReadOnly {
		return unwritable
	}

	// Runs that a failed commit cancelled must let go of their worktrees first.
	c.work.Wait()
	if err := c.takeLock(); err != nil {
		return err
	}
	// Until unwritable is cleared, nothing but this goroutine changes the sessions.
	left := c.settleWorktrees()
	limits := c.limits()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.tree.Limits, c.tree.Suspended = limits, c.client.Load().recovering
	c.unwritable, c.fault = nil, nil
	err := c.commit([]*edit{{apply: func(ch *change) error {
		ch.recover(left)
		return nil
	}}})
	if err != nil {
		c.fail(err)
	}
	return err
}

func (c *Conversation) takeLock() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lock == nil {
		if c.lock, err = c.store.TryLock(c.id); err != nil {
			return err
		}
	}
	if err := c.load(); err != nil {
		return err
	}
	if c.lock == nil {
		c.unwritable = &OwnedError{c.header.Owner}
		return c.unwritable
	}
	return nil
}

// followOwner keeps up with a conversation that another process owns, and takes it over once that lets go.
func (c *Conversation) followOwner() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		return
	}
	c.poll = time.AfterFunc(pollInterval, func() {
		var owned *OwnedError
		if err := c.own(); errors.As(err, &owned) {
			c.followOwner()
		} else if err != nil && !errors.Is(err, errClosed) {
			c.warn(err.Error())
		}
	})
}

var errInterrupted = errors.New("it was interrupted when Brood ended")

// recover closes the runs that the last owner left open (R8). left says what
// they left in their worktrees.
func (ch *change) recover(left map[*session]string) {
	ch.header.Owner = ch.engine.pid
	finished := map[delegate.ID]bool{}
	var open []*session
	for _, s := range ch.sessions {
		if len(s.rules.Jobs) > 0 {
			ch.leaveNote(s, fmt.Sprintf("Brood restarted, which ended your background jobs %v.", s.rules.Jobs))
		}
		if !s.rules.State.Active() {
			continue
		}
		open = append(open, s)
		if s.rules.State == delegate.Queued {
			s.Last = runRecord{Run: s.rules.Run + 1, From: s.Entries, Started: ch.now}
			continue
		}
		entries := ch.read(s, span{s.Last.From, s.Entries})
		if len(entries) > 0 {
			last := entries[len(entries)-1]
			s.Last.Took = last.At.Sub(s.Last.Started)
			s.Elapsed += s.Last.Took
			finished[s.number()] = isFinal(last) && s.checkSchema(last) == nil
		}
		ch.answerUnknown(s, entries)
		s.Last.Worktree = left[s]
	}

	// With nothing allowed to start, each state that Recover leaves is how that run ended.
	suspended := ch.tree.Suspended
	ch.tree.Suspended = true
	ch.tree.Recover(ch.now, func(s *delegate.Session) delegate.Ending {
		if finished[s.ID] {
			return delegate.Ending{State: delegate.Completed, OnMessage: ch.sessions[s.ID].Last.OnMessage}
		}
		return delegate.Ending{State: delegate.Failed}
	})
	for _, s := range open {
		switch s.rules.State {
		case delegate.Completed:
			s.Last.Stop = stopEndTurn
		case delegate.Stopped:
			s.Last.Stop = stopCancelled
		default:
			s.Last.Stop, s.Last.Error = stopFailed, errInterrupted.Error()
		}
	}
	ch.outcome = Outcome{Stop: ch.root().Last.Stop, Error: ch.root().Last.Error}
	ch.follow()
	ch.tree.Suspended = suspended
	ch.tree.Tick(ch.now)
	ch.then(func() { ch.publish(open...) })
}

func isFinal(e *transcript.Entry) bool {
	return e.Kind == transcript.Reply && e.Response.Stop == transcript.EndTurn && len(e.Calls()) == 0
}

// answerUnknown gives a result to each call of the last reply that has none, so that none is repeated.
func (ch *change) answerUnknown(s *session, entries []*transcript.Entry) {
	last := lastReply(entries)
	if last < 0 {
		return
	}
	for _, call := range entries[last].Calls() {
		if slices.ContainsFunc(entries[last:], func(e *transcript.Entry) bool {
			return e.Kind == transcript.Result && e.Blocks[0].CallID == call.CallID
		}) {
			continue
		}
		res := result{Text: prompt.OutcomeUnknown, IsError: true}
		for _, rules := range s.rules.Children() {
			if child := ch.sessions[rules.ID]; child.CallID == call.CallID && child.CallAt == s.Last.From+last {
				res.Text = "Outcome unknown: Brood ended before this call returned. It had started " + child.label() + ", whose report comes as a message."
				res.Peers = []string{child.id}
			}
		}
		ch.append(s, res.entry(call))
	}
}
