package session_test

import (
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// bulk is text that the scripted model counts as this many tokens.
func bulk(tokens int) string { return strings.Repeat("the ", tokens) }

// summarizing waits for a session's request for a summary. The summary must say
// who the session is, since it becomes the first message.
func (s *stage) summarizing(name string) *step {
	s.t.Helper()
	return s.next(name, strings.TrimSpace(prompt.Compact))
}

func TestM4_EachSessionHasTheBudgetOfItsDepth(t *testing.T) {
	s := newStage(t).limit(`"depth": 2`)
	s.open().use(agent("ada"), coldAgent("copy", "subagent_type", "fork"))
	s.next("copy")
	s.next("ada").use(agent("bob"))
	s.next("bob")
	window := s.view(0).ContextSize
	if window <= 128_000 {
		t.Fatalf("the root's window is %d", window)
	}
	wantEqual(t, "a child's budget", s.view(1).ContextSize, 128_000)
	wantEqual(t, "a fork's budget", s.view(2).ContextSize, window)
	wantEqual(t, "a grandchild's budget", s.view(3).ContextSize, 64_000)
}

func TestM4_AChildCompactsAndReadsWaitingMessagesBeforeItGoesOn(t *testing.T) {
	s := newStage(t)
	main := s.launch("ada")
	s.next("ada").sayAndUse("An early finding. "+bulk(110_000), look())
	summary := s.summarizing("ada")
	main.use(message("ada", "A change of plan."))
	s.next("main", "Sent").say("Waiting.")
	summary.say("You are ada. Half is done.")

	ada := s.next("ada")
	wantOrder(t, ada.news, "Half is done.", "A change of plan.", prompt.Continue)
	wantNotIn(t, ada.history(), "An early finding.")
	ada.say("All is done.")
	wantNotIn(t, s.next("main", "Status: completed", "All is done.").news, "Half is done.")
}

func TestM4_ARootCompactsOnlyNearItsWholeWindow(t *testing.T) {
	s := newStage(t)
	s.settings.Model = "haiku"
	s.launch("ada").sayAndUse(bulk(130_000), look())
	main := s.next("main")
	wantNotIn(t, main.news, strings.TrimSpace(prompt.Compact))
	main.say(bulk(s.view(0).ContextSize - 150_000))
	s.card(0, session.Done)

	s.send(s.ID(), "My exact question.")
	s.summarizing("main").say("You are main. Ada is at work.")
	main = s.next("main", "Ada is at work.", "My exact question.", s.id(1)+"): running")
	wantEqual(t, "messages", len(main.Messages), 1)
}

func TestCompactCommandSummarisesARootAndKeepsItsTranscript(t *testing.T) {
	s := newStage(t)
	s.open().say("A long story.")
	s.quiet()
	s.send(s.ID(), "/compact the file names")
	summary := s.summarizing("main")
	wantIn(t, summary.news, "attend to: the file names")
	summary.say("You are main. A short story.")
	wantEqual(t, "the outcome", s.quiet().Turn.Outcome.Stop, "end_turn")

	s.restart()
	wantNotIn(t, s.nudge("A short story.").history(), "A long story.")
	wantIn(t, strings.Join(s.texts(0, transcript.Reply), ""), "A long story.")
}

func TestCompactCommandWaitsForARunningTurn(t *testing.T) {
	s := newStage(t)
	main := s.open()
	s.send(s.ID(), "/compact")
	main.use(look())
	main = s.next("main")
	wantNotIn(t, main.news, "/compact")
	main.say("Done.")
	s.summarizing("main")
}

func TestR1_CompactingAChildSendsNoReport(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	s.next("ada").sayAndUse("A long story.", look())
	s.next("ada")
	must(t, s.Stop(s.id(1)))
	s.send(s.id(1), "/compact")
	s.summarizing("ada").say("You are ada. A short story.")
	s.wantReports(0)

	s.send(s.id(1), "Go on.")
	ada := s.next("ada", "A short story.", "Go on.")
	wantNotIn(t, ada.history(), "A long story.")
	ada.say("The end.")
	s.next("main", "The end.")
}

func TestAFailedCompactionLosesNoHistory(t *testing.T) {
	s := newStage(t)
	s.open().say("A long story.")
	s.quiet()
	s.send(s.ID(), "/compact")
	s.summarizing("main").refuse("not today")
	wantIn(t, s.quiet().Turn.Outcome.Error, "not today")
	wantIn(t, s.nudge().history(), "A long story.")
}
