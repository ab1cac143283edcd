package delegate

import (
	"errors"
	"slices"
	"time"
)

// A wait is a call that holds its caller's step. Waits do not survive a restart (R8).
type wait struct {
	call   string
	child  ID
	job    string
	manner Manner
	until  time.Time
}

// ErrNothingToAwait means that no result is coming, or that another call waits for it already.
var ErrNothingToAwait = errors.New("there is nothing to wait for")

// AwaitChild makes a call wait for a child's report, as in B2.
func (t *Tree) AwaitChild(now time.Time, call string, child ID) error {
	s := t.Sessions[child]
	return t.await(now, t.Sessions[s.Parent], s.Owes(), wait{call: call, child: child})
}

// AwaitJob makes a call wait for the end of one of the caller's jobs.
func (t *Tree) AwaitJob(now time.Time, call string, caller ID, job string) error {
	s := t.Sessions[caller]
	return t.await(now, s, slices.Contains(s.Jobs, job), wait{call: call, job: job})
}

func (t *Tree) await(now time.Time, caller *Session, coming bool, w wait) error {
	if caller.State != Running {
		return ErrStopping
	}
	if !coming || slices.ContainsFunc(caller.waits, func(o wait) bool { return o.child == w.child && o.job == w.job }) {
		return ErrNothingToAwait
	}
	w.manner, w.until = Waiting, now.Add(t.Limits.Wait)
	caller.waits = append(caller.waits, w)
	t.settle(now)
	return nil
}

// Output says that a child's model has begun to answer, so no early failure is coming (B1).
func (t *Tree) Output(child ID) {
	t.release(t.Sessions[t.Sessions[child].Parent], Detached, func(w wait) bool { return w.child == child && w.manner == Background })
}

// release ends the caller's waits that match, and reports whether there were any.
func (t *Tree) release(caller *Session, why Why, match func(wait) bool) bool {
	before := len(caller.waits)
	caller.waits = slices.DeleteFunc(caller.waits, func(w wait) bool {
		if !match(w) {
			return false
		}
		t.emit(Return{Caller: caller.ID, Call: w.call, Child: w.child, Job: w.job, Why: why})
		return true
	})
	return len(caller.waits) < before
}

// settleWaits ends the waits that no report will end, whose time is up, or whose caller has been spoken to.
func (t *Tree) settleWaits(now time.Time, s *Session) {
	if len(s.waits) == 0 {
		return
	}
	waiting := func(w wait) bool { return w.manner == Waiting }
	t.release(s, Halted, func(w wait) bool { return w.job == "" && !t.Sessions[w.child].Owes() })
	t.release(s, Detached, func(w wait) bool {
		return w.manner == Background && (t.Sessions[w.child].State == Queued || !now.Before(w.until))
	})
	switch {
	case s.has(FromPerson, FromChild, FromParent):
		t.release(s, Interrupted, waiting)
	case slices.ContainsFunc(s.waits, func(w wait) bool { return waiting(w) && !now.Before(w.until) }):
		t.release(s, TimedOut, waiting)
	}
}
