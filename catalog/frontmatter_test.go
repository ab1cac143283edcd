package catalog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestA4_SlipsAreRepairedOrRefused(t *testing.T) {
	read := []string{"Read"}
	for header, want := range map[string][]string{ // nil is a refusal
		"description: Use when: asked\ntools: Read":                           read,
		"description: \"Says \"hi\"\"\ntools: Read":                           read,
		"description: One\nuser: two\nContext: three\ntools: Read":            read,
		"description: One: two\nTools are fun.\ntools: Read":                  read,
		"description: |\n  One\n  ---\n  two\ntools: Read":                    read,
		"description: \"never closed\ntools: Read":                            read,
		"description: d\ntools:Read":                                          read,
		"description: d\nTOOLS : Read # and no more":                          read,
		"description: d\nx: &t [Read]\ntools: *t":                             read,
		"description: d\ntools:":                                              {},
		"description: d\ntools: Read Grep;Bash(a, b)":                         {"Read", "Grep", "Bash(a, b)"},
		"description: d\n  tools: Read":                                       nil,
		"description: d\ntools = Read":                                        nil,
		"description: d\ntools Read":                                          nil,
		"description: d\ntools：Read":                                          nil,
		"description: d\n\u00a0tools: Read":                                   read,
		"description: d\ntools: [Read":                                        nil,
		"description: d\ntools: Agent(a":                                      nil,
		"description: d\ntools: {Read: true}":                                 nil,
		"description: d\ntools: Read\ntools: Bash":                            nil,
		"description: d\n<<: {tools: Read}":                                   nil,
		"description: \"open\ntools: Read\nmodel: closed\"":                   nil,
		"description: d\n---\n```\n```\n---\ntools: Read":                     nil,
		"description: d\n---\nmore\ntools: Read":                              nil,
		"tools: Read, Bash\ndescription: d\n---\nmore\ndisallowedTools: Bash": nil,
		"description: d\nisolation: worktre":                                  nil,
		"description: d\npermissionMode: plna":                                nil,
	} {
		a, err := parseAgent("---\nname: a\n" + header + "\n---\nBody.")
		if (err != nil) != (want == nil) {
			t.Errorf("%q gave %+v, %v", header, a, err)
		} else if err == nil {
			equal(t, header, a.Tools, want)
		}
	}
}

// Whatever is done to the rest of the front matter, a file that says "tools: Read" loads with Read or not at all.
func TestA4_SeededDamageNeverWidensTools(t *testing.T) {
	pieces := []string{
		":", ": ", "\"", "'", "#", " #", "|", ">", "-", "- ", "---", "...", "\n", "\n", " ", "\n  ", "\n\t", "\n---\n", "\n  ---\n", "\n...\n", "[", "]", "{", "}",
		"&a ", "*a", "!!", "? ", "<<: ", "%", "@", "`", "\\", ",", "\u00a0", "\u2028", "\u0085", "\uFEFF", "é", "user: ", "Context: ", "description: ", "model: ",
	}
	random := rand.New(rand.NewPCG(6, 4))
	damage := func(text string) string {
		for range random.IntN(4) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(2), len(text)):]
		}
		return strings.ToValidUTF8(text, "")
	}
	befores := []string{"description: Reads tables", "description: |\n  One\n  two", "description: \"Quoted\"\nmodel: opus", "description: A: b\n<example>\nuser: hi\n</example>"}
	lists := []string{"tools: Read", "tools: [Read]", "tools:\n  - Read", "tools: \"Read\""}
	loaded := 0
	const rounds = 5000
	for range rounds {
		text := "---\nname: a\n" + damage(befores[random.IntN(len(befores))]) + "\n" + lists[random.IntN(len(lists))] +
			"\ncolor: " + damage("red\nskills: [x, \"y\"]\npaths:\n  - a\n  - b") + "\n---\nBody.\n"
		wantOneReading(t, text)
		if a, err := parseAgent(text); err == nil {
			if loaded++; !slices.Equal(a.Tools, []string{"Read"}) {
				t.Fatalf("%q has the tools %#v", text, a.Tools)
			}
		}
	}
	if loaded < rounds/2 {
		t.Errorf("only %d of %d damaged files loaded", loaded, rounds)
	}
}

// wantOneReading checks that the short cut for simple front matter reads what the YAML parser reads.
func wantOneReading(t *testing.T, text string) {
	source, first, _, _ := splitHeader(text)
	if fast, ok := plainFields(source, first); ok {
		slow, err := yamlFields(source, first)
		if err != nil || !slices.EqualFunc(fast, slow, func(a, b field) bool { return a.key == b.key && a.line == b.line && a.text() == b.text() }) {
			t.Fatalf("%q is read in two ways: %v", source, err)
		}
	}
}

func FuzzFrontMatter(f *testing.F) {
	samples, _ := filepath.Glob("testdata/agent-files/*.md")
	for _, path := range samples {
		text, err := os.ReadFile(path)
		must(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := decode(data)
		text = strings.ToValidUTF8(text, "")
		_, _ = parseAgent(text)
		_, _ = newLoader(Options{}).skillFile(place{}, parsed(text))
		wantOneReading(t, text)
	})
}

// Memory stands in for time here: each of these would take gigabytes if it were expanded.
func TestA3_OversizedFilesAndBombsAreRefusedCheaply(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("\na%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, c := range map[string]struct{ text, why string }{
		"aliases":        {agentText("a", bomb, "hooks: *a11"), "expands to more than 20000 values"},
		"a cycle":        {agentText("a", "hooks: &h {Stop: *h}"), "64 levels"},
		"aliased text":   {agentText("a", "x: &x "+strings.Repeat("y", 60_000), "skills: ["+strings.Repeat("*x,", 15_000)+"]"), "expands to more"},
		"repeated keys":  {agentText("a", "hooks: {"+strings.Repeat("a: 1,", 9000)+"}"), `the key "a" twice`},
		"nesting":        {agentText("a", "hooks: "+strings.Repeat("[", 50_000)), "not valid YAML"},
		"a long header":  {agentText("a", strings.Repeat("x: y\n", 100_000)), "within 128 KiB"},
		"indented rules": {agentText("a", "x: |", strings.Repeat("  ---\n", 100_000)), "no closing"},
		"a large file":   {agentText("a"), "larger than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "repo/.claude/agents/a.md", c.text, "repo/.claude/agents/b.md", agentText("b"))
			if name == "a large file" {
				must(t, os.Truncate(m.path("repo/.claude/agents/a.md"), 1<<30))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := m.load()
			runtime.ReadMemStats(&after)
			equal(t, "agents", ownAgents(got), []string{"b"})
			equal(t, "diagnostics", len(got.Diagnostics), 1)
			wantIn(t, fmt.Sprint(got.Diagnostics), c.why)
			if used := after.TotalAlloc - before.TotalAlloc; used > 100<<20 {
				t.Errorf("refusing it took %d MiB", used>>20)
			}
		})
	}
}
