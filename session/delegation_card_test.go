package session_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
)

func writeFile(path string) scripted.Call {
	return scripted.Tool("Write", input{"file_path": path, "content": "written"})
}

func (s *stage) wantNoFile(path string) {
	s.t.Helper()
	if _, err := os.Stat(filepath.Join(s.dir, path)); err == nil {
		s.t.Errorf("%s was written", path)
	}
}

func TestK1_EachCallHasACardThatFollowsItsChild(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	s.settings.Mode = "default"
	main := s.launch("ada", "bob", "cy")
	s.wantStates(session.Running, session.Queued, session.Queued)
	if card := s.view(2); card.Title != "bob" || card.Agent != "general-purpose" || card.Activity != "" || card.CallID == "" {
		t.Errorf("the queued card is %+v", card)
	}
	s.next("ada").use(writeFile("new.txt"))
	s.card(1, session.Waiting)
	must(t, s.Answer(s.asked().ID, session.Answer{Option: "allow_once"}))
	s.finish(1, "ada", "Done.")
	s.next("bob").refuse("a poor request")
	wantIn(t, s.card(2, session.Failed).Activity, "a poor request")

	for _, c := range []scripted.Call{message("cy", "Hello."), stop("cy")} {
		main.use(c)
		main = s.next("main")
		wantEqual(t, "the card that the call mirrors", s.result(0).Peers[0], s.id(3))
	}
	s.wantStates(session.Done, session.Failed, session.Stopped)
}

// opencode#13715: a nested child's question was never shown, so everything hung.
func TestK2_ADescendantsPromptReachesTheClientAndNamesIt(t *testing.T) {
	s := newStage(t).limit(`"depth": 2`)
	s.settings.Mode = "default"
	s.idle("ada")
	s.next("ada").use(waitFor("bob"))
	s.next("bob").use(writeFile("new.txt"))
	ask := s.asked()
	if ask.Asker != "bob" || ask.Session != s.id(2) || ask.Tool != "Write" {
		t.Errorf("the question is %+v", ask)
	}
	s.wantStates(session.Running, session.Waiting)
	must(t, s.Answer(ask.ID, session.Answer{Option: "reject_once", Feedback: "Not there."}))
	s.next("bob", "denied", "Not there.").use(writeFile("new.txt"))

	// A stop withdraws the question.
	s.asked()
	must(t, s.Stop(s.id(1)))
	wantEqual(t, "open questions", len(s.Snapshot(0).Asks), 0)
	s.wantNoFile("new.txt")
}

// opencode#36868: a headless run answered only the root's prompts, and never exited.
func TestK2_HeadlessDeniesForTheRootAndItsChildren(t *testing.T) {
	s := newStage(t)
	s.settings.Mode, s.client.Headless = "default", true
	s.open().use(writeFile("root.txt"), waitFor("ada"))
	s.next("ada").use(writeFile("child.txt"))
	s.next("ada", "headless").say("I could not write.")
	s.next("main", "headless", "I could not write.").say("Nor could I.")
	s.quiet()
	s.wantNoFile("root.txt")
	s.wantNoFile("child.txt")
}

// opencode#26514: a planning parent edited files by delegating.
func TestS5_PlanModeHoldsForChildren(t *testing.T) {
	s := newStage(t)
	s.settings.Mode = "plan"
	s.open().use(agent("ada", "mode", "bypassPermissions"))
	s.next("ada").use(writeFile("new.txt"))
	wantEqual(t, "the write failed", s.next("ada").LastResults()[0].IsError, true)
	s.wantNoFile("new.txt")
}

// opencode#26700: workers lost the tools that their narrow coordinator lacked.
func TestS5_ANamedAgentHasToolsThatItsCoordinatorLacks(t *testing.T) {
	s := newStage(t)
	s.write(".claude/agents/boss.md", "---\nname: boss\ndescription: Leads\ntools: Agent\n---\nLead.")
	s.write(".claude/agents/scribe.md", "---\nname: scribe\ndescription: Writes\ntools: Glob, Write\n---\nWrite.")
	s.settings.Agent = "boss"
	main := s.open()
	wantEqual(t, "the coordinator's Write", main.toolText("Write"), "")
	main.use(agent("ada", "subagent_type", "scribe"))
	s.next("ada").use(writeFile("new.txt"))
	s.wantFile("new.txt", "written")
}

