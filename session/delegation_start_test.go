package session_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestS1_B3_AgentStartsAChildAndSaysHowItStands(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	s.open().use(agent("ada", "description", "Audit the repo", "name", "auditor"), agent("bob"))
	news := s.next("main").news
	wantIn(t, news, `sub-1 "Audit the repo" (id: `+s.id(1)+`, name: auditor): running`, `(id: `+s.id(2)+`): queued (#1)`)
	wantIn(t, s.next("ada").FirstUserText(), "You are ada.")
}

func TestS1_ABadCallStartsNothingAndNamesTheField(t *testing.T) {
	s := newStage(t)
	s.open().use(scripted.Tool("Agent", input{"description": "No task"}), agent("ada", "name", "two words"))
	s.next("main", `"prompt"`, `"name" takes`)
	s.wantStates()
}

func TestS2_UnsupportedFieldsAreDroppedAndNamed(t *testing.T) {
	s := newStage(t)
	first := s.open()
	first.use(agent("ada", "effort", "max", "isolation", "worktree", "team_name", "a", "mode", "plan", "cwd", "/"))
	s.next("main", "running", "cwd, effort, isolation, mode, team_name", "the type worker gets a worktree")
	wantEqual(t, "the child's folder", s.view(1).Cwd, s.dir)
	wantNotIn(t, first.toolText("Agent"), `"effort"`, `"isolation"`, `"team_name"`, `"mode"`, `"cwd"`)
}

func TestS3_TheTypeChoosesTheAgent(t *testing.T) {
	s := newStage(t)
	s.write(".claude/agents/boss.md", "---\nname: boss\ndescription: Leads\n---\nLead by example.")
	s.write(".claude/agents/poet.md", "---\nname: poet\ndescription: Rhymes\n---\nWrite in verse.")
	s.settings.Agent = "boss"
	s.open().use(agent("ada"), agent("bob", "subagent_type", "general-purpose"), agent("cy", "subagent_type", "claude"),
		agent("dee", "subagent_type", "poet"), agent("eve", "subagent_type", "plumber"))
	for _, name := range []string{"ada", "bob", "cy"} {
		wantIn(t, s.next(name).SystemText(), "Lead by example.")
	}
	poet := s.next("dee").SystemText()
	wantIn(t, poet, "Write in verse.")
	wantNotIn(t, poet, "Lead by example.")
	s.next("main", "plumber", "poet", "Explore")
	s.wantStates(session.Running, session.Running, session.Running, session.Running)
}

func TestS4_AFreshChildSeesNoneOfItsParentsTranscript(t *testing.T) {
	s := newStage(t)
	s.open().sayAndUse("My private plan.", coldAgent("ada"))
	child := s.next("ada", "You are ada.")
	wantIn(t, child.SystemText(), "Another agent started you", "goes back to it")
	wantNotIn(t, child.SystemText()+child.history(), "You are main.", "My private plan.")
}

func TestS8_TenChildrenRunTogetherAndKeepTheirIds(t *testing.T) {
	s := newStage(t)
	var calls []scripted.Call
	for n := 1; n <= 10; n++ {
		calls = append(calls, waitFor(fmt.Sprint("child", n)))
	}
	s.open().use(calls...)
	for n := 10; n >= 1; n-- { // the last finishes first
		s.finish(n, fmt.Sprint("child", n), fmt.Sprintf("answer %d.", n))
	}
	for _, result := range s.next("main").LastResults() {
		var n int
		_, _ = fmt.Sscanf(result.Text, "[Subagent finished] sub-%d", &n)
		wantIn(t, result.Text, fmt.Sprintf(`sub-%d "child%[1]d"`, n), fmt.Sprintf("answer %d.", n))
	}
}

func TestS8_AWaitingCallDelaysNoMessageOrStop(t *testing.T) {
	s := newStage(t)
	main := s.launch("ada", "bob")
	ada, _ := s.next("ada"), s.next("bob")
	main.use(waitFor("cy"), message("ada", "Hurry."), stop("bob"))
	s.card(2, session.Stopped)
	ada.use(look())
	s.next("ada", "Hurry.")
	s.wantStates(session.Running, session.Stopped, session.Running)
}

