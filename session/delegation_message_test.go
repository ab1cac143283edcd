package session_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestT1_MessagesReachARunningChildTogetherBeforeItsNextStep(t *testing.T) {
	s := newStage(t)
	main, ada := s.launch("ada"), s.next("ada")
	main.use(message("ada", "First."), message("ada", "Second."))
	s.next("main", "Spent so far: ", "tokens")
	ada.use(look())
	wantOrder(t, s.next("ada").news, "First.", "Second.")
}

// claude-code#94728: resuming a child missed the prompt cache.
func TestT1_AChildThatHasEndedRunsAgainWithItsWholeTranscript(t *testing.T) {
	for state, end := range map[session.CardState]func(*stage, *step){
		session.Done:    func(_ *stage, ada *step) { ada.say("Done.") },
		session.Failed:  func(_ *stage, ada *step) { ada.refuse("bad request") },
		session.Stopped: func(s *stage, _ *step) { must(s.t, s.Stop(s.id(1))) },
	} {
		t.Run(string(state), func(t *testing.T) {
			s := newStage(t)
			main := s.launch("ada")
			s.next("ada").sayAndUse("Earlier work.", look())
			last := s.next("ada")
			end(s, last)
			s.card(1, state)

			main.use(message("ada", "Once more."))
			s.next("main", "runs again").say("Asked.")
			ada := s.next("ada", "Once more.")
			wantIn(t, ada.history(), "You are ada.", "Earlier work.")
			wantEqual(t, "it extends its last request", ada.Extends(last.Request), true)
			ada.say("The new answer.")
			wantNotIn(t, s.next("main", "The new answer.").news, "Earlier work.")
		})
	}
}

func TestT2_AChildIsFoundByEachFormAndNeverGuessed(t *testing.T) {
	s := newStage(t)
	s.open().use(agent("ada", "description", "Audit Repo"), agent("bob", "description", "Audit Repo"),
		agent("cy", "name", "scout"), agent("dee", "description", "scout"), agent("eve", "description", "Write docs"))
	main := s.next("main")
	for to, n := range map[string]int{s.id(2): 2, "sub-4": 4, "/root/audit_repo": 1, "/root/audit_repo_2": 2, "scout": 3, "Write docs": 5} {
		main.use(message(to, "Hello."))
		main = s.next("main", fmt.Sprint("Sent to sub-", n))
	}
	main.use(stop("Audit Repo"))
	main = s.next("main", "matches 2", s.id(1), s.id(2))
	wantNotIn(t, main.news, s.id(3))
	main.use(message("nobody", "Hello."))
	s.next("main", "nothing matches", s.id(1), s.id(4), `"Write docs" (id: `+s.id(5)+"): running")
	wantEqual(t, "an ambiguous stop", s.view(1).State, session.Running)
}

func TestT3_AChildsMessageOpensATurnOrJoinsOne(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	s.next("ada").use(message("main", "Early news."))
	main := s.next("main", "[Message from subagent]", "Early news.")

	s.next("ada", "Sent to main").use(message("main", "More news."))
	s.next("ada", "Sent to main")
	main.use(look())
	s.next("main", "[Message from subagent]", "More news.")
	wantEqual(t, "turns", s.Snapshot(0).Turn.Number, 2)
}

func TestT3_MainIsOnlyTheSessionThatStartedTheChild(t *testing.T) {
	s := newStage(t).limit(`"depth": 2`)
	s.idle("ada")
	s.next("ada").use(agent("bob"), agent("cy", "name", "Main"))
	ada := s.next("ada", "is reserved")
	s.next("bob").use(message("main", "For ada."))
	s.next("bob")
	ada.use(look())
	s.next("ada", "For ada.")
	wantEqual(t, "the root's turns", s.Snapshot(0).Turn.Number, 1)
}

func TestT4_AfterAStopOrRestartUnreadMessagesGoWithTheNext(t *testing.T) {
	for name, interrupt := range map[string]func(*stage){
		"stop":    func(s *stage) { must(s.t, s.Stop(s.id(1))) },
		"restart": func(s *stage) { s.restart(); s.next("main", "interrupted").say("Noted.") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			main, _ := s.launch("ada"), s.next("ada")
			main.use(message("ada", "From main."))
			s.next("main").say("Sent.")
			s.card(0, session.Done)
			s.send(s.id(1), "From the person.")
			interrupt(s)
			s.quiet()
			wantEqual(t, "unread", len(s.view(1).Unread), 1)

			s.send(s.id(1), "The next one.")
			wantOrder(t, s.next("ada").news, "From main.", "From the person.", "The next one.")
		})
	}
}

