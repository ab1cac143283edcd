//go:build unix

package session_test

import (
	"os"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

func TestW5_EveryToolSeesTheWorktree(t *testing.T) {
	c := newCheckout(t)
	hook := `[{"hooks": [{"type": "command", "command": "echo $PWD $(cat a.txt) >> $HOME/hooks"}]}]`
	c.configure(`{"hooks": {"SubagentStart": ` + hook + `, "SubagentStop": ` + hook + `}}`)
	c.write("a.txt", "the parent's\n")
	c.write("only-parent.txt", "one\n")
	c.settings.Mode = "acceptEdits"
	c.begin()
	c.queue("look", scripted.Tool("Read", input{"file_path": "a.txt"}))
	c.queue("look", scripted.Tool("Glob", input{"pattern": "*.txt"}))
	c.queue("look", scripted.Tool("Grep", input{"pattern": "one"}))
	c.queue("look", runningShell("git rev-parse --show-toplevel"))
	c.queue("look", scripted.Tool("Edit", input{"file_path": "a.txt", "old_string": "one", "new_string": "two"}))
	c.call(isolatedTask("look", false))
	_, path := c.child(1)
	results := c.results(1)
	for i, want := range []string{"one", "a.txt", "a.txt", path} {
		wantIn(t, results[i], want)
		wantNotIn(t, results[i], "parent")
	}
	wantSameText(t, fileText(c.home+"/hooks"), path+" one\n"+path+" two\n")
}

func TestW5_NoRouteLeadsToTheParentsCheckout(t *testing.T) {
	for name, depth := range map[string]int{"child": 1, "grandchild": 2} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			c.configure(`{"limits": {"depth": 2}}`)
			must(t, os.Symlink(c.dir, c.dir+"/home"))
			must(t, os.Symlink(c.dir+"/x", c.dir+"/dangling"))
			c.commitAll()
			c.begin()
			const up = "../../../project"
			routes := []scripted.Call{
				writingFile(c.dir+"/x", "x"), writingFile(up+"/x", "x"), writingFile("home/x", "x"), writingFile("dangling", "x"), writingFile(c.dir+"/.git/x", "x"),
				scripted.Tool("Edit", input{"file_path": c.dir + "/a.txt", "old_string": "one", "new_string": "x"}),
				runningShell("cd " + c.dir + " && touch x"), runningShell("(cd " + up + "; touch x)"), runningShell("cd home && touch x"),
				runningShell("echo x > " + c.dir + "/x"), runningShell("echo x >> home/a.txt"), runningShell("true 2> dangling"),
				runningShell("git -C " + c.dir + " commit --allow-empty -m x"), runningShell("git -C home rm -q a.txt"),
				runningShell("bash -c 'echo x > " + up + "/x'"),
			}
			c.queue("escape", scripted.Tool("Read", input{"file_path": c.dir + "/a.txt"}))
			c.queue("escape", routes...)
			first, head := isolatedTask("escape", false), c.git("rev-parse", "HEAD")
			if depth == 2 {
				c.queue("outer", first)
				first = isolatedTask("outer", false)
			}
			c.call(first)
			results := c.results(depth)
			wantSameText(t, len(results), 1+len(routes))
			for _, result := range results[1:] {
				wantIn(t, result, "parent's checkout")
			}
			wantSameText(t, []string{c.git("status", "--porcelain"), c.git("rev-parse", "HEAD"), fileText(c.dir + "/.git/x")}, []string{"", head, "<none>"})
		})
	}
}
