package session_test

import (
	"fmt"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestV1_AParentThreeChildrenAForkAndAResumedChildWorkOnEveryProvider(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		children := []string{"ada", "bob", "cy"}
		r.start().think("Three at once.", agent("ada"), agent("bob"), agent("cy"))
		for _, name := range children {
			child := r.then(name)
			wantCarriesOn(t, child.Request, r.requests("You are " + name)[0])
			child.think("Looking.", readDot(), look())
		}
		forking := r.then("main", "sub-1", "sub-2", "sub-3")
		forking.think("And a copy.", forkCall("dee"))
		r.forked("dee", forking).think("Looking.", readDot(), look())
		r.then("main", "sub-4").think("They are at work.")
		r.card(0, session.Done)

		var findings []string
		for _, name := range append(children, "dee") {
			child := r.then(name)
			wantEqual(t, name+"'s images", imagesIn(child.Request), 1)
			findings = append(findings, "The finding of "+name+".")
			child.think(findings[len(findings)-1])
		}
		r.then("main", findings...).think("Noted.")
		r.quiet()

		must(t, r.show(r.ID(), "Ask about this."))
		main := r.then("main", "Ask about this.")
		wantEqual(t, "the root's images", imagesIn(main.Request), 1)
		main.think("Asking.", message("ada", "One more thing."))
		ada := r.then("ada", "One more thing.")
		wantIn(t, ada.history(), "The finding of ada.")
		r.then("main").think("Asked.")
		r.card(0, session.Done)
		ada.think("The second finding.")
		r.then("main", "The second finding.").think("All done.")

		r.wantReports(5)
		r.wantStates(session.Done, session.Done, session.Done, session.Done)
		replies := r.texts(0, transcript.Reply)
		wantEqual(t, "the last reply", replies[len(replies)-1], "All done.")
	})
}

func TestC1_EachRequestExtendsTheLastAcrossReportsACatalogEditAndARestart(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		const scout = ".claude/agents/scout.md"
		r.write(scout, "---\nname: scout\ndescription: Looks about\n---\nThe first prompt.")
		r.start().think("Starting.", coldAgent("ada", "subagent_type", "scout"))
		r.then("ada").think("Looking.", look())
		r.then("main").think("Waiting.")
		r.card(0, session.Done)
		r.then("ada").think("A finding.")
		r.then("main", "A finding.").think("Noted.")
		r.quiet()

		r.write(scout, "---\nname: scout\ndescription: Looks further\n---\nThe second prompt.")
		r.write(".claude/agents/critic.md", "---\nname: critic\ndescription: Finds fault\n---\nBe stern.")
		r.write("CLAUDE.md", "Other house rules.")
		r.send(r.ID(), "I have edited the agents.")
		r.then("main", "Finds fault").think("I see.")
		r.quiet()

		r.restart()
		r.send(r.ID(), "Go on.")
		r.then("main", "Go on.").think("Asking.", message("ada", "Once more."))
		r.then("ada", "Once more.").think("Looking.", look())
		r.then("main").think("Waiting.")
		r.card(0, session.Done)
		r.then("ada").think("Another finding.")
		r.then("main", "Another finding.").think("Done.")
		r.wantReports(2)
	})
}

func TestF5_TenForksOfOneStepEachReadAllOfTheParentsLastRequest(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		// Each of the last two steps alone adds more blocks than a breakpoint looks back over.
		main := r.start()
		for _, calls := range []int{1, 2, 1, 3, 25} {
			main.think("Looking.", looks(calls)...)
			main = r.then("main")
		}
		calls := looks(12)
		for i := range 10 {
			calls = append(calls, forkCall(fmt.Sprint("fork", i)))
		}
		main.think("Forking.", calls...)
		for i := range 10 {
			fork := r.forked(fmt.Sprint("fork", i), main)
			wantEqual(t, "the results that a fork is given", len(fork.LastResults()), len(calls))
			fork.think("Looking.", look())
		}
		for i := range 10 {
			r.then(fmt.Sprint("fork", i))
		}
		r.then("main")
	})
}

