//go:build unix

package rpc

import (
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

func TestW12_W13_W14_AnEditorReviewsCommentsAppliesMergesAndDiscards(t *testing.T) {
	worker := func(task string) scripted.Call {
		return scripted.Tool("Agent", object{"description": task, "prompt": task, "subagent_type": "worker"})
	}
	w := newWorld(t, delegating(func(r *scripted.Request) scripted.Reply {
		switch task := strings.Fields(r.FirstUserText())[0]; {
		case r.Step() == 0:
			return scripted.Use(scripted.Tool("Bash", object{"command": "echo first > " + task + "; echo extra > " + task + ".extra"}))
		case strings.Contains(r.LastUserText(), "1. kept:1\n> first\nAdd a second line.\n\n2. kept.extra\nFine."):
			return scripted.Use(scripted.Tool("Bash", object{"command": "echo second >> kept"}))
		}
		return scripted.Say("Done.")
	}, worker("kept"), worker("dropped")))
	w.env = append(w.env, "GIT_CONFIG_NOSYSTEM=1")
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = w.cwd, w.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
		return string(out)
	}
	w.write(t, "../home/.gitconfig", "[user]\nname = Person\nemail = person@example.com\n")
	git("init", "-q")
	git("commit", "-q", "--allow-empty", "-m", "Start")
	c := connect(t, w, `{"_meta":{"brood":{}}}`)
	root := c.newSession()
	c.must("session/set_mode", object{"sessionId": root, "modeId": "bypassPermissions"})
	list := func() gjson.Result { return c.must("_brood/worktree/list", object{"sessionId": root}).Get("worktrees") }
	equal(t, "the list", list().Raw, "[]")
	c.must("session/prompt", message(root, "Delegate"))
	c.await("method", "_brood/worktree/changed", "params.sessionId", root)

	ids := list()
	call := func(method, task string, more object) gjson.Result {
		params := object{"sessionId": root, "id": ids.Get(`#(task=="` + task + `").id`).String()}
		maps.Copy(params, more)
		return c.call("_brood/worktree/"+method, params)
	}
	review := func(task string) object {
		r := call("review", task, nil).Get("result")
		contains(t, "the diff", r.Get("diff").String(), "+first")
		return object{"reviewedCommit": r.Get("reviewedCommit").String(), "diffSha256": r.Get("diffSha256").String(), "paths": []string{task + ".extra"}}
	}
	equal(t, "the files", call("changes", "kept", nil).Get("result.files.#.path").Raw, `["kept","kept.extra"]`)
	equal(t, "the sides", call("read", "kept", object{"path": "kept"}).Get("result").Raw, `{"old":null,"new":"first\n"}`)

	stale := review("kept")
	equal(t, "a merge that names no review", call("integrate", "kept", nil).Get("error.data.reason").String(), "no_review")
	comments := []object{{"path": "kept", "line": 1, "text": "Add a second line."}, {"path": "kept.extra", "text": "Fine."}}
	equal(t, "the outcome", call("comment", "kept", object{"comments": comments}).Get("result.outcome").String(), "startedNewTurn")
	c.must("session/prompt", message(root, "Wait"))
	refusal := call("integrate", "kept", stale).Get("error.data")
	equal(t, "the refusal", refusal.Get("[reason,files]").Raw, `["stale_review",["kept"]]`)
	equal(t, "the merge", call("integrate", "kept", review("kept")).Get("result.commit").String()+"\n", git("rev-parse", "HEAD"))
	equal(t, "the merged file", git("show", "HEAD:kept"), "first\nsecond\n")

	equal(t, "the applied files", call("apply", "dropped", review("dropped")).Get("result.files.#.path").Raw, `["dropped.extra"]`)
	equal(t, "the status", git("status", "--porcelain"), "?? dropped.extra\n")
	contains(t, "another conversation's attempt", call("discard", "dropped", object{"sessionId": c.newSession()}).Get("error.message").String(), "not found")
	equal(t, "the discarded file", git("show", call("discard", "dropped", nil).Get("result.ref").String()+":dropped"), "first\n")
	equal(t, "the list", list().Raw, "[]")
}
