package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

func echo(r *scripted.Request) scripted.Reply {
	return scripted.Say(fmt.Sprintf("Reply %d to %s", r.Step(), r.LastUserText()))
}

func TestRunPrintsTheAnswerOnStdoutAndCardsOnStderr(t *testing.T) {
	out, progress := greeter(t).brood(0, "run", "--allowedTools", "Edit, Bash(sh greet.sh)", "Mend the greeting")
	if out != greetersAnswer+"\n" {
		t.Errorf("stdout is %q", out)
	}
	inOrder(t, progress, "[sub-3] Done: Fix greeting", "3 subagents", "tokens in", "% from cache", "$")
	if strings.Contains(progress, "Answer") || strings.Contains(progress, "\x1b") {
		t.Errorf("stderr is %q", progress)
	}
}

func TestK2_HeadlessWhateverWouldPromptIsDenied(t *testing.T) {
	u := greeter(t)
	u.brood(0, "run", "Mend the greeting")
	if text, _ := os.ReadFile(filepath.Join(u.cwd, "greet.sh")); string(text) != "echo helo, world\n" {
		t.Errorf("greet.sh is %q", text)
	}
	out, _ := u.brood(0, "run", "--permission-mode", "bypassPermissions", "--disallowedTools", "Grep Bash(sh *)", "Mend the greeting")
	if strings.Contains(out, "hello, world") {
		t.Errorf("a denied command ran: %s", out)
	}
}

func TestRunWritesJSON(t *testing.T) {
	out, _ := greeter(t).brood(0, "run", "-p", "--dangerously-skip-permissions", "--output-format", "json", "Mend the greeting")
	result := gjson.Parse(out)
	if !gjson.Valid(out) || result.Get("result").String() != greetersAnswer || result.Get("is_error").Bool() || result.Get("total_cost_usd").Float() <= 0 {
		t.Error(out)
	}

	out, _ = greeter(t).brood(0, "run", "--permission-mode", "bypassPermissions", "--output-format", "stream-json", "Mend the greeting")
	lines := gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(out), "\n", ",") + "]")
	call := lines.Get(`#(subtype=="task_started")#|2.tool_use_id`).String()
	inOrder(t, out, `"init"`, `"id":"`+call, `"task_started"`, `"name":"Edit"`, `"parent_tool_use_id":"`+call, `"task_notification"`, greetersAnswer)
	if last := lines.Get("@reverse.0"); last.Get("result").String() != greetersAnswer || last.Get("num_turns").Int() != lines.Get(`#(type=="result")#|#`).Int() {
		t.Errorf("there should be a result for each turn:\n%s", out)
	}
}

func TestRunSaysWhyItFailed(t *testing.T) {
	for _, c := range []struct {
		code int
		want string
		args []string
	}{
		{1, "ANTHROPIC_API_KEY", []string{"run", "Hello"}},
		{1, "no conversation", []string{"run", "--continue", "Hello"}},
		{1, "no conversation has the id", []string{"run", "--resume", "nope", "Hello"}},
		{1, "`brood agents` lists them", []string{"run", "--agent", "nobody", "Hello"}},
		{2, "--agents takes JSON", []string{"run", "--agents", "{", "Hello"}},
		{2, "--to needs", []string{"run", "--to", "sub-1", "Hello"}},
		{2, "goes after `brood run`", []string{"Explain this"}},
		{2, "bash, fish", []string{"completion", "bsh"}},
		{2, "brood worktree review ID", []string{"worktree", "review"}},
		{2, `"b" is one argument too many`, []string{"export", "a", "b"}},
		{2, "no prompt", []string{"run"}},
		{2, "stream-json", []string{"run", "--output-format", "xml", "Hello"}},
		{2, "acceptEdits", []string{"run", "--permission-mode", "yolo", "Hello"}},
		{2, "brackets", []string{"run", "--disallowedTools", "Bash(rm *", "Hello"}},
		{2, "unknown flag", []string{"run", "--nope"}},
		{2, "unknown command", []string{"nope"}},
	} {
		out, errs := newUser(t, nil).brood(c.code, c.args...)
		if inOrder(t, errs, "brood: ", c.want); out != "" {
			t.Errorf("%q printed %q", c.args, out)
		}
	}
	u := newUser(t, func(*scripted.Request) scripted.Reply { return scripted.Reply{Fault: &scripted.Fault{Status: 401}} })
	out, _ := u.brood(1, "run", "--output-format", "json", "Hello")
	inOrder(t, out, "ANTHROPIC_API_KEY", `"is_error":true`)
}

func TestL6_RunEndsWithItsOwnCodeAtTheSpendLimit(t *testing.T) {
	u := newUser(t, func(*scripted.Request) scripted.Reply {
		return scripted.Use(scripted.Tool("Glob", object{"pattern": "*"}))
	})
	u.write("../home/brood/settings.json", `{"limits": {"spendUSD": 0.01, "lane": 2}}`)
	_, errs := u.brood(exitHalted, "run", "Go on for ever")
	inOrder(t, errs, `unknown limit "lane"`, "brood: ", "$0.01")
}

