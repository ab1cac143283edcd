package delegate

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Kind says who sent a message.
type Kind string

const (
	FromPerson Kind = "person"
	// Command is a message of the person's that needs a run to itself, such as /compact.
	Command    Kind = "command"
	Task       Kind = "task"
	FromParent Kind = "parent"
	FromChild  Kind = "child"
	Reported   Kind = "report"
	// Event comes from a background job or from the host.
	Event Kind = "event"
)

func (k Kind) byPerson() bool { return k == FromPerson || k == Command }

// A Message waits in a mailbox until it enters the transcript (T4).
type Message struct {
	ID   int       `json:"id"`
	Kind Kind      `json:"kind"`
	From ID        `json:"from,omitempty"`
	At   time.Time `json:"at"`
	// Dormant mail wakes nobody, and goes with the next that does.
	Dormant bool `json:"dormant,omitempty"`
	// Owed means that the run which reads it owes the parent a report.
	Owed bool `json:"owed,omitempty"`
	// Urgent marks a report that is a question, and so is never held.
	Urgent bool `json:"urgent,omitempty"`
}

var (
	// ErrClosed refuses every way into a closed child's run (T8).
	ErrClosed = errors.New("it has been closed and takes no more messages")
	// ErrMailboxFull refuses a message; nothing is evicted (T4).
	ErrMailboxFull = fmt.Errorf("its mailbox holds %d unread messages; wait until it has read them", MailboxSize)
	// ErrExchange bounds a mid-run exchange between a child and its parent (L4).
	ErrExchange = errors.New("you and your parent have exchanged as many messages as are allowed until the person writes; put what is left in your final reply")
)

// Write posts the person's message, of kind FromPerson or Command, and returns its id.
func (t *Tree) Write(now time.Time, to ID, kind Kind) (int, error) {
	s := t.Sessions[to]
	// What a stop or a limit left behind must never lock the person out.
	if err := s.accepts(func(m Message) bool { return m.Kind.byPerson() && !m.Dormant }); err != nil {
		return 0, err
	}
	t.Counters.Created, t.Counters.Spent = 0, 0
	for _, other := range t.Sessions {
		if other.Wakes > 0 || other.Exchanges > 0 || other.Halted {
			other.Wakes, other.Exchanges, other.Halted = 0, 0, false
			t.touch(other)
		}
	}
	id := t.post(s, Message{Kind: kind, At: now})
	t.settle(now)
	return id, nil
}

// Send posts a parent's message to its child, which then owes a report (T1).
func (t *Tree) Send(now time.Time, to ID) (int, error) {
	s := t.Sessions[to]
	if t.Sessions[s.Parent].State != Running {
		return 0, ErrStopping
	}
	if err := s.accepts(func(m Message) bool { return (m.Kind == FromParent || m.Kind.byPerson()) && s.takesRoom(m) }); err != nil {
		return 0, err
	}
	if s.Asked {
		s.Asked = false
		s.Exchanges++
	}
	id := t.post(s, Message{Kind: FromParent, From: s.Parent, At: now, Owed: true})
	t.settle(now)
	return id, nil
}

// SendMain posts a child's message to its parent (T3).
func (t *Tree) SendMain(now time.Time, from ID) (int, error) {
	s := t.Sessions[from]
	if s.Exchanges >= t.Limits.Wakes {
		return 0, ErrExchange
	}
	parent := t.Sessions[s.Parent]
	if err := parent.accepts(func(m Message) bool { return m.Kind == FromChild && parent.takesRoom(m) }); err != nil {
		return 0, err
	}
	s.Asked = true
	t.touch(s)
	id := t.post(parent, Message{Kind: FromChild, From: from, At: now, Dormant: s.State == Stopping})
	t.settle(now)
	return id, nil
}

// Remark posts something from the host that is not worth a turn, and returns its id.
func (t *Tree) Remark(now time.Time, to ID) int {
	return t.post(t.Sessions[to], Message{Kind: Event, At: now, Dormant: true})
}

// Recall takes back a message of the person's, and reports whether it was still unread.
func (t *Tree) Recall(now time.Time, message int) bool {
	for _, s := range t.Sessions {
		if len(t.remove(s, func(m Message) bool { return m.ID == message && m.Kind.byPerson() })) > 0 {
			t.settle(now)
			return true
		}
	}
	return false
}

