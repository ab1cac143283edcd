package session_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

var storms = flag.Int("storms", 8, "how many random conversations TestT4_AStorm… plays")

// The simulation in package delegate proves the rules. This is its counterpart
// for the engine's goroutines: the seed fixes the choices, and not their timing.
func TestT4_AStormOfRandomActsLosesNoMessageAndComesToRest(t *testing.T) {
	for seed := range uint64(*storms) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &storm{dice: rand.New(rand.NewPCG(seed, 0)), calls: 60, sent: map[int]stormMessage{}}
			s.world = newWorld(t, s.play)
			s.configure(`{"limits": {"lanes": 2, "depth": 2, "selfWakes": 4}}`)
			s.settings.Mode = "bypassPermissions"
			s.begin()
			for range 40 {
				s.interfere()
				time.Sleep(time.Duration(s.roll(3000)) * time.Microsecond)
			}
			s.check()
		})
	}
}

type storm struct {
	*world
	mu   sync.Mutex
	dice *rand.Rand
	// calls is how many more steps with calls the models may take.
	calls int
	// sent holds the person's messages that were acknowledged and not recalled.
	sent   map[int]stormMessage
	lastID int
}

type stormMessage struct {
	session.Sent
	to int
}

func (s *storm) roll(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dice.IntN(n)
}

func (s *storm) play(*scripted.Request) scripted.Reply {
	reply := scripted.Reply{Text: "Some text.", Chunk: 4, Pace: time.Duration(s.roll(500)) * time.Microsecond}
	s.mu.Lock()
	s.calls--
	spent := s.calls < 0
	s.mu.Unlock()
	switch roll := s.roll(12); {
	case roll == 0:
		reply.Fault = &scripted.Fault{Status: 400, Message: "refused"}
	case roll == 1:
		reply.Fault = &scripted.Fault{Cut: true}
	case roll > 4 && !spent:
		for range 1 + s.roll(3) {
			child := fmt.Sprint("sub-", 1+s.roll(6))
			calls := []scripted.Call{
				agent("a"), waitFor("b"), agent("c", "subagent_type", "fork"), message(child, "Hello."), message("main", "Hello."),
				stop(child), jobs("wait", child), jobs("read", child), job("sleep 0.01"), bash("true"), look(),
			}
			reply.Calls = append(reply.Calls, calls[s.roll(len(calls))])
		}
	}
	return reply
}

func (s *storm) interfere() {
	views := s.Snapshot(0).Sessions
	target := views[s.roll(len(views))]
	switch roll := s.roll(20); {
	case roll < 11 && !target.Closed:
		sent := s.send(target.ID, "From the person.")
		s.sent[sent.ID], s.lastID = stormMessage{sent, target.Number}, sent.ID
	case roll < 13 && !target.Closed:
		s.send(target.ID, "/compact")
	case roll < 15:
		if s.Recall(s.lastID) == nil {
			delete(s.sent, s.lastID)
		}
	case roll < 18:
		must(s.t, s.Stop(target.ID))
	case roll == 18 && target.Number > 0:
		must(s.t, s.CloseChild(target.ID))
	case roll == 19:
		s.restart()
	}
}

func (s *storm) check() {
	snap := s.until("rest", func(snap session.Snapshot) bool { return snap.Quiet && len(snap.Jobs) == 0 })
	for _, sent := range s.sent {
		select {
		case <-sent.Done:
		case <-time.After(patience):
			s.t.Fatalf("the sender of message %d was never answered", sent.ID)
		}
	}
	found := map[int]int{}
	for _, v := range snap.Sessions {
		entries, err := s.Entries(v.ID, 0, v.Entries)
		must(s.t, err)
		for _, e := range entries {
			if wantNotIn(s.t, e.Text()+v.Activity, "internal error"); e.Kind == transcript.Person {
				found[e.MessageID]++
			}
		}
		for _, m := range v.Unread {
			found[m.ID]++
		}
	}
	for _, notice := range snap.Notices {
		if notice.IsError {
			s.t.Errorf("the person was told: %s", notice.Text)
		}
	}
	for id, sent := range s.sent {
		// A closed child dismisses what it has not read (T8).
		if found[id] > 1 || found[id] == 0 && !snap.Sessions[sent.to].Closed {
			s.t.Errorf("message %d to session %d is there %d times", id, sent.to, found[id])
		}
	}
}
