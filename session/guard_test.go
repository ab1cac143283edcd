package session_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brood/brood/session/mcp/mcptest"
	"github.com/brood/brood/session/provider/scripted"
)

// The test binary doubles as an MCP server.
func init() { mcptest.ServeIfAsked() }

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// guarded is a stage in a permission mode, whose person has these Claude Code settings.
func guarded(t testing.TB, mode string, settings input) *stage {
	s := newStage(t)
	if s.settings.Mode = mode; settings != nil {
		s.personal("settings.json", asJSON(settings))
	}
	return s
}

// personal writes a file in ~/.claude.
func (s *stage) personal(name, text string) { s.write(filepath.Join(s.home, ".claude", name), text) }

// frontMatter is an agent or skill file. JSON values are YAML too.
func frontMatter(name string, fields input, body string) string {
	text := "---\nname: " + name + "\ndescription: For tests.\n"
	for key, value := range fields {
		text += key + ": " + asJSON(value) + "\n"
	}
	return text + "---\n" + body + "\n"
}

func (s *stage) defineAgent(name string, fields input) {
	s.personal("agents/"+name+".md", frontMatter(name, fields, "Do as you are told."))
}

// hooked is a "hooks" section, from pairs of "Event" or "Event matcher", and a command.
func hooked(pairs ...string) input {
	section := input{}
	for i := 0; i < len(pairs); i += 2 {
		event, matcher, _ := strings.Cut(pairs[i], " ")
		groups, _ := section[event].([]input)
		section[event] = append(groups, input{"matcher": matcher, "hooks": []input{{"type": "command", "command": pairs[i+1]}}})
	}
	return section
}

// stdioServer returns the settings of a server, and the log of its starts.
func stdioServer(t testing.TB, gate string) (config input, log string) {
	log = filepath.Join(t.TempDir(), "starts")
	command, env := mcptest.Program(log, gate)
	return input{"command": command, "env": env}, log
}

func (s *stage) serverStarted(log string) {
	s.t.Helper()
	fromProject, _ := filepath.Rel(s.dir, log)
	s.fileHolds(fromProject, func(text string) bool { return text != "" })
}

func wantServers(t testing.TB, log string, started, alive int) {
	t.Helper()
	if s, a := mcptest.Starts(log); s != started || a != alive {
		t.Errorf("%d servers started and %d are alive, want %d and %d", s, a, started, alive)
	}
}

// hire has the root wait for a child of a type, and returns the child's first step.
func (s *stage) hire(main *step, name, kind string) *step {
	s.t.Helper()
	main.use(coldAgent(name, "subagent_type", kind, "run_in_background", false))
	return s.next(name)
}

// try makes a call, and returns the step after, whose news must hold these texts.
func (s *stage) try(p *step, name string, call scripted.Call, news ...string) *step {
	s.t.Helper()
	p.use(call)
	return s.next(name, news...)
}

func (s *stage) noticeTexts() (texts string) {
	for _, n := range s.Snapshot(0).Notices {
		texts += n.Text + "\n"
	}
	return texts
}

func (p *step) wantTools(t testing.TB, want bool, names ...string) {
	t.Helper()
	for _, name := range names {
		wantEqual(t, "being offered "+name, p.HasTool(name), want)
	}
}

func withText(tool, text string) scripted.Call { return scripted.Tool(tool, input{"text": text}) }

func throughUseTool(tool, text string) scripted.Call {
	return scripted.Tool("UseTool", input{"tool": tool, "input": input{"text": text}})
}