func TestS9_DelegateIsRefusedWithAgentsFields(t *testing.T) {
	s := newStage(t)
	s.open().use(scripted.Tool("delegate", input{"task": "Do it"}))
	s.next("main", "Agent", "description", "prompt", "subagent_type")
	s.wantStates()
	if result := s.result(0); !result.Blocks[0].IsError || result.Peers != nil {
		t.Errorf("want a plain failed call, got %+v", result)
	}
}

func TestB1_AnEarlyFailureIsTheCallsResult(t *testing.T) {
	s := newStage(t)
	s.write(".claude/agents/odd.md", "---\nname: odd\ndescription: Odd\ntools: Teleport\n---\nGo.")
	s.open().use(agent("ada", "subagent_type", "odd"))
	main := s.next("main", "Teleport")
	main.say("It could not start.")
	s.quiet()
	wantEqual(t, "messages with reports", len(s.texts(0, transcript.Report)), 0)
}

func TestB1_TheCallReturnsWhileTheChildHasYetToAnswer(t *testing.T) {
	s := newStage(t)
	s.open().use(coldAgent("ada"))
	s.next("main", "running")
}

func TestB2_AWaitingCallReturnsTheReportAndNoMessageFollows(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"))
	s.next("ada").say("Forty-two.")
	s.next("main", "Status: completed", "Forty-two.").say("Thanks.")
	s.wantReports(1)
}

func TestB2_B3_AWaitingCallReturnsWhenItsChildIsStoppedOrClosed(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"), waitFor("bob"))
	s.next("ada")
	s.next("bob")
	must(t, s.Stop(s.id(1)))
	must(t, s.CloseChild(s.id(2)))
	s.next("main", s.id(1)+"): stopped", s.id(2)+"): stopped").say("So be it.")
	s.wantReports(0)
}

func TestB2_ThePersonsMessageEndsEveryWaitOfTheStep(t *testing.T) {
	s := newStage(t)
	s.open().use(waitFor("ada"), waitFor("bob"))
	ada, bob := s.next("ada"), s.next("bob")
	s.nudge(s.id(1)+"): running", s.id(2)+"): running").say("Still at it.")
	s.card(0, session.Done)
	ada.say("First.")
	bob.say("Second.")
	s.next("main", "First.", "Second.").say("Both done.")
	s.wantReports(2)
}

// codex#35108: the parent paid for turns just to poll a healthy child.
func TestB4_WaitingMakesNoRequest(t *testing.T) {
	s := newStage(t)
	s.idle("ada")
	for range 3 {
		s.next("ada").use(look())
	}
	s.next("ada").say("Done.")
	main := s.next("main", "Done.")
	wantEqual(t, "the parent's requests", len(s.requests("You are main.")), 3)
	wantIn(t, main.toolText("Agent"), "report wakes you", "Never poll", "stands alone", "SendMessage", "Fork only", "separate files", "next step needs")
}

func TestB5_EachTurnShowsTheRoster(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	first := s.open()
	first.use(agent("ada", "name", "scout"), agent("bob"), agent("cy"), stop("cy"))
	s.next("main").say("Started.")
	s.card(0, session.Done)
	main := s.nudge(s.id(1)+", name: scout): running", `"bob" (id: `+s.id(2)+"): queued (#1)")
	wantNotIn(t, main.news, s.id(3))
	wantEqual(t, "the system prompt", main.SystemText(), first.SystemText())
}

func TestB6_JobsListsAndWaitsButShowsNothingOfARunningChild(t *testing.T) {
	s := newStage(t)
	main := s.launch("ada")
	s.next("ada").sayAndUse("Half a thought.", look())
	ada := s.next("ada")
	main.use(jobs("list", ""), jobs("read", "sub-1"))
	main = s.next("main", `- sub-1 "ada"`, "has reported no text")
	wantNotIn(t, main.news, "Half a thought.")

	main.use(jobs("wait", "sub-1"), scripted.Tool("TodoWrite", input{"todos": []input{{"content": "Wait", "status": "pending"}}}))
	s.until("the wait begun", func(snap session.Snapshot) bool { return len(snap.Sessions[0].Todos) > 0 })
	ada.say("The whole thought.")
	s.next("main", "[Subagent finished]", "The whole thought.").say("Good.")
	s.quiet()
	wantEqual(t, "messages with reports", len(s.texts(0, transcript.Report)), 0)
}

