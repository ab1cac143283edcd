package session_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider/scripted"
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

func readFile(path string) scripted.Call { return scripted.Tool("Read", input{"file_path": path}) }

func TestM4_TheLastResultsAndWhatTheHostKnowsFollowTheSummary(t *testing.T) {
	s := newStage(t)
	s.write("a.txt", "The exact words.")
	s.idle("ada")
	todos := scripted.Tool("TodoWrite", input{"todos": []input{{"content": "Mend the roof", "status": "pending"}}})
	s.next("ada").use(todos, job(untilFile("never")))
	s.next("ada").sayAndUse(bulk(110_000), readFile("a.txt"))
	summary := s.summarizing("ada")
	wantNotIn(t, summary.history(), "The exact words.")
	summary.say("You are ada.")
	wantOrder(t, s.next("ada").news, "a.txt", "> 1\tThe exact words.", `Still running: job`, "(pending) Mend the roof", prompt.Continue)
}

func TestM4_ResultsLargerThanTheBudgetAreCutAndTheModelIsTold(t *testing.T) {
	s := newStage(t)
	s.write("short.txt", "A short one.")
	calls := []scripted.Call{readFile("short.txt")}
	for i := range 6 {
		name := fmt.Sprint("long", i)
		s.write(name, "Start of "+name+"\n"+bulk(25_000)+"\nEnd of "+name)
		calls = append(calls, readFile(name))
	}
	s.idle("ada")
	before := s.next("ada")
	before.use(calls...)
	summary := s.summarizing("ada")
	wantEqual(t, "the request for a summary extends the last", summary.Extends(before.Request), true)
	summary.say("You are ada.")
	ada := s.next("ada", "A short one.", "Start of long0", "bytes left out", "End of long5", prompt.ResultsCut)
	if got := max(summary.Usage.Input(), ada.Usage.Input()); got > 80_000 {
		t.Errorf("a request has %d tokens", got)
	}
}

func TestM4_AStopHooksReasonOutlivesACompaction(t *testing.T) {
	s := newStage(t)
	s.configure(`{"hooks": {"SubagentStop": [{"hooks": [{"type": "command", "command": "echo Run the tests first. >&2; exit 2"}]}]}}`)
	s.idle("ada")
	s.next("ada").say(bulk(110_000))
	s.summarizing("ada").say("You are ada.")
	wantEqual(t, "notes of the date", strings.Count(s.next("ada", "Run the tests first.").news, "Today is"), 1)
}

func TestM4_AFirstMessageThatOverflowsIsCutAndThePersonIsTold(t *testing.T) {
	s := newStage(t)
	s.begin().send(s.ID(), "You are main. "+bulk(50_000)+"My exact question.")
	long := s.next("main")
	long.refuse(overflow.Message)
	short := s.next("main", "bytes left out", "My exact question.")
	if len(short.Body) >= len(long.Body) {
		t.Errorf("the request went from %d to %d bytes", len(long.Body), len(short.Body))
	}
	wantIn(t, fmt.Sprint(s.Snapshot(0).Notices), "did not fit the model's context window")
}

func TestM4_ARunThatCompactsAtEveryStepFails(t *testing.T) {
	s := newStage(t)
	main := s.open()
	for range 5 {
		main.use(look())
		s.next("main").refuse(overflow.Message)
		s.summarizing("main").say("You are main.")
		main = s.next("main")
	}
	main.use(look())
	s.next("main").refuse(overflow.Message)
	wantIn(t, s.quiet().Turn.Outcome.Error, "filled up again")
}

func TestM4_TooManyImagesEndNoSession(t *testing.T) {
	s := newStage(t)
	s.write("dot.png", string(dotPNG(t)))
	s.open().use(readDot(), readDot(), readDot(), readDot(), readDot(), readDot())
	s.next("main").refuse("Too many images in request. Max is 5.")
	s.summarizing("main").say("You are main.")
	main := s.next("main", prompt.ImageLeftOut)
	wantEqual(t, "images", main.Messages[0].Images, 4)
}

func TestThePersonsImageIsShrunkOrRefusedBeforeItIsStored(t *testing.T) {
	s := newStage(t)
	var tall bytes.Buffer
	must(t, png.Encode(&tall, image.NewGray(image.Rect(0, 0, 9, 9000))))
	attach := func(data []byte) error {
		_, err := s.Send(s.ID(), []transcript.Block{{Type: transcript.Text, Text: "You are main."}, {Type: transcript.Image, Data: data}})
		return err
	}
	s.begin()
	wantIn(t, fmt.Sprint(attach(tall.Bytes()[:50])), "the image is damaged")
	must(t, attach(tall.Bytes()))
	entries, err := s.Entries(s.ID(), 0, 1)
	must(t, err)
	size, err := png.DecodeConfig(bytes.NewReader(entries[0].Blocks[1].Data))
	must(t, err)
	wantEqual(t, "the height", size.Height, 2000)
}

func TestM4_CompactionsThatAHookBlocksEndNoRun(t *testing.T) {
	s := newStage(t)
	s.configure(`{"hooks": {"PreCompact": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}`)
	s.idle("ada")
	s.next("ada").sayAndUse(bulk(110_000), look())
	for range 6 {
		s.next("ada").use(look())
	}
	s.finish(1, "ada", "Done.")
}
