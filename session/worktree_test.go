//go:build unix

package session_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
	"github.com/brood/brood/worktree"
)

// A checkout is a world whose project is a repository. Each session does what
// the test has queued under the first word of its first message, then says "done".
type checkout struct {
	*world
	mu     sync.Mutex
	queued map[string][]func() scripted.Reply
}

func newCheckout(t testing.TB) *checkout {
	c := &checkout{queued: map[string][]func() scripted.Reply{}}
	c.world = newWorld(t, func(r *scripted.Request) scripted.Reply {
		name, next := strings.Fields(r.FirstUserText())[0], func() scripted.Reply { return scripted.Say("done") }
		c.mu.Lock()
		if steps := c.queued[name]; len(steps) > 0 {
			next, c.queued[name] = steps[0], steps[1:]
		}
		c.mu.Unlock()
		return next()
	})
	c.settings.Mode = "bypassPermissions"
	c.write(c.home+"/.gitconfig", "[user]\nname = Person\nemail = person@example.com\n")
	c.write("a.txt", "one\n")
	c.write(".gitignore", ".env\nnode_modules/\n")
	c.git("init", "-qb", "main")
	c.commitAll()
	return c
}

func (c *checkout) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Errorf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c *checkout) commitAll() {
	c.git("add", "-A")
	c.git("commit", "-qm", "change")
}

func (c *checkout) then(name string, step func() scripted.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queued[name] = append(c.queued[name], step)
}

func (c *checkout) queue(name string, calls ...scripted.Call) {
	c.then(name, func() scripted.Reply { return scripted.Use(calls...) })
}

// results returns the text of each tool result of session n.
func (c *checkout) results(n int) (texts []string) {
	view := c.Snapshot(0).Sessions[n]
	entries, err := c.Entries(view.ID, 0, view.Entries)
	must(c.t, err)
	for _, e := range entries {
		if e.Kind == transcript.Result {
			texts = append(texts, e.Blocks[0].Text)
		}
	}
	return texts
}

// call has the root make calls, and returns their results once all is quiet.
func (c *checkout) call(calls ...scripted.Call) string {
	c.t.Helper()
	before := len(c.results(0))
	c.queue("root", calls...)
	c.prompt("root")
	return strings.Join(c.results(0)[before:], "\n")
}

func (c *checkout) child(n int) (view session.View, path string) {
	view = c.Snapshot(0).Sessions[n]
	return view, filepath.Join(c.data, "worktrees", view.ID)
}

func (c *checkout) lastReport() string {
	reports := c.texts(0, transcript.Report)
	if len(reports) == 0 {
		c.t.Fatalf("there is no report; the results were %q", c.results(0))
	}
	return reports[len(reports)-1]
}

// integration reviews a task, and returns the call that would merge it.
func (c *checkout) integration(task string) scripted.Call {
	c.t.Helper()
	review := c.call(scripted.Tool("review_worktree", input{"task_id": task}))
	found := regexp.MustCompile(`reviewed_commit: (\w+)\ndiff_sha256: (\w+)`).FindStringSubmatch(review)
	if found == nil {
		c.t.Fatal(review)
	}
	return scripted.Tool("integrate_worktree", input{"task_id": task, "reviewed_commit": found[1], "diff_sha256": found[2]})
}

func isolatedTask(name string, background bool) scripted.Call {
	return scripted.Tool("Agent", input{"description": "Task " + name, "prompt": name, "subagent_type": "worker", "run_in_background": background})
}

func writingFile(path, content string) scripted.Call {
	return scripted.Tool("Write", input{"file_path": path, "content": content})
}

func runningShell(command string) scripted.Call {
	return scripted.Tool("Bash", input{"command": command})
}

func fileText(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return "<none>"
	}
	return string(data)
}

