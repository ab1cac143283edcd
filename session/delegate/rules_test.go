package delegate_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	d "github.com/brood/brood/session/delegate"
)

// These are the rules and races that depend on the clock, or on an order of
// events too fine to arrange through the engine.

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func defaults() d.Limits {
	return d.Limits{Lanes: 10, Creations: 24, Depth: 1, Wakes: 12, Wait: 10 * time.Minute, MidRun: true}
}

// A scene is a conversation whose root is in its first turn.
type scene struct {
	*d.Tree
	t   testing.TB
	now time.Time
}

func newScene(t testing.TB, limits d.Limits) *scene {
	s := &scene{d.New(limits), t, epoch}
	s.ok(s.Write(s.now, d.Root, d.FromPerson))
	s.Ready()
	return s
}

func (s *scene) ok(_ int, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) spawn(manner d.Manner) d.ID {
	s.t.Helper()
	child, task, err := s.Spawn(s.now, d.Spawn{Call: fmt.Sprint("call", len(s.Sessions)), Title: "task", Manner: manner})
	s.ok(task, err)
	return child.ID
}

// background starts a child whose Agent call has returned.
func (s *scene) background() d.ID {
	child := s.spawn(d.Background)
	s.Output(child)
	s.Ready()
	return child
}

func (s *scene) finish(id d.ID) { s.End(s.now, id, s.Sessions[id].Run, d.Ending{State: d.Completed}) }

func (s *scene) pass(time time.Duration) {
	s.now = s.now.Add(time)
	s.Tick(s.now)
}

