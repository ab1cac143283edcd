// Package delegate holds the delegation rules as a pure state machine over one
// conversation's tree of sessions. It has no I/O, clock or goroutine, and sees
// no text but names: a message is an id, whose body the caller keeps.
//
// The caller reports each event through a method, then takes Ready: the state
// to store, and the effects to carry out once it is stored.
package delegate

import (
	"slices"
	"time"
)

// An ID numbers a session in the order of creation: the N of "sub-N".
type ID int

// Root is the session that the person started.
const Root ID = 0

const (
	// MailboxSize is how many unread messages a session holds (T4).
	MailboxSize = 64
	// EarlyWindow is how long a background call waits for an early failure (B1).
	EarlyWindow = 1200 * time.Millisecond
	// MaxHold is how long a report waits for others (R5).
	MaxHold = 5 * time.Minute
	// MaxDepth caps Limits.Depth (L3).
	MaxDepth = 4
)

// Limits are the settings L1 to L6, and R6's switch.
type Limits struct {
	Lanes, Creations, Depth, Wakes int
	Wait                           time.Duration
	// Spend is in US dollars; zero is no limit.
	Spend float64
	// MidRun lets reports join a running parent's next request.
	MidRun bool
}

// State is where a session stands.
type State string

const (
	Queued  State = "queued"
	Running State = "running"
	// Parked is a child's run that stays open for work of its own (B8).
	Parked State = "parked"
	// Stopping is a run that has been cancelled and has not yet ended.
	Stopping  State = "stopping"
	Completed State = "completed"
	Failed    State = "failed"
	Stopped   State = "stopped"
)

// InRun reports whether a run has started and not ended.
func (s State) InRun() bool { return s == Running || s == Parked || s == Stopping }

// Active reports whether the session is in a run or queued for one.
func (s State) Active() bool { return s == Queued || s.InRun() }

// A Session is what the rules know of one agent. The root's runs are its turns.
// Its JSON form is part of the store's format; callers only read it.
type Session struct {
	ID     ID     `json:"id"`
	Parent ID     `json:"parent"`
	Depth  int    `json:"depth"`
	Name   string `json:"name,omitempty"`
	Title  string `json:"title,omitempty"`
	Path   string `json:"path"`

	State State `json:"state"`
	// Run numbers the current or last run, from 1.
	Run    int  `json:"run"`
	Lane   bool `json:"lane,omitempty"`
	Closed bool `json:"closed,omitempty"`
	// Ticket orders the queue.
	Ticket int `json:"ticket,omitempty"`
	// Awaited means that the child has read something which no report has answered (R1).
	Awaited bool      `json:"awaited,omitempty"`
	Mailbox []Message `json:"mailbox,omitempty"`
	// Jobs are the session's background commands.
	Jobs []string `json:"jobs,omitempty"`
	// Nudged means that this run has been asked to stop or wait for its work (B8).
	Nudged bool `json:"nudged,omitempty"`
	// Aside means that this run has read nothing but a Command, so it answers nobody.
	Aside bool `json:"aside,omitempty"`

	// Asked means that the parent has not answered the child's last message.
	Asked bool `json:"asked,omitempty"`
	// Question means that the last run ended on that message (R2).
	Question bool `json:"question,omitempty"`
	// Wakes counts self-caused runs, and Exchanges the parent's answers to the
	// child's messages, since the person last wrote (L4).
	Wakes     int `json:"wakes,omitempty"`
	Exchanges int `json:"exchanges,omitempty"`
	// Halted means that a wake has been kept back by that limit.
	Halted bool `json:"halted,omitempty"`

	waits    []wait
	children []*Session
	dirty    bool
}

// Counters are the state that belongs to no one session.
type Counters struct {
	// Serial is the last message id or ticket given out.
	Serial int `json:"serial"`
	// Created and Spent count since the person last wrote (L2, L6).
	Created int     `json:"created,omitempty"`
	Spent   float64 `json:"spent,omitempty"`
}

// A Tree is one conversation's state. It is not safe for concurrent use.
type Tree struct {
	Limits   Limits
	Counters Counters
	// Sessions is indexed by ID.
	Sessions []*Session
	// Suspended keeps runs from starting, while no client has the conversation open (R8).
	Suspended bool

	ready Ready
}

// Ready is what the events since the last call produced.
type Ready struct {
	// Changed must be stored, with the Counters, before any of Effects is carried out.
	Changed []*Session
	Effects []Effect
}

// New returns the tree of a new conversation.
func New(limits Limits) *Tree {
	t := &Tree{Limits: limits, Sessions: []*Session{{Path: "/root", State: Completed}}}
	t.touch(t.Sessions[Root])
	return t
}

// Load rebuilds a tree from stored sessions, given in order of ID. Its new owner calls Recover next.
func Load(limits Limits, counters Counters, sessions []*Session) *Tree {
	for _, s := range sessions[1:] {
		parent := sessions[s.Parent]
		parent.children = append(parent.children, s)
	}
	return &Tree{Limits: limits, Counters: counters, Sessions: sessions}
}

// Ready hands over what has changed and what must be done.
func (t *Tree) Ready() Ready {
	ready := t.ready
	t.ready = Ready{}
	for _, s := range ready.Changed {
		s.dirty = false
	}
	return ready
}

// Children returns the sessions that s started, oldest first.
func (s *Session) Children() []*Session { return s.children }

// Place returns a queued child's position in its parent's queue, from 1, and otherwise 0.
func (t *Tree) Place(id ID) int {
	s := t.Sessions[id]
	if s.State != Queued {
		return 0
	}
	place := 0
	for _, sibling := range t.Sessions[s.Parent].children {
		if sibling.State == Queued && sibling.Ticket <= s.Ticket {
			place++
		}
	}
	return place
}

// Quiet reports whether nothing runs or is queued. Unless the tree is Suspended,
// nothing can be delivered then either.
func (t *Tree) Quiet() bool {
	return !slices.ContainsFunc(t.Sessions, func(s *Session) bool { return s.State.Active() })
}

// Spend records the cost of a request.
func (t *Tree) Spend(cost float64) {
	if t.Limits.Spend > 0 {
		t.Counters.Spent += cost
	}
}

// OverSpent reports whether runs must pause before their next request (L6).
func (t *Tree) OverSpent() bool { return t.Limits.Spend > 0 && t.Counters.Spent >= t.Limits.Spend }

// AllowSpend records the person's leave to spend the limit once more.
func (t *Tree) AllowSpend() { t.Counters.Spent = 0 }

func (t *Tree) touch(s *Session) {
	if !s.dirty {
		s.dirty = true
		t.ready.Changed = append(t.ready.Changed, s)
	}
}

func (t *Tree) emit(e Effect) { t.ready.Effects = append(t.ready.Effects, e) }

func (t *Tree) serial() int {
	t.Counters.Serial++
	return t.Counters.Serial
}
