package hook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/hook"
)

func at(t *testing.T) hook.Session {
	return hook.Session{ID: "id", Cwd: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func run(ctx context.Context, r *hook.Runner, s hook.Session, e hook.Event, hooks ...catalog.Hook) hook.Outcome {
	for i := range hooks {
		hooks[i].Event = e.Name
	}
	due, _ := r.Due(hooks, "", &e)
	return r.Run(ctx, due, s, e, func(hook.Outcome) {})
}

func describe(o hook.Outcome) string {
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+"="+value)
		}
	}
	if o.Blocked {
		parts = append(parts, "blocked")
	}
	add("permission", string(o.Permission))
	add("reason", o.Reason)
	add("input", string(o.Input))
	if o.Output != nil {
		add("output", *o.Output)
	}
	add("context", o.Context)
	add("halt", o.Halt)
	add("env", strings.Join(o.Env, ","))
	if o.Notices != nil {
		parts = append(parts, "notice")
	}
	return strings.Join(parts, " ")
}

func TestH1_ExitCodesAndOutputMeanWhatTheyDoInClaudeCode(t *testing.T) {
	specific := func(fields string) string { return `echo '{"hookSpecificOutput": {` + fields + `}}'` }
	allow, ask := specific(`"permissionDecision": "allow"`), specific(`"permissionDecision": "ask"`)
	const object = "echo no >&2; exit 2"
	for _, c := range []struct {
		event, want string
		commands    []string
	}{
		{hook.PreToolUse, "", []string{"echo chatter"}},
		{hook.PreToolUse, "notice", []string{"exit 1"}},
		{hook.PreToolUse, "notice", []string{"echo '{broken'"}},
		{hook.PreToolUse, "blocked reason=no", []string{object}},
		{hook.PreToolUse, "blocked reason=no", []string{allow + "; " + object}},
		{hook.PreToolUse, "permission=allow", []string{allow}},
		{hook.PreToolUse, "permission=allow", []string{`printf '\xef\xbb\xbf{"decision": "approve"}\r\n'`}},
		{hook.PreToolUse, "permission=ask", []string{ask, allow}},
		{hook.PreToolUse, "blocked reason=r", []string{allow, specific(`"permissionDecision": "deny", "permissionDecisionReason": "r"`), ask}},
		{hook.PreToolUse, "notice", []string{specific(`"permissionDecision": "maybe"`)}},
		{hook.PreToolUse, "notice", []string{specific(`"hookEventName": "Stop", "permissionDecision": "allow"`)}},
		{hook.PreToolUse, `input={"a":1} context=c`, []string{specific(`"updatedInput": {"a":1}, "additionalContext": "c"`)}},
		{hook.PreToolUse, "halt=enough notice", []string{`echo '{"continue": false, "stopReason": "enough", "systemMessage": "m"}'`}},
		{hook.PermissionRequest, "notice", []string{object}},
		{hook.PermissionRequest, "permission=allow", []string{specific(`"decision": {"behavior": "allow"}`)}},
		{hook.PermissionRequest, "blocked reason=m", []string{specific(`"decision": {"behavior": "deny", "message": "m"}`)}},
		{hook.PostToolUse, "context=no", []string{object}},
		{hook.PostToolUse, "output=new", []string{specific(`"updatedToolOutput": {"stdout": "new", "stderr": ""}`)}},
		{hook.PostToolUse, "output=new", []string{specific(`"updatedToolOutput": {"type": "text", "file": {"content": "new"}}`)}},
		{hook.PostToolUse, "output=a\nb", []string{specific(`"updatedToolOutput": {"filenames": ["a", "b"], "numFiles": 2}`)}},
		{hook.PostToolUseFailure, "context=no", []string{object}},
		{hook.UserPromptSubmit, "context=plain", []string{"echo plain"}},
		{hook.UserPromptSubmit, "blocked reason=r", []string{`echo '{"decision": "block", "reason": "r"}'`}},
		{hook.SessionStart, "context=plain env=A=two words", []string{`echo plain; echo 'export A="two words"' >>"$CLAUDE_ENV_FILE"`}},
		{hook.SessionStart, "notice", []string{object}},
		{hook.SessionEnd, "notice", []string{object}},
		{hook.SubagentStart, "notice", []string{object}},
		{hook.Stop, "blocked reason=no", []string{object}},
		{hook.SubagentStop, "blocked reason=c", []string{specific(`"additionalContext": "c"`)}},
		{hook.PreCompact, "blocked reason=no", []string{object}},
	} {
		var hooks []catalog.Hook
		for _, command := range c.commands {
			hooks = append(hooks, catalog.Hook{Command: command})
		}
		var r hook.Runner
		if got := describe(run(t.Context(), &r, at(t), hook.Event{Name: c.event}, hooks...)); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.event, c.commands, got, c.want)
		}
		r.Close()
	}
}

