package delegate

import "time"

// Verdict is what a run does when its model has ended its turn.
type Verdict int

const (
	// Finish: the run is over; clean up and call End.
	Finish Verdict = iota
	// Nudge: ask the model, once, to stop its work or wait for it (B8).
	Nudge
	// Park: wait for a Resume or Cancel effect.
	Park
)

// Rest says that a session's model has ended its turn. The root's jobs and
// children outlive its turns; a child's do not outlive its run.
func (t *Tree) Rest(now time.Time, id ID) Verdict {
	s := t.Sessions[id]
	switch {
	case id == Root || s.State != Running:
		return Finish
	case s.hasNews():
		// News from below belongs to this run, or the parent would never hear of it.
	case !s.busy():
		return Finish
	case !s.Nudged:
		s.Nudged = true
		t.touch(s)
		return Nudge
	}
	s.State = Parked
	t.touch(s)
	t.settle(now)
	return Park
}

// An Ending is how a run ended, as the host saw it.
type Ending struct {
	// State is Completed or Failed. A run that was stopped ends Stopped whatever this says.
	State State
	// OnMessage means that the run's last tool call was a message to main.
	OnMessage bool
}

// End says that a run is over and its processes are gone. An ending for any
// other run than the one in progress is ignored.
func (t *Tree) End(now time.Time, id ID, run int, e Ending) {
	s := t.Sessions[id]
	if s.Run != run || !s.State.InRun() {
		return
	}
	t.release(s, Abandoned, func(wait) bool { return true })
	if id != Root {
		s.Jobs = nil
	}
	if id != Root && s.State != Stopping {
		for _, c := range s.children {
			if c.Owes() {
				t.stop(c, true)
			}
		}
		// No run is left to hear from below, and a finished child must stay finished.
		t.lull(s, Reported, FromChild, Event)
	}
	t.end(now, s, e)
	t.settle(now)
}

func (t *Tree) end(now time.Time, s *Session, e Ending) {
	answers := s.Awaited && !s.Aside
	s.Lane, s.Ticket, s.Aside = false, 0, false
	t.touch(s)
	if s.State == Stopping {
		s.State = Stopped
		return
	}
	s.State = e.State
	s.Question = e.State == Completed && e.OnMessage && s.Asked
	if !answers {
		return
	}
	s.Awaited = false
	parent := t.Sessions[s.Parent]
	if !t.release(parent, Finished, func(w wait) bool { return w.child == s.ID }) {
		t.emit(Report{s.ID, t.post(parent, Message{Kind: Reported, From: s.ID, At: now, Urgent: s.Question})})
	}
}

// Stop stops a session's run and everything below it: T6 for the root, T5 for a
// child. If the person stops a child, its parent's wait for a report stands (R1).
func (t *Tree) Stop(now time.Time, id ID, byPerson bool) {
	t.stop(t.Sessions[id], id == Root || !byPerson)
	t.settle(now)
}

// Close stops a child and everything below it, for good (T8).
func (t *Tree) Close(now time.Time, id ID) {
	t.stop(t.Sessions[id], true)
	t.close(t.Sessions[id])
	t.settle(now)
}

func (t *Tree) close(s *Session) {
	s.Closed, s.Question, s.Halted = true, false, false
	t.touch(s)
	t.dismiss(s, func(Message) bool { return true })
	for _, c := range s.children {
		t.close(c)
	}
}

// stop with forgive also ends the parent's wait for a report.
func (t *Tree) stop(s *Session, forgive bool) {
	if s.State.Active() || len(s.Jobs) > 0 || forgive && s.Awaited {
		t.touch(s)
	}
	t.release(s, Abandoned, func(wait) bool { return true })
	t.silence(s)
	t.lull(s, Reported)
	s.Jobs = nil
	if forgive {
		s.Awaited = false
		t.forgive(s)
	}
	switch s.State {
	case Queued:
		s.State, s.Ticket = Stopped, 0
	case Running, Parked:
		s.State = Stopping
		t.emit(Cancel{s.ID})
	}
	for _, c := range s.children {
		t.stop(c, true)
	}
}

// Recover ends the runs that a restart cut off or left in the queue, and reports
// each that was awaited (R8). ending tells how a cut-off run stood; it may say
// Completed for one whose final reply was stored.
func (t *Tree) Recover(now time.Time, ending func(*Session) Ending) {
	// Parents come first, so each is judged while its children are still as they were.
	for _, s := range t.Sessions {
		if s.State.Active() {
			t.interrupt(now, s, ending)
		}
		if len(s.Jobs) > 0 {
			s.Jobs = nil
			t.touch(s)
		}
	}
	// Reports still wake the root; nothing else wakes anyone (T4).
	for _, s := range t.Sessions {
		t.silence(s)
		if s.ID != Root {
			t.lull(s, Reported)
		}
	}
	t.settle(now)
}

func (t *Tree) interrupt(now time.Time, s *Session, ending func(*Session) Ending) {
	e := Ending{State: Failed}
	if s.State == Running && (s.ID == Root || !s.busy() && !s.hasNews()) {
		e = ending(s)
	}
	if s.owesUnread() {
		// This one report also answers what the child had not read yet.
		e, s.Awaited, s.Aside = Ending{State: Failed}, true, false
		t.forgive(s)
		if s.State == Stopping {
			s.State = Queued // it was messaged after the stop, so another run was due
		}
	}
	if s.State == Queued {
		s.Run++
	}
	t.end(now, s, e)
}
