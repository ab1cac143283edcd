//go:build unix

package worktree

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestW6_TheCommitNeedsNoHookSignatureOrIdentity(t *testing.T) {
	r := newRepo(t)
	r.addFilter()
	write(r.home, ".gitconfig", "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[status]\nshowUntrackedFiles = no\n",
		".config/git/ignore", "global\n", "repo/.git/info/exclude", "excluded\n",
		"repo/.git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", "repo/.git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n")
	result := r.work("child", "b.txt", "<none>", "src", "-> elsewhere", "a.txt", "<none>", "a.txt/x", "x", "y.bin", "secret\n",
		"global", "g", "excluded", "e", "out.log", "l")
	equal(t, summary(result.Files), []string{"deleted a.txt", "added a.txt/x", "deleted b.txt", "added src", "deleted src/c.txt", "added y.bin"})
	equal(t, result.Ignored, []string{"excluded", "global", "out.log"})
	equal(t, r.git("log", "-1", "--format=%H %an %s", result.Branch), result.Commit+" Brood Task child")
	equal(t, r.git("cat-file", "blob", result.Branch+":y.bin"), "frperg")
	equal(t, r.gitIn(result.Path, "status", "--porcelain", "-uall"), "")
}

func TestW6_OnlyAnUnchangedWorktreeIsRemoved(t *testing.T) {
	r := newRepo(t)
	equal(t, r.work("child", "b.txt", "b\n").Kept, false)
	if _, has := r.m.Has("child"); has {
		t.Error("the worktree is still in the inventory")
	}
	r.commit("later", "l")
	l := r.begin(r.spec("child"))
	equal(t, []any{l.New, l.Path, read(l.Path, "later")}, []any{true, r.m.Path("child"), "l"})
	write(l.Path, "staged", "s")
	r.gitIn(l.Path, "add", "staged")
	write(l.Path, "staged", "<none>")
	equal(t, end(l).Kept, false)
	r.noTrace()

	equal(t, r.work("child", "findings.log", "ignored").Kept, true)
	l = r.begin(r.spec("child"))
	equal(t, []any{l.New, read(l.Path, "findings.log"), end(l).Kept}, []any{false, "ignored", true})
}

func TestW6_WhateverTheChildDidWithGitItsWorkIsOnItsBranch(t *testing.T) {
	for name, script := range map[string][]string{
		"committed":         {"add -A", "commit -qm mine"},
		"detached":          {"switch -q --detach", "add -A", "commit -qm mine"},
		"another branch":    {"switch -qc other"},
		"left its commits":  {"commit -q --allow-empty -m mine", "switch -q --detach HEAD~"},
		"orphan":            {"checkout -q --orphan other"},
		"unfinished merge":  {"commit -qam mine", "merge main"},
		"unfinished rebase": {"commit -qam mine", "rebase main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			l := r.begin(r.spec("child"))
			r.commit("b.txt", "parent\n")
			write(l.Path, "b.txt", "child\n")
			for _, command := range script {
				_, _ = r.try(l.Path, strings.Fields(command)...) // some stop at a conflict
			}
			write(l.Path, "b.txt", "final\n")
			before := r.git("rev-parse", l.Branch)
			equal(t, summary(end(l).Files), []string{"modified b.txt"})
			equal(t, r.git("show", l.Branch+":b.txt"), "final")
			r.git("merge-base", "--is-ancestor", before, l.Branch)
			contains(t, r.gitIn(l.Path, "status"), "On branch "+l.Branch+"\nnothing to commit")
			r.review("child")
			if strings.HasPrefix(name, "unfinished") {
				must(r.integrate("child"))
				equal(t, read(r.dir, "b.txt"), "final\n")
			}
		})
	}
}

func TestW6_TheCommitOutlastsAKilledGitAndARewrittenGitFile(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	l := r.begin(r.spec("child"))
	write(l.record.GitDir, "index.lock", "")
	write(l.Path, ".git", "gitdir: "+r.dir+"/.git\n", "new", "n")
	equal(t, summary(end(l).Files), []string{"added new"})
	equal(t, []string{r.git("rev-parse", "HEAD"), r.git("status", "--porcelain")}, []string{l.Base, ""})
}

func TestW6_W12_WorkThatNoCommitCanHoldIsKept(t *testing.T) {
	for name, work := range map[string]func(r *repo, path string){
		"lib": func(r *repo, path string) { write(path, "lib/stray", "in a submodule that was never initialised") },
		"own": func(r *repo, path string) { r.gitIn(path, "init", "-q", "own"); write(path, "own/x", "x") },
	} {
		r := newRepo(t)
		r.addSubmodule()
		l := r.begin(r.spec("child"))
		work(r, l.Path)
		result := end(l)
		equal(t, []any{result.Kept, result.Ignored}, []any{true, []string{name}})
		_, err := r.m.Review(t.Context(), "child", 1)
		refused(t, err, DirtyChild, name)
		_, err = r.m.Discard(t.Context(), "child")
		refused(t, err, DirtyChild, name)
	}
}

