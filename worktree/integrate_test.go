//go:build unix

package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestW10_TheMergeIsThePersons(t *testing.T) {
	r := newRepo(t)
	write(r.home, "work", "[user]\nname = At Work\n")
	r.git("config", "includeIf.onbranch:main.path", r.home+"/work")
	result := r.work("child", "a.txt", "0\n"+tenLines, "src/c.txt", "<none>", "run", "#!/bin/sh\n")
	r.git("mv", "a.txt", "moved.txt")
	r.commit()
	old := r.git("rev-parse", "HEAD")
	write(r.dir, "untracked", "u")
	check(os.Chtimes(r.dir+"/src/c.txt", time.Time{}, time.Unix(1e9, 0)))

	done := must(r.m.Integrate(t.Context(), "child", r.review("child"), true))
	equal(t, r.git("log", "-1", "--format=%H %P %an %cn"), strings.Join([]string{done.Commit, old, result.Commit, "At Work At Work"}, " "))
	equal(t, []string{done.Into, done.Note, read(r.dir, "moved.txt"), r.git("status", "--porcelain")}, []string{"main", "", "0\n" + tenLines, "?? untracked"})
	equal(t, summary(done.Files), []string{"modified moved.txt", "added run", "deleted src/c.txt"})
	equal(t, r.git("rev-parse", "ORIG_HEAD", "main@{1}", "HEAD@{1}"), old+"\n"+old+"\n"+old)
	r.noTrace()
	r.git("fsck", "--no-dangling")
}

func TestW10_OtherKindsOfParent(t *testing.T) {
	for name, setUp := range map[string]func(*repo){
		"detached":    func(r *repo) { r.git("switch", "-q", "--detach") },
		"split index": func(r *repo) { r.git("config", "core.splitIndex", "true"); r.git("update-index", "--split-index") },
		"sparse":      func(r *repo) { r.git("sparse-checkout", "set", "--sparse-index", "other") },
		"SHA-256":     func(r *repo) { *r = *newRepo(r.t, "--object-format=sha256") },
		"linked":      func(r *repo) { r.git("worktree", "add", "-q", "../linked"); r.dir = r.home + "/linked" },
		"linked to a bare repository": func(r *repo) {
			r.clone("--bare")
			r.git("worktree", "add", "-q", "../linked", "main")
			r.dir = r.home + "/linked"
		},
		"a submodule": func(r *repo) { r.addSubmodule(); r.dir += "/lib" },
		"reftable": func(r *repo) {
			if _, err := r.try(r.dir, "refs", "migrate", "--ref-format=reftable"); err != nil {
				r.t.Skip("this git has no reftable")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			setUp(r)
			r.work("child", "b.txt", "changed\n", "src/c.txt", "changed\n")
			r.review("child")
			equal(t, must(r.integrate("child")).Commit, r.git("rev-parse", "HEAD"))
			equal(t, []string{read(r.dir, "b.txt"), r.git("show", "HEAD:src/c.txt"), r.git("status", "--porcelain")}, []string{"changed\n", "changed", ""})
			r.noTrace()
		})
	}
}

func TestW10_TheMergeIsSignedAndPassesTheHooks(t *testing.T) {
	r := newRepo(t)
	if exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", r.home+"/key").Run() != nil {
		t.Skip("ssh-keygen is not installed")
	}
	r.commit("hooks/pre-merge-commit", "#!/bin/sh\n(cat new; git diff --cached --name-only) > $HOME/saw\n",
		"hooks/commit-msg", "#!/bin/sh\necho Checked >> $1\n", "hooks/post-merge", "#!/bin/sh\ngit diff --name-only ORIG_HEAD > $HOME/after\n")
	for key, value := range map[string]string{"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": r.home + "/key", "core.hooksPath": "hooks"} {
		r.git("config", key, value)
	}
	r.work("child", "new", "content\n", "hooks/pre-merge-commit", "#!/bin/sh\necho the child's hook ran > $HOME/saw\n")
	r.review("child")
	must(r.integrate("child"))
	contains(t, r.git("cat-file", "commit", "HEAD"), "BEGIN SSH SIGNATURE", "Task child\nChecked")
	equal(t, read(r.home, "saw"), "content\nhooks/pre-merge-commit\nnew\n")
	equal(t, read(r.home, "after"), "hooks/pre-merge-commit\nnew\n")
	r.noTrace()
}

