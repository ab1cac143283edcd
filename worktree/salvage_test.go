//go:build unix

package worktree

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// eachRemoval reviews the child that work made, removes it in each way, and gives verify the folder of what was salvaged.
func eachRemoval(t *testing.T, work func(*repo) *Lease, verify func(r *repo, salvaged string)) {
	each(t, "integrate discard crash", func(r *repo, how string) {
		l := work(r)
		end(l)
		r.review("child")
		salvaged := filepath.Join(r.m.dir, ".salvaged", l.Branch)
		switch how {
		case "integrate":
			contains(r.t, must(r.integrate("child")).Note, salvaged)
		case "discard":
			contains(r.t, must(r.m.Discard(r.t.Context(), "child")).Note, salvaged)
		case "crash":
			r.dieIn("integrate", "moved")
			check(r.m.Recover(r.t.Context()))
		}
		r.noTrace()
		verify(r, salvaged)
	})
}

func TestW12_IgnoredFilesThatTheChildMadeOutliveTheWorktree(t *testing.T) {
	eachRemoval(t, func(r *repo) *Lease {
		write(r.dir, ".git/info/exclude", "results/\ntarget/\n__pycache__/\n")
		l := r.begin(r.specWithExtras())
		write(l.Path, "new", "n", "src/findings.log", "found", ".env", "KEY=changed", "results/a/b", "measured",
			"target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n", "src/__pycache__/c.pyc", "")
		return l
	}, func(r *repo, salvaged string) {
		equal(r.t, []string{read(salvaged, "src/findings.log"), read(salvaged, ".env"), read(salvaged, "results/a/b")}, []string{"found", "KEY=changed", "measured"})
		unwanted := []string{"target", "src/__pycache__", "src/.env", "setup.log", "node_modules", "new"}
		equal(r.t, slices.DeleteFunc(unwanted, func(name string) bool { return gone(filepath.Join(salvaged, name)) }), []string{})
		equal(r.t, read(r.dir, ".env"), "KEY=1")
	})
}

func TestW12_ARepositoryThatTheChildCommittedOutlivesTheWorktree(t *testing.T) {
	eachRemoval(t, func(r *repo) *Lease {
		l := r.begin(r.spec("child"))
		r.gitIn(l.Path, "init", "-q", "own")
		r.gitIn(l.Path+"/own", "commit", "-q", "--allow-empty", "-m", "only here")
		r.gitIn(l.Path, "add", "-A")
		return l
	}, func(r *repo, salvaged string) {
		equal(r.t, r.gitIn(salvaged+"/own", "log", "--format=%s"), "only here")
	})
}

func TestW6_W12_ASubmodulesUnpushedCommitsOutliveTheWorktree(t *testing.T) {
	each(t, "checked-out on-a-branch none", func(r *repo, where string) {
		r.addSubmodule()
		l := r.begin(r.spec("child"))
		r.gitIn(l.Path, "submodule", "-q", "update", "--init")
		if where == "none" {
			equal(r.t, end(l).Kept, false)
			return
		}
		if where == "on-a-branch" {
			r.gitIn(l.Path+"/lib", "switch", "-qc", "fix")
		}
		r.gitIn(l.Path+"/lib", "commit", "-q", "--allow-empty", "-m", "only here")
		commit := r.gitIn(l.Path+"/lib", "rev-parse", "HEAD")
		if where == "on-a-branch" {
			r.gitIn(l.Path, "submodule", "-q", "update")
		}
		equal(r.t, end(l).Kept, true)
		salvaged := filepath.Join(r.m.dir, ".salvaged", l.Branch)
		contains(r.t, must(r.m.Discard(r.t.Context(), "child")).Note, salvaged, "lib.git")
		r.noTrace()
		contains(r.t, r.gitIn(salvaged+"/lib.git", "rev-list", "--all"), commit)
	})
}

func TestW6_W12_EditsThatGitWasToldToOverlookAreNotLost(t *testing.T) {
	each(t, "--assume-unchanged --skip-worktree", func(r *repo, flag string) {
		s := r.spec("child")
		s.Setup = func(_ context.Context, at Info, _ io.Writer) error {
			_, err := r.try(at.Path, "update-index", flag, "a.txt", "b.txt")
			return err
		}
		equal(r.t, end(r.begin(s)).Kept, false)
		l := r.begin(s)
		write(l.Path, "b.txt", "overlooked")
		equal(r.t, end(l).Ignored, []string{"b.txt"})
		must(r.m.Discard(r.t.Context(), "child"))
		equal(r.t, read(filepath.Join(r.m.dir, ".salvaged", l.Branch), "b.txt"), "overlooked")
	})
}

func TestW12_AWorktreeThatThePersonMovedIsTheirs(t *testing.T) {
	r := newRepo(t)
	result, moved := r.work("child", "new", "n"), r.home+"/moved"
	r.git("worktree", "move", result.Path, moved)
	write(moved, "staged", "s")
	r.gitIn(moved, "add", "staged")
	r.review("child")
	must(r.integrate("child"))
	equal(t, r.gitIn(moved, "status", "--porcelain", "--branch"), "## "+result.Branch+"\nA  staged")
}

func TestW12_AWorktreeStaysIfItsIgnoredFilesCannotBeSalvaged(t *testing.T) {
	r := newRepo(t)
	path := r.work("child", "new", "n", "findings.log", "found").Path
	check(os.WriteFile(filepath.Join(r.m.dir, ".salvaged"), nil, 0o600))
	r.review("child")
	contains(t, must(r.integrate("child")).Note, "kept")
	if _, err := r.m.Discard(t.Context(), "child"); err == nil {
		t.Error("the worktree was discarded")
	}
	equal(t, read(path, "findings.log"), "found")
}

func TestW6_W12_IgnoredFilesInsideASubmoduleAreNotLost(t *testing.T) {
	r := newRepo(t)
	r.addSubmodule()
	s := r.spec("child")
	s.Setup = func(_ context.Context, at Info, _ io.Writer) error {
		_, err := r.try(at.Path, "submodule", "-q", "update", "--init")
		write(at.Path, "lib/build.log", "provided")
		return err
	}
	equal(t, end(r.begin(s)).Kept, false)
	l := r.begin(s)
	write(l.Path, "lib/findings.log", "found")
	equal(t, end(l).Ignored, []string{"lib/findings.log"})
	must(r.m.Discard(t.Context(), "child"))
	salvaged := filepath.Join(r.m.dir, ".salvaged", l.Branch)
	equal(t, []string{read(salvaged, "lib/findings.log"), read(salvaged, "lib/build.log")}, []string{"found", "<none>"})
}
