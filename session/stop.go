package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/transcript"
)

// Stop stops a child, a job, or with the root's id everything (T6). It returns
// once the model requests are cancelled and the processes are gone.
func (c *Conversation) Stop(id string) error {
	return c.halt(func(ch *change) (func(), error) { return ch.stop(id, true) })
}

// CloseChild stops a child and makes it read-only for good (T8).
func (c *Conversation) CloseChild(id string) error {
	return c.halt(func(ch *change) (func(), error) {
		s, err := ch.session(id)
		if err != nil {
			return nil, err
		}
		if s.isRoot() {
			return nil, errors.New("only a child can be closed")
		}
		gone := ch.windDown(s)
		ch.explainSilence(s, "closed")
		ch.tree.Close(ch.now, s.number())
		return gone, nil
	})
}

func (c *Conversation) halt(f func(*change) (gone func(), err error)) error {
	if err := c.own(); err != nil {
		return err
	}
	var gone func()
	err := c.edit(func(ch *change) (err error) {
		gone, err = f(ch)
		return err
	})
	if err == nil {
		gone()
	}
	return err
}

// stop stops a session or job. gone, called without the lock, waits until it has stopped.
func (ch *change) stop(id string, byPerson bool) (gone func(), err error) {
	s, err := ch.session(id)
	if err == nil {
		gone = ch.windDown(s)
		if byPerson {
			ch.explainSilence(s, "stopped")
		}
		ch.tree.Stop(ch.now, s.number(), byPerson)
		return gone, nil
	}
	for _, s := range ch.sessions {
		if j := s.job(id); j != nil {
			return j.stop, nil
		}
	}
	return nil, err
}

// explainSilence leaves a note for the model that expects to hear from what is
// about to be stopped, or it would go on waiting. The note wakes nobody (T6, R1).
func (ch *change) explainSilence(s *session, verb string) {
	switch work := ch.backgroundWork(s); {
	case s.isRoot() && work != nil:
		ch.leaveNote(s, "All work was stopped, so nothing more will come from: "+strings.Join(work, "; ")+".")
	case !s.isRoot() && s.rules.Owes():
		ch.leaveNote(ch.parent(s), fmt.Sprintf("The person %s %s before it finished. Do not wait for its report.", verb, s.label()))
	}
}

// windDown does the engine's part of stopping a session and all below it, and returns the wait for that.
func (ch *change) windDown(top *session) (gone func()) {
	var ended []<-chan struct{}
	for _, s := range ch.subtree(top) {
		for _, m := range s.rules.Mailbox {
			ch.cancelSender(m.ID)
		}
		if s.run != nil {
			ended = append(ended, s.run.done)
		}
		for _, j := range s.jobs {
			ended = append(ended, j.done)
		}
	}
	if top.isRoot() && top.workspace != nil {
		// A run ends its own processes, but the root's outlive its turns.
		done, workspace := make(chan struct{}), top.workspace
		ended = append(ended, done)
		ch.then(func() {
			ch.work.Go(func() {
				defer close(done)
				workspace.EndProcesses()
			})
		})
	}
	return func() {
		for _, done := range ended {
			<-done
		}
	}
}

// subtree returns a session and all below it, parents first.
func (c *Conversation) subtree(top *session) []*session {
	all := []*session{top}
	for i := 0; i < len(all); i++ {
		for _, child := range all[i].rules.Children() {
			all = append(all, c.sessions[child.ID])
		}
	}
	return all
}

func (r *run) prepareTaskStop(call transcript.Block) (*action, error) {
	var in struct {
		TaskID  string `json:"task_id"`
		ShellID string `json:"shell_id"`
	}
	if err := decode(call, &in); err != nil {
		return nil, err
	}
	ref := strings.TrimSpace(cmp.Or(in.TaskID, in.ShellID))
	if ref == "" {
		return nil, errors.New(`invalid input for TaskStop: "task_id" is required`)
	}
	return &action{run: func(context.Context) result {
		return r.within(call, func(ch *change) result {
			res, gone := ch.taskStop(r.s, ref)
			if gone == nil {
				return res
			}
			// The answer waits for the processes to go, and holds up no other call (T5, S8).
			done := make(chan struct{})
			ch.then(func() {
				ch.work.Go(func() {
					defer close(done)
					gone()
					r.within(call, func(*change) result { return res })
				})
			})
			return result{pending: done}
		})
	}}, nil
}

// taskStop returns the answer, which holds once gone, if that is set, has returned.
func (ch *change) taskStop(caller *session, ref string) (res result, gone func()) {
	if j := caller.job(ref); j != nil {
		if j.ended {
			return result{Text: fmt.Sprintf("%s had already ended: it %s.", j.label(), j.exit)}, j.stop
		}
		j.byOwner = true
		return result{Text: "Stopped " + j.label() + "."}, j.stop
	}
	child, err := ch.findChild(caller, ref)
	if err != nil {
		return refusal("%v", err), nil
	}
	res.Peers = []string{child.id}
	switch {
	case child.rules.State == delegate.Queued:
		res.Text, res.Display = "Withdrew "+child.label()+" from the queue: it will never start, unless you message it.", "Withdrawn from the queue."
	case child.rules.State.InRun():
		doing := cmp.Or(ch.view(child).Activity, "waiting for its model")
		res.Text, res.Display = fmt.Sprintf("Stopped %s. It was at: %q. No report follows; SendMessage resumes it.", child.label(), doing), "Stopped."
		if work := ch.backgroundWork(child); work != nil {
			res.Text += " Stopped with it: " + strings.Join(work, "; ") + "."
		}
	default:
		res.Text = fmt.Sprintf("%s was not running: it is %s. Any report that it had made still reaches you.", child.label(), ch.standing(child))
		res.Display = "It had already ended."
	}
	gone, _ = ch.stop(child.id, false)
	return res, gone
}
