package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestA3_BroodAgentsPrintsTheCatalogAndItsDiagnostics(t *testing.T) {
	u := newUser(t, nil)
	u.write(".claude/agents/a.md", "---\nname: auditor\ndescription: Audits.\ntools: Read, Grep\nmodel: haiku\n---\nAudit.\n")
	u.write(".claude/agents/b.md", "---\nname: bare\ndescription: Bare.\n---\n")
	u.write(".claude/agents/c\x1b[2J.md", "---\n\nname: nameless\n---\n")
	path := func(name string) string { return filepath.Join(u.cwd, ".claude", "agents", name) }

	out, _ := u.brood(0, "agents", "--json")
	var got map[string][]object
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	got["agents"] = slices.DeleteFunc(got["agents"], func(a object) bool { return a["source"] == "built-in" })
	want := map[string][]object{
		"agents": {
			{"name": "auditor", "description": "Audits.", "tools": []any{"Read", "Grep"}, "model": "haiku", "source": "project", "path": path("a.md")},
			{"name": "bare", "description": "Bare.", "tools": nil, "model": nil, "source": "project", "path": path("b.md")},
		},
		"diagnostics": {{"path": path("c\x1b[2J.md"), "line": 3.0, "message": "skipped: it has no description: add one that says when to use this agent"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}

	out, _ = u.brood(0, "agents")
	inOrder(t, out, "Explore", "built-in", "auditor", "project", "haiku", "Read, Grep", "error: ", "c␛[2J.md:3: skipped")
}

func TestP3_BroodTrustShowsGrantsAndRevokes(t *testing.T) {
	u := newUser(t, nil)
	u.write(".claude/settings.json", `{"permissions": {"allow": ["Bash(make *)"]},
		"env": {"TOKEN": "secret"}}`)
	u.write(".mcp.json", `{"mcpServers": {"db": {"command": "npx", "args": ["db-server"]}}}`)
	off := []string{"settings.json:1: allow rules: Bash(make *)", "settings.json:2: env: TOKEN", ".mcp.json:1: the MCP server db: npx db-server"}
	says := func(args string, parts ...string) {
		t.Helper()
		out, _ := u.brood(0, strings.Fields(args)...)
		inOrder(t, out, parts...)
		if strings.Contains(out, "secret") {
			t.Errorf("a value of env is shown:\n%s", out)
		}
	}
	says("trust", append([]string{u.cwd + " is not trusted"}, off...)...)
	says("trust show", "is not trusted")
	says("trust grant", append([]string{"is trusted", "now on"}, off...)...)
	says("trust", "is trusted")
	says("agents --json", `"diagnostics":[]`)
	says("trust revoke", append([]string{"is not trusted"}, off...)...)
	u.brood(2, "trust", "grnat")
}

// BenchmarkInitializeWithAgents times a new sidecar's first answer, with no agents installed and with 1,000.
func BenchmarkInitializeWithAgents(b *testing.B) {
	users := []*user{newUser(b, nil), newUser(b, nil)}
	for i := range 1000 {
		users[1].write(fmt.Sprintf(".claude/agents/%d.md", i), fmt.Sprintf("---\nname: a%d\ndescription: d\n---\n%s", i, strings.Repeat("Work well.\n", 640)))
	}
	program, took := binary(b), make([][]time.Duration, len(users))
	for b.Loop() {
		for i, u := range users {
			cmd := u.command(program, "serve")
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			start := time.Now()
			if err := cmd.Start(); err != nil {
				b.Fatal(err)
			}
			fmt.Fprintln(in, `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}`)
			answer, _ := bufio.NewReader(out).ReadString('\n')
			took[i] = append(took[i], time.Since(start))
			in.Close()
			_ = cmd.Wait()
			inOrder(b, answer, `"result"`)
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, unit := range []string{"median-ms-with-none", "median-ms-with-1000"} {
		slices.Sort(took[i])
		b.ReportMetric(took[i][len(took[i])/2].Seconds()*1000, unit)
	}
}

func TestP1_BroodAgentsPointsAtARuleThatDoesNothing(t *testing.T) {
	u := newUser(t, nil)
	u.write("../home/brood/settings.json", `{"permissions": {"allow": ["Write(docs/**)"],
		"deny": ["Bash(rm *"]}}`)
	out, _ := u.brood(0, "agents")
	inOrder(t, out, "settings.json:1: the allow rule", "write Edit(docs/**)", "settings.json:2: the deny rule")
}