func TestW11_ARefusalLeavesTheParentAsItWas(t *testing.T) {
	inParent := func(files ...string) func(*repo, *Approval) {
		return func(r *repo, _ *Approval) { write(r.dir, files...) }
	}
	gits := func(commands ...string) func(*repo, *Approval) {
		return func(r *repo, _ *Approval) {
			for _, c := range commands {
				r.git(strings.Fields(c)...)
			}
		}
	}
	for name, c := range map[string]struct {
		reason Reason
		names  string
		setUp  func(*repo, *Approval)
	}{
		"no review": {NoReview, "", func(r *repo, _ *Approval) {
			must(r.m.Discard(r.t.Context(), "child"))
			r.work("child", "x", "x")
		}},
		"wrong digest":  {StaleReview, "", func(_ *repo, a *Approval) { a.Digest = strings.Repeat("0", 64) }},
		"wrong commit":  {StaleReview, "", func(r *repo, a *Approval) { a.Commit = r.git("rev-parse", "HEAD") }},
		"changed since": {StaleReview, "later", func(r *repo, _ *Approval) { r.work("child", "later", "l") }},
		"dirty child":   {DirtyChild, "later", func(r *repo, _ *Approval) { write(r.m.Path("child"), "later", "l") }},
		"running child": {InUse, "", func(r *repo, _ *Approval) {
			l := r.begin(r.spec("child"))
			r.t.Cleanup(func() { end(l) })
		}},
		"edited parent": {DirtyParent, "src/c.txt", inParent("src/c.txt", "edited")},
		"staged parent": {DirtyParent, "src/c.txt", gits("rm -q --cached src/c.txt")},
		"hidden edit": {DirtyParent, "b.txt", func(r *repo, _ *Approval) {
			r.git("update-index", "--assume-unchanged", "b.txt")
			write(r.dir, "b.txt", "hidden from status")
		}},
		"merge under way":   {ParentBusy, "MERGE_HEAD", gits("switch -qc side", "commit -q --allow-empty -m side", "switch -q main", "merge -q --no-ff --no-commit side")},
		"rebase under way":  {ParentBusy, "rebase-merge", inParent(".git/rebase-merge/onto", "")},
		"conflict":          {Conflict, "b.txt", func(r *repo, _ *Approval) { r.commit("b.txt", "parent\n") }},
		"untracked file":    {WouldOverwrite, "new/file", inParent("new/file", "mine")},
		"ignored file":      {WouldOverwrite, ".env", inParent(".env", "KEY=mine")},
		"file for a folder": {WouldOverwrite, "new", inParent("new", "mine")},
		"link for a folder": {WouldOverwrite, "new", inParent("new", "-> src")},
		"folder for a file": {WouldOverwrite, "z.bin/x.log", inParent("z.bin/x.log", "mine")},
		"index lock":        {Locked, "index.lock", inParent(".git/index.lock", "")},
		"branch lock":       {Locked, "main.lock", inParent(".git/refs/heads/main.lock", "")},
		"HEAD lock":         {Locked, "HEAD.lock", inParent(".git/HEAD.lock", "")},
		"hook says no":      {CommitRefused, "tests fail", inParent(".git/hooks/pre-merge-commit", "#!/bin/sh\necho tests fail; exit 1\n")},
		"signing fails":     {CommitRefused, "sign", gits("config commit.gpgSign true", "config gpg.program false")},
		"no identity":       {CommitRefused, "user.name", func(r *repo, _ *Approval) { write(r.home, ".gitconfig", "[user]\nuseConfigOnly = true\n") }},
		"rewritten base":    {Diverged, "", gits("commit -q --amend -m other")},
		"already merged":    {NothingToDo, "", func(r *repo, a *Approval) { r.git("merge", "-q", a.Commit) }},
		"filter fails halfway": {DirtyParent, "z.bin", func(r *repo, _ *Approval) {
			r.git("config", "filter.bad.smudge", "false")
			r.git("config", "filter.bad.clean", "cat")
			r.git("config", "filter.bad.required", "true")
			write(r.dir, ".git/info/attributes", "z.bin filter=bad\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			r.work("child", "a.txt", "<none>", "b.txt", "child\n", "new/file", "n", "z.bin", "z", "link", "-> b.txt", ".gitignore", "", ".env", "KEY=child")
			a := r.review("child")
			c.setUp(r, &a)
			before, child := r.state(), contents(r.m.Path("child"))
			_, err := r.m.Integrate(t.Context(), "child", a, true)
			refused(t, err, c.reason, c.names)
			same(t, r.state(), before)
			same(t, contents(r.m.Path("child")), child)
		})
	}
}

func TestW11_W12_WhatChangesDuringAHookIsNotLost(t *testing.T) {
	r := newRepo(t)
	path := r.work("child", "new", "child").Path
	r.review("child")
	during := func(script string) (Integration, error) {
		write(r.dir, ".git/hooks/commit-msg", "#!/bin/sh\n"+script+"\n")
		return r.integrate("child")
	}
	_, err := during("git commit -q --no-verify --allow-empty -m meanwhile")
	refused(t, err, ParentBusy)
	equal(t, r.git("log", "-1", "--format=%s"), "meanwhile")
	_, err = during("echo mine > new")
	refused(t, err, WouldOverwrite, "new")
	write(r.dir, "new", "<none>")
	contains(t, must(during("echo late > "+path+"/late")).Note, "kept")
	equal(t, []string{read(r.dir, "new"), read(path, "late")}, []string{"child", "late\n"})
}

func TestW11_IntegrationsFromManyProcessesRunOneAtATime(t *testing.T) {
	r := newRepo(t)
	stop := make(chan struct{})
	var person, children sync.WaitGroup
	person.Go(func() {
		for {
			for _, command := range []string{"status", "worktree prune", "worktree list", "pack-refs --all", "repack -dq"} {
				select {
				case <-stop:
					return
				default:
					_, _ = r.try(r.dir, strings.Fields(command)...) // it may meet a lock, as beside any other git
				}
			}
		}
	})
	for i := range 6 {
		r.restart()
		own, id := *r, fmt.Sprint("child", i)
		children.Go(func() {
			own.work(id, id, id)
			own.review(id)
			if _, err := own.integrate(id); err != nil {
				t.Error(err)
			}
			own.m.Close(t.Context())
		})
	}
	children.Wait()
	close(stop)
	person.Wait()
	equal(t, []string{r.git("rev-list", "--count", "--merges", "HEAD"), r.git("status", "--porcelain")}, []string{"6", ""})
	equal(t, len(strings.Fields(r.git("ls-files", "child*"))), 6)
	r.noTrace()
	r.git("fsck", "--no-dangling")
}

func TestW13_ChosenFilesAreAppliedBesideLocalEdits(t *testing.T) {
	r := newRepo(t)
	r.commit("old", "to be renamed\n")
	r.work("child", "a.txt", "0\n"+tenLines, "b.txt", "child\n", "old", "<none>", "new/name", "to be renamed\n", "run", "#!/bin/sh\n", "src/c.txt", "child\n", "taken", "child")
	_, err := r.m.Apply(t.Context(), "child", Approval{}, []string{"a.txt"}, true)
	refused(t, err, NoReview)
	a := r.review("child")
	r.commit("a.txt", tenLines+"11\n", "src/c.txt", "parent\n")
	write(r.dir, "b.txt", "local\n", "staged", "s", "taken", "mine")
	r.git("add", "staged")

	want := r.state()
	for path, reason := range map[string]Reason{"b.txt": DirtyParent, "src/c.txt": Conflict, "taken": WouldOverwrite, ".gitignore": Invalid} {
		_, err := r.m.Apply(t.Context(), "child", a, []string{"a.txt", path}, true)
		refused(t, err, reason, path)
		same(t, r.state(), want)
	}

	applied := must(r.m.Apply(t.Context(), "child", a, []string{"a.txt", "new/name", "run"}, true))
	equal(t, summary(applied), []string{"modified a.txt", "renamed new/name", "added run"})
	child := contents(r.m.Path("child"))
	want["a.txt"], want["new"], want["new/name"], want["run"] = child["a.txt"]+"11\n", child["new"], child["new/name"], child["run"]
	delete(want, "old")
	same(t, r.state(), want)
}

func TestW10_P3_TrustThatWasTakenBackSinceTheRunLetsNoHookRun(t *testing.T) {
	r := newRepo(t)
	r.work("child", "new", "n")
	write(r.dir, ".git/hooks/commit-msg", "#!/bin/sh\necho ran > "+r.home+"/ran\n")
	contains(t, must(r.m.Integrate(t.Context(), "child", r.review("child"), false)).Note, "not trusted", "commit-msg")
	equal(t, read(r.home, "ran"), "<none>")
}

func TestW10_P5_HooksAndFiltersDoNotGetTheKeysThatSettingsName(t *testing.T) {
	r := newRepo(t)
	r.m.env = append(r.m.env, "WORK_KEY=dummy", "OTHER=kept")
	r.m.Withhold("WORK_KEY")
	r.git("config", "filter.spy.clean", "echo $WORK_KEY/$OTHER > "+r.home+"/filtered; cat")
	r.work("child", ".gitattributes", "new filter=spy\n", "new", "n")
	equal(t, read(r.home, "filtered"), "/kept\n")
	write(r.dir, ".git/hooks/commit-msg", "#!/bin/sh\necho $WORK_KEY/$OTHER > "+r.home+"/seen\n")
	must(r.m.Integrate(t.Context(), "child", r.review("child"), true))
	equal(t, read(r.home, "seen"), "/kept\n")
}
