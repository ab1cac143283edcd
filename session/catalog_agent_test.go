package session_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

// install writes a project's agent, with further lines of front matter.
func (w *world) install(name string, lines ...string) {
	header := append([]string{"---", "name: " + name, "description: About " + name + "."}, lines...)
	w.write(".claude/agents/"+name+".md", strings.Join(header, "\n")+"\n---\nThe prompt of "+name+".\n")
}

// typed starts a child of a type, and waits for its report.
func typed(name, kind string, fields ...any) scripted.Call {
	return coldAgent(name, append(fields, "subagent_type", kind, "run_in_background", false)...)
}

// offered names the step's tools, sorted.
func (p *step) offered() string {
	var names []string
	for _, tool := range p.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// meet has the root start a child of a type that answers at once. It returns the child's step and the root's next.
func (s *stage) meet(root *step, kind string, fields ...any) (child, next *step) {
	s.t.Helper()
	root.use(typed("ada", kind, fields...))
	child = s.next("ada")
	child.say("Met.")
	return child, s.next("main", "Met.")
}

func (w *world) notices() string { return fmt.Sprint(w.Snapshot(0).Notices) }

func TestA1_C1_AnAgentAddedMidConversationIsAnnouncedAndMentioned(t *testing.T) {
	s := newStage(t)
	first := s.open()
	wantNotIn(t, first.SystemText(), "auditor")
	first.say("Hello.")
	s.quiet()

	s.install("auditor", "tools: Read")
	s.send(s.ID(), "Have @auditor look, but not `@Plan`.")
	second := s.next("main", `subagent_type "auditor"`, "- auditor: About auditor. (Read)")
	wantNotIn(t, second.news, `subagent_type "Plan"`)
	wantEqual(t, "the request only grew", second.Extends(first.Request), true)

	// An edit counts from the next call, even within a turn.
	s.install("auditor", "tools: Grep")
	child, _ := s.meet(second, "auditor")
	wantEqual(t, "tools", child.offered(), "Grep")
}

func TestA2_AClientsAgentBeatsTheProjectsWhichBeatsTheUsers(t *testing.T) {
	s := newStage(t)
	for _, name := range []string{"one", "two", "three"} {
		s.write(filepath.Join(s.home, ".claude/agents", name+".md"), "---\nname: "+name+"\ndescription: d\n---\nThe user's.")
	}
	s.install("one")
	s.install("two")
	s.client.Agents = []byte(`{"one": {"description": "d", "prompt": "The client's."}}`)
	root := s.open()
	for name, want := range map[string]string{"one": "The client's.", "two": "The prompt of two.", "three": "The user's."} {
		var child *step
		child, root = s.meet(root, name)
		wantIn(t, child.SystemText(), want)
	}
}

func TestA5_ANamedChildRunsAsItsFileDefinesIt(t *testing.T) {
	s := newStage(t)
	s.write("CLAUDE.md", "House rules.")
	s.write(".claude/skills/style/SKILL.md", "---\ndescription: Style.\n---\nUse the Oxford comma.")
	s.install("lead", "tools: Agent", "initialPrompt: Greet first.", "omitClaudeMd: true")
	s.install("editor", "tools: Read, Glob, LS", "model: haiku", "skills: style, style", "maxTurns: 2")
	s.settings.Agent = "lead"
	root := s.open()
	wantIn(t, root.news, "Greet first.")
	wantNotIn(t, root.SystemText(), "House rules.", "Oxford")

	root.use(typed("ada", "editor"))
	child := s.next("ada")
	wantOrder(t, child.SystemText(), "The prompt of editor.", "House rules.", "Use the Oxford comma.")
	wantEqual(t, "preloads", strings.Count(child.SystemText(), "Oxford"), 1)
	wantNotIn(t, child.SystemText()+child.history(), "The prompt of lead.", "Greet first.", "# Agent directory")
	wantEqual(t, "tools", child.offered(), "Glob Read")
	wantIn(t, child.Model, "haiku")
	child.sayAndUse("Half done.", look())
	s.next("ada").use(look())
	s.next("main", "Status: failed", "Half done.")
}

func TestA6_BuiltInsAndTheirReplacements(t *testing.T) {
	s := newStage(t)
	s.write("CLAUDE.md", "House rules.")
	s.install("Plan", "tools: Write")
	s.install("fork", "tools: Read")
	first := s.open()
	wantNotIn(t, first.SystemText(), "About fork.")
	root := first
	for kind, want := range map[string]struct {
		tools        string
		instructions bool
	}{
		"Explore":  {"Bash Glob Grep Read SendMessage WebFetch", false},
		"reviewer": {"Bash Glob Grep Read SendMessage WebFetch", true},
		"Plan":     {"Write", true},
		"claude":   {"Bash Edit Glob Grep Monitor Read SendMessage Skill TodoWrite WebFetch Write", true},
	} {
		var child *step
		child, root = s.meet(root, kind)
		wantEqual(t, kind, child.offered(), want.tools)
		wantEqual(t, kind+" has the instructions", strings.Contains(child.SystemText(), "House rules."), want.instructions)
	}
	fork, _ := s.meet(root, "fork")
	wantEqual(t, "a fork's prompt", fork.SystemText(), first.SystemText())
}

func TestA8_AnAgentWithNoToolThatExistsIsRefused(t *testing.T) {
	s := newStage(t)
	s.install("foreign", "tools: codebase, edit/editFiles")
	s.open().use(coldAgent("ada", "subagent_type", "foreign"))
	s.next("main", "none of its tools exists here (codebase, edit/editFiles)", "foreign.md")
	wantEqual(t, "the child's requests", len(s.requests("You are ada.")), 0)
}

func TestA8_S6_ARootStartsOnlyTheTypesThatItsFileNamed(t *testing.T) {
	s := newStage(t)
	s.install("lead", "tools: Task(Explore, reviewer)")
	s.settings.Agent = "lead"
	root := s.open()
	wantEqual(t, "tools", root.offered(), "Agent")
	wantIn(t, root.SystemText(), "- Explore:", "- reviewer:")
	wantNotIn(t, root.SystemText(), "- Plan:", "- general-purpose:")
	_, root = s.meet(root, "Explore")
	root.say("Done.")
	s.quiet()

	s.install("lead")
	s.restart()
	s.nudge().use(typed("bo", ""), typed("bo", "Plan"), typed("bo", "fork"))
	s.next("main", "no task go to general-purpose", "no task go to Plan", "may not start a fork")
	s.wantStates(session.Done)
}

func TestA9_DeniedAndSwitchedOffAgentsAreLeftOutAndRefused(t *testing.T) {
	s := newStage(t)
	s.write(".claude/settings.json", `{"permissions": {"deny": ["Agent(general-purpose)", "Task(Plan)"]}}`)
	s.configure(`{"agents": {"reviewer": {"delegation": false}}}`)
	root := s.open()
	wantIn(t, root.SystemText(), "- Explore:")
	wantNotIn(t, root.SystemText(), "- general-purpose:", "- Plan:", "- reviewer:")
	for _, kind := range []string{"", "claude", "general-purpose", "Plan", "plan", "reviewer"} {
		root.use(typed("ada", kind))
		root = s.next("main", "nothing started", "- Explore:")
	}
	s.wantStates()
}

func TestA10_AnAgentThatTheDirectoryHasNoRoomForIsStillReached(t *testing.T) {
	s := newStage(t)
	bare := s.open()
	bare.say("Hello.")
	s.quiet()
	for i := range 1000 {
		s.install(fmt.Sprintf("specialist-%03d", i), "tools: Read")
	}
	root := s.open()
	wantEqual(t, "directories", strings.Count(root.SystemText(), "# Agent directory"), 1)
	wantNotIn(t, root.SystemText(), "specialist-999")
	if added := len(root.Body) - len(bare.Body); added > 16_000 {
		t.Errorf("1,000 agents added %d bytes to the request", added)
	}
	root.use(typed("ada", "999"))
	child, _ := s.meet(s.next("main", "- specialist-999: About specialist-999. (Read)"), "specialist-999")
	wantIn(t, child.SystemText(), "The prompt of specialist-999.")
}

func TestA12_AReadOnlyAgentKeepsNotesForItsNextTask(t *testing.T) {
	s := newStage(t)
	s.settings.Mode, s.client.Headless = "default", true
	s.install("scribe", "tools: Grep", "readOnly: true", "memory: project")
	notes := filepath.Join(s.dir, ".claude/agent-memory/scribe/MEMORY.md")
	write := func(path string) scripted.Call {
		return scripted.Tool("Write", input{"file_path": path, "content": "Tabs, not spaces."})
	}
	s.open().use(typed("ada", "scribe"))
	child := s.next("ada")
	wantIn(t, child.SystemText(), filepath.Dir(notes))
	wantEqual(t, "tools", child.offered(), "Edit Grep Read Write")
	child.use(write(notes), write(filepath.Dir(notes)+"/../other/MEMORY.md"), write("notes.txt"))
	child = s.next("ada")
	for i, result := range child.LastResults() {
		wantEqual(t, result.Text, result.IsError, i > 0)
	}
	child.say("Noted.")
	later, _ := s.meet(s.next("main"), "scribe")
	wantIn(t, later.SystemText(), "Tabs, not spaces.")
}

func TestA13_ThePersonsChoicesBeatTheFileAndTheCall(t *testing.T) {
	s := newStage(t)
	s.install("lead", "model: haiku")
	s.install("editor", "model: haiku", "effort: max")
	s.configure(`{"agents": {
		"lead": {"model": "sonnet", "effort": "medium"},
		"editor": {"model": "opus", "effort": "low", "deny": ["Bash(touch *)"]},
		"general-purpose": {"deny": ["Write"]}}}`)
	s.settings.Agent = "lead"
	root := s.open()
	wantOrder(t, root.Model+" "+root.Effort, "sonnet", " medium")

	general, root := s.meet(root, "")
	wantEqual(t, "who has Write", fmt.Sprint(root.HasTool("Write"), general.HasTool("Write")), "true false")
	root.use(typed("bo", "editor", "model", "haiku"))
	child := s.next("bo")
	wantOrder(t, child.Model+" "+child.Effort, "opus", " low")
	child.use(bash("touch made"))
	s.next("bo", "Bash(touch *)").say("Refused.")
	s.next("main").say("Done.")
	s.quiet()

	// The rule outlasts the agent's file.
	must(t, os.Remove(filepath.Join(s.dir, ".claude/agents/editor.md")))
	s.nudge().use(message("bo", "Try again."))
	s.next("bo").use(bash("touch made"))
	s.next("bo", "Bash(touch *)")
}

func TestP1_A3_ThePersonIsToldOfBrokenSettingsBeforeAnythingRuns(t *testing.T) {
	s := newStage(t)
	s.write(".claude/settings.json", "{\"permissions\": {\n\"deny\": [\"Bash(touch *)\"}}")
	s.begin()
	wantIn(t, s.notices(), "nothing runs", "settings.json:2")
	_, err := s.Send(s.ID(), []transcript.Block{{Type: transcript.Text, Text: "You are main."}})
	wantIn(t, fmt.Sprint(err), "settings.json:2")
	wantEqual(t, "requests", len(s.model.Requests()), 0)

	s.write(".claude/settings.json", "{}")
	s.send(s.ID(), "You are main.")
	root := s.next("main")
	s.write(".claude/settings.json", "{")
	root.use(bash("touch made"))
	s.next("main", "nothing runs")
}