func TestB7_ProgressIsPublicTextOrTheLastTool(t *testing.T) {
	s := newStage(t)
	s.write("notes.txt", "tool output")
	s.idle("ada")
	reply := scripted.Use(scripted.Tool("Read", input{"file_path": "notes.txt"}))
	reply.Reasoning = "private reasoning"
	s.next("ada").answer <- reply
	ada := s.next("ada", "tool output")
	wantEqual(t, "after a call", s.view(1).Activity, "Read")

	ada.use(job(untilFile("never")))
	s.next("ada").say("A first line.\nChecking the tests")
	s.next("ada")
	wantEqual(t, "after text", s.view(1).Activity, "Checking the tests")
}

func TestL1_ChildrenAndWakesShareOneQueueInOrder(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	main := s.launch("ada", "bob", "cy")
	s.finish(1, "ada", "Done.")
	main.use(message("ada", "Once more."), agent("dee"))
	s.next("main", s.id(1)+"): queued (#2)", "queued (#3)")
	s.wantStates(session.Queued, session.Running, session.Queued, session.Queued)
	for n, place := range map[int]int{3: 1, 1: 2, 4: 3} {
		wantEqual(t, fmt.Sprint("the place of sub-", n), s.view(n).Place, place)
	}
	s.finish(2, "bob", "Done.")
	s.finish(3, "cy", "Done.")
	s.wantStates(session.Running, session.Done, session.Done, session.Queued)
	s.next("ada", "Once more.")
}

// codex#19197: children that failed, or were stopped or closed, kept their slots.
func TestL1_EveryWayOutFreesTheLane(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	main := s.launch("ada", "bob", "cy", "dee", "eve")
	s.next("ada").refuse("bad request")
	s.next("bob")
	must(t, s.Stop(s.id(2)))
	s.next("cy")
	must(t, s.CloseChild(s.id(3)))
	s.next("dee")
	main.use(stop("dee"))
	s.next("eve")
	s.wantStates(session.Failed, session.Stopped, session.Stopped, session.Stopped, session.Running)
}

// claude-code#72566: five planned agents became more than 361.
func TestL2_TheWholeTreeSharesOneBudgetUntilThePersonWrites(t *testing.T) {
	s := newStage(t).limit(`"creations": 2, "depth": 2`)
	main := s.launch("ada")
	s.next("ada").use(agent("bob"), agent("cy"))
	s.next("ada", "which is the limit")
	main.use(agent("dee"), message("ada", "A message creates nobody."))
	s.next("main", "which is the limit", "Sent to sub-1").say("I need leave.")
	s.card(0, session.Done)
	s.wantStates(session.Running, session.Running)

	s.nudge().use(agent("dee"))
	s.next("dee")
}

func TestL1_L2_TheDefaultsAreTenAtOnceAndTwentyFourInAll(t *testing.T) {
	s := newStage(t)
	var names []string
	for n := range 25 {
		names = append(names, fmt.Sprint("child", n))
	}
	wantEqual(t, "refusals", strings.Count(s.launch(names...).news, "No agent was started"), 1)
	s.wantStates(slices.Concat(slices.Repeat([]session.CardState{session.Running}, 10), slices.Repeat([]session.CardState{session.Queued}, 14))...)
}

func TestL3_AtTheDepthLimitAgentIsNeitherOfferedNorRun(t *testing.T) {
	for depth, limits := range map[int]string{1: "", 2: `"depth": 2`} {
		s := newStage(t).limit(limits)
		s.idle("level1")
		child := s.next("level1")
		if depth == 2 {
			child.use(agent("level2"))
			child = s.next("level2")
		}
		wantEqual(t, "what it is offered", child.toolText("Agent")+child.toolText("TaskStop"), "")
		child.use(agent("deeper"), stop("sub-1"), message("sub-1", "Hello."))
		s.next(fmt.Sprint("level", depth), "cannot use Agent", "cannot use TaskStop", `only "main"`)
		wantEqual(t, "sessions", len(s.Snapshot(0).Sessions), 1+depth)
	}
}

