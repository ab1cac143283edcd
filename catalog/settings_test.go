package catalog

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestScalarsOverrideAndRulesCombineAcrossLayers(t *testing.T) {
	m := newMachine(t)
	m.Cwd = m.path("repo/sub")
	own, err := filepath.Rel(m.base, m.load().SettingsPath(ThisProject))
	must(t, err)
	var denied []string
	for _, file := range []string{
		"home/.claude/settings.json", "brood/settings.json", "repo/.claude/settings.json", "repo/sub/.claude/settings.json",
		"repo/.claude/settings.local.json", own, "managed/managed-settings.json", "managed/managed-settings.d/a.json",
	} {
		m.write(file, fmt.Sprintf(`{"model": %q, "permissions": {"deny": [%[1]q]}}`, file))
		denied = append(denied, file)
		s := m.load().Settings
		equal(t, "model", s.Model, file)
		equal(t, "deny rules", ruleTexts(s.Permissions.Deny), denied)
	}
}

func TestP1_SettingsThatMayHideADenyRuleStopEverything(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"permissions\": {\"deny\": [\"Bash\"]\n": "2: invalid JSON",
		"{\n\n'permissions': {}}":                     "3: invalid JSON",
		`{} {"permissions": {"deny": ["Bash"]}}`:      "1: invalid JSON",
		`[{"permissions": {"deny": ["Bash"]}}]`:       "1: expected a JSON object",
		`{"permissions": ["deny"]}`:                   "1: must be an object",
		`{"permissions": {"deny": {"Bash": true}}}`:   "1: must be a list of rules",
		`{"deny": ["Bash"]}`:                          `1: belongs inside "permissions"`,
		`{"agents": {"a": {"deny": [1]}}}`:            "1: must be a list of rules",
		strings.Repeat(" ", 1<<20+1):                  "1: larger than 1 MiB",
	} {
		m := newMachine(t, "repo/.claude/settings.json", text, "repo/.claude/agents/a.md", agentText("a"))
		c := m.load()
		m.wantDiagnostics(c.Broken, "repo/.claude/settings.json:"+want)
		wantIn(t, fmt.Sprint(c.Err()), "nothing runs", m.path("repo/.claude/settings.json"))
		equal(t, "agents", ownAgents(c), []string{"a"})
	}
	m := newMachine(t)
	m.link("home/.claude/settings.json", "unmounted/settings.json")
	m.wantDiagnostics(m.load().Broken, "home/.claude/settings.json:1: ")
}

func TestP1_ASlipInSettingsKeepsItsDenyRulesOrRaisesAnAlert(t *testing.T) {
	m := newMachine(t,
		"home/.claude/settings.json", `{"permissions": {"deny": ["A",], "deny": "B"}, /* twice */ "permissions": {"deny": ["C"]}, "theme": "dark"}`,
		"brood/settings.json", `{"limit": {"spendUSD": 5}}`,
		"repo/.claude/settings.json", "{\"permission\": {\"deny\": [\"D\"]},\n\"permissions\": {\"denied\": [\"E\"]}}",
		"repo/.claude/settings.local.json", "",
	)
	c := m.load()
	must(t, c.Err())
	equal(t, "deny rules", ruleTexts(c.Settings.Permissions.Deny), []string{"A", "B", "C"})
	m.wantDiagnostics(c.Alerts, `brood/settings.json:1: "limit"`, `repo/.claude/settings.json:1: "permission"`, `repo/.claude/settings.json:2: "denied"`)
}

