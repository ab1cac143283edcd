package session_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

// The races that the delegation rules imply. The first, a child that finishes as
// the wait expires, and the third, TaskStop meeting a lane grant, need a finer
// hand on the order of events and are in delegate/rules_test.go.

// claude-code#78338: SendMessage answered success, and the message never arrived.
func TestRace2_T4_AMessageArrivesJustAfterTheChildsLastLook(t *testing.T) {
	s := newStage(t)
	main, ada := s.launch("ada"), s.next("ada")
	main.use(message("ada", "One more thing."))
	s.next("main", "Sent").say("Waiting.")
	s.card(0, session.Done)
	ada.say("The first answer.")
	s.next("main", "The first answer.").say("That was not yet about my message.")
	s.next("ada", "One more thing.").say("The second answer.")
	s.next("main", "The second answer.").say("Now it is answered.")
	s.wantReports(2)
}

func TestRace4_T6_StopFreesLanesAndHeldReportsYetNothingStarts(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	s.idle("ada", "bob", "cy")
	s.finish(1, "ada", "Made before the stop.")
	s.next("bob")
	must(t, s.Stop(s.ID()))
	s.wantStates(session.Done, session.Stopped, session.Stopped)
	s.restart()
	s.wantReports(0)

	s.nudge("Made before the stop.").say("One came in.")
	s.wantReports(1)
}

func TestRace5_AForkStartsAmongCallsThatHaveNoResultYet(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"), coldAgent("copy", "subagent_type", "fork", "run_in_background", false), bash(untilFile("go")))
	fork := s.next("copy", "You are copy.")
	wantEqual(t, "calls that the fork finds answered", len(fork.LastResults()), 3)
	fork.say("From the fork.")
	s.next("ada").say("From ada.")
	s.write("go", "")
	s.next("main", "From the fork.", "From ada.").say("Good.")
	s.wantReports(2)
}

func TestRace6_AChildAsksAParentThatIsWaitingForIt(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"))
	s.next("ada").use(message("main", "Which branch?"))
	ada := s.next("ada")
	s.next("main", "you have a message", "Which branch?").use(message("ada", "Take main."))
	s.next("main").say("Answered.")
	ada.use(look())
	s.next("ada", "Take main.").say("Merged.")
	s.next("main", "[Subagent finished]", "Merged.").say("Good.")
	s.wantReports(1)
}

func TestRace7_R5_TheLastChildThatABatchWaitsForDoesNotFinish(t *testing.T) {
	for name, act := range map[string]func(*stage, *step){
		"it is stopped": func(s *stage, _ *step) { must(s.t, s.Stop(s.id(2))) },
		"it is closed":  func(s *stage, _ *step) { must(s.t, s.CloseChild(s.id(2))) },
		"it asks":       func(_ *stage, bob *step) { bob.use(message("main", "Which branch?")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			s.idle("ada", "bob")
			s.finish(1, "ada", "The held report.")
			wantEqual(t, "held reports", s.Snapshot(0).HeldReports, 1)
			act(s, s.next("bob"))
			s.next("main", "The held report.")
		})
	}
}

// A receipt and its result share a transaction, so the nearest that a crash can
// fall is just after both, while the step waits for another call.
func TestRace8_R7_ACrashMeetsAWaitingCallsReceipt(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"), waitFor("bob"))
	s.next("bob")
	s.finish(1, "ada", "Recorded in time.")
	wantEqual(t, "receipts", len(s.receipts()), 1)
	s.restart()
	main := s.next("main", "Outcome unknown", "interrupted")
	wantEqual(t, "copies of the report", strings.Count(main.news, "Recorded in time."), 1)
	main.say("Noted.")
	s.wantReports(2)
}

func TestRace9_ThePersonWritesToAQueuedChild(t *testing.T) {
	t.Run("while the parent messages it", func(t *testing.T) {
		s := newStage(t).limit(`"lanes": 1`)
		s.launch("ada", "bob").use(message("bob", "From main."))
		s.send(s.id(2), "From the person.")
		s.next("main", "Sent").say("Sent.")
		s.next("bob").use(look())
		bob := s.next("bob")
		wantIn(t, bob.history(), "From main.", "From the person.")
		bob.say("One run.")
		s.finish(1, "ada", "Done.")
		s.next("main", "One run.").say("Good.")
		s.wantReports(2)
	})
	t.Run("while it is being closed", func(t *testing.T) {
		s := newStage(t).limit(`"lanes": 1`)
		s.idle("ada", "bob")
		var writer sync.WaitGroup
		writer.Go(func() {
			if sent, err := s.Send(s.id(2), transcript.New(transcript.Person, "Hello.").Blocks); err == nil {
				wantEqual(t, "a message that came first", (<-sent.Done).Stop, "cancelled")
			}
		})
		must(t, s.CloseChild(s.id(2)))
		writer.Wait()
		s.finish(1, "ada", "Done.")
		s.next("main").say("Good.")
		s.wantReports(1)
		s.wantStates(session.Done, session.Stopped)
	})
}

func TestRace10_L4_TheThirteenthWakeMeetsThePersonsMessage(t *testing.T) {
	twelveWakes := func(t *testing.T) *stage {
		s := newStage(t)
		s.idle("ada")
		for range 12 {
			s.next("ada").use(message("main", "News."))
			s.next("main", "News.").say("Noted.")
			s.card(0, session.Done)
		}
		return s
	}
	t.Run("the wake comes first", func(t *testing.T) {
		s := twelveWakes(t)
		s.next("ada").say("The thirteenth.")
		wantIn(t, s.quiet().Halted, "12 times")
		s.nudge("The thirteenth.").say("Good.")
		s.wantReports(1)
	})
	t.Run("the person comes first", func(t *testing.T) {
		s := twelveWakes(t)
		s.nudge().say("Nearly there.")
		s.next("ada").say("The thirteenth.")
		s.next("main", "The thirteenth.").say("Good.")
		s.wantReports(1)
	})
}
