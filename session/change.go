package session

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/brood/brood/session/store"
	"github.com/brood/brood/session/transcript"
)

// A change is one transaction in the making. While it is open the conversation
// is locked, so nobody sees what it does until it is stored.
type change struct {
	*Conversation
	now   time.Time
	batch store.Batch
	dirty []*session
	// broken is a failure to read the store, which fails the change as a failed commit does.
	broken error
	// effects wait for the commit. They run under the lock, and must not block.
	effects []func()
}

// An edit is one caller's part of a change.
type edit struct {
	apply func(*change) error
	done  bool
	err   error
}

// edit applies f, stores what it did, and then acts on it: commit, then act.
// Edits that arrive during a commit share the next. If f returns an error it
// must have changed nothing.
func (c *Conversation) edit(f func(*change) error) error {
	e := &edit{apply: f}
	c.queueMu.Lock()
	c.queue = append(c.queue, e)
	c.queueMu.Unlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	if e.done {
		return e.err
	}
	c.queueMu.Lock()
	edits := c.queue
	c.queue = nil
	c.queueMu.Unlock()

	err := c.unwritable
	if err == nil {
		if err = c.commit(edits); err != nil {
			c.fail(err)
		}
	}
	for _, each := range edits {
		if each.done = true; err != nil {
			each.err = err
		}
	}
	return e.err
}

func (c *Conversation) commit(edits []*edit) (err error) {
	defer c.engine.catch(&err)
	ch := &change{Conversation: c, now: time.Now()}
	for _, e := range edits {
		e.err = e.apply(ch)
		ch.follow()
	}
	if ch.broken != nil {
		return ch.broken
	}
	ch.stage()
	if !ch.batch.Empty() {
		if err := c.store.Commit(c.key, &ch.batch); err != nil {
			return err
		}
		c.publish(ch.dirty...)
		c.placeQueued(ch.dirty)
		if !c.header.Busy {
			c.engine.options.Resting()
		}
	}
	for _, effect := range ch.effects {
		effect()
	}
	c.setTimer()
	return nil
}

// catch turns a panic into an error, so that it fails one request or run and not the process (I5).
func (e *Engine) catch(err *error) {
	if cause := recover(); cause != nil {
		e.log.Error("panic", "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error: %v; please report it with Brood's log", cause)
	}
}

// stage adds the rows that have changed to the batch.
func (ch *change) stage() {
	for _, s := range ch.dirty {
		ch.batch.PutSession(int(s.number()), sessionState{s.rules, &s.record})
	}
	header, state := ch.header, conversationState{ch.settings, ch.tree.Counters}
	header.Busy = !ch.tree.Quiet()
	if header != ch.stored.header || state != ch.stored.state {
		header.Updated = ch.now
		ch.batch.PutHeader(header, state)
		ch.header, ch.stored.header, ch.stored.state = header, header, state
	}
}

// touch marks a session's row for storing.
func (ch *change) touch(s *session) {
	if !slices.Contains(ch.dirty, s) {
		ch.dirty = append(ch.dirty, s)
	}
}

// then does something once the change is stored.
func (ch *change) then(effect func()) { ch.effects = append(ch.effects, effect) }

// read returns a span of a transcript; a store that cannot give it fails the change.
func (ch *change) read(s *session, sp span) []*transcript.Entry {
	entries, err := ch.entries(s, sp)
	if err != nil {
		ch.broken = err
		return nil
	}
	return entries
}

// append adds an entry to a transcript. The entry must not be used for writing again.
func (ch *change) append(s *session, e *transcript.Entry) {
	if e.At.IsZero() {
		e.At = ch.now
	}
	ch.redact(e)
	ch.batch.Append(int(s.number()), s.Entries, e)
	s.recent = append(s.recent, e)
	s.Entries++
	s.Context += tokens(e.Blocks)
	ch.touch(s)
}

// redact keeps provider keys out of all that is stored, shown or sent (P5).
// Replies are left alone: they are replayed exactly (C3), by a model that has seen no key.
func (c *Conversation) redact(e *transcript.Entry) {
	if e == nil || e.Kind == transcript.Reply {
		return
	}
	models := c.models.Load()
	e.Display = models.Redact(e.Display)
	for i := range e.Blocks {
		e.Blocks[i].Text = models.Redact(e.Blocks[i].Text)
	}
}

// post stores the body of a message that the rules have put in a mailbox.
func (ch *change) post(id int, l *letter) {
	ch.redact(l.Entry)
	ch.letters[id] = l
	ch.batch.PutMail(id, l)
}

// unpost returns the body of a message that has left its mailbox.
func (ch *change) unpost(id int) *letter {
	l := ch.letters[id]
	delete(ch.letters, id)
	ch.batch.DropMail(id)
	return l
}

// setTimer arranges for the rules to hear of their next deadline.
func (c *Conversation) setTimer() {
	at, ok := c.tree.Deadline()
	switch {
	case !ok && c.timer != nil:
		c.timer.Stop()
	case ok && c.timer != nil:
		c.timer.Reset(time.Until(at))
	case ok:
		c.timer = time.AfterFunc(time.Until(at), func() {
			// A failure here has already been shown as the conversation's.
			_ = c.edit(func(ch *change) error {
				ch.tree.Tick(ch.now)
				return nil
			})
		})
	}
}
