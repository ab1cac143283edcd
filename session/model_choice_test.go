package session_test

import (
	"fmt"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// A modelCase is all that may have a say in a child's model. The conversation is on claude-sonnet-4-5.
type modelCase struct {
	person, call, file string
	env                []string
	want               string
}

func (c modelCase) run(t *testing.T) {
	s := newStage(t)
	s.settings.Model, s.env = "claude-sonnet-4-5", append(s.env, c.env...)
	s.write(".claude/agents/sage.md", fmt.Sprintf("---\nname: sage\ndescription: Wise\nmodel: %q\n---\nThink.", c.file))
	s.configure(fmt.Sprintf(`{"agents": {"sage": {"model": %q}}}`, c.person))
	s.open().use(coldAgent("ada", "subagent_type", "sage", "model", c.call, "run_in_background", false))
	ada := s.next("ada")
	wantEqual(t, "the model asked", ada.Model, c.want)
	ada.say("Done.")
	s.next("main", "Ran on anthropic/"+c.want)
	wantEqual(t, "the card's model", s.view(1).Model, "anthropic/"+c.want)
}

func TestM1_TheFirstChoiceThatAppliesIsTheChildsModel(t *testing.T) {
	variable := []string{"CLAUDE_CODE_SUBAGENT_MODEL=claude-opus-4-5"}
	forced := append([]string{"CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1"}, variable...)
	for name, c := range map[string]modelCase{
		"the person":                {"fable", "opus", "haiku", variable, "claude-fable-5-2"},
		"the call":                  {"", "opus", "haiku", variable, "claude-opus-5-6"},
		"the file":                  {"", "", "haiku", variable, "claude-haiku-5-5"},
		"the variable":              {"", "", "", variable, "claude-opus-4-5"},
		"the conversation":          {"", "", "", nil, "claude-sonnet-4-5"},
		"forced over call and file": {"", "opus", "haiku", forced, "claude-opus-4-5"},
		"not forced over a person":  {"fable", "opus", "haiku", forced, "claude-fable-5-2"},
	} {
		t.Run(name, c.run)
	}
}

func TestM2_AnAliasIsTheNewestOfItsFamilyAndWhatNobodyOffersIsInherited(t *testing.T) {
	for name, c := range map[string]modelCase{
		"an alias":               {file: "Sonnet", want: "claude-sonnet-5-6"},
		"a pinned alias":         {file: "haiku", env: []string{"ANTHROPIC_DEFAULT_HAIKU_MODEL=claude-haiku-4-5"}, want: "claude-haiku-4-5"},
		"a dated id":             {file: "claude-opus-4-5-20251101", want: "claude-opus-4-5-20251101"},
		"another host's way":     {file: "anthropic/claude-opus-4.5", want: "claude-opus-4-5"},
		"inherit":                {call: "inherit", file: "haiku", want: "claude-sonnet-4-5"},
		"an id nobody offers":    {file: "gpt-5.5", want: "claude-sonnet-4-5"},
		"a provider that is off": {file: "bedrock/claude-opus-4-5", want: "claude-sonnet-4-5"},
	} {
		t.Run(name, c.run)
	}
}

func TestM3_AChildsEffortIsThePersonsChoiceElseTheConversations(t *testing.T) {
	s := newStage(t)
	for _, name := range []string{"chosen", "plain"} {
		s.write(".claude/agents/"+name+".md", "---\nname: "+name+"\ndescription: One\neffort: medium\n---\nThink.")
	}
	s.configure(`{"agents": {"chosen": {"effort": "low"}}}`)
	s.settings.Effort = "max"
	s.open().use(
		coldAgent("ada", "subagent_type", "chosen", "effort", "high"),
		coldAgent("bob", "subagent_type", "plain", "effort", "high"),
		coldAgent("cy", "model", "claude-opus-4-5"),
		coldAgent("di", "model", "claude-haiku-4-5"),
	)
	// The last two models take less than the conversation's effort, the last as a budget.
	for name, want := range map[string]string{"ada": "low", "bob": "max", "cy": "high", "di": "24576"} {
		wantEqual(t, name+"'s effort", s.next(name).Effort, want)
	}
}

func TestM3_AChildKeepsItsModelAndEffortWhenTheConversationsChange(t *testing.T) {
	s := newStage(t)
	s.settings.Effort = "high"
	main := s.launch("ada")
	before := s.next("ada")
	must(t, s.Configure(session.Settings{Model: "opus", Effort: "low"}))
	before.use(look())
	wantCarriesOn(t, s.next("ada").Request, before.Request)

	main.use(coldAgent("bob"))
	bob := s.next("bob")
	wantEqual(t, "a new child", bob.Model+" "+bob.Effort, "claude-opus-5-6 low")
}

func TestV4_AModelNewerThanBroodWorksAndTakesThePersonsFigures(t *testing.T) {
	w := newWorld(t, func(r *scripted.Request) scripted.Reply { return scripted.Say("I am " + r.Model) })
	w.settings.Model = "claude-opus-9"
	wantEqual(t, "the answer", w.begin().prompt("Who are you?").Text, "I am claude-opus-9")
	root := w.Snapshot(0).Sessions[0]
	wantEqual(t, "the window of its nearest elder", root.ContextSize, 1_000_000)
	wantEqual(t, "unpriced", root.Usage.Unpriced, true)

	w.configure(`{"model": "next", "models": {"next": "claude-opus-9", "claude-opus-9": {"contextWindow": 300000, "price": {"input": 1000000, "output": 0}}}}`)
	w.settings.Model = ""
	wantEqual(t, "the answer", w.begin().prompt("Who are you?").Text, "I am claude-opus-9")
	root = w.Snapshot(0).Sessions[0]
	wantEqual(t, "the window", root.ContextSize, 300_000)
	wantEqual(t, "the cost, at a dollar a token", root.Usage.Cost, float64(root.Usage.Input()))
}

func TestV4_ADefaultThatNobodyOffersLeavesThePersonFreeToChoose(t *testing.T) {
	w := newWorld(t, func(r *scripted.Request) scripted.Reply { return scripted.Say("I am " + r.Model) })
	w.configure(`{"model": "gemini/gemini-4-argon"}`)
	_, err := w.begin().Send(w.ID(), transcript.New(transcript.Person, "Hello").Blocks)
	wantIn(t, fmt.Sprint(err), "gemini/gemini-4-argon", "brood models")
	must(t, w.Configure(session.Settings{Model: "haiku"}))
	wantEqual(t, "the answer", w.prompt("Hello").Text, "I am claude-haiku-5-5")
}
