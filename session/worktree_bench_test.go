//go:build unix

package session_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/worktree/benchrepo"
)

func benchCheckout(b *testing.B, repo benchrepo.Repo) *checkout {
	c := newCheckout(b)
	c.dir = repo.Dir
	c.configure(`{"worktree": {"limit": 1000}}`)
	c.begin()
	b.Cleanup(func() {
		manager := c.engine.Worktrees()
		for _, w := range manager.Kept() {
			_, err := manager.Discard(context.Background(), w.ID)
			must(b, err)
		}
		manager.Close(context.Background())
	})
	return c
}

// stamped queues a reply, and notes when its request came in.
func (c *checkout) stamped(name string, at *time.Time, reply scripted.Reply) {
	c.then(name, func() scripted.Reply {
		*at = time.Now()
		return reply
	})
}

// BenchmarkIsolatedStart compares the time from the Agent call to the child's first request, with a worktree and without (W3).
func BenchmarkIsolatedStart(b *testing.B) {
	benchrepo.Each(b, func(b *testing.B, repo benchrepo.Repo) {
		c := benchCheckout(b, repo)
		start := func(call scripted.Call) time.Duration {
			var called, asked time.Time
			c.stamped("root", &called, scripted.Use(call))
			c.stamped("child", &asked, scripted.Say("done"))
			c.prompt("root")
			c.engine.Worktrees().Close(b.Context())
			return asked.Sub(called)
		}
		var ratio benchrepo.Ratio
		for b.Loop() {
			ratio.Theirs = append(ratio.Theirs, start(scripted.Tool("Agent", input{"description": "Plain", "prompt": "child", "run_in_background": false})))
			ratio.Ours = append(ratio.Ours, start(isolatedTask("child", false)))
		}
		ratio.Report(b, "plain")
	})
}

// BenchmarkIsolatedReport compares the time from the child's last reply to the parent's request that holds the report with one `git status`.
func BenchmarkIsolatedReport(b *testing.B) {
	benchrepo.Each(b, func(b *testing.B, repo benchrepo.Repo) {
		sources := repo.Sources()
		for _, changed := range []int{0, 1, 20} {
			b.Run(fmt.Sprint(changed, "-files"), func(b *testing.B) {
				c, edit := benchCheckout(b, repo), "true"
				for i := range changed {
					edit += "; echo $RANDOM >> " + sources[i*len(sources)/changed]
				}
				var ratio benchrepo.Ratio
				for n := 1; b.Loop(); n++ {
					var answered, reported time.Time
					c.queue("child", runningShell(edit))
					c.then("child", func() scripted.Reply {
						_, path := c.child(n)
						for range 2 { // the first would pay for whatever the fill left to do
							answered = time.Now()
							repo.Git(path, "status")
						}
						ratio.Theirs, answered = append(ratio.Theirs, time.Since(answered)), time.Now()
						return scripted.Say("done")
					})
					c.queue("root", isolatedTask("child", false))
					c.stamped("root", &reported, scripted.Say("done"))
					c.prompt("root")
					ratio.Ours = append(ratio.Ours, reported.Sub(answered))
					c.engine.Worktrees().Close(b.Context())
				}
				ratio.Report(b, "git")
			})
		}
	})
}