// expect checks the effects since it was last called.
func (s *scene) expect(want ...string) {
	s.t.Helper()
	var got []string
	for _, effect := range s.Ready().Effects {
		switch e := effect.(type) {
		case d.Start:
			line := fmt.Sprint("start ", e.Session, ":")
			for _, m := range e.Mail {
				line += " " + string(m.Kind)
			}
			got = append(got, line)
		case d.Report:
			got = append(got, fmt.Sprint("report ", e.Child))
		case d.Cancel:
			got = append(got, fmt.Sprint("cancel ", e.Session))
		case d.Return:
			got = append(got, e.Call+" "+[]string{"finished", "detached", "halted", "abandoned", "timed out", "interrupted"}[e.Why])
		default:
			got = append(got, fmt.Sprintf("%T", e))
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("effects %q, want %q", got, want)
	}
}

func TestB1_ASilentChildsCallReturnsAfterTheWindow(t *testing.T) {
	s := newScene(t, defaults())
	s.spawn(d.Background)
	s.pass(1199 * time.Millisecond)
	s.expect("start 1: task")
	s.pass(time.Millisecond)
	s.expect("call1 detached")
}

func TestB2_L5_AStepsWaitingCallsReturnTogetherAfterTenMinutes(t *testing.T) {
	s := newScene(t, defaults())
	first := s.spawn(d.Waiting)
	s.pass(time.Minute)
	s.spawn(d.Waiting)
	s.pass(9*time.Minute - 1)
	s.expect("start 1: task", "start 2: task")
	s.pass(1)
	s.expect("call1 timed out", "call2 timed out")
	s.finish(first)
	s.expect("report 1")
}

func TestR5_NothingIsHeldLongerThanFiveMinutes(t *testing.T) {
	s := newScene(t, defaults())
	quick, _ := s.background(), s.background()
	s.finish(d.Root)
	s.finish(quick)
	s.pass(5*time.Minute - 1)
	s.expect("report 1")
	s.pass(1)
	s.expect("start 0: report")
}

func TestRace1_AChildFinishesAsTheWaitExpires(t *testing.T) {
	t.Run("the end is seen first", func(t *testing.T) {
		s := newScene(t, defaults())
		child := s.spawn(d.Waiting)
		s.now = s.now.Add(10 * time.Minute)
		s.finish(child)
		s.pass(0)
		s.expect("start 1: task", "call1 finished")
	})
	t.Run("the timer is seen first", func(t *testing.T) {
		s := newScene(t, defaults())
		child := s.spawn(d.Waiting)
		s.pass(10 * time.Minute)
		s.finish(child)
		s.expect("start 1: task", "call1 timed out", "report 1")
	})
}

func TestRace3_TaskStopMeetsALaneGrantOrTheRunsEnd(t *testing.T) {
	oneLane := func(t *testing.T) *scene {
		limits := defaults()
		limits.Lanes = 1
		s := newScene(t, limits)
		for range 4 {
			s.background()
		}
		return s
	}
	t.Run("stopped just after its grant", func(t *testing.T) {
		s := oneLane(t)
		s.finish(1)
		s.Stop(s.now, 2, false)
		s.expect("report 1", "start 2: task", "cancel 2")
		s.finish(2)
		s.finish(2)
		s.expect("start 3: task")
	})
	t.Run("stopped just before its grant", func(t *testing.T) {
		s := oneLane(t)
		s.Stop(s.now, 2, false)
		s.finish(1)
		s.expect("report 1", "start 3: task")
	})
	t.Run("stopped just after its end", func(t *testing.T) {
		s := oneLane(t)
		s.finish(1)
		s.Stop(s.now, 1, false)
		s.expect("report 1", "start 2: task")
	})
}

func TestT6_AMessageFromAStoppedTurnStartsNothing(t *testing.T) {
	s := newScene(t, defaults())
	child := s.background()
	s.finish(child)
	s.Stop(s.now, d.Root, true)
	if _, err := s.Send(s.now, child); !errors.Is(err, d.ErrStopping) {
		t.Fatalf("got %v", err)
	}
	s.expect("report 1", "cancel 0")
}

func TestR1_ACommandDoesNotAnswerTheParent(t *testing.T) {
	s := newScene(t, defaults())
	child := s.background()
	s.Stop(s.now, child, true)
	s.finish(child)
	s.ok(s.Write(s.now, child, d.Command))
	s.finish(child)
	s.expect("cancel 1", "start 1: command")
	s.ok(s.Write(s.now, child, d.FromPerson))
	s.finish(child)
	s.expect("start 1: person", "report 1")
}

func TestR8_AMessageSentWhileAChildWasStoppingIsReportedAsInterrupted(t *testing.T) {
	s := newScene(t, defaults())
	child := s.background()
	s.Stop(s.now, child, false)
	s.ok(s.Send(s.now, child))
	s.Ready()
	s.Recover(s.now, func(*d.Session) d.Ending { return d.Ending{State: d.Failed} })
	s.expect("report 1", "start 0: report")
}

func TestT4_AStoppedChildWithAFullMailboxCanStillBeWoken(t *testing.T) {
	s := newScene(t, defaults())
	child := s.background()
	for range 64 {
		s.ok(s.Send(s.now, child))
	}
	if _, err := s.Send(s.now, child); !errors.Is(err, d.ErrMailboxFull) {
		t.Fatalf("the 65th message got %v", err)
	}
	s.Stop(s.now, child, false)
	s.finish(child)
	s.expect("cancel 1")
	s.ok(s.Send(s.now, child))
	if read := s.Ready().Effects[0].(d.Start).Mail; len(read) != 65 {
		t.Fatalf("it read %d messages", len(read))
	}
}

// An op is one child's life, with the given number of siblings running or queued.
func BenchmarkChild(b *testing.B) {
	for _, children := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(children), func(b *testing.B) {
			limits := defaults()
			limits.Creations = children
			for done := 0; done < b.N; done += children {
				s := newScene(b, limits)
				for range children {
					s.background()
				}
				s.finish(d.Root)
				for id := range children {
					s.finish(d.ID(id + 1))
					s.Deadline()
					s.Ready()
				}
			}
		})
	}
}
