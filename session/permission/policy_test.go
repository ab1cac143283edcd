package permission

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func read(path string) Call  { return Call{Tool: "Read", Reads: []string{path}} }
func write(path string) Call { return Call{Tool: "Write", Writes: []string{path}} }

func TestP1_A7_Modes(t *testing.T) {
	f := newFixture(t)
	verdicts := map[byte]Verdict{'+': Allow, '?': Ask, '-': Deny}
	// The columns are plan, dontAsk, default, acceptEdits, bypassPermissions, and a read-only agent under the last.
	for _, r := range []struct {
		verdicts string
		call     Call
	}{
		{"++++++", read("README.md")},
		{"?-??++", read("link/note")},
		{"--?++-", write("src/new.go")},
		{"--??+-", write("dangling")},
		{"--??+-", write(".claude/settings.json")},
		{"--??+-", write("src/.GIT/config")},
		{"?-??++", Call{Tool: "WebFetch", URL: "https://example.com/"}},
		{"--??+-", Call{Tool: "mcp__db__drop"}},
		{"?-??+-", Call{Tool: "mcp__db__list", Harmless: true}},
		{"--??+-", Call{Tool: "rename", Client: true}},
		{"+++++-", Call{Tool: "diagnostics", Client: true, Harmless: true}},
		{"--??+-", Call{Tool: "integrate_worktree"}},
		{"++++++", Call{Tool: "Agent"}},
		{"-++++-", Call{Tool: "Write", Writes: []string{"new"}, Hook: Allow}},
		{"?-????", Call{Tool: "Read", Reads: []string{"README.md"}, Hook: Ask}},
	} {
		for i, mode := range append(Modes(), Bypass) {
			c := f.config(mode)
			c.ReadOnly = i == len(Modes())
			expect(t, New(c), r.call, verdicts[r.verdicts[i]])
			c.Allow, c.Deny = Rules("", r.call.Tool), Rules("", r.call.Tool)
			if expect(t, New(c), r.call, Deny); !New(c).Hides(r.call.Tool) {
				t.Errorf("a denied %s is still offered", r.call.Tool)
			}
		}
	}
}

func TestP1_P2_A9_WhatRulesMatch(t *testing.T) {
	f := newFixture(t)
	fetch := func(url string) Call { return Call{Tool: "WebFetch", URL: url} }
	for _, r := range []struct {
		rule          string
		call          Call
		denies, lifts bool
	}{
		{"Edit(/src/**)", write("src/x/y"), true, true},
		{"Edit(/src/*)", write("lib/src/x"), false, false},
		{"Edit(src/**)", write("lib/src/x"), true, false},
		{"Edit(*.md)", write("docs/x.md"), true, true},
		{"Edit(src/)", write("src/x/y"), true, true},
		{"Edit(repo)", write("x"), false, false},
		{"Edit(app/[id]/page.tsx)", write("app/[id]/page.tsx"), true, false},
		{"Edit", write("x"), true, true},
		{"Write(x)", write("x"), true, false},
		{"Edit(link/**)", write("link/x"), true, false},
		{"Edit(link/**)", write("../outside/x"), true, false},
		{"Edit(~/outside/**)", write("link/x"), true, false},
		{"Edit(.claude/**)", write(".claude/settings.json"), true, false},
		{"Read(x)", write("x"), true, false},
		{"Read(~/outside/**)", read("../outside/note"), true, true},
		{"Read(../outside)", Call{Tool: "Grep", Reads: []string{f.outside}}, true, true},
		{" read( /" + f.outside + "/note ) ", read(f.outside + "/note"), true, true},
		{"Read(note)", read("../outside/note"), true, false},
		{"WebFetch(domain:example.com)", fetch("https://EXAMPLE.com.:8443/a"), true, true},
		{"WebFetch(domain:example.com)", fetch("https://example.com@example.org/"), false, false},
		{"WebFetch(domain:*.example.com)", fetch("https://a.b.example.com"), true, true},
		{"WebFetch(domain:*.example.com)", fetch("https://example.com"), false, false},
		{"mcp__db", Call{Tool: "mcp__db__drop"}, true, true},
		{"mcp__db", Call{Tool: "mcp__db2__drop"}, false, false},
		{"mcp__db__*", Call{Tool: "mcp__db__drop"}, true, true},
		{"mcp__*", Call{Tool: "mcp__db__drop"}, true, false},
		{"mcp__db__drop(table:user*)", Call{Tool: "mcp__db__drop", Input: json.RawMessage(`{"table":"users"}`)}, true, false},
		{"Bash(go*)", bash("gofmt -w ."), true, true},
		{"Bash(docker * --rm)", Call{Tool: "Monitor", Command: "docker run x --rm"}, true, true},
		{"Bash(make * | sh)", bash("make x | sh"), true, false},
		{"Agent(general-purpose)", Call{Tool: "Agent"}, true, true},
		{"Task(general-purpose)", Call{Tool: "Agent", Agent: "claude"}, true, true},
		{"Agent(Explore)", Call{Tool: "Agent", Agent: "fork"}, false, true},
		{"Agent(model:opus)", Call{Tool: "Agent", Input: json.RawMessage(`{"model":"opus"}`)}, true, true},
		{"Skill(deploy *)", Call{Tool: "Skill", Skill: "/deploy"}, true, true},
	} {
		deny, allow := f.config(Bypass), f.config(Default)
		deny.Deny, allow.Allow = Rules(f.repo, r.rule), Rules(f.repo, r.rule)
		if got := New(deny).Judge(r.call); (got.Verdict == Deny) != r.denies {
			t.Errorf("deny %s, %+v: %+v", r.rule, r.call, got)
		}
		if got := New(allow).Judge(r.call); (got.Verdict == Allow) != r.lifts {
			t.Errorf("allow %s, %+v: %+v", r.rule, r.call, got)
		}
	}
}

