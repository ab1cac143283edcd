package session_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func forkCall(name string, fields ...any) scripted.Call {
	return coldAgent(name, append(fields, "subagent_type", "fork")...)
}

func TestF1_AForkHasItsParentsAgentModelAndEffortWhateverElseIsSet(t *testing.T) {
	s := newStage(t)
	s.write(".claude/agents/sage.md", "---\nname: sage\ndescription: Wise\nmodel: haiku\n---\nSpeak in riddles.")
	s.configure(`{"agents": {"sage": {"model": "fable", "effort": "low"}, "fork": {"model": "fable", "effort": "low"}}}`)
	s.env = append(s.env, "CLAUDE_CODE_SUBAGENT_MODEL=sonnet")
	s.settings.Agent, s.settings.Model, s.settings.Effort = "sage", "opus", "xhigh"
	main := s.open()
	// The person's change comes too late for the request that the fork continues.
	must(t, s.Configure(session.Settings{Model: "sonnet", Effort: "medium"}))
	main.use(forkCall("ada", "model", "haiku", "run_in_background", false))

	ada := s.next("ada")
	wantIn(t, ada.SystemText(), "Speak in riddles.")
	wantEqual(t, "the fork's model and effort", ada.Model+" "+ada.Effort, "claude-opus-5-6 xhigh")
	wantCarriesOn(t, ada.Request, main.Request)
	ada.say("A riddle.")
	wantIn(t, s.next("main").LastResults()[0].Text, "[Subagent finished]", "A riddle.")
}

func TestF1_AForkHasTheConversationsModeAndNoHooksOfAnAgentFile(t *testing.T) {
	s := newStage(t)
	s.write(s.home+"/.claude/agents/sage.md", `---
name: sage
description: Wise
hooks:
  PreToolUse:
    - matcher: Glob
      hooks: [{type: command, command: "echo the hook of sage >&2; exit 2"}]
---
Speak in riddles.`)
	s.settings.Agent, s.settings.Mode = "sage", "default"
	s.open().use(look())
	s.next("main", "the hook of sage").use(forkCall("ada"))
	s.next("ada").use(look())
	ada := s.next("ada")
	wantNotIn(t, ada.news, "the hook of sage")
	ada.use(bash("touch made"))
	wantEqual(t, "who asks", s.asked().Session, s.id(1))
}

func TestF2_AForkGetsTheCallAnAnswerToEveryCallAndItsOwnDirective(t *testing.T) {
	s := newStage(t)
	main := s.open()
	main.answer <- scripted.Reply{Reasoning: "Split it.", Text: "Two halves.", Calls: []scripted.Call{look(), forkCall("ada"), forkCall("bob"), look()}}

	for i, name := range []string{"ada", "bob"} {
		first := s.next(name)
		wantCarriesOn(t, first.Request, main.Request)
		added := first.Messages[len(main.Messages):]
		if len(added) != 2 || added[0].Text() != "Two halves." || len(added[1].Results) != 4 || len(added[1].Texts) != 1 {
			t.Fatalf("%s's request adds %+v", name, added)
		}
		wantIn(t, string(first.Body), `"thinking":"Split it."`)
		wantOrder(t, added[1].Text(), "You are now a fork", added[0].Calls[1+i].ID, "only the task below", "You are "+name+".")
		wantNotIn(t, added[1].Text(), added[0].Calls[2-i].ID, []string{"bob", "ada"}[i])
	}
}

func TestF2_AForkThatCompactsIsToldAgainWhatItIs(t *testing.T) {
	s := newStage(t)
	s.open().use(forkCall("ada", "run_in_background", false))
	s.next("ada").use(look())
	s.next("ada").refuse("prompt is too long")
	s.summarizing("ada").say("You are ada. The person asked for many things.")
	ada := s.next("ada", "many things", `still a fork, and your one task is "ada"`, "in these words:\nYou are ada.")
	wantEqual(t, "messages", len(ada.Messages), 1)
}

