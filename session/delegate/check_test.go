package delegate_test

import (
	"fmt"
	"slices"

	d "github.com/brood/brood/session/delegate"
)

// This file holds the simulation's invariants: each effect must be one that the
// rules allow, and after each event nothing that they demand may be left undone.

type violation string

func (w *world) must(holds bool, a *agent, rule string) {
	if !holds {
		panic(violation(fmt.Sprintf("session %d: %s", a.id, rule)))
	}
}

// commit plays the engine: it stores what Ready lists, then takes the effects.
func (w *world) commit() {
	w.event++
	ready := w.tree.Ready()
	for _, s := range ready.Changed {
		row := *s
		row.Mailbox, row.Jobs = slices.Clone(s.Mailbox), slices.Clone(s.Jobs)
		if int(s.ID) == len(w.disk) {
			w.disk = append(w.disk, nil)
		}
		w.disk[s.ID] = &row
	}
	w.returns, w.woken = w.returns[:0], w.woken[:0]
	for _, e := range ready.Effects {
		if w.tracing {
			w.log("    -> %T%+v", e, e)
		}
		w.effect(e)
	}
	for _, a := range slices.Backward(w.agents) {
		w.checkRest(a)
	}
	for _, before := range w.woken {
		w.must(!before.holding(w.now), before, "R5: woken for a report while another child owes one")
	}
	for _, r := range w.returns {
		w.checkReturn(r)
	}
	for _, a := range w.agents {
		w.checkState(a)
		w.checkCalls(a)
	}
}

func (w *world) effect(effect d.Effect) {
	switch e := effect.(type) {
	case d.Start:
		w.started(w.agents[e.Session], e)
	case d.Resume:
		a := w.agents[e.Session]
		w.must(a.phase == parked, a, "B8: resumed, but not parked")
		if a.toldToEnd = len(e.Mail) == 0; !a.toldToEnd {
			w.wake(a)
			w.read(a, e.Mail, func(l letter) bool { return l.kind != d.Command })
			a.phase = running
		}
	case d.Cancel:
		a := w.agents[e.Session]
		w.must(a.mustCancel, a, "T5: cancelled, though nobody stopped it")
		a.mustCancel = false
	case d.Report:
		a := w.agents[e.Child]
		w.reported(a)
		w.must(!slices.ContainsFunc(a.parent.calls, func(c call) bool { return c.child == a }), a, "B2: a report went past the call that waits for it")
		w.acknowledge(a.parent, e.Message, letter{kind: d.Reported, from: a.id, urgent: a.question})
		if w.recovering && a.parent.id != d.Root {
			a.parent.sleep(d.Reported)
		}
	case d.Return:
		a := w.agents[e.Caller]
		i := slices.IndexFunc(a.calls, func(c call) bool { return c.id == e.Call })
		w.must(i >= 0, a, "B2: a call returned twice")
		w.returns = append(w.returns, returned{a.calls[i], a, e.Why})
		a.calls = slices.Delete(a.calls, i, i+1)
		if e.Why == d.Finished && e.Job == "" {
			w.reported(w.agents[e.Child])
		}
	case d.Dismiss:
		a := w.agents[e.Session]
		for _, m := range e.Mail {
			i := slices.Index(a.mustDismiss, m.ID)
			w.must(i >= 0, a, "T4: an acknowledged message was thrown away")
			a.mustDismiss = slices.Delete(a.mustDismiss, i, i+1)
		}
	}
}

func (w *world) reported(a *agent) {
	w.must(a.mustReport, a, "R1: a report that nobody awaits, or a second one")
	a.mustReport = false
}

func (w *world) started(a *agent, e d.Start) {
	w.must(!a.inRun(), a, "two runs at once")
	w.must(!a.closed, a, "T8: a closed child ran")
	w.must(!w.tree.Suspended, a, "R8: a run began with no client")
	w.must(e.Run > a.run, a, "R7: a run's number was used before")
	if a.phase == idle {
		w.wake(a)
	}
	if a.id != d.Root && !a.has(d.FromPerson, d.Command) && a != w.skill {
		a.lane = true
		w.must(a.parent.lanesInUse() <= w.limits.Lanes, a, "L1: more children than lanes")
		for _, b := range a.parent.children {
			w.must(b.phase != queued || b.queuedAt >= a.queuedAt, a, "L1: it jumped the queue")
		}
	}
	first := slices.IndexFunc(a.unread, func(l letter) bool { return !l.asleep && (l.kind == d.FromPerson || l.kind == d.Command) })
	opens := func(l letter) bool { return l.kind != d.Command }
	if first >= 0 && a.unread[first].kind == d.Command {
		command := a.unread[first].id
		opens = func(l letter) bool { return l.id == command }
	}
	a.phase, a.run, a.nudged, a.question = running, e.Run, false, false
	w.read(a, e.Mail, opens)
}

// wake checks that a resting session has a reason to stir, and counts it (L4).
func (w *world) wake(a *agent) {
	a.queuedAt, a.question = w.event, false
	if a.has(d.FromPerson, d.Task, d.Event) || a.phase == idle && a.has(d.Command) {
		return
	}
	w.must(a.has(d.FromParent, d.FromChild, d.Reported), a, "T4, T6: woken with no mail that may wake it")
	a.wakes++
	w.must(a.wakes <= w.limits.Wakes, a, "L4: too many self-caused turns")
	// Whether reports should have been held is judged once its children have moved too.
	before := *a
	before.unread = slices.Clone(a.unread)
	w.woken = append(w.woken, &before)
}

