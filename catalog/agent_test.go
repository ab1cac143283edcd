package catalog

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (m *machine) installPlugin(name string) {
	m.write("home/.claude/plugins/installed_plugins.json",
		fmt.Sprintf(`{"version": 2, "plugins": {"%s@shop": [{"scope": "user", "installPath": %q}]}}`, name, m.path("plugins/"+name)))
}

func TestA2_TheStrongestSourceWins(t *testing.T) {
	m := newMachine(t)
	m.Cwd, m.Agents = m.path("repo/sub"), []byte(`{"worker": {"description": "d", "prompt": "p"}}`)
	m.write(".claude/agents/above.md", agentText("above-the-repository"))
	sources := []struct {
		scope Scope
		file  string
	}{
		{Managed, "managed/.claude/agents/w.md"},
		{Client, ""},
		{Project, "repo/sub/.claude/agents/deep/w.md"},
		{Project, "repo/.claude/agents/w.md"},
		{User, "home/.claude/agents/w.md"},
	}
	for _, s := range sources {
		if s.file != "" {
			m.write(s.file, agentText("worker"))
		}
	}
	for i, s := range sources {
		c := m.load()
		equal(t, "agents", ownAgents(c), []string{"worker"})
		equal(t, "scope", c.Agent("worker").Origin.Scope, s.scope)
		equal(t, "shadowings", len(c.Diagnostics), len(sources)-i)
		if s.file == "" {
			m.Agents = nil
			continue
		}
		equal(t, "path", c.Agent("worker").Origin.Path, m.path(s.file))
		must(t, os.Remove(m.path(s.file)))
	}
	equal(t, "scope", m.load().Agent("worker").Origin.Scope, BuiltIn)
}

func TestA2_A11_PluginAgentsAreQualifiedAndGrantNothing(t *testing.T) {
	m := newMachine(t,
		"plugins/kit/agents/a.md", agentText("lint", "permissionMode: acceptEdits", "hooks: {Stop: [{hooks: [{command: x}]}]}")+"See ${CLAUDE_PLUGIN_ROOT}.",
		"plugins/kit/agents/db/b.md", agentText("tune"),
		"plugins/kit/commands/go.md", "Go.",
	)
	m.installPlugin("kit")
	c := m.load()
	equal(t, "agents", ownAgents(c), []string{"kit:db:tune", "kit:lint"})
	lint := c.Agent("kit:lint")
	equal(t, "grants", []any{lint.PermissionMode, len(lint.Hooks)}, []any{"", 0})
	wantIn(t, lint.Prompt, "See "+m.path("plugins/kit"))
	equal(t, "command", c.Skill("go").Name, "kit:go")
	m.wantDiagnostics(c.Diagnostics, "plugins/kit/agents/a.md:5: hooks is ignored", "plugins/kit/agents/a.md:4: permissionMode is ignored")

	m.write("home/.claude/settings.json", `{"enabledPlugins": {"kit@shop": false}}`)
	equal(t, "agents of a disabled plugin", ownAgents(m.load()), nil)
}

func TestA3_EachSkipShadowingAndRepairHasItsFileAndLine(t *testing.T) {
	m := newMachine(t,
		"repo/.claude/agents/a.md", "---\ndescription: d\n---\n",
		"repo/.claude/agents/b.md", "\n---\nname: b\ndescription: Use when: asked\n---\n",
		"repo/.claude/agents/c.md", agentText("b"),
		"repo/.claude/agents/d.md", agentText("d", "outputSchema: {$schema: 'http://json-schema.org/draft-04/schema#'}"),
		"repo/.claude/agents/e.md", "\x00\x01",
		"repo/.claude/agents/notes.txt", "Not an agent.",
		"repo/.claude/agents/z.md", agentText("z"),
	)
	m.link("repo/.claude/agents/f.md", "repo/gone.md")
	m.link("repo/.claude/agents/loop", "repo/.claude/agents")
	c := m.load()
	equal(t, "agents", ownAgents(c), []string{"b", "z"})
	m.wantDiagnostics(c.Diagnostics,
		"repo/.claude/agents/a.md:1: no name",
		"repo/.claude/agents/b.md:4: repaired",
		"repo/.claude/agents/c.md:2: shadowed by "+m.path("repo/.claude/agents/b.md:3"),
		"repo/.claude/agents/d.md:4: supported versions",
		"repo/.claude/agents/e.md:1: NUL byte",
		"repo/.claude/agents/f.md:1: "+syscall.ENOENT.Error(),
	)
}

func TestA6_ForkAndGeneralPurposeCannotBeRedefined(t *testing.T) {
	m := newMachine(t, "home/.claude/agents/a.md", agentText("Fork"), "home/.claude/agents/b.md", agentText("general-purpose"))
	c := m.load()
	equal(t, "listed", ownAgents(c), []string{"Fork"})
	equal(t, "reachable", []any{c.Agent("Fork") != nil, strings.Contains(c.Directory(nil, someTools), "Fork"), len(c.Mentions("@Fork"))}, []any{false, false, 0})
	m.wantDiagnostics(c.Diagnostics, "home/.claude/agents/a.md:2: no task goes", "home/.claude/agents/b.md:2: choose another name")
}

