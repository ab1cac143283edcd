//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

// isolating returns a user in a repository, whose prompt is a shell command for a worker to run.
func isolating(t *testing.T, lastWords func()) *user {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		task, _, _ := strings.Cut(r.FirstUserText(), "\n")
		switch {
		case r.Step() == 0 && r.HasTool("Agent"):
			return scripted.Use(scripted.Tool("Agent", object{"description": "Edit \x1b[2Jthings", "prompt": task, "subagent_type": "worker"}))
		case r.Step() == 0:
			return scripted.Use(scripted.Tool("Bash", object{"command": task}))
		case !r.HasTool("Agent"):
			lastWords()
		}
		return scripted.Say("Done.")
	})
	u.env = append(u.env, "GIT_CONFIG_NOSYSTEM=1")
	u.write("../home/.gitconfig", "[user]\nname = Person\nemail = person@example.com\n")
	u.exec(0, "sh", "-c", "git init -qb main && git add -A && git commit -qm Start")
	return u
}

func TestW8_W9_W10_W12_W13_WorktreesOnTheCommandLine(t *testing.T) {
	u := isolating(t, func() {})
	if out, _ := u.brood(0, "worktree", "list", "--json"); out != "[]\n" {
		t.Error(out)
	}
	_, progress := u.brood(0, "run", "--permission-mode", "bypassPermissions", "seq 9000 > numbers")
	u.brood(0, "run", "--permission-mode", "bypassPermissions", "echo b > b; echo c > c")
	out, _ := u.brood(0, "worktree", "list", "--json")
	first, second := gjson.Get(out, "0"), gjson.Get(out, "1")
	id := first.Get("id").String()
	inOrder(t, progress, "not merged", "brood worktree review "+id)
	conversations, _ := u.brood(0, "list", "--json")
	_, kept := u.brood(0, "delete", gjson.Get(conversations, "1.id").Str)
	inOrder(t, kept, id+" is kept")
	out, _ = u.brood(0, "worktree", "list")
	inOrder(t, out, id, "ready", "Edit ", first.Get("path").String(), first.Get("branch").String(), "added numbers (+9000 -0)")
	if strings.Contains(out, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", out)
	}

	for args, want := range map[string]string{"integrate " + id: "not been reviewed", "review sub-1": "Several", "discard nothing": "no worktree"} {
		_, errs := u.brood(1, append([]string{"worktree"}, strings.Fields(args)...)...)
		inOrder(t, errs, want)
	}
	u.brood(2, "worktree", "merge")
	u.stdin, _ = u.brood(0, "worktree", "review", id)
	inOrder(t, u.stdin, "reviewed_commit: ", "diff_sha256: ", "\n+1\n", "\n+9000\n")
	u.exec(0, "git", "apply", "--check")
	u.write(".git/hooks/pre-merge-commit", "#!/bin/sh\necho not today; exit 1\n")
	u.exec(0, "chmod", "+x", ".git/hooks/pre-merge-commit")
	_, errs := u.brood(1, "worktree", "integrate", "--trust", id)
	inOrder(t, errs, "not today")
	out, errs = u.brood(0, "worktree", "integrate", id)
	inOrder(t, errs+out, "not trusted", "pre-merge-commit", "Merged into main")

	u.brood(0, "worktree", "review", second.Get("branch").String())
	u.brood(0, "worktree", "apply", "sub-1", "c")
	out, _ = u.brood(0, "worktree", "discard", "--json", "sub-1")
	out, _ = u.exec(0, "sh", "-c", "git status --porcelain; git rev-list --count --merges HEAD; git show "+gjson.Get(out, "ref").String()+":b")
	if out != "?? c\n1\nb\n" {
		t.Error(out)
	}
	if left, _ := filepath.Glob(filepath.Join(u.home, "brood/worktrees/a*")); left != nil {
		t.Error(left)
	}
}

func TestW6_WorkOutlivesAKilledBrood(t *testing.T) {
	started, killed := make(chan *os.Process, 1), make(chan struct{})
	u := isolating(t, func() {
		_ = (<-started).Kill()
		<-killed
	})
	cmd := u.command(binary(t), "run", "--permission-mode", "bypassPermissions", "echo unsaved > work")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	started <- cmd.Process
	if cmd.Wait() == nil {
		t.Error("brood was not killed")
	}
	close(killed)
	out, _ := u.brood(0, "worktree", "review", "sub-1")
	inOrder(t, out, "added work", "+unsaved")
}