func TestP3_AnUntrustedFolderKeepsItsTextAndDenialsAndNothingElse(t *testing.T) {
	const hooks = `{"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]}`
	m := newMachine(t,
		"repo/.claude/settings.json", `{"trusted": true, "agent": "mine", "hooks": `+hooks+`, "env": {"A": "b"}, "providers": {"p": {}}, "worktree": {"setup": "x"},
			"permissions": {"allow": ["Bash"], "deny": ["Edit"], "defaultMode": "acceptEdits", "additionalDirectories": ["/"]}, "agents": {"a": {"allow": ["Bash"]}}}`,
		"repo/.mcp.json", `{"mcpServers": {"s": {"command": "x"}}}`,
		"repo/.claude/agents/a.md", agentText("a", "permissionMode: acceptEdits", "memory: user", "hooks: "+hooks, "mcpServers: [{s: {command: x}}]"),
		"repo/.claude/commands/c.md", "---\nallowed-tools: Bash\nhooks: "+hooks+"\n---\n!`x`",
		"home/.claude/agents/mine.md", agentText("mine", "permissionMode: acceptEdits"),
	)
	grants := func(c *Catalog) []int {
		s, a, skill := c.Settings, c.Agent("a"), c.Skill("c")
		ran := 0
		_, err := skill.Expand(Invocation{Run: func(string) (string, error) { ran++; return "", nil }})
		must(t, err)
		equal(t, "deny rules", ruleTexts(s.Permissions.Deny), []string{"Edit"})
		return []int{
			len(s.Agent), len(c.Hooks), len(s.Env), len(s.Providers), len(s.Worktree.Setup), len(s.Permissions.Allow), len(s.Permissions.DefaultMode),
			len(s.Permissions.AdditionalDirectories), len(s.Agents["a"].Allow), len(c.MCPServers),
			len(a.PermissionMode), len(a.Memory), len(a.Hooks), len(a.MCPServers), len(skill.AllowedTools), len(skill.Hooks), ran,
		}
	}
	untrusted := m.load()
	m.Trust = true
	off, on := grants(untrusted), grants(m.load())
	for i := range off {
		if off[i] != 0 || on[i] == 0 {
			t.Errorf("grant %d is %d untrusted and %d trusted", i, off[i], on[i])
		}
	}
	equal(t, "withheld", len(untrusted.Withheld), len(off))
}

func TestP3_TrustComesFromThePersonAndCoversWorktrees(t *testing.T) {
	m := newMachine(t, "repo/.claude/settings.local.json", `{"permissions": {"deny": ["Edit"]}}`)
	m.write(
		"home/.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, m.Cwd),
		"repo/.git/worktrees/w/gitdir", m.path("linked/.git"),
		"linked/.git", "gitdir: "+m.path("repo/.git/worktrees/w"),
		"borrower/.git", "gitdir: "+m.path("repo/.git/worktrees/w"),
		"repo/nested/.git/HEAD", "",
	)
	in := func(dir string) *Catalog {
		o := m.Options
		o.Cwd = m.path(dir)
		return Load(o)
	}
	equal(t, "trusted", []bool{in("repo").Trusted, in("linked").Trusted, in("borrower").Trusted, in("repo/nested").Trusted}, []bool{true, true, false, false})
	equal(t, "the worktree's deny rules", ruleTexts(in("linked").Settings.Permissions.Deny), []string{"Edit"})
	must(t, NewSource(m.Options).SetTrusted(false))
	equal(t, "revoked", []bool{in("repo").Trusted, in("linked").Trusted}, []bool{false, false})
}

func TestA13_ChoicesGoToBroodsOwnFileAndKeepTheRest(t *testing.T) {
	const claude, commented = `{"permissions": {"allow": ["Read"]}}`, `{"limits": {"lanes": 3}} // few`
	m := newMachine(t, "home/.claude/settings.json", claude, "brood/settings.json", commented)
	source := NewSource(m.Options)
	must(t, source.SetAgent(Everywhere, "claude", AgentChange{Model: new("haiku"), Effort: new("low"), Delegation: new(false), Deny: &[]string{"Bash"}}))
	must(t, source.SetAgent(Everywhere, "claude", AgentChange{Effort: new("")}))
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { equal(t, "error", NewSource(m.Options).AllowAlways(fmt.Sprintf("Bash(tool%d)", i)), nil) })
	}
	writers.Wait()

	s := m.load().Settings
	chosen := s.Agents[GeneralPurpose]
	equal(t, "choices", []any{chosen.Model, chosen.Effort, chosen.NoDelegation, ruleTexts(chosen.Deny)}, []any{"haiku", "", true, []string{"Bash"}})
	equal(t, "lanes and allow rules", []int{s.Limits.Lanes, len(s.Permissions.Allow)}, []int{3, 9})
	for name, want := range map[string]string{"home/.claude/settings.json": claude, "brood/settings.json.bak": commented} {
		text, err := os.ReadFile(m.path(name))
		must(t, err)
		equal(t, name, string(text), want)
	}
	equal(t, "the project has no .claude", stat(m.path("repo/.claude")) == nil, true)

	m.write("brood/settings.json", `{"version": 2}`)
	wantIn(t, fmt.Sprint(source.SetAgent(Everywhere, "a", AgentChange{})), "a newer Brood")
}

func TestA2_WhatAClientPassesIsChecked(t *testing.T) {
	for agents, want := range map[string]string{
		`{"a": {"description": "d", "prompt": "p", "tools": ["Read"], "maxTurns": 3}}`: "<nil>",
		`{"a": {"prompt": "p"}}`: `agent "a" is skipped: it has no description`,
		`{"a": `:                 "invalid JSON",
	} {
		wantIn(t, fmt.Sprint(CheckClient(json.RawMessage(agents), nil)), want)
	}
}
