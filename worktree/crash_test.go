//go:build unix

package worktree

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestMain doubles as the process that is killed: it does a job and dies at the stage named.
func TestMain(m *testing.M) {
	job, stage, ok := strings.Cut(os.Getenv("DIE_IN"), " ")
	if !ok {
		os.Exit(m.Run())
	}
	ctx, home := context.Background(), os.Getenv("HOME")
	r := &repo{dir: filepath.Join(home, "repo"), m: New(filepath.Join(home, "data"), os.Environ())}
	r.m.reached = func(s string) {
		if s == stage {
			check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			select {}
		}
	}
	switch job {
	case "run":
		l := must(r.m.Begin(ctx, r.spec("child")))
		check(l.Wait(ctx))
		write(l.Path, "work", "work")
		r.m.reached("working")
		end(l)
	case "integrate":
		must(r.integrate("child"))
	case "apply":
		must(r.m.Apply(ctx, "child", Approval{}, []string{"a.txt", "b.txt", "new/file"}, true))
	case "discard":
		must(r.m.Discard(ctx, "child"))
	}
}

func (r *repo) dieIn(job, stage string) {
	r.t.Helper()
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append([]string{"DIE_IN=" + job + " " + stage}, r.env...)
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(err.Error(), "killed") {
		r.t.Fatalf("the process was not killed at %s: %v\n%s", stage, err, out)
	}
}

func each(t *testing.T, stages string, test func(r *repo, stage string)) {
	for stage := range strings.FieldsSeq(stages) {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			test(newRepo(t), stage)
		})
	}
}

func TestW3_AKilledCreationLeavesNothing(t *testing.T) {
	each(t, "reserved branched described registered unindexed filled provided", func(r *repo, stage string) {
		before := contents(r.dir)
		r.dieIn("run", stage)
		r.git("fsck", "--no-dangling")
		check(r.m.Recover(r.t.Context()))
		r.noTrace()
		same(r.t, contents(r.dir), before)
		equal(r.t, r.work("child", "x", "x").Kept, true)
	})
}

func TestW6_AKilledRunLosesNoWork(t *testing.T) {
	each(t, "working committed", func(r *repo, stage string) {
		r.dieIn("run", stage)
		result := must(r.m.Settle(r.t.Context(), "child"))
		equal(r.t, summary(result.Files), []string{"added work"})
		equal(r.t, r.git("show", result.Branch+":work"), "work")
	})
}

func (r *repo) reviewedWork() {
	r.work("child", "a.txt", "<none>", "b.txt", "child\n", "new/file", "n", "src", "-> new", "z.bin", "z")
	r.review("child")
}

func TestW11_AnIntegrationKilledBeforeTheRefMovesIsRolledBack(t *testing.T) {
	each(t, "journalled locked prepared saved written mid-update", func(r *repo, stage string) {
		r.reviewedWork()
		if stage == "mid-update" {
			// The filter of the last file kills Brood, git and the git that holds the branch's lock.
			write(r.home, "repo/.git/info/attributes", "z.bin filter=kill\n", "kill", "#!/bin/sh\n"+
				`[ -n "$DIE_IN" ] || exec cat; brood=$(ps -o ppid= -p $PPID); kill -STOP $brood; kill -KILL $(pgrep -P $brood) $brood`)
			r.git("config", "filter.kill.smudge", r.home+"/kill")
		}
		before := r.state()
		r.dieIn("integrate", stage)
		if stage == "mid-update" {
			equal(r.t, []any{read(r.dir, "b.txt"), read(r.dir, "z.bin"), exists(r.dir + "/.git/refs/heads/main.lock")}, []any{"child\n", "<none>", true})
		}
		check(r.m.Recover(r.t.Context()))
		same(r.t, r.state(), before)
		must(r.integrate("child"))
		r.noTrace()
	})
}

func TestW11_AnIntegrationKilledAfterTheRefMovesIsFinished(t *testing.T) {
	each(t, "moved indexed removing unregistered lock-deleted", func(r *repo, stage string) {
		r.reviewedWork()
		want := contents(r.m.Path("child"))
		if stage == "lock-deleted" {
			r.dieIn("integrate", "moved")
			write(r.dir, ".git/index.lock", "<none>")
		} else {
			r.dieIn("integrate", stage)
		}
		check(r.m.Recover(r.t.Context()))
		same(r.t, contents(r.dir), want)
		equal(r.t, []string{r.git("rev-list", "--count", "--merges", "HEAD"), r.git("status", "--porcelain")}, []string{"1", ""})
		r.noTrace()
	})
}

func TestW11_ARollbackSparesEditsMadeAfterTheCrash(t *testing.T) {
	r := newRepo(t)
	r.reviewedWork()
	r.dieIn("integrate", "written")
	write(r.dir, "b.txt", "child\nand mine\n")
	check(r.m.Recover(t.Context()))
	equal(t, []string{read(r.dir, "b.txt"), r.git("status", "--porcelain")}, []string{"child\nand mine\n", " M b.txt"})
}

func TestW11_TheNextIntegrationClearsUpAfterAKilledOne(t *testing.T) {
	r := newRepo(t)
	r.reviewedWork()
	r.work("other", "other", "o")
	r.review("other")
	r.dieIn("integrate", "written")
	must(r.integrate("other"))
	equal(t, []string{read(r.dir, "b.txt"), r.git("status", "--porcelain")}, []string{"b\n", ""})
	must(r.integrate("child"))
	r.noTrace()
}

func TestW13_AKilledApplyIsRolledBack(t *testing.T) {
	r := newRepo(t)
	r.reviewedWork()
	before := r.state()
	r.dieIn("apply", "written")
	check(r.m.Recover(t.Context()))
	same(t, r.state(), before)
}

func TestW12_AKilledDiscardKeepsTheWork(t *testing.T) {
	each(t, "removing unregistered", func(r *repo, stage string) {
		result := r.work("child", "x", "x")
		r.dieIn("discard", stage)
		check(r.m.Recover(r.t.Context()))
		r.noTrace()
		equal(r.t, r.git("rev-parse", "refs/brood/discarded/"+result.Branch), result.Commit)
	})
}

func TestW11_AKilledIntegrationIntoARunningChildIsNotCommittedAsItsWork(t *testing.T) {
	r := newRepo(t)
	outer := r.begin(r.spec("outer"))
	s := r.spec("child")
	s.Cwd = outer.Path
	l := r.begin(s)
	write(l.Path, "b.txt", "child\n")
	end(l)
	r.review("child")
	r.dieIn("integrate", "written")
	write(outer.Path, "own", "o")
	check(outer.lock.Close())
	check(r.m.Recover(t.Context()))
	equal(t, r.git("diff", "--name-only", "HEAD", outer.Branch), "own")
	must(r.integrate("child"))
}