func TestW6_W12_ASubmodulesNewCommitsOutliveTheMerge(t *testing.T) {
	r := newRepo(t)
	r.addSubmodule()
	l := r.begin(r.spec("child"))
	r.gitIn(l.Path, "submodule", "-q", "update", "--init")
	r.gitIn(l.Path+"/lib", "commit", "-q", "--allow-empty", "-m", "only here")
	equal(t, summary(end(l).Files), []string{"modified lib"})
	r.review("child")
	contains(t, must(r.integrate("child")).Note, "kept")
	equal(t, r.gitIn(l.Path+"/lib", "log", "-1", "--format=%s"), "only here")
}

func TestW7_TheLimitHoldsAcrossProcessesAndEvictsNothing(t *testing.T) {
	r := newRepo(t)
	var wg sync.WaitGroup
	leases, errs := make([]*Lease, 6), make([]error, 6)
	for i := range leases {
		r.restart()
		m, s := r.m, r.spec(fmt.Sprint("c", i))
		s.Limit = 2
		wg.Go(func() { leases[i], errs[i] = m.Begin(t.Context(), s) })
	}
	wg.Wait()
	var kept []string
	for _, l := range leases {
		if l != nil {
			check(l.Wait(t.Context()))
			write(l.Path, "x", "x")
			kept = append(kept, end(l).Task)
		}
	}
	equal(t, len(kept), 2)
	for i, err := range errs {
		if leases[i] == nil {
			refused(t, err, LimitReached, kept...)
		}
	}
	s := r.spec("other")
	s.Conversation, s.Limit = "another", 2
	end(r.begin(s))
	equal(t, len(must(r.m.List(t.Context(), "conversation"))), 2)
}

func TestW8_TheListSurvivesARestartAndFollowsTheDisk(t *testing.T) {
	r := newRepo(t)
	for _, id := range []string{"ready", "reviewed", "dirty", "missing", "vanished", "unlinked"} {
		r.work(id, id, "12345")
	}
	l := r.begin(r.spec("running"))
	defer end(l)
	write(l.Path, "running", "12345")
	r.review("reviewed")
	write(r.m.Path("dirty"), "more", "m")
	write(r.m.dir, "missing", "<none>", "vanished", "<none>")
	r.git("worktree", "prune")
	r.git("branch", "-qD", must(r.m.load("vanished")).Branch)
	check(os.RemoveAll(must(r.m.load("unlinked")).GitDir))
	write(r.m.file(""), "future.json", `{"format": 2, "phase": 7}`)

	r.restart()
	check(r.m.Recover(t.Context()))
	list := must(r.m.List(t.Context(), ""))
	var rows []string
	for _, w := range list {
		rows = append(rows, fmt.Sprint(w.ID, " ", w.State, summary(w.Files)))
	}
	equal(t, rows, []string{
		"ready ready[added ready]", "reviewed reviewed[added reviewed]", "dirty dirty[added dirty added more]",
		"missing missing[added missing]", "unlinked dirty[]", "running running[added running]", "future missing[]",
	})
	contains(t, list[4].Problem, "no longer knows")
	contains(t, list[6].Problem, "newer Brood")
	equal(t, list[0].Bytes, len(tenLines+"b\nc\n12345"+read(r.dir, ".gitignore")+read(list[0].Path, ".git")))
	equal(t, r.gitIn(l.Path, "status", "--porcelain"), "?? running")

	again := r.begin(r.spec("missing"))
	equal(t, []any{again.New, read(again.Path, "missing"), end(again).Kept}, []any{false, "12345", true})
}

func TestW8_AFormat1RecordOpens(t *testing.T) {
	r := newRepo(t)
	r.git("worktree", "add", "-q", "-b", "brood-old", r.m.Path("old"))
	write(r.m.Path("old"), "unsaved", "work")
	write(r.m.file(""), "old.json", fmt.Sprintf(`{"format":1,"id":"old","conversation":"c","task":"Old task","path":%q,"branch":"brood-old",
		"base":%q,"parent":%q,"created":"2027-01-03T00:00:00Z","phase":"running","common":%q,"gitDir":%q}`,
		r.m.Path("old"), r.git("rev-parse", "HEAD"), r.dir, r.dir+"/.git", r.dir+"/.git/worktrees/old"))
	result := must(r.m.Settle(t.Context(), "old"))
	equal(t, []any{result.Task, summary(result.Files)}, []any{"Old task", []string{"added unsaved"}})
}

func TestW12_DiscardKeepsTheWorkUnderARef(t *testing.T) {
	r := newRepo(t)
	l := r.begin(r.spec("child"))
	write(l.Path, "new", "committed")
	_, err := r.m.Discard(t.Context(), "child")
	refused(t, err, InUse)
	end(l)
	write(l.Path, "later", "not committed", "cache.log/x", "x")
	check(os.Chmod(l.Path+"/cache.log", 0o500))
	d := must(r.m.Discard(t.Context(), "child"))
	r.noTrace()
	r.git("gc", "-q", "--prune=now")
	equal(t, []string{r.git("rev-parse", d.Ref), r.git("show", d.Ref+":new"), r.git("show", d.Ref+":later")}, []string{d.Commit, "committed", "not committed"})
}

func TestW12_DiscardSparesABranchThatThePersonIsOn(t *testing.T) {
	r := newRepo(t)
	result := r.work("child", "new", "n")
	r.git("worktree", "remove", result.Path)
	r.git("switch", "-q", result.Branch)
	must(r.m.Discard(t.Context(), "child"))
	equal(t, r.git("rev-parse", "HEAD"), result.Commit)
}
