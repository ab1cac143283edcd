package catalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/brood/brood/catalog/cut"
)

func sampleMachine(t testing.TB, dir string) *machine {
	m := newMachine(t)
	must(t, os.CopyFS(m.path("repo/.claude/agents"), os.DirFS(dir)))
	return m
}

func TestA3_A4_TheSamplesGiveWhatIsExpected(t *testing.T) {
	var expected map[string]struct {
		Name, Model            string
		Tools, DisallowedTools []string
		Prefix                 string `json:"description_prefix"`
		Contains               string `json:"description_contains"`
		Body                   string `json:"body_contains"`
		Launch                 string
		Skipped                bool
	}
	data, err := os.ReadFile("testdata/agent-files/expected.json")
	must(t, err)
	must(t, json.Unmarshal(data, &expected))
	equal(t, "samples", len(expected), 15)
	c := sampleMachine(t, "testdata/agent-files").load()
	for file, want := range expected {
		i := slices.IndexFunc(c.Agents, func(a *Agent) bool { return filepath.Base(a.Origin.Path) == file })
		if want.Skipped {
			about := slices.DeleteFunc(slices.Clone(c.Diagnostics), func(d Diagnostic) bool { return filepath.Base(d.Path) != file })
			if i >= 0 || len(about) != 1 || about[0].Severity != Error {
				t.Errorf("%s: want it skipped with one diagnostic, got %v", file, about)
			}
			continue
		} else if i < 0 {
			t.Fatalf("%s did not load: %v", file, c.Diagnostics)
		}
		a := c.Agents[i]
		equal(t, file, []any{a.Name, a.Model, a.Tools, a.DisallowedTools}, []any{want.Name, want.Model, want.Tools, want.DisallowedTools})
		equal(t, file, cut.Head(a.Description, len(want.Prefix)), want.Prefix)
		wantIn(t, a.Description, want.Contains)
		wantIn(t, a.Prompt, want.Body)
		_, err := a.Grant([]string{"Read", "Bash"})
		equal(t, file+" is refused at launch", err != nil, want.Launch != "")
	}
}

func TestA4_PublicAgentsLoadWithTheirTools(t *testing.T) {
	const dir = "../../shared/samples/public-agents/categories"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public agents are not beside this checkout")
	}
	c := sampleMachine(t, dir).load()
	equal(t, "agents", len(ownAgents(c)), 158)
	toolsLine := regexp.MustCompile(`(?m)^tools: (.*?)\r?$`)
	for _, name := range ownAgents(c) {
		a := c.Agent(name)
		text, err := os.ReadFile(a.Origin.Path)
		must(t, err)
		equal(t, name, a.Tools, strings.Split(string(toolsLine.FindSubmatch(text)[1]), ", "))
	}
}

func TestA4_HowAFileIsSavedChangesNothing(t *testing.T) {
	files := []string{
		"repo/.claude/agents/a.md", "---\nname: café\ndescription: |\n  Counts: all\n  of it.\ntools:\n  - Read\n  - Grep\nmaxTurns: 3\n---\nFirst.\n\nSecond.\n",
		"repo/.claude/agents/b.md", "---\nname: b\ndescription: Slips: here\nand here.\ntools: Read, Bash\n---\nBody.\n",
		"repo/.claude/skills/ship/SKILL.md", "---\ndescription: Ships.\ndisable-model-invocation: true\nallowed-tools: Bash(git push *)\n---\nShip $0.\nNow.\n",
		"repo/.claude/settings.json", "{\n  \"permissions\": {\n    \"deny\": [\"Read(./café)\"]\n  },\n  \"env\": {\"A\": \"b\"}\n}\n",
		"repo/CLAUDE.md", "Be brief.\n@more.md\n",
		"repo/more.md", "More.\n",
	}
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			must(t, err)
			return encoded
		}
	}
	m := newMachine(t, files...)
	m.Trust = true
	want := m.load()
	equal(t, "what loaded", []int{len(ownAgents(want)), len(want.Skills), len(want.Settings.Permissions.Deny), len(want.Instructions)}, []int{2, 1, 1, 2})
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM and CRLF":     func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"blank lines last": func(s string) string { return s + "\n\n" },
		"spaces after ---": func(s string) string { return strings.ReplaceAll(s, "---\n", "--- \t\n") },
		"other key case":   strings.NewReplacer("tools:", "Tools:", "maxTurns", "max_turns", `"deny"`, `"Deny"`).Replace,
		"JSON comments":    strings.NewReplacer("]\n", "], // none\n").Replace,
	} {
		for i := 0; i < len(files); i += 2 {
			m.write(files[i], save(files[i+1]))
		}
		equal(t, name, m.load(), want)
	}
}

func TestAnotherEncodingIsNamed(t *testing.T) {
	m := newMachine(t, "repo/.claude/agents/a.md", agentText("a", "tools: Read")+"Caf\xe9.\n", "home/.claude/settings.json", "{\n\"permissions\": {\"deny\": [\"Read(caf\xe9)\"]}}")
	c := m.load()
	m.wantDiagnostics(c.Diagnostics, "home/.claude/settings.json:2: save the file as UTF-8", "repo/.claude/agents/a.md:7: save the file as UTF-8")
	equal(t, "prompt", c.Agent("a").Prompt, "Be a.\nCaf\uFFFD.")
	equal(t, "broken settings", len(c.Broken), 1)
}

func TestTheManualsExamplesLoadWithoutADiagnostic(t *testing.T) {
	example := func(page, language string) string {
		text, err := os.ReadFile("../docs/" + page)
		must(t, err)
		_, block, _ := strings.Cut(string(text), "```"+language+"\n")
		block, _, _ = strings.Cut(block, "```")
		return block
	}
	m := newMachine(t, "repo/.claude/agents/a.md", example("agents.md", "markdown"), "brood/settings.json", example("settings.md", "json"))
	c := m.load()
	m.wantDiagnostics(c.Diagnostics)
	equal(t, "what they set", []any{c.Agent("auditor").ReadOnly, c.Settings.Limits.Spend, c.Reachable(c.Agent("Plan"), nil)}, []any{true, 5.0, false})
}