func TestL4_RunEndsWithItsOwnCodeWhenAgentsKeepWakingEachOther(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		switch {
		case !r.HasTool("Agent") || len(r.LastResults()) > 0 && !strings.Contains(r.LastUserText(), "[Subagent"):
			return scripted.Say("Over to you.")
		case r.Step() == 0:
			return scripted.Use(scripted.Tool("Agent", object{"description": "Partner", "prompt": "Talk"}))
		}
		return scripted.Use(scripted.Tool("SendMessage", object{"to": "sub-1", "message": "Again"}))
	})
	_, errs := u.brood(exitHalted, "run", "Talk")
	inOrder(t, errs, "brood: ", "in a row")
}

func TestControlCharactersFromAModelNeverReachTheTerminal(t *testing.T) {
	const nasty = "\x1b]0;title\a\x1b[2J\u009b1m\r\u202e"
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		reply := scripted.Say("Text " + nasty)
		if r.HasTool("Agent") && r.Step() == 0 {
			reply.Calls = []scripted.Call{
				scripted.Tool("Agent", object{"description": nasty, "prompt": nasty}), scripted.Tool("Read", object{"file_path": nasty}),
			}
		}
		return reply
	})
	for _, args := range [][]string{{"run", nasty}, {"run", "--output-format", "stream-json", nasty}, {"list"}, {"list", "--json"}, {"export"}, {"export", "--json"}} {
		if out, errs := u.brood(0, args...); out == "" || strings.ContainsAny(out+errs, "\x1b\a\u009b\r\u202e") {
			t.Errorf("%q printed %q and %q", args, out, errs)
		}
	}
}

func TestConversationsAreContinuedListedExportedAndDeleted(t *testing.T) {
	u := newUser(t, echo)
	u.stdin = "\uFEFFfrom stdin\n"
	out, _ := u.brood(0, "run", "First", "-")
	inOrder(t, out, "Reply 0", "First", "\n\nfrom stdin")
	u.brood(0, "run", "Second")
	out, _ = u.brood(0, "run", "--continue", "Third")
	inOrder(t, out, "Reply 1", "Third")

	out, _ = u.brood(0, "list", "--json")
	second, first := gjson.Get(out, "0.id").String(), gjson.Get(out, "1.id").String()
	u.brood(0, "run", "--resume", first[:len(first)-1], "Fourth")
	out, _ = u.brood(0, "export")
	inOrder(t, out, "# First", first, "### You", "### Agent", "Reply 0", "Fourth", "Reply 1")
	out, _ = u.brood(0, "__complete", "export", "")
	inOrder(t, out, first, second)

	u.brood(1, "delete", first, "mistyped")
	u.brood(0, "delete", first)
	if out, _ = u.brood(0, "list"); strings.Contains(out, first) || !strings.Contains(out, second) {
		t.Error(out)
	}
}

func TestT7_RunWritesToAChildAndPrintsItsReply(t *testing.T) {
	u := greeter(t)
	u.brood(0, "run", "Mend the greeting")
	if out, _ := u.brood(0, "run", "--continue", "--to", "sub-1", "Say it again"); out != "Again: the sky is green\n" {
		t.Errorf("stdout is %q", out)
	}
	_, errs := u.brood(1, "run", "--continue", "--to", "sub-9", "Hello")
	inOrder(t, errs, `no subagent "sub-9"`, "sub-1  Read notes")
}

func TestBypassingPermissionsIsNotInheritedByALaterRun(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if r.Step()%2 == 1 {
			return scripted.Say("Done.")
		}
		return scripted.Use(scripted.Tool("Bash", object{"command": fmt.Sprint("touch made-", r.Step()/2)}))
	})
	u.brood(0, "run", "--permission-mode", "bypassPermissions", "One")
	u.brood(0, "run", "--continue", "--permission-mode", "bypassPermissions", "Two")
	u.brood(0, "run", "--continue", "Three")
	if out, _ := u.exec(0, "ls"); out != "README.md\nmade-0\nmade-1\n" {
		t.Errorf("the folder holds %q", out)
	}
}

func TestP5_TheLogHoldsNoKeyMessageOrFileContent(t *testing.T) {
	u := greeter(t)
	const key = "sk-not-a-real-key"
	u.env = append(u.env, "ANTHROPIC_API_KEY="+key)
	u.brood(0, "run", "--permission-mode", "bypassPermissions", "Mend the greeting with "+key)
	u.stdin = `{"id":0,"method":"initialize","params":{"protocolVersion":1}}` + "\n" + `{"id":1,"method":"session/new","params":{"cwd":"the greeting"}}` + "\n{the sky"
	u.brood(0, "serve")
	out, _ := u.brood(0, "log")
	inOrder(t, out, "brood 1.2.3", "stop=end_turn", "session/new", "-32602")
	for _, secret := range []string{key, "greeting", "the sky", "hello"} {
		if strings.Contains(out, secret) {
			t.Errorf("the log holds %q:\n%s", secret, out)
		}
	}
}

func TestTheDemoMergesARealFixAndLeavesNothingBehind(t *testing.T) {
	u := newUser(t, nil)
	scratch := t.TempDir()
	u.env = append(u.env, "TMPDIR="+scratch)
	out, progress := u.brood(0, "demo")
	inOrder(t, progress, "scripted", "Done: Reproduce", "Done: Fix", "review_worktree", "+  echo $(($1 * $2 / 100))", "integrate_worktree", "ok    50% off 1298")
	inOrder(t, out, "merged")
	left, _ := os.ReadDir(scratch)
	if _, err := os.Stat(u.home); len(left) > 0 || err == nil {
		t.Errorf("it left %v, or wrote to the home folder", left)
	}
}
