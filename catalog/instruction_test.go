package catalog

import (
	"os"
	"strings"
	"testing"
)

// firstWords sums up instructions whose files each begin with a word of their own.
func firstWords(instructions []Instruction) string {
	var words []string
	for _, in := range instructions {
		words = append(words, strings.Fields(in.Text)[0])
	}
	return strings.Join(words, " ")
}

func TestH3_InstructionsLoadFromTheWidestToTheNearest(t *testing.T) {
	m := newMachine(t,
		"managed/CLAUDE.md", "managed",
		"home/.claude/CLAUDE.md", "user @~/notes.md",
		"home/notes.md", "notes",
		"home/.claude/rules/r.md", "user-rule",
		"CLAUDE.md", "above",
		"repo/CLAUDE.md", "root @docs/my\\ guide.md, mail@me.md @types/node `@code.md`\n```\n@code.md\n```",
		"repo/docs/my guide.md", "guide @../CLAUDE.md",
		"repo/code.md", "never",
		"repo/AGENTS.md", "never",
		"repo/CLAUDE.local.md", "local",
		"repo/.claude/rules/all.md", "---\ndescription: d\n---\nrule",
		"repo/.claude/rules/go.md", "---\npaths: [\"**/*.{go,mod}\"]\n---\ngo-rule",
		"repo/sub/.claude/CLAUDE.md", "sub",
		"repo/sub/deep/CLAUDE.md", "deep",
	)
	m.Cwd = m.path("repo/sub")
	c := m.load()
	m.wantDiagnostics(c.Diagnostics)
	equal(t, "at the start", firstWords(c.Instructions), "managed user notes user-rule above root guide local rule sub")
	equal(t, "for Explore", firstWords(c.InstructionsOf(c.Agent("Explore"))), "managed")
	for path, want := range map[string]string{"a.txt": "", "../go.mod": "go-rule", "deep/er/a.go": "deep go-rule", m.path("home/a.go"): ""} {
		found, _ := c.InstructionsFor(path)
		equal(t, path, firstWords(found), want)
	}
}

func TestH3_AgentsMDStandsInForClaudeMDAndImportsGoFourDeep(t *testing.T) {
	m := newMachine(t, "home/.claude/CLAUDE.md", "user", "repo/AGENTS.md", "0 @1", "repo/1", "1 @2", "repo/2", "2 @3", "repo/3", "3 @4", "repo/4", "4\n@5", "repo/5", "5")
	c := m.load()
	equal(t, "instructions", firstWords(c.Instructions), "user 0 1 2 3 4")
	m.wantDiagnostics(c.Diagnostics, "repo/4:2: imports go 4 files deep")
}

func TestP4_AProjectsFilesStayInsideItAndThePersonsMayLink(t *testing.T) {
	m := newMachine(t, "outside/a.md", agentText("a"), "outside/skill/SKILL.md", "secret", "outside/secret.md", "secret", "repo/kept/b.md", agentText("b"))
	m.Trust = true
	m.link("repo/.claude/agents/a.md", "outside/a.md")
	m.link("repo/.claude/agents/b.md", "repo/kept/b.md")
	m.link("repo/.claude/agents/more", "outside")
	m.link("repo/.claude/skills/s", "outside/skill")
	m.link("repo/.claude/commands/c.md", "outside/secret.md")
	m.link("repo/.claude/rules", "outside")
	m.link("repo/CLAUDE.local.md", "outside/secret.md")
	m.link("repo/sub/CLAUDE.md", "outside/secret.md")
	m.link("repo/door", "outside")
	m.write("repo/CLAUDE.md", "root\n@../outside/secret.md\n@door/secret.md")
	c := m.load()
	equal(t, "what loaded", []any{ownAgents(c), len(c.Skills), firstWords(c.Instructions)}, []any{[]string{"b"}, 0, "root"})
	m.wantDiagnostics(c.Diagnostics,
		"repo/.claude/skills/s/SKILL.md:1: links outside", "repo/.claude/commands/c.md:1: links outside",
		"repo/.claude/agents/a.md:1: links outside", "repo/.claude/agents/more:1: links outside",
		"repo/CLAUDE.md:2: lies outside", "repo/CLAUDE.md:3: lies outside", "repo/CLAUDE.local.md:1: links outside", "repo/.claude/rules:1: links outside",
	)
	found, problems := c.InstructionsFor("sub/a.go")
	equal(t, "on access", firstWords(found), "")
	m.wantDiagnostics(problems, "repo/sub/CLAUDE.md:1: links outside")

	must(t, os.Mkdir(m.path("home"), 0o755))
	must(t, os.Rename(m.path("repo/.claude"), m.path("home/.claude")))
	c = m.load()
	equal(t, "the person's links", []any{ownAgents(c), len(c.Skills)}, []any{[]string{"a", "b"}, 2})
}
