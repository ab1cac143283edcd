package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A shape is a way to write front matter, with %s for the description, and the lines of the body.
type shape struct {
	name, header string
	lines        int
}

// usual is how public agents are written, at about their size of 7 KB.
var usual = shape{"usual", "description: \"%s\"\ntools: Read, Write, Edit, Bash, Glob, Grep", 95}

// crowd installs 1,000 agents.
func crowd(t testing.TB, s shape) *machine {
	m := newMachine(t)
	body := strings.Repeat("- Check the work against the list above, and report what is left to do.\n", s.lines)
	old := time.Now().Add(-time.Hour)
	for i := range 1000 {
		name := fmt.Sprintf("home/.claude/agents/group-%d/specialist-%d.md", i%10, i)
		description := fmt.Sprintf("Use this agent for topic%dx.%s", i, strings.Repeat(" It designs, builds and reviews such systems.", 5))
		m.write(name, fmt.Sprintf("---\nname: specialist-%d\n"+s.header+"\nmodel: sonnet\n---\n\n%s", i, description, body))
		must(t, os.Chtimes(m.path(name), old, old))
	}
	return m
}

func TestA10_AThousandAgentsFitThePromptAndEachIsReachable(t *testing.T) {
	m := crowd(t, usual).write("repo/.claude/agents/a.md", agentText("zz-ours", "tools: Read"))
	c := m.load()
	directory := c.Directory(nil, someTools)
	if len(directory) > 16_000 {
		t.Errorf("the directory has %d bytes", len(directory))
	}
	wantIn(t, directory, "- Explore: ", "- zz-ours: About zz-ours. (Read)", "To search all agents")
	for _, i := range []int{0, 500, 999} {
		answer := c.UnknownAgent(fmt.Sprintf("topic%dx", i), nil, someTools).Error()
		wantIn(t, answer, fmt.Sprintf(":\n- specialist-%d: ", i))
		equal(t, "the answer is bounded", len(answer) < 5000, true)
	}
	for i := range 1000 {
		equal(t, "found", c.Agent(fmt.Sprint("specialist-", i)) != nil, true)
	}
}

// BenchmarkThousandAgents sets loading beside walking the same folder and reading each file.
func BenchmarkThousandAgents(b *testing.B) {
	for _, s := range []shape{
		usual,
		{"short", usual.header, 1},
		{"blocks", "description: |\n  %s\ntools:\n  - Read\n  - Grep\n  - Bash", usual.lines},
		{"repaired", "description: %s Example: this.\ntools: Read, Grep", usual.lines},
	} {
		b.Run(s.name, func(b *testing.B) { benchmarkLoading(b, crowd(b, s)) })
	}
}

func benchmarkLoading(b *testing.B, m *machine) {
	source := NewSource(m.Options)
	directory := source.Current().Directory(nil, someTools)
	var reading, loading, checking time.Duration
	timed := func(total *time.Duration, f func()) {
		start := time.Now()
		f()
		*total += time.Since(start)
	}
	for b.Loop() {
		timed(&reading, func() {
			must(b, filepath.WalkDir(m.path("home/.claude/agents"), func(path string, entry os.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					_, err = os.ReadFile(path)
				}
				return err
			}))
		})
		timed(&loading, func() { equal(b, "agents", len(m.load().Agents), 1000+len(builtIns())) })
		timed(&checking, func() { source.Current() })
	}
	b.ReportMetric(0, "ns/op")
	for unit, total := range map[string]time.Duration{"read-ms": reading, "load-ms": loading, "recheck-ms": checking} {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), unit)
	}
	b.ReportMetric(float64(loading)/float64(reading), "load/read")
	b.ReportMetric(float64(len(directory)), "prompt-bytes")
}
