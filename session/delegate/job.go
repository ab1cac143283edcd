package delegate

import (
	"slices"
	"time"
)

// JobStarted records a background command of a running session.
func (t *Tree) JobStarted(owner ID, job string) error {
	s := t.Sessions[owner]
	if s.State != Running {
		return ErrStopping
	}
	s.Jobs = append(s.Jobs, job)
	t.touch(s)
	return nil
}

// JobOutput posts a Monitor's lines to its owner and returns the message's id.
// It returns 0 if the job has been given up or too many events are unread.
func (t *Tree) JobOutput(now time.Time, owner ID, job string) int {
	s := t.Sessions[owner]
	if !slices.Contains(s.Jobs, job) || s.accepts(func(m Message) bool { return m.Kind == Event }) != nil {
		return 0
	}
	id := t.post(s, Message{Kind: Event, At: now})
	t.settle(now)
	return id
}

// JobEnded returns the id of the message that tells the owner. It is 0 when a
// waiting call takes the news, when the job was given up with its run, or when
// the owner stopped the job itself and so knows.
func (t *Tree) JobEnded(now time.Time, owner ID, job string, byOwner bool) (message int) {
	s := t.Sessions[owner]
	i := slices.Index(s.Jobs, job)
	if i < 0 {
		return 0
	}
	s.Jobs = slices.Delete(s.Jobs, i, i+1)
	t.touch(s)
	if !t.release(s, Finished, func(w wait) bool { return w.job == job }) && !byOwner {
		message = t.post(s, Message{Kind: Event, At: now})
	}
	t.settle(now)
	return message
}
