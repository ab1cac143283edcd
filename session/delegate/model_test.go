package delegate_test

import (
	"slices"
	"time"

	d "github.com/brood/brood/session/delegate"
)

// This file is the simulation's own account of what has been acknowledged and
// what is owed. It is kept from the events put in and the effects that come out.

type phase int

const (
	idle phase = iota
	queued
	running
	parked
	stopping
)

// A letter is an acknowledged message that no transcript has yet.
type letter struct {
	id     int
	kind   d.Kind
	from   d.ID
	at     time.Time
	asleep bool // it wakes nobody
	asks   bool // the parent awaits its answer
	urgent bool
}

// A call waits for a child, or else for a job.
type call struct {
	id     string
	child  *agent
	job    string
	manner d.Manner
	until  time.Time
}

type agent struct {
	id       d.ID
	depth    int
	parent   *agent
	children []*agent

	phase    phase
	run      int
	lane     bool
	queuedAt int // the event at which it joined the queue
	closed   bool
	unread   []letter
	calls    []call
	jobs     []string

	awaited   bool // it has read something that no report has answered
	aside     bool // its run serves a command
	nudged    bool
	asked     bool
	question  bool
	wakes     int
	exchanges int
	halted    bool

	toldToEnd bool // by the event in progress

	// What the event in progress must produce.
	mustReport, mustCancel bool
	mustDismiss            []int
}

func (a *agent) inRun() bool { return a.phase >= running }

// has reports whether mail of one of these kinds waits and is awake.
func (a *agent) has(kinds ...d.Kind) bool {
	for i := range a.unread {
		if l := &a.unread[i]; !l.asleep && slices.Contains(kinds, l.kind) {
			return true
		}
	}
	return false
}

func (a *agent) count(kinds ...d.Kind) (awake, all int) {
	for _, l := range a.unread {
		if slices.Contains(kinds, l.kind) {
			all++
			if !l.asleep {
				awake++
			}
		}
	}
	return awake, all
}

func (a *agent) sleep(kinds ...d.Kind) {
	for i, l := range a.unread {
		a.unread[i].asleep = l.asleep || slices.Contains(kinds, l.kind)
	}
}

func (a *agent) willBeAsked() bool {
	return slices.ContainsFunc(a.unread, func(l letter) bool { return l.asks && (!l.asleep || a.phase == queued) })
}

// owes reports whether a report will come if nobody interferes.
func (a *agent) owes() bool {
	switch a.phase {
	case idle:
		return false
	case stopping:
		return a.willBeAsked()
	default:
		return a.awaited && !a.aside || a.willBeAsked()
	}
}

func (a *agent) busy() bool { return len(a.jobs) > 0 || slices.ContainsFunc(a.children, (*agent).owes) }

// holding is R5: only reports are awake, none is a question or five minutes
// old, and another child owes one.
func (a *agent) holding(now time.Time) bool {
	other := false
	for _, l := range a.unread {
		switch {
		case l.asleep, l.kind == d.Command && a.phase == parked:
		case l.kind != d.Reported || l.urgent || now.Sub(l.at) >= 5*time.Minute:
			return false
		default:
			other = other || slices.ContainsFunc(a.children, func(c *agent) bool { return c.id != l.from && c.owes() })
		}
	}
	return other
}

func (a *agent) lanesInUse() (n int) {
	for _, c := range a.children {
		if c.lane {
			n++
		}
	}
	return n
}

// drop expects the unread mail that matches to be dismissed.
func (a *agent) drop(match func(letter) bool) {
	a.unread = slices.DeleteFunc(a.unread, func(l letter) bool {
		if match(l) {
			a.mustDismiss = append(a.mustDismiss, l.id)
		}
		return match(l)
	})
}

// silence is T4's "after a stop or a restart".
func (a *agent) silence() {
	a.drop(func(l letter) bool { return l.kind == d.Command })
	a.sleep(d.FromPerson, d.Task, d.FromParent, d.FromChild, d.Event)
	a.jobs = nil
}

func (a *agent) forgive() {
	for i := range a.unread {
		a.unread[i].asks = false
	}
}

// stop is T5 and T6, and R1's table.
func (a *agent) stop(waitStands bool) {
	a.silence()
	a.sleep(d.Reported)
	if !waitStands {
		a.awaited = false
		a.forgive()
	}
	switch a.phase {
	case queued:
		a.phase = idle
	case running, parked:
		a.phase, a.mustCancel = stopping, true
	}
	for _, c := range a.children {
		c.stop(false)
	}
}

// close is T8.
func (a *agent) close() {
	a.closed, a.halted, a.question = true, false, false
	a.drop(func(letter) bool { return true })
	for _, c := range a.children {
		c.close()
	}
}

// end is R1: only a run that completes or fails while awaited reports.
func (a *agent) end(e d.Ending) {
	if a.phase != stopping {
		a.question = e.State == d.Completed && e.OnMessage && a.asked
		if a.awaited && !a.aside {
			a.awaited, a.mustReport = false, true
		}
	}
	a.phase, a.lane, a.aside = idle, false, false
}
