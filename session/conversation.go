package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/store"
)

// A Conversation is a root session and its children. Its methods are safe for concurrent use.
type Conversation struct {
	engine *Engine
	store  *store.Store
	id     string
	cwd    string
	client atomic.Pointer[Client]
	// models is the client for the folder's settings as they last were.
	models  atomic.Pointer[provider.Client]
	servers serverHost
	hooks   hookHost
	// work counts the goroutines of runs and jobs.
	work sync.WaitGroup
	// owning orders taking the conversation over and closing it.
	owning sync.Mutex

	queueMu sync.Mutex
	queue   []*edit

	// mu guards all below, and every session.
	mu       sync.Mutex
	key      store.Key
	header   store.Header
	settings Settings
	tree     *delegate.Tree
	sessions []*session
	letters  map[int]*letter
	prefixes map[string]*provider.Prefix
	// stored is the conversation's row as it was last written.
	stored struct {
		header store.Header
		state  conversationState
	}

	lock *store.Lock
	// unwritable says why no change can be made now; fault is set too if a commit failed.
	unwritable, fault error
	timer, poll       *time.Timer

	revision, worktrees uint64
	watch               worktreeWatch
	watchers            map[chan struct{}]struct{}
	// senders wait for the turns that will read their messages.
	senders   map[int]chan<- Outcome
	asks      []*ask
	askSerial int
	notices   []Notice
	outcome   Outcome
	overSpent bool
}

var errClosed = errors.New("the conversation is closed")

func (e *Engine) newConversation(st *store.Store, id, cwd string, client Client) *Conversation {
	c := &Conversation{
		engine: e, store: st, id: id, cwd: cwd, letters: map[int]*letter{}, prefixes: map[string]*provider.Prefix{},
		watchers: map[chan struct{}]struct{}{}, senders: map[int]chan<- Outcome{},
	}
	c.client.Store(&client)
	c.models.Store(e.options.Models)
	return c
}

// ID is the conversation's id, and its root's.
func (c *Conversation) ID() string { return c.id }

// load replaces the state in memory with what is stored. The caller holds the lock.
func (c *Conversation) load() error {
	row, err := c.store.Load(c.id)
	if err != nil {
		return err
	}
	var state conversationState
	problems := []error{json.Unmarshal(row.State, &state)}
	letters := map[int]*letter{}
	for id, body := range row.Mail {
		letters[id] = new(letter)
		problems = append(problems, json.Unmarshal(body, letters[id]))
	}
	var sessions, changed []*session
	var rules []*delegate.Session
	for n, body := range row.Sessions {
		s := &session{id: c.sessionID(delegate.ID(n)), rules: new(delegate.Session)}
		problems = append(problems, json.Unmarshal(body, &sessionState{s.rules, &s.record}))
		if s.rules.ID != delegate.ID(n) || n > 0 && (s.rules.Parent < 0 || s.rules.Parent >= s.rules.ID) {
			problems = append(problems, fmt.Errorf("session %d is out of place", n))
		}
		for _, m := range s.rules.Mailbox {
			if letters[m.ID] == nil {
				problems = append(problems, fmt.Errorf("message %d is missing", m.ID))
			}
		}
		if n < len(c.sessions) && c.sessions[n].storedAs(body) {
			s.revision = c.sessions[n].revision
		} else {
			changed = append(changed, s)
		}
		sessions, rules = append(sessions, s), append(rules, s.rules)
	}
	if sessions == nil {
		problems = append(problems, errors.New("it has no sessions"))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("conversation %s is damaged in the store, and has been left as it is: %w", c.id, err)
	}

	same := changed == nil && row.Header == c.header
	limits := delegate.Limits{}
	if c.tree != nil {
		limits = c.tree.Limits
	}
	c.key, c.header, c.settings = row.Key, row.Header, state.Settings
	c.stored.header, c.stored.state = row.Header, state
	c.sessions, c.letters, c.tree = sessions, letters, delegate.Load(limits, state.Counters, rules)
	c.outcome = Outcome{Stop: c.root().Last.Stop, Error: c.root().Last.Error}
	if !same {
		c.publish(changed...)
	}
	c.placeQueued(sessions)
	return nil
}

// storedAs reports whether a row holds what a reader has already been shown of the session.
func (s *session) storedAs(row []byte) bool {
	own, _ := json.Marshal(sessionState{s.rules, &s.record})
	return !s.rules.State.Active() && bytes.Equal(own, bytes.TrimSpace(row))
}

// fail ends every run after a commit that failed, and falls back to what is
// stored, so that nothing is shown or done that a restart would not find. The
// person's next message tries the store again. The caller holds the lock.
func (c *Conversation) fail(cause error) {
	c.engine.log.Error("commit failed", "conversation", c.id)
	c.unwritable, c.fault = cause, cause
	outcome := Outcome{Stop: stopFailed, Error: cause.Error()}
	c.abandon(outcome)
	_ = c.load() // if even that fails, readers get the error from Entries
	c.outcome = outcome
	c.notify(c.root(), true, "All work has been stopped, because "+cause.Error())
	c.publish(c.sessions...)
}

// abandon cancels all work without recording anything. The caller holds the lock.
func (c *Conversation) abandon(outcome Outcome) {
	for _, timer := range []*time.Timer{c.timer, c.poll} {
		if timer != nil {
			timer.Stop()
		}
	}
	for id, done := range c.senders {
		done <- outcome
		delete(c.senders, id)
	}
	for _, s := range c.sessions {
		if r := s.run; r != nil {
			s.run = nil
			r.cancel(errStopped)
			for _, done := range r.senders {
				done <- outcome
			}
		}
		if s.workspace != nil {
			c.work.Go(s.workspace.EndProcesses)
		}
	}
}

// Close ends the conversation's processes and gives it up (I7). Runs that it
// cuts off are reported as interrupted when it is next opened.
func (c *Conversation) Close() error {
	c.owning.Lock()
	defer c.owning.Unlock()
	c.mu.Lock()
	if c.watchers == nil {
		c.mu.Unlock()
		return nil
	}
	c.unwritable = errClosed
	c.abandon(Outcome{Stop: stopCancelled})
	for signal := range c.watchers {
		close(signal)
	}
	c.watchers = nil
	c.mu.Unlock()

	c.work.Wait()
	err := c.chargeCutOff()
	c.sessionEndHooks()
	c.servers.close()
	if c.lock != nil {
		c.lock.Release()
	}
	c.engine.forget(c)
	return err
}
