package session_test

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// responses returns what is recorded of session n's requests.
func (w *world) responses(n int) (all []*transcript.Response) {
	w.t.Helper()
	view := w.Snapshot(0).Sessions[n]
	entries, err := w.Entries(view.ID, 0, view.Entries)
	must(w.t, err)
	for _, e := range entries {
		if e.Response != nil {
			all = append(all, e.Response)
		}
	}
	return all
}

func TestC1_WhatChangesIsAppendedAndNoRequestMisses(t *testing.T) {
	s := newStage(t)
	s.write("CLAUDE.md", "Use tabs.")
	last := s.launch("ada")
	last.answer <- scripted.Reply{Reasoning: "Wait <now> & \u2028see.", Text: "Started."}
	s.card(0, session.Done)
	for _, change := range []struct {
		news string
		make func()
	}{
		{"Your agents at work", func() {}},
		{"Use spaces.", func() { s.write("CLAUDE.md", "Use spaces.") }},
		{"Knows owls", func() { s.write(".claude/agents/owl.md", "---\nname: owl\ndescription: Knows owls\n---\nHoot.") }},
		{"Plan mode is on", func() { must(t, s.Configure(session.Settings{Mode: "plan"})) }},
	} {
		change.make()
		next := s.nudge(change.news)
		wantCarriesOn(t, next.Request, last.Request)
		next.say("Noted.")
		s.card(0, session.Done)
		last = next
	}
	for _, r := range s.responses(0) {
		wantEqual(t, "a miss", r.Miss, nil)
	}
}

func TestC2_SiblingsAndConversationsShareToolsAndSystemPromptAlsoInWorktrees(t *testing.T) {
	s := newStage(t)
	s.write("CLAUDE.md", "Use tabs.")
	for _, args := range []string{"init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = s.dir, s.env
		must(t, git.Run())
	}
	main := s.open()
	main.use(coldAgent("ada", "subagent_type", "worker"), coldAgent("bob", "subagent_type", "worker"))
	ada, bob := s.next("ada"), s.next("bob")
	wantIn(t, ada.news, s.view(1).Cwd)
	wantNotIn(t, fmt.Sprint(ada.System, ada.Tools, main.System, main.Tools), s.ID(), s.id(1), s.view(1).Cwd, time.Now().Format(time.DateOnly))

	other := s.open()
	for _, pair := range [][2]*step{{ada, bob}, {main, other}} {
		if !slices.Equal(pair[0].System, pair[1].System) || !slices.Equal(pair[0].Tools, pair[1].Tools) {
			t.Errorf("the prefixes differ:\n%s\n%s", pair[0].System, pair[1].System)
		}
	}
}

func TestC2_AChildReadsTheToolsThatItsParentWrote(t *testing.T) {
	s := newStage(t)
	main := s.open()
	main.use(coldAgent("ada"))
	ada := s.next("ada")
	alike, size := len(ada.Tools)-1, 0 // its SendMessage is a child's own
	for _, tool := range ada.Tools[:alike] {
		size += len(tool.Description) + len(tool.Schema)
	}
	if !slices.Equal(ada.Tools[:alike], main.Tools[:alike]) || ada.Usage.CacheRead < size/4 {
		t.Errorf("it read %d tokens, of tools that hold %d bytes", ada.Usage.CacheRead, size)
	}
}

func TestC3_ReasoningIsReplayedOnlyToItsModelAndNotAfterCompaction(t *testing.T) {
	s := newStage(t)
	turn := func(model, thought string) string {
		must(t, s.Configure(session.Settings{Model: model}))
		p := s.nudge()
		p.answer <- scripted.Reply{Reasoning: thought, Text: "Fine."}
		s.quiet()
		return string(p.Body)
	}
	s.open().say("Hello.")
	s.quiet()
	turn("sonnet", "sonnet's thought")
	wantNotIn(t, turn("opus", "opus's thought"), "sonnet's thought")
	s.restart()
	back := turn("sonnet", "")
	wantIn(t, back, "sonnet's thought")
	wantNotIn(t, back, "opus's thought")

	s.send(s.ID(), "/compact")
	s.summarizing("main").answer <- scripted.Reply{Reasoning: "a last thought", Text: "You are main."}
	s.quiet()
	wantNotIn(t, turn("sonnet", ""), "'s thought", "a last thought")
}