func TestP1_ABrokenDenyRuleIsNotSilence(t *testing.T) {
	c := newFixture(t).config(Bypass)
	c.Deny = Rules("", "Bash(rm -rf *")
	p := New(c)
	if expect(t, p, bash("rm -rf src"), Ask); len(p.Problems()) != 1 {
		t.Errorf("problems: %v", p.Problems())
	}
}

func TestP1_AlwaysAllowIsNarrow(t *testing.T) {
	f := newFixture(t)
	for _, r := range []struct {
		call, neighbour Call
		want            []string
	}{
		{bash("go test ./x && make lint | tail"), bash("go run ."), []string{"Bash(go test *)", "Bash(make lint)"}},
		{bash("npm run build -- -w"), bash("npm run deploy"), []string{"Bash(npm run build *)"}},
		{bash("rm -r src"), bash("rm -r src flags"), []string{"Bash(rm -r src)"}},
		{bash("rm src/*.go"), bash("rm src/ x.go"), nil},
		{write("src/[a]*.go"), write("src/ab.go"), []string{"Edit(/" + f.repo + `/src/\[a\]\*.go)`}},
		{write(".mcp.json"), write(".mcp.json"), nil},
		{Call{Tool: "WebFetch", URL: "http://a.example.com/x"}, Call{Tool: "WebFetch", URL: "http://example.com"}, []string{"WebFetch(domain:a.example.com)"}},
	} {
		c := f.config(Default)
		if got := expect(t, New(c), r.call, Ask).Always; !slices.Equal(got, r.want) {
			t.Errorf("%+v offers %q, want %q", r.call, got, r.want)
		}
		c.Allow = Rules("", r.want...)
		if expect(t, New(c), r.neighbour, Ask); r.want != nil {
			expect(t, New(c), r.call, Allow)
		}
	}
}

func TestP2_SearchesLeaveOutDeniedFiles(t *testing.T) {
	f := newFixture(t)
	c := f.config(Default)
	if New(c).Unreadable() != nil {
		t.Error("searches pay for rules that do not exist")
	}
	c.Deny = Rules("", "Read(**/*.pem)", "Read(secrets)")
	for path, want := range map[string]bool{"a.pem": true, "x/y/a.pem": true, "x/secrets/y/z": true, "a.pem.md": false, "no-secrets/x": false} {
		if got := New(c).Unreadable()(f.repo + "/" + path); got != want {
			t.Errorf("%s: unreadable is %v", path, got)
		}
	}
}

