package catalog

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// wantSkip loads a machine, and checks that its only diagnostic says why. With no reason there must be none.
func (m *machine) wantSkip(t *testing.T, why string) *Catalog {
	t.Helper()
	c := m.load()
	if got := fmt.Sprint(c.Diagnostics); len(c.Diagnostics) != min(len(why), 1) || !strings.Contains(got, why) {
		t.Errorf("want the diagnostic %q, got %.500s", why, got)
	}
	return c
}

func TestLimitsOfFrontMatter(t *testing.T) {
	for why, line := range map[string]func(over int) string{
		"128 KiB":      func(over int) string { return "# " + strings.Repeat("x", 128<<10-100+over*100) },
		"20000 values": func(over int) string { return "x: [" + strings.Repeat("[],", 19_990+over*10) + "]" },
		"64 levels":    func(over int) string { return "x: " + strings.Repeat("[", 63+over*3) + strings.Repeat("]", 63+over*3) },
	} {
		_, err := parseAgent(agentText("a", line(0)))
		must(t, err)
		_, err = parseAgent(agentText("a", line(1)))
		wantIn(t, fmt.Sprint(err), why)
	}
}

func TestLimitOfFolderDepth(t *testing.T) {
	deepest := "repo/.claude/agents/" + strings.Repeat("d/", 16)
	c := newMachine(t, deepest+"a.md", agentText("a"), deepest+"d/b.md", agentText("b")).wantSkip(t, "more than 16 folders deep")
	equal(t, "agents", ownAgents(c), []string{"a"})
}

func TestLimitOfAFoldersEntries(t *testing.T) {
	m := newMachine(t, "repo/.claude/agents/z.md", agentText("z"), "empty", "")
	add := func(n int) { must(t, os.Link(m.path("empty"), m.path(fmt.Sprint("repo/.claude/agents/", n)))) }
	for n := range 19_999 {
		add(n)
	}
	equal(t, "agents", ownAgents(m.wantSkip(t, "")), []string{"z"})
	add(19_999)
	equal(t, "agents", ownAgents(m.wantSkip(t, "the first 20000 entries")), nil)
}

func TestLimitOfInstructions(t *testing.T) {
	half := strings.Repeat("x", 1<<20)
	m := newMachine(t, "home/.claude/CLAUDE.md", half, "repo/CLAUDE.md", half)
	m.wantSkip(t, "")
	m.write("repo/CLAUDE.local.md", "x").wantSkip(t, "more than 2 MiB")
}

func TestLimitOfAllTextTogether(t *testing.T) {
	m := newMachine(t)
	for n := range 131 {
		name := fmt.Sprintf("repo/.claude/commands/c%03d.md", n)
		m.write(name, strings.Repeat("x", 1<<20))
	}
	c := m.load()
	wantIn(t, fmt.Sprint(c.Diagnostics), "more than 128 MiB")
	has := func(name string) bool {
		return slices.ContainsFunc(c.Skills, func(s *Skill) bool { return s.Name == name })
	}
	equal(t, "the 128th and the 131st", []bool{has("c127"), has("c130")}, []bool{true, false})
}

func TestLimitOfClaudeCodesStateFile(t *testing.T) {
	m := newMachine(t, "home/.claude.json", "{}")
	must(t, os.Truncate(m.path("home/.claude.json"), 64<<20+1))
	m.wantSkip(t, "larger than 64 MiB")
}

func TestLimitOfASkillsArguments(t *testing.T) {
	skill := &Skill{Body: "$ARGUMENTS"}
	_, err := skill.Expand(Invocation{Arguments: strings.Repeat("x", 4<<20)})
	must(t, err)
	_, err = skill.Expand(Invocation{Arguments: strings.Repeat("x", 4<<20+1)})
	wantIn(t, fmt.Sprint(err), "larger than 4 MiB")
}

func TestLimitsOfTheListsInThePrompt(t *testing.T) {
	m := newMachine(t)
	for n := range 300 {
		name := fmt.Sprint(strings.Repeat("long-", 9), n)
		m.write("repo/.claude/agents/"+name+".md", agentText(name), "repo/.claude/commands/"+name+".md", "Does it.")
	}
	c := m.load()
	for budget, list := range map[int]string{12 << 10: c.Directory(nil, someTools), 8 << 10: c.SkillListing(nil)} {
		if wantIn(t, list, "To search all"); len(list) > budget*4/3 {
			t.Errorf("a list with a budget of %d bytes has %d", budget, len(list))
		}
	}
}

func TestLimitsOfTheSettingsThatAreLimits(t *testing.T) {
	for format, most := range map[string]int{
		`{"limits": {"lanes": %d}}`: 1000, `{"limits": {"creations": %d}}`: 100_000, `{"limits": {"depth": %d}}`: 4,
		`{"limits": {"selfWakes": %d}}`: 100_000, `{"limits": {"waitSeconds": %d}}`: 86_400, `{"worktree": {"limit": %d}}`: 10_000,
	} {
		const file = "home/.claude/settings.json"
		newMachine(t, file, fmt.Sprintf(format, most)).wantSkip(t, "")
		newMachine(t, file, fmt.Sprintf(format, most+1)).wantSkip(t, fmt.Sprint(most))
	}
}
