package delegate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	d "github.com/brood/brood/session/delegate"
)

// Each of the simulation's events tells both the tree and the account, then commits.

func (w *world) tick(to time.Time) {
	w.log("%v pass", to.Sub(w.now))
	w.now = to
	w.tree.Tick(w.now)
	w.commit()
}

func (w *world) attach() {
	w.log("a client opens the conversation")
	w.tree.Suspended = false
	w.tick(w.now)
}

func (w *world) acknowledge(to *agent, id int, l letter) {
	w.must(id > w.lastID, to, "T4: a message's id was used before")
	w.must(!to.closed, to, "T8: a closed child took a message")
	w.lastID, l.id, l.at = id, id, w.now
	to.unread = append(to.unread, l)
}

// post checks a sender's answer against the refusal that the rules demand, if any.
func (w *world) post(to *agent, l letter, id int, err, want error) {
	w.must(errors.Is(err, want), to, "T4, T6, T8, L4: a message was wrongly taken or refused")
	if err == nil {
		w.acknowledge(to, id, l)
	}
}

func (a *agent) refusal(unread int) error {
	switch {
	case a.closed:
		return d.ErrClosed
	case unread >= 64:
		return d.ErrMailboxFull
	}
	return nil
}

// refusalOf counts what a stop left behind only where a new message would not get it read.
func (a *agent) refusalOf(kinds ...d.Kind) error {
	awake, all := a.count(kinds...)
	if a.phase == idle && !a.halted {
		return a.refusal(awake)
	}
	return a.refusal(all)
}

func (w *world) write(a *agent, kind d.Kind) {
	w.log("the person writes to %d (%s)", a.id, kind)
	awake, _ := a.count(d.FromPerson, d.Command)
	id, err := w.tree.Write(w.now, a.id, kind)
	if w.post(a, letter{kind: kind}, id, err, a.refusal(awake)); err == nil {
		w.created = 0
		for _, b := range w.agents {
			b.wakes, b.exchanges, b.halted = 0, 0, false
		}
	}
	w.commit()
}

func (w *world) recall(a *agent) {
	id, unread := w.lastID+1, false
	if len(a.unread) > 0 {
		i := w.IntN(len(a.unread))
		id = a.unread[i].id
		if unread = a.unread[i].kind == d.FromPerson || a.unread[i].kind == d.Command; unread {
			a.unread = slices.Delete(a.unread, i, i+1)
		}
	}
	w.log("the person recalls message %d", id)
	w.must(w.tree.Recall(w.now, id) == unread, a, "T4: only the person's unread messages can be recalled")
	w.commit()
}

func (w *world) send(a *agent) {
	w.log("%d messages %d", a.parent.id, a.id)
	want := a.refusalOf(d.FromParent, d.FromPerson, d.Command)
	if a.parent.phase != running {
		want = d.ErrStopping
	}
	id, err := w.tree.Send(w.now, a.id)
	if w.post(a, letter{kind: d.FromParent, asks: true}, id, err, want); err == nil && a.asked {
		a.asked = false
		a.exchanges++
	}
	w.commit()
}

func (w *world) sendMain(a *agent) {
	w.log("%d messages main", a.id)
	want := a.parent.refusalOf(d.FromChild)
	if a.exchanges >= w.limits.Wakes {
		want = d.ErrExchange
	}
	id, err := w.tree.SendMain(w.now, a.id)
	w.post(a.parent, letter{kind: d.FromChild, from: a.id, asleep: a.phase == stopping}, id, err, want)
	a.asked = a.asked || err == nil
	w.commit()
}

func (w *world) spawn(parent *agent, manner d.Manner) {
	w.log("%d starts a child (manner %d)", parent.id, manner)
	c := call{id: strconv.Itoa(w.event), manner: manner, until: w.now.Add(w.limits.Wait)}
	s, task, err := w.tree.Spawn(w.now, d.Spawn{Parent: parent.id, Call: c.id, Manner: manner})
	allowed := parent.phase == running && (manner == d.Skill || parent.depth < w.limits.Depth && w.created < w.limits.Creations)
	w.must(allowed == (err == nil), parent, "L2, L3, T6: a start was wrongly allowed or refused")
	if err == nil {
		c.child = &agent{id: s.ID, depth: parent.depth + 1, parent: parent}
		w.agents, parent.children = append(w.agents, c.child), append(parent.children, c.child)
		w.acknowledge(c.child, task, letter{kind: d.Task, asks: true})
		if manner == d.Background {
			c.until = w.now.Add(1200 * time.Millisecond)
		}
		if manner == d.Skill {
			w.skill = c.child
		} else {
			w.created++
		}
		parent.calls = append(parent.calls, c)
	}
	w.commit()
	w.skill = nil
}