// read checks that mail is exactly the unread letters that match, in order.
func (w *world) read(a *agent, mail []d.Message, match func(letter) bool) {
	a.unread = slices.DeleteFunc(a.unread, func(l letter) bool {
		if !match(l) {
			return false
		}
		w.must(len(mail) > 0 && mail[0].ID == l.id, a, "T1: a waiting message was left out, or is out of order")
		mail = mail[1:]
		a.awaited, a.aside = a.awaited || l.asks, l.kind == d.Command
		a.halted = a.halted && a.aside
		return true
	})
	w.must(len(mail) == 0, a, "T4: it read a message twice, too early, or one that was never sent")
}

// checkRest holds a session that is not running to its reasons for that.
func (w *world) checkRest(a *agent) {
	w.must(!a.mustReport, a, "R1: an awaited run's report was lost")
	w.must(!a.mustCancel, a, "T5: stopped, but not cancelled")
	w.must(len(a.mustDismiss) == 0, a, "T8: a sender was not told of an unread message")
	if a.phase == idle && w.tree.Sessions[a.id].State == d.Queued {
		w.wake(a)
		a.phase = queued
	}
	switch {
	case w.tree.Suspended:
	case a.phase == queued:
		w.must(!a.has(d.FromPerson, d.Command), a, "T7: the person's message is queued")
		w.must(a.parent.lanesInUse() == w.limits.Lanes, a, "L1: queued beside a free lane")
	case a.phase == parked:
		w.must(a.busy() != a.toldToEnd, a, "B8: a parked run ends when its own work has, and only then")
		if w.checkAwakeMail(a); a.toldToEnd {
			a.phase, a.toldToEnd = running, false
		}
	case a.phase == idle:
		w.must(!a.has(d.Command), a, "T7: the person's command waits")
		w.checkAwakeMail(a)
	}
}

// checkAwakeMail allows two reasons for mail not to wake a resting session: R5 and L4.
func (w *world) checkAwakeMail(a *agent) {
	w.must(!a.has(d.FromPerson, d.Task, d.Event), a, "T4: a message woke nobody")
	if a.has(d.FromParent, d.FromChild, d.Reported) && !a.holding(w.now) {
		w.must(a.wakes >= w.limits.Wakes, a, "T4, R5: a message or report woke nobody")
		a.sleep(d.FromParent, d.FromChild, d.Reported)
		a.halted = true
	}
}

var states = [...]d.State{queued: d.Queued, running: d.Running, parked: d.Parked, stopping: d.Stopping}

// checkState compares what the engine would show and store with the account.
func (w *world) checkState(a *agent) {
	s := w.tree.Sessions[a.id]
	w.must(s.State == states[a.phase] || a.phase == idle && !s.State.Active(), a, "K1: its state is not what happened to it")
	w.must(s.Lane == a.lane, a, "L1: a lane was leaked, or freed twice")
	w.must(s.Halted == a.halted, a, "L4: the person is misinformed about kept wakes")
	w.must(s.Question == a.question, a, "R2: wrong about waiting for an answer")
	w.must(len(s.Jobs) == len(a.jobs), a, "B8: a job was lost, or outlived its run")
	w.must(len(s.Mailbox) == len(a.unread), a, "T4: the mailbox lost or gained a message")
	for i := range a.unread {
		l, m := &a.unread[i], &s.Mailbox[i]
		w.must(m.ID == l.id && m.Dormant == l.asleep, a, "T4: the mailbox differs from what was acknowledged")
		if l.kind == d.Reported && !l.asleep && (a.phase == idle || a.phase == parked) && !w.tree.Suspended {
			next, ok := w.tree.Deadline()
			w.must(ok && next.After(w.now) && !next.After(l.at.Add(d.MaxHold)), a, "R5: no timer releases a held report")
		}
	}
}

type returned struct {
	call
	caller *agent
	why    d.Why
}

func (a *agent) spokenTo() bool { return a.has(d.FromPerson, d.FromChild, d.FromParent) }

func (w *world) checkReturn(r returned) {
	var rightly bool
	switch r.why {
	case d.Finished:
		rightly = !slices.Contains(r.caller.jobs, r.job)
	case d.Detached:
		rightly = r.manner == d.Background && (r.child == w.spoke || r.child.phase == queued || !w.now.Before(r.until))
	case d.Halted:
		rightly = !r.child.owes()
	case d.Abandoned:
		rightly = r.caller.phase != running || r.caller == w.ended
	case d.Interrupted:
		rightly = r.manner == d.Waiting && r.caller.spokenTo()
	case d.TimedOut:
		rightly = r.manner == d.Waiting && slices.ContainsFunc(w.returns, func(o returned) bool { return o.caller == r.caller && !w.now.Before(o.until) })
	}
	w.must(rightly, r.caller, "B1, B2: a call returned for a reason that does not hold")
	if r.why == d.TimedOut {
		w.must(!slices.ContainsFunc(r.caller.calls, func(c call) bool { return c.manner == d.Waiting }), r.caller, "B2: a step's waiting calls did not return together")
	}
}

func (w *world) checkCalls(a *agent) {
	for _, c := range a.calls {
		w.must(a.phase == running && a != w.ended, a, "T6: a call outlived its run")
		w.must(slices.Contains(a.jobs, c.job) || c.child != nil && c.child.owes(), a, "B2: a call waits for what will never come")
		w.must(c.manner != d.Waiting || !a.spokenTo(), a, "B2: a message did not end the wait")
		w.must(c.manner != d.Background || c.child.phase != queued && c.child != w.spoke, a, "B1: a background call did not return")
		if c.manner != d.Skill {
			next, ok := w.tree.Deadline()
			w.must(ok && next.After(w.now) && !next.After(c.until), a, "L5: a call is overdue, or no timer ends it")
		}
	}
}