func wantSameText(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestW1_W6_W8_W9_W10_FromAgentFileToMerge(t *testing.T) {
	c := newCheckout(t)
	c.write(".claude/agents/fixer.md", "---\nname: fixer\ndescription: Fixes\nisolation: worktree\n---\nFix it.\n")
	c.commitAll()
	c.write("a.txt", "uncommitted\n")
	base := c.git("rev-parse", "HEAD")
	c.begin()
	proceed := make(chan struct{})
	c.queue("fix", runningShell("cat a.txt && echo two >> a.txt"))
	c.then("fix", func() scripted.Reply { <-proceed; return scripted.Say("fixed") })
	c.queue("root", scripted.Tool("Agent", input{"description": "Fix it", "prompt": "fix", "subagent_type": "fixer"}))
	<-c.send(c.ID(), "root").Done
	view, path := c.child(1)
	wantIn(t, c.results(0)[0], path, "branch brood-fix-it-", base, "uncommitted changes")
	wantIn(t, c.callOnly(scripted.Tool("review_worktree", input{"task_id": "sub-1"})), "in progress")
	close(proceed)
	c.quiet()
	wantIn(t, c.lastReport(), "Status: completed", view.Branch, "Changed: a.txt")
	wantSameText(t, []string{strings.TrimSpace(c.results(1)[0]), c.git("show", view.Branch+":a.txt"), fileText(c.dir + "/a.txt")}, []string{"one", "one\ntwo", "uncommitted\n"})

	c.restart()
	wantIn(t, c.call(scripted.Tool("list_worktrees", input{})), `sub-1 "Fix it"`, "ready", view.Branch, base[:12], "kB", "modified a.txt (+1 -0)")
	wantIn(t, c.call(scripted.Tool("integrate_worktree", input{"task_id": "sub-1", "reviewed_commit": base, "diff_sha256": "x"})), "not been reviewed")
	merge := c.integration("Fix it")
	wantIn(t, c.call(scripted.Tool("integrate_worktree", input{"task_id": "sub-1", "reviewed_commit": "", "diff_sha256": ""})), "missing")
	wantIn(t, c.call(merge), "Nothing was merged", "uncommitted changes: a.txt")
	c.git("checkout", "a.txt")
	wantIn(t, c.call(merge), "Merged into main")
	view, _ = c.child(1)
	wantSameText(t, []string{fileText(c.dir + "/a.txt"), view.Branch, fileText(path + "/a.txt")}, []string{"one\ntwo\n", "", "<none>"})

	c.queue("fix", runningShell("git rev-parse HEAD"))
	c.call(scripted.Tool("SendMessage", input{"to": "sub-1", "message": "once more"}))
	requests := c.requests("fix")
	wantIn(t, requests[len(requests)-2].LastUserText(), "earlier worktree is gone", c.git("rev-parse", "HEAD"))
	wantIn(t, c.results(1)[1], c.git("rev-parse", "HEAD"))
	wantIn(t, c.lastReport(), path, "Nothing changed, so it was removed")
	wantIn(t, c.call(scripted.Tool("list_worktrees", input{})), "no worktrees")
}

// callOnly is call for a conversation that does not come to rest.
func (c *checkout) callOnly(call scripted.Call) string {
	c.queue("root", call)
	<-c.send(c.ID(), "root").Done
	results := c.results(0)
	return results[len(results)-1]
}

func TestW3_W4_TheFirstRequestGoesOutWhileTheWorktreeIsFilled(t *testing.T) {
	c := newCheckout(t)
	c.write(".worktreeinclude", ".env\n")
	c.write(".env", "KEY=1\n")
	c.write("node_modules/dep.js", "dep\n")
	// The setup command cannot end before the model has been asked.
	c.configure(`{"worktree": {"symlinkDirectories": ["node_modules"],
		"setup": "until [ -e $HOME/asked ]; do sleep 0.01; done; echo set up from $BROOD_PARENT_DIR key=$ANTHROPIC_API_KEY. >> .env"}}`)
	c.client.Trust = true
	c.begin()
	c.then("look", func() scripted.Reply {
		c.write(c.home+"/asked", "")
		return scripted.Use(runningShell("cat .env node_modules/dep.js"), writingFile("node_modules/new.js", "new"), writingFile("b.txt", "b"))
	})
	wantIn(t, c.call(isolatedTask("look", false)), "Changed: b.txt.")
	wantIn(t, c.results(1)[0], "KEY=1\nset up from "+c.dir+" key=.\ndep")
	wantSameText(t, fileText(c.dir+"/node_modules/new.js"), "new")
}

func TestW3_WithNoWorktreeTheRunFailsAndTouchesNothing(t *testing.T) {
	for cause, setUp := range map[string]func(*checkout){
		"git init":     func(c *checkout) { must(t, os.RemoveAll(c.dir+"/.git")) },
		"first commit": func(c *checkout) { c.git("checkout", "-q", "--orphan", "new") },
		"Install git":  func(c *checkout) { c.env = append(c.env, "PATH=/nowhere") },
		"no such package": func(c *checkout) {
			c.client.Trust = true
			c.configure(`{"worktree": {"setup": "echo no such package; false"}}`)
		},
	} {
		c := newCheckout(t)
		setUp(c)
		c.begin()
		c.queue("edit", writingFile("b.txt", "b"))
		wantIn(t, c.call(isolatedTask("edit", false)), "Status: failed", "worktree could not be made", cause)
		view, path := c.child(1)
		wantSameText(t, []any{view.State, view.Branch, fileText(c.dir + "/b.txt"), fileText(path + "/b.txt")}, []any{session.Failed, "", "<none>", "<none>"})
	}
}

func TestW6_AStoppedOrInterruptedRunKeepsItsWork(t *testing.T) {
	for name, cut := range map[string]func(*checkout, string){
		"stopped":     func(c *checkout, id string) { must(c.t, c.Stop(id)) },
		"interrupted": func(c *checkout, _ string) { c.restart() },
	} {
		c := newCheckout(t)
		c.begin()
		working := make(chan struct{})
		c.queue("work", writingFile("half.txt", "half"))
		c.then("work", func() scripted.Reply { close(working); return scripted.Use(runningShell("tail -f a.txt")) })
		c.callOnly(isolatedTask("work", true))
		<-working
		view, _ := c.child(1)
		cut(c, view.ID)
		c.quiet()
		wantSameText(t, c.git("show", view.Branch+":half.txt"), "half")
		if name == "interrupted" {
			wantIn(t, c.lastReport(), "interrupted", "Changed: half.txt")
		}
	}
}

func TestW7_TheNextStartIsRefusedWithTheList(t *testing.T) {
	c := newCheckout(t)
	c.configure(`{"worktree": {"limit": 1}}`)
	c.begin()
	c.queue("first", writingFile("b.txt", "b"))
	c.call(isolatedTask("first", false))
	wantIn(t, c.call(isolatedTask("second", true)), "limit", "sub-1", "Task first")
	wantSameText(t, len(c.requests("second")), 0)
	wantIn(t, c.call(c.integration("sub-1")), "Merged")
	wantIn(t, c.call(isolatedTask("third", false)), "Status: completed")
}

func TestW9_TheModelPagesThroughALargeDiff(t *testing.T) {
	c := newCheckout(t)
	c.begin()
	c.queue("big", runningShell("seq 6000 > numbers"))
	c.call(isolatedTask("big", false), scripted.Tool("Agent", input{"description": "Plain", "prompt": "plain", "run_in_background": false}))
	review := func(task string, page int) string {
		return c.call(scripted.Tool("review_worktree", input{"task_id": task, "page": page}))
	}
	wantIn(t, review("sub-1", 1), "added numbers (+6000 -0)", "Page 1 of 2; call again with page 2", "\n+1\n")
	wantIn(t, review("sub-1", 2), "Page 2 of 2", "\n+6000\n")
	wantIn(t, review("sub-2", 1), "no worktree of its own")
}

func TestW10_TheModelsMergeNeedsApproval(t *testing.T) {
	for _, tc := range []struct {
		mode, allow, answer string
		merged              bool
	}{
		{"default", "", "allow_once", true}, {"acceptEdits", "", "reject_once", false},
		{"default", "integrate_worktree", "", true}, {"plan", "", "", false}, {"dontAsk", "", "", false},
	} {
		c := newCheckout(t)
		c.client.Allow = strings.Fields(tc.allow)
		c.begin()
		c.queue("edit", writingFile("b.txt", "b"))
		c.call(isolatedTask("edit", false))
		must(t, c.Configure(session.Settings{Mode: tc.mode}))
		c.queue("root", c.integration("sub-1"))
		c.send(c.ID(), "root")
		if tc.answer != "" {
			ask := c.asked()
			wantSameText(t, []string{ask.Tool, fileText(c.dir + "/b.txt")}, []string{"integrate_worktree", "<none>"})
			must(t, c.Answer(ask.ID, session.Answer{Option: tc.answer}))
		}
		c.quiet()
		if merged := fileText(c.dir+"/b.txt") == "b"; merged != tc.merged {
			t.Errorf("%+v: merged = %v", tc, merged)
		}
	}
}

func TestW10_W11_TenChildrenEditAtOnceWhileGitRunsInTheParent(t *testing.T) {
	const children = 10
	c := newCheckout(t)
	c.configure(`{"limits": {"lanes": 10}}`)
	c.begin()
	var started, person sync.WaitGroup
	var calls []scripted.Call
	started.Add(children)
	for i := range children {
		name := fmt.Sprint("child", i)
		c.queue(name, writingFile(name, name))
		c.then(name, func() scripted.Reply {
			started.Done()
			started.Wait()
			return scripted.Use(runningShell("git add -A && git commit -qm mine && echo more >> " + name))
		})
		calls = append(calls, isolatedTask(name, true))
	}
	stop, head := make(chan struct{}), c.git("rev-parse", "HEAD")
	person.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
				wantSameText(t, c.git("status", "--porcelain"), "")
				c.git([][]string{{"worktree", "list"}, {"worktree", "prune"}, {"log", "--all"}, {"repack", "-q"}}[i%4]...)
			}
		}
	})
	c.call(calls...)
	close(stop)
	person.Wait()
	wantSameText(t, c.git("rev-parse", "HEAD"), head)

	for i := range children {
		name := fmt.Sprint("child", i)
		merge := c.integration("Task " + name)
		wantSameText(t, fileText(c.dir+"/"+name), "<none>")
		wantIn(t, c.call(merge), "Merged into main")
		wantSameText(t, []string{fileText(c.dir + "/" + name), c.git("rev-parse", "HEAD^1"), c.git("log", "-1", "--format=%s", "HEAD^2")}, []string{name + "more\n", head, "Task " + name})
		head = c.git("rev-parse", "HEAD")
	}
	wantSameText(t, c.git("status", "--porcelain")+c.git("branch", "--list", "brood-*"), "")
	c.git("fsck", "--no-dangling")
}