func (w *world) await(a *agent, c call) {
	c.id, c.manner, c.until = strconv.Itoa(w.event), d.Waiting, w.now.Add(w.limits.Wait)
	allowed := a.phase == running && !slices.ContainsFunc(a.calls, func(o call) bool { return o.child == c.child && o.job == c.job })
	var err error
	if c.child != nil {
		w.log("%d waits for %d", a.id, c.child.id)
		allowed, err = allowed && c.child.owes(), w.tree.AwaitChild(w.now, c.id, c.child.id)
	} else {
		w.log("%d waits for job %s", a.id, c.job)
		err = w.tree.AwaitJob(w.now, c.id, a.id, c.job)
	}
	w.must(allowed == (err == nil), a, "B6: a wait was wrongly allowed or refused")
	if err == nil {
		a.calls = append(a.calls, c)
	}
	w.commit()
}

func (w *world) jobActs(a *agent) {
	switch roll := w.IntN(6); {
	case len(a.jobs) == 0 || roll == 0:
		job := strconv.Itoa(w.event)
		w.log("%d starts job %s", a.id, job)
		err := w.tree.JobStarted(a.id, job)
		w.must((a.phase == running) == (err == nil), a, "T6: only a running session starts a job")
		if err == nil {
			a.jobs = append(a.jobs, job)
		}
		w.commit()
	case roll == 1:
		w.log("%d's job prints a line", a.id)
		w.acknowledge(a, w.tree.JobOutput(w.now, a.id, a.jobs[0]), letter{kind: d.Event})
		w.commit()
	case roll == 2:
		w.await(a, call{job: a.jobs[0]})
	default:
		w.endJob(a, roll == 3 && a.phase == running)
	}
}

func (w *world) endJob(a *agent, byOwner bool) {
	job := a.jobs[0]
	w.log("%d's job %s ends (by its owner: %t)", a.id, job, byOwner)
	a.jobs = a.jobs[1:]
	id := w.tree.JobEnded(w.now, a.id, job, byOwner)
	if byOwner || slices.ContainsFunc(a.calls, func(c call) bool { return c.job == job }) {
		w.must(id == 0, a, "B6: told twice of a job's end")
	} else {
		w.acknowledge(a, id, letter{kind: d.Event})
	}
	w.commit()
}

func (w *world) stop(a *agent, byPerson bool) {
	w.log("%d is stopped (by the person: %t)", a.id, byPerson)
	a.stop(byPerson && a.id != d.Root)
	w.tree.Stop(w.now, a.id, byPerson)
	w.commit()
}

// take begins a step, which a run can do only when its calls have returned.
func (w *world) take(a *agent) {
	if len(a.calls) > 0 {
		return
	}
	w.log("%d looks at its mailbox", a.id)
	w.read(a, w.tree.Take(a.id), func(l letter) bool {
		return a.phase == running && l.kind != d.Command && (l.kind != d.Reported || w.limits.MidRun)
	})
	w.commit()
}

// rest is a model that ends its turn (B8). Its run may end some events later.
func (w *world) rest(a *agent) {
	if len(a.calls) > 0 {
		return
	}
	w.log("%d ends its turn", a.id)
	want := d.Finish
	if a.id != d.Root && a.phase == running {
		if a.has(d.Reported, d.FromChild, d.Event) || a.busy() && a.nudged {
			want, a.phase = d.Park, parked
		} else if a.busy() {
			want, a.nudged = d.Nudge, true
		}
	}
	w.must(w.tree.Rest(w.now, a.id) == want, a, "B8: the wrong verdict on the end of a turn")
	w.commit()
	if want == d.Finish {
		w.end(a, d.Completed)
	}
}

func (w *world) end(a *agent, state d.State) {
	e := d.Ending{State: state, OnMessage: w.IntN(3) == 0}
	w.log("%d's run ends %+v", a.id, e)
	if a.id != d.Root && a.phase != stopping {
		for _, c := range a.children {
			if c.owes() {
				c.stop(false)
			}
		}
		a.jobs = nil
		a.sleep(d.Reported, d.FromChild, d.Event)
	}
	a.end(e)
	w.ended = a
	w.tree.End(w.now, a.id, a.run, e)
	w.commit()
	w.ended = nil
}

// restart is R8. The new tree knows only what Ready said to store.
func (w *world) restart() {
	w.log("the process is killed and started again")
	stored, _ := json.Marshal(w.disk)
	live, _ := json.Marshal(w.tree.Sessions)
	if !bytes.Equal(stored, live) {
		panic(violation(fmt.Sprintf("a change was never listed for storing:\nstored %s\nlive   %s", stored, live)))
	}
	var sessions []*d.Session
	if err := json.Unmarshal(stored, &sessions); err != nil {
		panic(err)
	}
	cutOff := d.Ending{State: []d.State{d.Completed, d.Failed}[w.IntN(2)]}
	for _, a := range w.agents {
		if a.phase != idle && a.willBeAsked() {
			a.phase, a.awaited, a.aside = running, true, false
			a.forgive()
		}
		if a.phase != idle {
			a.end(cutOff)
		}
		a.calls = nil
		if a.silence(); a.id != d.Root {
			a.sleep(d.Reported)
		}
	}
	w.tree = d.Load(w.limits, w.tree.Counters, sessions)
	w.tree.Suspended, w.recovering = w.IntN(2) == 0, true
	w.tree.Recover(w.now, func(*d.Session) d.Ending { return cutOff })
	w.commit()
	w.recovering = false
}