func TestC4_AStepOfManyCallsKeepsToFourMarkersAndLosesNoRead(t *testing.T) {
	s := newStage(t)
	last := s.open()
	for _, calls := range []int{1, 60, 3} {
		// Each message is a block of its own, so together they pass the look-back.
		for range 25 {
			s.send(s.ID(), "One more thing.")
		}
		last.use(slices.Repeat([]scripted.Call{look()}, calls)...)
		next := s.next("main")
		wantCarriesOn(t, next.Request, last.Request)
		wantEqual(t, "markers", strings.Count(string(next.Body), `"cache_control"`), 4)
		last = next
	}
}

func TestC5_OneOfTenSiblingsWritesALargePrefixAndTheRestReadIt(t *testing.T) {
	first := siblingsFirstRequests(t, 20<<10, 20*time.Millisecond)
	writers := slices.DeleteFunc(first, func(r *scripted.Request) bool { return r.Usage.CacheWrite <= 2000 })
	wantEqual(t, "siblings that wrote the prefix", len(writers), 1)
}

func TestC6_UsageIsPricedForEachRequestRunChildAndConversation(t *testing.T) {
	s := newStage(t)
	s.open().use(agent("ada", "model", "opus", "run_in_background", false))
	s.next("ada").say("First.")
	s.next("main").use(message("ada", "Again."))
	answer := s.next("main")
	answer.say("Waiting.")
	s.card(0, session.Done)
	s.next("ada").say("Second.")
	report := s.next("main", "Second.")
	report.say("Done.")
	snap := s.quiet()

	var sums []transcript.Usage
	var child transcript.Usage
	for i, sent := range s.requests("You are ada.") {
		u := s.responses(1)[i].Usage
		wantEqual(t, "the tokens", scripted.Usage{Uncached: u.Uncached, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}, sent.Usage)
		if want := (4*float64(u.Uncached) + 0.2*float64(u.CacheRead) + 5*float64(u.CacheWrite) + 20*float64(u.Output)) / 1e6; math.Abs(u.Cost-want) > 1e-12 {
			t.Errorf("request %d cost %v, want %v", i, u.Cost, want)
		}
		child = child.Plus(u)
		sums = append(sums, child)
	}
	words := func(u transcript.Usage) string {
		return fmt.Sprintf("%d tokens in (%d%% from cache), %d out, $%.4f", u.Input(), 100*u.CacheRead/u.Input(), u.Output, u.Cost)
	}
	wantIn(t, answer.news, "Spent so far: "+words(sums[1]))
	wantIn(t, report.news, words(s.responses(1)[2].Usage))
	wantEqual(t, "the child's card", snap.Sessions[1].Usage, child)
	wantEqual(t, "the conversation", snap.Usage, snap.Sessions[0].Usage.Plus(child))
}

func TestC6_AReportOfAnUnpricedModelSaysThatItsCostIsUnknown(t *testing.T) {
	s := newStage(t)
	s.open().use(coldAgent("ada", "model", "anthropic/claude-opus-9", "run_in_background", false))
	s.next("ada").say("Done.")
	wantNotIn(t, s.next("main", "cost unknown").news, "$")
	wantEqual(t, "the conversation is unpriced", s.Snapshot(0).Usage.Unpriced, true)
}

func TestC6_AMissIsRecordedWithWhatFirstDiffered(t *testing.T) {
	s := newStage(t)
	s.open().answer <- scripted.Reply{Reasoning: "A thought.", Text: bulk(500)}
	s.quiet()
	s.nudge().say("Fine.")
	s.quiet()

	s.nudge().refuse("Invalid signature in thinking block")
	without := s.next("main")
	wantNotIn(t, string(without.Body), "A thought.")
	without.say("Fine.")
	s.quiet()
	s.restart()
	later := s.nudge()
	wantCarriesOn(t, later.Request, without.Request)
	later.say("Fine.")
	s.quiet()

	must(t, s.Configure(session.Settings{Effort: "low"}))
	s.nudge().say("Fine.")
	s.quiet()

	var causes []cache.Cause
	for _, r := range s.responses(0) {
		if r.Miss != nil {
			causes = append(causes, r.Miss.Cause)
		}
	}
	if !slices.Equal(causes, []cache.Cause{cache.HistoryChanged, cache.EffortChanged}) {
		t.Fatalf("the misses are %v", causes)
	}
	wantIn(t, s.responses(0)[2].Miss.Detail, "entry 3 of the history differed (reply)")
}