func TestK3_ACardShowsWhatIsMeantForThePerson(t *testing.T) {
	s := newStage(t)
	main := s.launch("ada")
	wantIn(t, main.news, "do not poll")
	wantIn(t, s.result(0).Display, "in the background")
	wantNotIn(t, s.result(0).Display, "poll")

	main.use(waitFor("bob"))
	s.next("bob").say("The report.")
	s.next("main")
	wantIn(t, s.result(0).Display, "The report.")
}

func TestK4_AClientThatFollowsChangesSeesWhatALateOneDoes(t *testing.T) {
	s := newStage(t).limit(`"lanes": 1`)
	main := s.launch("ada", "bob", "cy", "dee")
	changed, stopWatching := s.Watch()
	defer stopWatching()
	early, revision := make([]session.View, 5), uint64(0)
	catchUp := func() {
		t.Helper()
		for {
			snap := s.Snapshot(revision)
			for _, v := range snap.Sessions {
				early[v.Number] = v
			}
			if late := s.Snapshot(0); late.Revision == snap.Revision {
				if revision = snap.Revision; !reflect.DeepEqual(early, late.Sessions) {
					t.Fatalf("the early client has\n%+v\nand a late one\n%+v", early, late.Sessions)
				}
				return
			}
		}
	}
	catchUp()
	for _, event := range []func(){
		func() { s.finish(1, "ada", "Done.") },
		func() { must(t, s.Stop(s.id(3))) },
		func() { s.next("bob").refuse("bad request"); s.card(2, session.Failed) },
		func() { s.next("dee"); must(t, s.CloseChild(s.id(4))) },
		func() { main.say("Done."); s.next("main").say("Read."); s.quiet() },
	} {
		event()
		<-changed
		catchUp()
	}
	s.restart()
	s.wantStates(session.Done, session.Failed, session.Stopped, session.Stopped)
}

func TestTodoWriteReplacesOneSessionsList(t *testing.T) {
	todo := func(content, status string) scripted.Call {
		return scripted.Tool("TodoWrite", input{"todos": []input{{"content": content, "status": status, "activeForm": "At it"}}})
	}
	s := newStage(t)
	s.launch("ada").use(todo("Plan", "pending"), todo("Build", "in_progress"), todo("Ship", "someday"))
	s.next("main", "pending, in_progress or completed")
	s.next("ada").use(todo("Search", "completed"))
	s.next("ada")
	s.restart()
	for n, want := range []session.Todo{{Content: "Build", Status: "in_progress", ActiveForm: "At it"}, {Content: "Search", Status: "completed", ActiveForm: "At it"}} {
		if got := s.view(n).Todos; len(got) != 1 || got[0] != want {
			t.Errorf("session %d has %+v", n, got)
		}
	}
}

func TestAskUserQuestionPutsTheAnswerBeforeTheModel(t *testing.T) {
	question := scripted.Tool("AskUserQuestion", input{"questions": []input{{
		"question": "Which store?", "header": "Store", "multiSelect": false,
		"options": []input{{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}},
	}}})
	s := newStage(t)
	s.launch("ada").use(question)
	ask := s.asked()
	wantEqual(t, "the second option", ask.Questions[0].Options[1].Label, "Postgres")
	must(t, s.Answer(ask.ID, session.Answer{Answers: map[string]string{"Which store?": "Flat files"}}))
	s.next("main", "Which store?", "Flat files").use(question)
	must(t, s.Answer(s.asked().ID, session.Answer{}))
	s.next("main", "declined")

	s.next("ada").use(question)
	s.next("ada", "no tool named")

	s = newStage(t)
	s.client.Headless = true
	s.open().use(question)
	s.next("main", "headless", "say what you assumed")
}

func TestExitPlanModeLeavesPlanModeOnlyWithApproval(t *testing.T) {
	exit := scripted.Tool("ExitPlanMode", input{})
	s := newStage(t)
	s.settings.Mode = "plan"
	s.open().sayAndUse("Step one: write it.", exit)
	ask := s.asked()
	wantEqual(t, "the plan", ask.Detail, "Step one: write it.")
	must(t, s.Answer(ask.ID, session.Answer{Option: "reject_once", Feedback: "Add tests."}))
	main := s.next("main", "keep planning", "Add tests.")
	wantEqual(t, "the mode", s.Snapshot(0).Settings.Mode, "plan")

	main.sayAndUse("Step two: test it.", exit)
	must(t, s.Answer(s.asked().ID, session.Answer{Option: "allow_always"}))
	s.next("main", "approved", "Plan mode is off").use(writeFile("new.txt"))
	s.wantFile("new.txt", "written")
}
