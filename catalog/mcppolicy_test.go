package catalog

import (
	"strings"
	"testing"
)

func TestH2_TheListsOfAllowedAndDeniedServersHoldForEverySource(t *testing.T) {
	const servers = `{"mcpServers": {"local": {"command": "npx", "args": ["-y", "files"]},
		"docs": {"url": "https://Docs.Example.com:443/mcp"}, "mimic": {"url": "https://other.test/a.example.com/mcp"}}}`
	const managed, user, project = "managed/managed-settings.json", "home/.claude/settings.json", "repo/.claude/settings.json"
	const docs, local = `"allowedMcpServers": [{"serverName": "docs"}]`, `{"allowedMcpServers": [{"serverName": "local"}]}`
	for _, c := range []struct {
		want  string
		files []string
	}{
		{"local docs mimic own", nil},
		{"docs mimic", []string{project, `{"deniedMcpServers": [{"serverName": "own"}, {"serverCommand": ["npx", "-y", "files"]}]}`}},
		{"local mimic own", []string{managed, `{` + docs[:len(docs)-1] + `, {"serverName": "local"}, {"serverName": "mimic"}, {"serverName": "own"}],
			"deniedMcpServers": [{"serverUrl": "https://*.example.com"}]}`}},
		{"", []string{managed, `{"allowedMcpServers": []}`}},
		{"docs own", []string{managed, `{"allowedMcpServers": [{"serverUrl": "https://*.example.com/*"}, {"serverName": "mimic"}, {"serverName": "own"}]}`}},
		{"own", []string{managed, `{"allowedMcpServers": [{"serverCommand": ["own"]}, {"serverCommand": ["npx"]}, {"serverName": "local"}]}`}},
		{"local docs", []string{managed, `{` + docs + `}`, user, local}},
		{"docs", []string{managed, `{"allowManagedMcpServersOnly": true, ` + docs + `}`, user, local}},
		{"docs", []string{user, `{` + docs + `}`, project, local}},
		{"firm", []string{"managed/managed-mcp.json", `{"mcpServers": {"firm": {"command": "x"}}}`}},
		{"", []string{"managed/managed-mcp.json", `{`}},
	} {
		got := newMachine(t, "home/.claude.json", servers, "home/.claude/agents/a.md", agentText("a", `mcpServers: [{"own": {"command": "own"}}]`)).write(c.files...).load()
		var names []string
		for _, s := range append(got.MCPServers, got.Agent("a").MCPServers...) {
			names = append(names, s.Name)
		}
		equal(t, strings.Join(c.files, " "), strings.Join(names, " "), c.want)
	}
}

func TestH2_ADenialOfServersThatCannotBeReadStopsAllWork(t *testing.T) {
	m := newMachine(t, "home/.claude/settings.json", `{"deniedMcpServers": ["docs"]}`)
	m.wantDiagnostics(m.load().Broken, "home/.claude/settings.json:1: serverName")
}