func TestC3_ReasoningGoesBackAsItCameUntilACompaction(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		r.start().answer <- scripted.Reply{Reasoning: thought("One."), Redacted: true, Calls: looks(2), Chunk: 5}
		r.then("main").think("Two.")
		r.quiet()
		r.restart()
		r.send(r.ID(), "Go on.")
		main := r.then("main")
		// The model refuses an altered block. What is left to prove is that none is missing.
		want, signs := map[string]int{
			scripted.Anthropic: 3, scripted.Bedrock: 3, scripted.Vertex: 3, scripted.OpenRouter: 3,
			scripted.OpenAI: 3, scripted.Codex: 3, scripted.Gemini: 2, scripted.DeepSeek: 2,
		}[r.provider]
		if signs {
			wantEqual(t, "the blocks sent back", reasoningIn(main.Request), want)
		}
		main.think("Three.")
		r.quiet()

		r.send(r.ID(), "/compact")
		r.then("main").think("You are main. Half is done.")
		r.quiet()
		r.send(r.ID(), "Go on.")
		main = r.afresh("main", "Half is done.")
		wantEqual(t, "the blocks that outlive a compaction", reasoningIn(main.Request), 0)
		main.think("Four.", look())
		r.then("main")
	})
}

func TestC4_AChildReadsThePrefixThatItsSiblingWrote(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, r *relay) {
		if r.provider == scripted.DeepSeek || r.provider == scripted.Codex {
			t.Skip("with no breakpoints this provider keeps only whole requests, and no sibling's is a prefix of another's")
		}
		r.start().think("First.", coldAgent("ada"))
		r.then("ada").think("Looking.", look())
		r.then("main").think("Second.", coldAgent("bob"))
		if u := r.then("bob").Usage; u.CacheRead*100 < u.Input()*85 {
			t.Errorf("the sibling read %d tokens of %d", u.CacheRead, u.Input())
		}
	})
}

// mixable are the providers that one conversation can have at once.
var mixable = []string{
	scripted.Anthropic, scripted.OpenAI, scripted.Gemini, scripted.Bedrock, scripted.DeepSeek,
	scripted.Codex, scripted.OpenRouter, scripted.Ollama, scripted.Vertex,
}

func TestV1_OneConversationHasAChildOnEachProvider(t *testing.T) {
	r := newRelay(t, mixable...)
	var calls []scripted.Call
	for _, name := range mixable {
		calls = append(calls, coldAgent(name, "model", scripted.Model(name), "run_in_background", false))
	}
	r.start().think("One each.", calls...)
	var findings []string
	for _, name := range mixable {
		child := r.then(name)
		wantEqual(t, "the provider", child.Provider, name)
		child.think("Looking.", readDot(), look())
		findings = append(findings, "The finding from "+name+".")
		r.then(name).think(findings[len(findings)-1])
	}
	r.then("main", findings...).think("Done.")
	r.wantReports(len(mixable))
}

func TestC3_AChangeOfModelInTheMiddleOfATurnLeavesNothingToRefuse(t *testing.T) {
	r := newRelay(t, mixable...)
	main := r.start()
	// The second round returns to models that have signed blocks in the history.
	for i, name := range append(mixable[1:], mixable...) {
		must(t, r.Configure(session.Settings{Model: scripted.Model(name)}))
		main.think(fmt.Sprint("Leaving ", i, "."), readDot(), look())
		main = r.afresh("main")
		wantEqual(t, "the provider", main.Provider, name)
		wantEqual(t, "the steps in the history", main.Step(), 2*i+1)
		wantEqual(t, "the images in the history", imagesIn(main.Request), i+1)
		wantIn(t, main.history(), "Leaving 0.")
		main.think("Staying.", look())
		main = r.then("main")
	}
}
