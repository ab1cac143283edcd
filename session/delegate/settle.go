package delegate

import (
	"slices"
	"time"
)

// Tick lets time pass. Call it at Deadline.
func (t *Tree) Tick(now time.Time) { t.settle(now) }

// Deadline returns the next time at which the clock alone changes something.
func (t *Tree) Deadline() (next time.Time, ok bool) {
	consider := func(at time.Time) {
		if !ok || at.Before(next) {
			next, ok = at, true
		}
	}
	for _, s := range t.Sessions {
		for _, w := range s.waits {
			if w.manner != Skill {
				consider(w.until)
			}
		}
		if held := s.Held(); len(held) > 0 && !t.Suspended {
			consider(held[0].At.Add(MaxHold))
		}
	}
	return next, ok
}

// Held returns the reports that an idle session waits to get in one batch (R5), oldest first.
func (s *Session) Held() (held []Message) {
	if s.State.Active() && s.State != Parked {
		return nil
	}
	for _, m := range s.Mailbox {
		if m.Kind == Reported && !m.Dormant {
			held = append(held, m)
		}
	}
	return held
}

// settle starts whatever may start. Every event ends here, so each rule about
// waking is written once, whatever led up to it.
func (t *Tree) settle(now time.Time) {
	if t.Suspended {
		return
	}
	// Children first: whether a parent's reports are held depends on which of them run.
	for _, s := range slices.Backward(t.Sessions) {
		t.grantLanes(s)
		t.settleWaits(now, s)
		t.wake(now, s)
	}
}

func (t *Tree) wake(now time.Time, s *Session) {
	if s.State == Running || s.State == Stopping || s.State != Parked && len(s.Mailbox) == 0 {
		return
	}
	if s.State == Queued {
		if s.has(FromPerson, Command) {
			t.start(s, false)
		}
		return
	}
	due := t.due(now, s)
	switch {
	case s.State == Parked && due:
		s.State = Running
		t.touch(s)
		t.emit(Resume{s.ID, t.read(s, func(m Message) bool { return m.Kind != Command })})
	case s.State == Parked && !s.busy():
		s.State = Running
		t.touch(s)
		t.emit(Resume{Session: s.ID})
	case !due:
	case s.ID == Root || s.has(FromPerson, Command):
		t.start(s, false)
	default:
		s.State, s.Ticket, s.Question = Queued, t.serial(), false
		t.touch(s)
	}
}

// due reports whether a resting session's mail wakes it now, and counts the wake (L4).
func (t *Tree) due(now time.Time, s *Session) bool {
	switch {
	case s.has(FromPerson, Task, Event), s.State != Parked && s.has(Command):
		return true
	case !s.has(FromParent, FromChild, Reported), s.holds(now):
		return false
	case s.Wakes >= t.Limits.Wakes:
		s.Halted = true
		t.lull(s, FromParent, FromChild, Reported)
		return false
	}
	s.Wakes++
	return true
}

// holds reports whether the session's reports wait for another child's (R5).
func (s *Session) holds(now time.Time) bool {
	held := s.Held()
	if s.has(FromParent, FromChild) || slices.ContainsFunc(held, func(m Message) bool { return m.Urgent }) ||
		!now.Before(held[0].At.Add(MaxHold)) {
		return false
	}
	return slices.ContainsFunc(s.children, func(c *Session) bool {
		return c.Owes() && slices.ContainsFunc(held, func(m Message) bool { return m.From != c.ID })
	})
}

// busy reports whether the session has a job or child of its own still going (B8).
func (s *Session) busy() bool {
	return len(s.Jobs) > 0 || slices.ContainsFunc(s.children, (*Session).Owes)
}

// grantLanes gives a parent's free lanes to its queue, first come first served (L1).
func (t *Tree) grantLanes(parent *Session) {
	free := t.Limits.Lanes
	for _, c := range parent.children {
		if c.Lane {
			free--
		}
	}
	if free <= 0 {
		return
	}
	queued := parent.Queue()
	for _, c := range queued[:min(free, len(queued))] {
		t.start(c, true)
	}
}

// Queue returns the children that wait for a lane, first come first.
func (s *Session) Queue() (queued []*Session) {
	for _, c := range s.children {
		if c.State == Queued {
			queued = append(queued, c)
		}
	}
	slices.SortFunc(queued, func(a, b *Session) int { return a.Ticket - b.Ticket })
	return queued
}

func (t *Tree) start(s *Session, lane bool) {
	s.State, s.Lane, s.Ticket = Running, lane, 0
	s.Nudged, s.Question = false, false
	s.Run++
	t.touch(s)
	t.emit(Start{s.ID, s.Run, t.opening(s)})
}