func TestA12_AReadOnlyAgentWritesOnlyItsMemory(t *testing.T) {
	f := newFixture(t)
	c := f.config(Default)
	c.ReadOnly, c.Memory = true, f.repo+"/.claude/agent-memory/a"
	expect(t, New(c), write(c.Memory+"/MEMORY.md"), Allow)
	expect(t, New(c), write(c.Memory+"/../../settings.json"), Deny)
	f.link(".claude/agent-memory", f.outside)
	expect(t, New(c), write(c.Memory+"/MEMORY.md"), Deny)
}

func TestA11_AFileOnlyNarrowsTheMode(t *testing.T) {
	for _, r := range []struct {
		conversation Mode
		file         string
		trusted      bool
		want         Mode
	}{
		{Default, "acceptEdits", true, AcceptEdits}, {Default, "acceptEdits", false, Default},
		{Default, "bypassPermissions", true, Default}, {Plan, "acceptEdits", true, Plan}, {DontAsk, "acceptEdits", true, DontAsk},
		{Bypass, "plan", false, Plan}, {Bypass, "auto", false, Default}, {Bypass, "", true, Bypass}, {AcceptEdits, "DONTASK", false, DontAsk},
	} {
		if got := Narrow(r.conversation, r.file, r.trusted); got != r.want {
			t.Errorf("%+v: got %s", r, got)
		}
	}
}

// checkRule holds for any text: no rule outranks a denial, an allow rule grants only
// the tool that it names, and a deny or ask rule grants nothing.
func checkRule(t *testing.T, f fixture, text string) {
	for _, call := range []Call{bash("make x"), write("src/a.go"), read("../outside/note"), {Tool: "mcp__db__drop"}, {Tool: "WebFetch", URL: "http://a.b"}} {
		c := f.config(Default)
		c.Allow = Rules("", text)
		family := map[string]string{"Write": "edit", "mcp__db__drop": "mcp__db"}[call.Tool]
		named := strings.ToLower(strings.TrimSpace(text))
		if New(c).Judge(call).Verdict == Allow && !strings.HasPrefix(named, strings.ToLower(call.Tool)) && (family == "" || !strings.HasPrefix(named, family)) {
			t.Errorf("allow %q grants %s", text, call.Tool)
		}
		c.Deny = Rules("", text)
		if got := New(c).Judge(call); got.Verdict == Allow {
			t.Errorf("allow and deny %q together grant %s", text, call.Tool)
		}
	}
}

func TestP1_SeededRulesNeverPanicOrWiden(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(6, 6))
	tools := []string{"Bash", "Read", "Edit", "Write", "WebFetch", "Agent", "mcp__db", "mcp__", "*", ""}
	pieces := strings.Split("( ) * ** / // ~/ ./ .. \\ [ ] { } , : :* ! ? src a.go make x domain: a.b outside \x00 \xff é \n __", " ")
	for range 1500 {
		text := tools[random.IntN(len(tools))] + "("[:min(1, random.IntN(8))]
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))] + " "[:random.IntN(5)/4]
		}
		checkRule(t, f, text+")"[:min(1, random.IntN(8))])
	}
	for _, text := range []string{"Read(" + strings.Repeat("{a,b}", maxPatternForks+1) + ")", "Bash(" + strings.Repeat("a", maxRuleBytes) + ")"} {
		if Check(text, "deny") == nil {
			t.Errorf("%s is past a limit, and was accepted", clip(text))
		}
	}
}

func FuzzRule(f *testing.F) {
	fixture := newFixture(f)
	for _, seed := range []string{"Bash(make:*)", "Read(~/outside/**)", "Edit(/src/*.{go,md})", "mcp__db__*", "WebFetch(domain:*.b)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkRule(t, fixture, text) })
}

// FuzzCommand only judges: nothing is run. What a read-only agent may run needs no approval to change things.
func FuzzCommand(f *testing.F) {
	c := newFixture(f).config(Bypass)
	c.Deny = Rules("", "Bash(curl *)", "Read(.env)")
	open := New(c)
	c.ReadOnly = true
	readOnly := New(c)
	for _, r := range commandTable(f) {
		f.Add(r.command)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if readOnly.Judge(bash(line)).Verdict == Allow && open.Judge(bash(line)).Verdict != Allow {
			t.Errorf("%q is allowed only to a read-only agent", line)
		}
	})
}