func TestH1_Matchers(t *testing.T) {
	for matcher, want := range map[string]string{
		"": "Edit NotebookEdit Agent mcp__a__b", "*": "Edit NotebookEdit Agent mcp__a__b", "Edit": "Edit", "edit": "",
		"Edit | Task": "Edit Agent", "Write,Edit": "Edit", "Edit$": "Edit NotebookEdit", "mcp__.*": "mcp__a__b",
		"^(?!(Edit|mcp)).*": "NotebookEdit Agent", "(?<=x)y": "notice",
	} {
		var r hook.Runner
		var got []string
		for _, tool := range []string{"Edit", "NotebookEdit", "Agent", "mcp__a__b"} {
			due, notices := r.Due([]catalog.Hook{{Event: hook.PreToolUse, Matcher: matcher}}, "", &hook.Event{Name: hook.PreToolUse, Tool: tool})
			if due != nil {
				got = append(got, tool)
			} else if notices != nil {
				got = append(got, "notice")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q matches %q, want %q", matcher, got, want)
		}
	}
}

func TestH1_HooksRunSideBySideAndTwinsOnce(t *testing.T) {
	meet := func(mine, other string) catalog.Hook {
		return catalog.Hook{Command: fmt.Sprintf("echo %s | tee -a %[1]s; until [ -e %s ]; do sleep 0.01; done", mine, other)}
	}
	var r hook.Runner
	defer r.Close()
	s, e, once := at(t), hook.Event{Name: hook.UserPromptSubmit}, catalog.Hook{Command: "echo c", Once: true}
	for _, want := range []string{"a\n\nb\n\nc", "a\n\nb"} {
		if got := run(t.Context(), &r, s, e, meet("a", "b"), meet("b", "a"), meet("a", "b"), once).Context; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestH1_ArgumentsAndInputStayText(t *testing.T) {
	var r hook.Runner
	defer r.Close()
	s := at(t)
	out := run(t.Context(), &r, s, hook.Event{Name: hook.UserPromptSubmit}, catalog.Hook{Command: "echo", Args: []string{"$(touch x); ${CLAUDE_PROJECT_DIR}"}})
	if out.Context != "$(touch x); "+s.Cwd {
		t.Error(describe(out))
	}
	e := hook.Event{Name: hook.PreToolUse, Tool: "Bash", Input: json.RawMessage(`{"command": "a && b > c"}`)}
	if out := run(t.Context(), &r, s, e, catalog.Hook{Command: "! grep -q 'a && b > c' || exit 2"}); !out.Blocked {
		t.Error("a hook that greps its input did not find the command")
	}
}

func TestH1_AHookThatHangsOrFloodsIsBounded(t *testing.T) {
	var r hook.Runner
	defer r.Close()
	e := hook.Event{Name: hook.PreToolUse, Tool: "Write", Input: json.RawMessage(`"` + strings.Repeat("x", 1<<20) + `"`)}
	for _, block := range []bool{false, true} {
		out := run(t.Context(), &r, at(t), e, catalog.Hook{Command: "sleep 600", Timeout: 20 * time.Millisecond, BlockOnFailure: block})
		if out.Blocked != block || !strings.Contains(fmt.Sprint(out.Notices), "did not finish within 20ms") {
			t.Errorf("%+v", out)
		}
	}
	out := run(t.Context(), &r, at(t), e, catalog.Hook{Command: "yes | head -c 9000000 >&2; exit 2"})
	if !out.Blocked || len(out.Reason) > 10_100 || !strings.HasSuffix(out.Reason, "[cut at 10000 characters]") {
		t.Errorf("blocked: %t, with %d bytes", out.Blocked, len(out.Reason))
	}
}

func TestH1_AGuardThatWasCutShortAllowsNothing(t *testing.T) {
	var r hook.Runner
	s, e := at(t), hook.Event{Name: hook.PreToolUse}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if !run(ctx, &r, s, e, catalog.Hook{Command: "sleep 600"}).Blocked {
		t.Error("a cancelled hook let the call through")
	}
	r.Close()
	out := run(t.Context(), &r, s, e, catalog.Hook{Command: "touch ran"})
	if _, err := os.Stat(filepath.Join(s.Cwd, "ran")); err == nil || !out.Blocked {
		t.Errorf("after Close: ran %t, blocked %t", err == nil, out.Blocked)
	}
}

func TestH1_APluginsHookFindsItsDataFolder(t *testing.T) {
	var r hook.Runner
	defer r.Close()
	h := catalog.Hook{Command: `cd "$CLAUDE_PLUGIN_DATA" && echo there`, Env: []string{"CLAUDE_PLUGIN_DATA=" + t.TempDir() + "/data/kit"}}
	if got := describe(run(t.Context(), &r, at(t), hook.Event{Name: hook.SessionStart}, h)); got != "context=there" {
		t.Errorf("got %q", got)
	}
}