func TestA8_WhatToolsGrant(t *testing.T) {
	existing := []string{"Read", "Bash", "Agent", "mcp__db__get", "mcp__db2__get"}
	for lines, want := range map[string]string{
		"model: opus": "Read Bash Agent mcp__db__get mcp__db2__get",
		"tools: *\ndisallowedTools: mcp__*, Task": "Read Bash",
		"tools: []":                "",
		"tools: read, Task(a), LS": "Read Agent",
		"tools: mcp__db":           "mcp__db__get",
		"tools: mcp__db__*":        "mcp__db__get",
		"tools: Read, Bash\ndisallowedTools: Bash(x)": "Read",
	} {
		a, err := parseAgent(agentText("a", lines))
		must(t, err)
		granted, err := a.Grant(existing)
		must(t, err)
		equal(t, lines, strings.Join(granted, " "), want)
	}
}

func TestA1_MentionsAreNamesOutsideCode(t *testing.T) {
	c := newMachine(t, "home/.claude/agents/a.md", agentText("code"), "home/.claude/agents/b.md", agentText("code-review"), "home/.claude/agents/c.md", agentText("Map Keeper")).load()
	for message, want := range map[string]string{
		"ask @code-review, then @code.":                        "code-review code",
		`@agent-code and @"code-review (agent)" and @code`:     "code code-review",
		"(@explore) @Map Keeper":                               "Explore Map Keeper",
		"a@code @code/x @code.go @codes `x @code`\n```\n@code": "",
	} {
		var names []string
		for _, a := range c.Mentions(message) {
			names = append(names, a.Name)
		}
		equal(t, message, strings.Join(names, " "), want)
	}
}

func TestA1_ASourceFollowsEdits(t *testing.T) {
	m := newMachine(t)
	source := NewSource(m.Options)
	first := source.Current()
	equal(t, "an unchanged catalog is the same one", source.Current() == first, true)

	const file = "repo/.claude/agents/a.md"
	m.write(file, agentText("one"))
	equal(t, "added", ownAgents(source.Current()), []string{"one"})
	// The same size and time, as on a file system with a coarse clock.
	saved := stat(m.path(file)).ModTime()
	m.write(file, agentText("two"))
	must(t, os.Chtimes(m.path(file), saved, saved))
	equal(t, "edited", ownAgents(source.Current()), []string{"two"})
	must(t, os.Remove(m.path(file)))
	equal(t, "removed", ownAgents(source.Current()), nil)
}

func TestA1_AWatcherIsToldOfAFolderThatDidNotExist(t *testing.T) {
	m := newMachine(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var seen []string
	must(t, NewSource(m.Options).Watch(ctx, func(c *Catalog) {
		switch seen = ownAgents(c); strings.Join(seen, " ") {
		case "":
			m.write("repo/.claude/agents/deep/a.md", agentText("one"))
		case "one":
			m.write("repo/.claude/agents/deep/a.md", agentText("two"))
		default:
			cancel()
		}
	}))
	equal(t, "last told", seen, []string{"two"})
}

func TestA12_MemoryIsBoundedAndStaysInItsFolder(t *testing.T) {
	m := newMachine(t,
		"home/.claude/agent-memory/a/MEMORY.md", strings.Repeat("short\r\n", 300),
		"repo/.claude/agent-memory/a/MEMORY.md", strings.Repeat("é", 20_000),
	)
	c := m.load()
	_, text, err := c.Memory(&Agent{Name: "a", Memory: "user"})
	must(t, err)
	equal(t, "lines", strings.Count(text, "short\n"), 200)
	_, text, err = c.Memory(&Agent{Name: "a", Memory: "project"})
	must(t, err)
	equal(t, "bytes", 2*strings.Count(text, "é"), 25_000)

	dirs := map[string]bool{}
	for _, name := range []string{"..", "../..", "a/b", `a\b`, "a-b", "/etc", strings.Repeat("x", 256)} {
		dir, _, err := c.Memory(&Agent{Name: name, Memory: "local"})
		must(t, err)
		folder, ok := strings.CutPrefix(dir, m.path("repo/.claude/agent-memory-local")+string(os.PathSeparator))
		if !ok || strings.ContainsAny(folder, `./\`) || dirs[dir] {
			t.Errorf("%q has the folder %s", name, dir)
		}
		dirs[dir] = true
	}

	m.link("repo/.claude/agent-memory/out", "home")
	m.link("repo/.claude/agent-memory/peek/MEMORY.md", "home/.claude/agent-memory/a/MEMORY.md")
	for _, name := range []string{"out", "peek"} {
		if dir, text, err := c.Memory(&Agent{Name: name, Memory: "project"}); err == nil {
			t.Errorf("%s followed a link: %s %s", name, dir, text)
		}
	}
}

func TestA8_A10_TheDirectoryNamesOnlyToolsThatExist(t *testing.T) {
	c := newMachine(t,
		"repo/.claude/agents/a.md", agentText("a", "tools: read, WebSearch, Task(b), mcp__docs", "disallowedTools: NotebookEdit"),
		"repo/.claude/agents/b.md", agentText("b", "tools: WebSearch"),
		"repo/.claude/agents/c.md", agentText("c", "disallowedTools: WebSearch, Bash"),
	).load()
	wantIn(t, c.Directory(nil, someTools),
		"About a. (read, Task(b), mcp__docs)\n", "About b. (cannot start: none of its tools exists here)\n", "About c. (all tools except Bash)\n")
}