func TestF2_AForkGetsTheInstructionsThatItsParentMetInTheForkingStep(t *testing.T) {
	s := newStage(t)
	s.write("lib/CLAUDE.md", "Never touch the tables.")
	s.write("lib/a.txt", "text")
	read := scripted.Tool("Read", input{"file_path": "lib/a.txt"})
	// The command makes the fork wait for the read.
	s.open().use(read, bash("true"), forkCall("ada"))
	s.next("ada").use(read)
	s.next("ada", "Never touch the tables.")
}

func TestF3_AForkReadsTheSameBytesHoweverItsParentGoesOn(t *testing.T) {
	s := newStage(t)
	s.open().sayAndUse("The early story.", look())
	s.next("main").use(forkCall("ada"))
	first := s.next("ada")
	first.use(look())
	s.next("main").say("The later story.")
	s.card(0, session.Done)
	s.send(s.ID(), "/compact")
	s.summarizing("main").say("You are main. All stories, in short.")
	s.card(0, session.Done)
	second := s.next("ada")
	wantCarriesOn(t, second.Request, first.Request)
	second.say("Done.")
	s.next("main", "Done.").say("Good.")
	s.quiet()

	s.restart()
	s.send(s.id(1), "Once more.")
	resumed := s.next("ada", "Once more.")
	wantCarriesOn(t, resumed.Request, second.Request)
	wantIn(t, resumed.history(), "The early story.")
	wantNotIn(t, resumed.history(), "The later story.", "in short")
	wantNotIn(t, strings.Join(s.texts(1, transcript.Reply), "\n"), "The early story.")
}

func TestF3_AForkOfACompactedParentBeginsAtTheSummary(t *testing.T) {
	s := newStage(t)
	s.open().say("The long story.")
	s.quiet()
	s.send(s.ID(), "/compact")
	s.summarizing("main").say("You are main. The short story.")
	s.quiet()
	main := s.nudge()
	main.use(forkCall("ada"))
	wantCarriesOn(t, s.next("ada").Request, main.Request)
}

func TestF3_AForkOfAChildResumesWhileItsParentRests(t *testing.T) {
	s := newStage(t).limit(`"depth": 2`)
	s.idle("ada")
	ada := s.next("ada")
	ada.use(forkCall("bob", "run_in_background", false))
	bob := s.next("bob")
	wantCarriesOn(t, bob.Request, ada.Request)
	bob.say("Half.")
	s.finish(1, "ada", "Whole.")
	s.next("main", "Whole.").say("Good.")
	s.quiet()

	s.restart()
	s.send(s.id(2), "Once more.")
	wantCarriesOn(t, s.next("bob").Request, bob.Request)
}

func TestF4_AForkListsItsParentsToolsAndIsRefusedThoseOfARoot(t *testing.T) {
	s := newStage(t).limit(`"depth": 3`)
	s.write(".claude/skills/apart/SKILL.md", "---\ndescription: Runs apart\ncontext: fork\n---\nYou are eve.")
	main := s.open()
	main.use(forkCall("ada"))
	ada := s.next("ada")
	if !slices.Equal(ada.Tools, main.Tools) {
		t.Error("the tool lists differ")
	}
	ada.use(forkCall("bob"), agent("cy"), stop("sub-1"), jobs("list", ""), scripted.Tool("Skill", input{"skill": "apart"}),
		scripted.Tool("AskUserQuestion", input{}), scripted.Tool("ExitPlanMode", input{}), scripted.Tool("integrate_worktree", input{}))
	next := s.next("ada", "a fork cannot use Agent")
	for _, result := range next.LastResults() {
		// A child follows such a skill itself.
		wantEqual(t, result.Name+" is refused", result.IsError, result.Name != "Skill")
	}
	wantCarriesOn(t, next.Request, ada.Request)
	s.wantStates(session.Running)
}