// Take returns the mail that joins a running session's next request (T1, T3, R6).
func (t *Tree) Take(id ID) []Message {
	s := t.Sessions[id]
	if s.State != Running {
		return nil
	}
	return t.read(s, func(m Message) bool { return m.Kind != Command && (m.Kind != Reported || t.Limits.MidRun) })
}

// opening returns the mail that a run starts with: everything, or one command
// alone if that is the first thing that the person is waiting on.
func (t *Tree) opening(s *Session) []Message {
	first := slices.IndexFunc(s.Mailbox, func(m Message) bool { return m.Kind.byPerson() && !m.Dormant })
	if first >= 0 && s.Mailbox[first].Kind == Command {
		command := s.Mailbox[first].ID
		return t.read(s, func(m Message) bool { return m.ID == command })
	}
	return t.read(s, func(m Message) bool { return m.Kind != Command })
}

func (t *Tree) read(s *Session, match func(Message) bool) []Message {
	mail := t.remove(s, match)
	for _, m := range mail {
		s.Awaited = s.Awaited || m.Owed
		s.Aside = m.Kind == Command
		s.Halted = s.Halted && s.Aside
	}
	return mail
}

func (t *Tree) remove(s *Session, match func(Message) bool) (removed []Message) {
	s.Mailbox = slices.DeleteFunc(s.Mailbox, func(m Message) bool {
		if !match(m) {
			return false
		}
		removed = append(removed, m)
		t.touch(s)
		return true
	})
	return removed
}

func (t *Tree) post(s *Session, m Message) int {
	m.ID = t.serial()
	s.Mailbox = append(s.Mailbox, m)
	t.touch(s)
	return m.ID
}

// accepts refuses a message if the session is closed or holds too many that count against it.
func (s *Session) accepts(counts func(Message) bool) error {
	if s.Closed {
		return ErrClosed
	}
	n := 0
	for _, m := range s.Mailbox {
		if counts(m) {
			n++
		}
	}
	if n >= MailboxSize {
		return ErrMailboxFull
	}
	return nil
}

// takesRoom reports whether m counts against another agent's message. What a
// stop left behind does not, since only a new message can have it read.
func (s *Session) takesRoom(m Message) bool { return !m.Dormant || s.State.Active() || s.Halted }

// has reports whether mail of one of these kinds waits and is not dormant.
func (s *Session) has(kinds ...Kind) bool {
	return slices.ContainsFunc(s.Mailbox, func(m Message) bool { return !m.Dormant && slices.Contains(kinds, m.Kind) })
}

// hasNews reports whether something from the session's own jobs or children is unread.
func (s *Session) hasNews() bool { return s.has(Reported, FromChild, Event) }

// Owes reports whether a report is on its way from this child.
func (s *Session) Owes() bool {
	return s.State.Active() && (s.Awaited && s.State != Stopping && !s.Aside || s.owesUnread())
}

// owesUnread reports whether the child is going to read something that it must answer.
func (s *Session) owesUnread() bool {
	return slices.ContainsFunc(s.Mailbox, func(m Message) bool { return m.Owed && (!m.Dormant || s.State == Queued) })
}

// forgive leaves the unread mail in place, but nobody waits for an answer to it.
func (t *Tree) forgive(s *Session) {
	for i := range s.Mailbox {
		if s.Mailbox[i].Owed {
			s.Mailbox[i].Owed = false
			t.touch(s)
		}
	}
}

// lull makes the unread mail of these kinds dormant (T4).
func (t *Tree) lull(s *Session, kinds ...Kind) {
	for i, m := range s.Mailbox {
		if !m.Dormant && slices.Contains(kinds, m.Kind) {
			s.Mailbox[i].Dormant = true
			t.touch(s)
		}
	}
}

// silence leaves nothing but reports that could wake the session. A command has
// no later message to go with, so it is dropped.
func (t *Tree) silence(s *Session) {
	t.dismiss(s, func(m Message) bool { return m.Kind == Command })
	t.lull(s, FromPerson, Task, FromParent, FromChild, Event)
}

func (t *Tree) dismiss(s *Session, match func(Message) bool) {
	if mail := t.remove(s, match); len(mail) > 0 {
		t.emit(Dismiss{s.ID, mail})
	}
}
