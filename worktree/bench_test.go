package worktree

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/brood/brood/worktree/benchrepo"
)

func eachRepo(b *testing.B, bench func(b *testing.B, r *repo, ratio *benchrepo.Ratio, edit func(dir string))) {
	benchrepo.Each(b, func(b *testing.B, source benchrepo.Repo) {
		r := &repo{t: b, dir: source.Dir, home: b.TempDir(), env: source.Env}
		r.restart()
		files, round := source.Sources(), 0
		var ratio benchrepo.Ratio
		bench(b, r, &ratio, func(dir string) {
			round++
			for i := range 20 {
				name := files[i*len(files)/20]
				write(dir, name, read(dir, name)+fmt.Sprintln("// round", round))
			}
		})
		ratio.Report(b, "git")
		if _, has := r.m.Has("child"); has {
			must(r.m.Discard(b.Context(), "child"))
		}
	})
}

// BenchmarkCreate compares Begin and Wait with `git worktree add`.
func BenchmarkCreate(b *testing.B) {
	eachRepo(b, func(b *testing.B, r *repo, ratio *benchrepo.Ratio, _ func(string)) {
		// Nothing is deleted until the end: ext4 is slow to reuse inodes that were just freed.
		for i := 0; b.Loop(); i++ {
			id := fmt.Sprint("child", i)
			s := r.spec(id)
			s.Conversation = id
			benchrepo.Time(&ratio.Ours, func() {
				l := r.begin(s)
				b.Cleanup(func() { end(l) })
			})
			gits := filepath.Join(r.home, id)
			benchrepo.Time(&ratio.Theirs, func() { r.git("worktree", "add", "-q", "--detach", gits) })
			b.Cleanup(func() { r.git("worktree", "remove", "-f", gits) })
		}
	})
}

// BenchmarkEnd compares the end of a run that changed 20 files with one `git status` of them.
func BenchmarkEnd(b *testing.B) {
	eachRepo(b, func(b *testing.B, r *repo, ratio *benchrepo.Ratio, edit func(string)) {
		for b.Loop() {
			l := r.begin(r.spec("child"))
			edit(l.Path)
			benchrepo.Time(&ratio.Theirs, func() { r.gitIn(l.Path, "status") })
			benchrepo.Time(&ratio.Ours, func() { end(l) })
		}
	})
}

// BenchmarkReview compares a review of 20 files with `git status` and `git diff`.
func BenchmarkReview(b *testing.B) {
	eachRepo(b, func(b *testing.B, r *repo, ratio *benchrepo.Ratio, edit func(string)) {
		l := r.begin(r.spec("child"))
		edit(l.Path)
		end(l)
		for b.Loop() {
			benchrepo.Time(&ratio.Theirs, func() {
				r.gitIn(l.Path, "status")
				r.gitIn(l.Path, "diff", l.Base, "HEAD")
			})
			benchrepo.Time(&ratio.Ours, func() { r.review("child") })
		}
	})
}

// BenchmarkIntegrate compares an integration of 20 files with `git status` in both checkouts and `git merge`.
func BenchmarkIntegrate(b *testing.B) {
	eachRepo(b, func(b *testing.B, r *repo, ratio *benchrepo.Ratio, edit func(string)) {
		undo := func(base string) { r.git("reset", "-q", "--hard", base) }
		for b.Loop() {
			l := r.begin(r.spec("child"))
			edit(l.Path)
			end(l)
			r.review("child")
			benchrepo.Time(&ratio.Theirs, func() {
				r.gitIn(l.Path, "status")
				r.git("status")
				r.git("merge", "-q", "--no-ff", "--no-edit", l.Branch)
			})
			undo(l.Base)
			benchrepo.Time(&ratio.Ours, func() { must(r.integrate("child")) })
			undo(l.Base)
			r.m.Close(b.Context())
		}
	})
}