func TestW12_W13_TheParentIsToldWhatThePersonDidAndIsNotWoken(t *testing.T) {
	c := newCheckout(t)
	c.begin()
	c.queue("edit", writingFile("b.txt", "b"), writingFile("c.txt", "c"))
	c.call(isolatedTask("edit", false))
	view, _ := c.child(1)
	w, err := c.Worktree(view.ID)
	must(t, err)
	review, err := w.Review(t.Context(), 1)
	must(t, err)
	before := len(c.requests("root"))
	_, err = w.Apply(t.Context(), worktree.Approval{Commit: review.Commit, Digest: review.Digest}, []string{"b.txt"})
	must(t, err)
	_, err = w.Discard(t.Context())
	must(t, err)
	wantSameText(t, []any{c.quiet().Sessions[1].Branch, len(c.requests("root"))}, []any{"", before})

	c.restart()
	c.prompt("root")
	wantIn(t, c.requests("root")[before].LastUserText(), "uncommitted: b.txt", "discarded it")
	wantSameText(t, c.Snapshot(0).Sessions[1].Branch, "")
}

func TestW8_ReadersHearOfEditsAndOfRemovalsElsewhere(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.begin()
	edit := make(chan struct{})
	c.then("work", func() scripted.Reply { <-edit; return scripted.Use(writingFile("b.txt", "b")) })
	c.queue("work", runningShell("tail -f a.txt"))
	c.queue("root", isolatedTask("work", true))
	c.send(c.ID(), "root")
	before := c.until("a worktree", func(s session.Snapshot) bool { return s.Worktrees > 0 }).Worktrees
	close(edit)
	c.until("news of the edit", func(s session.Snapshot) bool {
		list, err := c.Worktrees(t.Context())
		return err == nil && s.Worktrees > before && list[0].State == worktree.Running && len(list[0].Files) == 1
	})

	view, _ := c.child(1)
	must(t, c.Stop(view.ID))
	_, err := c.newEngine().Worktrees().Discard(t.Context(), view.ID)
	must(t, err)
	c.until("news of the removal", func(s session.Snapshot) bool { return s.Sessions[1].Branch == "" })
}

func TestH4_A12_AnIsolatedChildsSkillsSeeItsWorktreeAndItsMemoryOutlastsIt(t *testing.T) {
	c := newCheckout(t)
	c.settings.Mode, c.client.Headless = "default", true
	c.install("worker", "isolation: worktree", "memory: project")
	c.teach("where", "", "Work in ${CLAUDE_PROJECT_DIR}.")
	c.commitAll()
	notes := filepath.Join(c.dir, ".claude/agent-memory/worker/MEMORY.md")
	c.queue("ada", useSkill("where", ""), writingFile(notes, "Noted."))
	c.begin()
	c.call(isolatedTask("ada", false))

	_, worktree := c.child(1)
	results := strings.Join(c.results(1), "\n")
	wantIn(t, results, "Work in "+worktree+".")
	if text, _ := os.ReadFile(notes); string(text) != "Noted." {
		t.Errorf("the memory holds %q after:\n%s", text, results)
	}
}