func TestT4_ThePersonCanRecallAMessageUntilItIsRead(t *testing.T) {
	s := newStage(t)
	main := s.open()
	regretted, meant := s.send(s.ID(), "Regretted."), s.send(s.ID(), "Meant.")
	must(t, s.Recall(regretted.ID))
	wantEqual(t, "its outcome", (<-regretted.Done).Stop, "cancelled")
	main.use(look())
	wantNotIn(t, s.next("main", "Meant.").news, "Regretted.")
	if err := s.Recall(meant.ID); !errors.Is(err, session.ErrNotFound) {
		t.Errorf("recalling a message that was read gave %v", err)
	}
}

func TestT4_AFullMailboxRefusesAndEvictsNothing(t *testing.T) {
	s := newStage(t)
	main, ada := s.launch("ada"), s.next("ada")
	var texts []string
	var sends []scripted.Call
	for n := 1; n <= 65; n++ {
		texts = append(texts, fmt.Sprintf("Note %d.", n))
		sends = append(sends, message("ada", texts[n-1]))
	}
	main.use(sends...)
	wantEqual(t, "refusals", strings.Count(s.next("main").news, "holds 64 unread"), 1)
	ada.use(look())
	news := s.next("ada").news
	wantOrder(t, news, texts[:64]...)
	wantNotIn(t, news, texts[64])
}

func TestT5_TaskStopStopsOneChildAndSaysWhatItWasDoing(t *testing.T) {
	s := newStage(t).limit(`"lanes": 2`)
	main := s.launch("ada", "bob", "cy")
	s.next("ada")
	main.use(stop("cy"), stop("ada"))
	s.next("main", "Stopped sub-1", "Glob", "Withdrew sub-3", "never start")
	s.wantStates(session.Stopped, session.Running, session.Stopped)
	wantEqual(t, "the queued child's requests", len(s.requests("You are cy.")), 0)
}

// claude-code#95138: stopping a child left its own child working.
func TestT5_TaskStopStopsEverythingBelowAndListsIt(t *testing.T) {
	s := newStage(t).limit(`"depth": 3`)
	main := s.launch("ada")
	s.next("ada").use(agent("bob"))
	s.next("bob").use(waitFor("cy"))
	s.next("cy")
	main.use(stop("ada"))
	main = s.next("main", "Stopped sub-1", "sub-2", "sub-3")
	s.wantStates(session.Stopped, session.Stopped, session.Stopped)
	main.say("Stopped.")
	s.wantReports(0)
}

func TestT6_StopEndsTheTurnItsWaitsAndEveryChild(t *testing.T) {
	s := newStage(t).limit(`"lanes": 2`)
	s.open().use(agent("ada"), waitFor("bob"), waitFor("cy"))
	s.next("ada")
	s.next("bob")
	s.card(3, session.Queued)
	must(t, s.Stop(s.ID()))
	s.wantStates(session.Stopped, session.Stopped, session.Stopped)
	wantEqual(t, "the turn", s.quiet().Turn.Outcome.Stop, "cancelled")

	s.nudge("stopped").say("Nothing is running.")
	s.wantReports(0)
}

func TestT7_ThePersonsMessageTakesNoLaneAndIsNeverQueued(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	s.idle("ada", "bob", "cy")
	s.send(s.id(3), "You first.")
	wantOrder(t, s.next("cy").FirstUserText(), "You are cy.", "You first.")
	s.wantStates(session.Running, session.Queued, session.Running)
	s.finish(1, "ada", "Done.")
	s.wantStates(session.Done, session.Running, session.Running)
}

func TestT8_AClosedChildRefusesEveryWayIn(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	main := s.launch("ada", "bob")
	s.finish(1, "ada", "Done.")
	main.use(message("ada", "A queued wake."))
	main = s.next("main", "queued (#1)")
	must(t, s.CloseChild(s.id(1)))

	main.use(message("ada", "Too late."))
	s.next("main", "has been closed", "never read", "A queued wake.")
	s.restart()
	if _, err := s.Send(s.id(1), transcript.New(transcript.Person, "Hello?").Blocks); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("the person's message got %v", err)
	}
	wantEqual(t, "closed", s.view(1).Closed, true)
	wantEqual(t, "messages that it read", len(s.texts(1, transcript.Message)), 0)
}

func TestT8_ThePersonLearnsWhichOfTheirMessagesWasNeverRead(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	s.next("ada")
	sent := s.send(s.id(1), "One more thing.")
	must(t, s.CloseChild(s.id(1)))
	wantEqual(t, "its outcome", (<-sent.Done).Stop, "cancelled")
	wantIn(t, fmt.Sprint(s.Snapshot(0).Notices), "never read: One more thing.")
	s.wantReports(0)
}
