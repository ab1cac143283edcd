package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// A machine has a home, a managed folder, Brood's settings and a repository, each under base.
type machine struct {
	t    testing.TB
	base string
	Options
}

// newMachine writes files, given as pairs of a path under base and a text.
func newMachine(t testing.TB, files ...string) *machine {
	m := &machine{t: t, base: canonical(t.TempDir())}
	m.Options = Options{Cwd: m.path("repo"), Home: m.path("home"), ManagedDir: m.path("managed"), SettingsDir: m.path("brood")}
	return m.write("repo/.git/HEAD", "").write(files...)
}

func (m *machine) path(name string) string { return filepath.Join(m.base, name) }

func (m *machine) write(files ...string) *machine {
	m.t.Helper()
	for i := 0; i < len(files); i += 2 {
		must(m.t, os.MkdirAll(filepath.Dir(m.path(files[i])), 0o755))
		must(m.t, os.WriteFile(m.path(files[i]), []byte(files[i+1]), 0o644))
	}
	return m
}

func (m *machine) link(name, target string) {
	m.t.Helper()
	must(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	must(m.t, os.Symlink(m.path(target), m.path(name)))
}

func (m *machine) load() *Catalog { return Load(m.Options) }

// wantDiagnostics checks all of a list, in order. Each is given as "path:line: " and a part of its message.
func (m *machine) wantDiagnostics(got []Diagnostic, want ...string) {
	m.t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		place, part, _ := strings.Cut(want[i], ": ")
		ok = strings.HasPrefix(got[i].String(), m.path(place)+": ") && strings.Contains(got[i].Message, part)
	}
	if !ok {
		m.t.Errorf("got the diagnostics %q\nwant %q", got, want)
	}
}

// agentText is an agent's file, with further lines of front matter.
func agentText(name string, lines ...string) string {
	return strings.Join(append([]string{"---", "name: " + name, "description: About " + name + "."}, lines...), "\n") + "\n---\nBe " + name + ".\n"
}

// parseAgent reads one file's text as the person's own agent.
func parseAgent(text string) (*Agent, error) {
	return newLoader(Options{}).agentFile(place{scope: User}, parsed(text))
}

func parsed(text string) markdownFile {
	file := markdownFile{reading: reading{path: "a.md", text: text}}
	file.header, file.body, file.headerErr = parseMarkdown(text) // Unlike parse, this lets the fuzzer see a panic.
	return file
}

func ownAgents(c *Catalog) (names []string) {
	for _, a := range c.Agents {
		if a.Origin.Scope != BuiltIn {
			names = append(names, a.Name)
		}
	}
	return names
}

func ruleTexts(rules []Rule) (texts []string) {
	for _, rule := range rules {
		texts = append(texts, rule.Text)
	}
	return texts
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

var someTools = []string{"Read", "Write", "Edit", "Glob", "Grep", "Bash", "WebFetch", "Agent"}
