package session

import (
	"fmt"
	"slices"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/transcript"
)

// Watch returns a channel that holds a signal whenever something has changed.
// Nobody waits for it to be read (I6). It is closed when the conversation is.
func (c *Conversation) Watch() (changed <-chan struct{}, stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	signal := make(chan struct{}, 1)
	if c.watchers == nil {
		close(signal)
		return signal, func() {}
	}
	c.watchers[signal] = struct{}{}
	return signal, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, signal)
	}
}

// publish tells readers of a change to the conversation and these sessions. The caller holds the lock.
func (c *Conversation) publish(changed ...*session) {
	c.revision++
	for _, s := range changed {
		s.revision = c.revision
	}
	for signal := range c.watchers {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}

// placeQueued renumbers the queues that these sessions may have joined or left.
func (c *Conversation) placeQueued(changed []*session) {
	var parents []*session
	for _, s := range changed {
		if moved := (s.place > 0) != (s.rules.State == delegate.Queued); moved && !slices.Contains(parents, c.parent(s)) {
			parents = append(parents, c.parent(s))
		}
		if s.rules.State != delegate.Queued {
			s.place = 0
		}
	}
	for _, parent := range parents {
		for i, queued := range parent.rules.Queue() {
			if s := c.sessions[queued.ID]; s.place != i+1 {
				s.place, s.revision = i+1, c.revision
			}
		}
	}
}

// notify tells the person something once. The caller holds the lock.
func (c *Conversation) notify(s *session, isError bool, text string) {
	n := Notice{Session: s.id, Text: c.models.Load().Redact(text), IsError: isError}
	if !slices.Contains(c.notices[max(len(c.notices)-100, 0):], n) {
		c.notices = append(c.notices, n)
		c.publish()
	}
}

// warn is notify for a caller that does not hold the lock.
func (c *Conversation) warn(texts ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range texts {
		c.notify(c.root(), false, text)
	}
}

// Snapshot returns the present state, with the sessions that changed after
// revision since: all of them for 0.
func (c *Conversation) Snapshot(since uint64) Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	root := c.root()
	snap := Snapshot{
		Revision: c.revision, Title: c.header.Title, Settings: c.settings, Notices: slices.Clip(c.notices),
		HeldReports: len(root.rules.Held()), Quiet: c.fault != nil || c.tree.Quiet(),
		Turn:      Turn{Number: root.rules.Run, Running: c.fault == nil && root.rules.State.InRun(), Cause: root.Last.Opener},
		Worktrees: c.worktrees,
	}
	if !snap.Turn.Running {
		snap.Turn.Outcome = c.outcome
	}
	if c.lock == nil && c.header.Owner != c.engine.pid {
		snap.Owner = c.header.Owner
	}
	for _, a := range c.asks {
		snap.Asks = append(snap.Asks, a.Ask)
	}
	for _, s := range c.sessions {
		snap.Usage = snap.Usage.Plus(s.Usage)
		if s.revision > since {
			snap.Sessions = append(snap.Sessions, c.view(s))
		}
		for _, j := range s.jobs {
			if !j.ended {
				snap.Jobs = append(snap.Jobs, j.view(s))
			}
		}
		if s.rules.Halted {
			snap.Halted = fmt.Sprintf("Agents woke each other %d times in a row, which is the limit. What is left waits for your next message.", c.tree.Limits.Wakes)
		}
	}
	if c.overSpent {
		snap.Halted = c.spendLimit()
	}
	return snap
}

func (c *Conversation) view(s *session) View {
	v := View{
		ID: s.id, Number: int(s.number()), CallID: s.CallID, Revision: s.revision,
		Title: s.rules.Title, Name: s.rules.Name, Path: s.rules.Path, Agent: s.Type, Model: c.modelOf(s), Cwd: s.workDir(),
		State: c.cardState(s), Activity: s.activity, Place: s.place, AwaitsAnswer: s.rules.Question && !s.rules.State.Active(), Closed: s.rules.Closed,
		Elapsed: s.Elapsed, Usage: s.Usage, ContextUsed: s.Context, ContextSize: s.Budget,
		Entries: s.Entries, Todos: s.Todos,
	}
	if s.isRoot() {
		v.Title, v.Agent = c.header.Title, c.settings.Agent
	} else {
		v.Parent = c.parent(s).id
	}
	if s.Worktree != nil {
		v.Branch = s.Worktree.Branch
	}
	switch {
	case v.State == Failed && s.rules.State.Active():
		v.Activity = c.fault.Error()
	case v.State == Failed:
		v.Activity = s.Last.Error
	case s.rules.State.InRun():
		v.Since = s.Last.Started
	}
	if r := s.run; r != nil {
		v.Calls = slices.Clone(r.calls)
		if d := r.draft; d != nil {
			v.Draft = &Draft{Attempt: d.attempt, Reasoning: d.reasoning.String(), Text: d.text.String()}
			if v.Activity == "" {
				v.Activity = progressLine(v.Draft.Text)
			}
		}
	}
	for _, m := range s.rules.Mailbox {
		if m.Kind == delegate.FromPerson || m.Kind == delegate.Command {
			v.Unread = append(v.Unread, Unread{ID: m.ID, Text: shown(c.letters[m.ID].Entry)})
		}
	}
	return v
}

func (c *Conversation) cardState(s *session) CardState {
	switch state := s.rules.State; {
	case state == delegate.Completed:
		return Done
	case state == delegate.Stopped:
		return Stopped
	case state == delegate.Failed || c.fault != nil:
		return Failed
	case state == delegate.Queued:
		return Queued
	case slices.ContainsFunc(c.asks, func(a *ask) bool { return a.Session == s.id || a.Kind == AskSpend && slices.Contains(a.waiting, s) }):
		return Waiting
	}
	return Running
}

// modelOf is the model that a session's next request goes to. The caller holds the lock.
func (c *Conversation) modelOf(s *session) string {
	if s.isRoot() {
		return c.settings.Model
	}
	return s.Model
}

// Entries returns a session's entries with indexes in [from, to), as far as it has them.
func (c *Conversation) Entries(session string, from, to int) ([]*transcript.Entry, error) {
	c.mu.Lock()
	s, err := c.session(session)
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	to = max(min(to, s.Entries), 0)
	read := c.reader(s, span{max(min(from, to), 0), to})
	c.mu.Unlock()
	return read()
}