func TestL4_AgentsWakeEachOtherOnlySoOften(t *testing.T) {
	s := newStage(t).limit(`"selfWakes": 2`)
	s.idle("ada")
	for round := range 2 {
		s.next("ada").say(fmt.Sprint("Round ", round))
		s.next("main", fmt.Sprint("Round ", round)).use(message("ada", "Again."))
		s.next("main").say("Asked again.")
		s.card(0, session.Done)
	}
	s.next("ada").say("The kept report.")
	wantIn(t, s.quiet().Halted, "2 times in a row")

	// Writing resets both sides: the child has used up its own wakes too.
	s.nudge("The kept report.").use(message("ada", "And again."))
	s.next("ada", "And again.")
	wantEqual(t, "halted", s.Snapshot(0).Halted, "")
}

func TestL4_AJobsEventCarriesKeptWakesButResetsNothing(t *testing.T) {
	s := newStage(t).limit(`"selfWakes": 1`)
	s.launch("ada").use(job(untilFile("go")))
	s.next("main").say("Waiting.")
	s.card(0, session.Done)
	s.next("ada").use(message("main", "One."))
	s.next("main", "One.").say("Noted.")
	s.card(0, session.Done)
	s.next("ada").use(message("main", "Two."))
	ada := s.next("ada")
	wantEqual(t, "the root", s.view(0).State, session.Done)

	s.write("go", "")
	s.next("main", "Two.", "[Background job]").say("Noted.")
	s.card(0, session.Done)
	ada.say("Three.")
	wantIn(t, s.quiet().Halted, "limit")
}

func TestL4_AnExchangeOfMidRunMessagesIsBounded(t *testing.T) {
	s := newStage(t).limit(`"selfWakes": 2`)
	main, ada := s.launch("ada"), s.next("ada")
	for range 2 {
		ada.use(message("main", "Ping."))
		ada = s.next("ada", "Sent to main")
		main.use(message("ada", "Pong."))
		main = s.next("main", "Ping.")
	}
	ada.use(message("main", "Ping."))
	s.next("ada", "Not sent to main", "final reply")
}

func TestL5_AWaitingCallReturnsAtItsLimitAndTheReportComesLater(t *testing.T) {
	s := newStage(t).limit(`"waitSeconds": 1`)
	s.open().use(waitFor("ada"))
	s.next("main", "running", "time limit").say("I will hear from it.")
	s.next("ada").say("Late.")
	s.next("main", "Late.").say("Good.")
	s.wantReports(1)
}

// overspent brings two children to a limit that the root's first request alone passes.
func overspent(t *testing.T) (*stage, session.Ask) {
	s := newStage(t).limit(`"spendUSD": 0.000001`)
	s.open().use(coldAgent("ada", "run_in_background", false), coldAgent("bob", "run_in_background", false))
	s.card(1, session.Waiting)
	s.card(2, session.Waiting)
	asks := s.Snapshot(0).Asks
	if len(asks) != 1 || asks[0].Kind != session.AskSpend || len(s.model.Requests()) != 1 {
		t.Fatalf("want one question before any child's request, got %+v after %d requests", asks, len(s.model.Requests()))
	}
	return s, asks[0]
}

// claude-code#79735: nothing checked a budget before each start and request.
func TestL6_K2_RunsPauseAtTheSpendLimitUntilThePersonAnswers(t *testing.T) {
	t.Run("spend more", func(t *testing.T) {
		s, ask := overspent(t)
		must(t, s.Answer(ask.ID, session.Answer{Option: "allow_once"}))
		s.next("ada")
		s.next("bob")
	})
	t.Run("stop", func(t *testing.T) {
		s, ask := overspent(t)
		must(t, s.Answer(ask.ID, session.Answer{Option: "reject_once"}))
		wantIn(t, s.quiet().Halted, "spend limit")
		s.wantStates(session.Stopped, session.Stopped)
		s.nudge()
	})
	t.Run("headless", func(t *testing.T) {
		s := newStage(t).limit(`"spendUSD": 0.000001`)
		s.client.Headless = true
		s.open().use(agent("ada"))
		wantIn(t, s.quiet().Halted, "spend limit")
		wantEqual(t, "requests", len(s.model.Requests()), 1)
	})
}
