package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A repo is a scratch repository with its own home, and a manager for it.
type repo struct {
	t         testing.TB
	dir, home string
	env       []string
	m         *Manager
}

const personsConfig = "[user]\nname = Person\nemail = person@example.com\n[init]\ndefaultBranch = main\n" +
	"[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[core]\nfsync = none\n"

func emptyRepo(t testing.TB, initArgs ...string) *repo {
	home := must(filepath.EvalSymlinks(t.TempDir()))
	r := &repo{t: t, dir: filepath.Join(home, "repo"), home: home}
	r.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
	write(home, ".gitconfig", personsConfig)
	r.gitIn(home, slices.Concat([]string{"init", "-q", "--template="}, initArgs, []string{"repo"})...)
	r.restart()
	return r
}

const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func newRepo(t testing.TB, initArgs ...string) *repo {
	r := emptyRepo(t, initArgs...)
	r.commit("a.txt", tenLines, "b.txt", "b\n", "src/c.txt", "c\n", ".gitignore", "*.log\n.env\nnode_modules/\n")
	return r
}

// restart replaces the manager, as a new process would.
func (r *repo) restart() {
	m := New(filepath.Join(r.home, "data"), r.env)
	r.t.Cleanup(func() { m.Close(context.Background()) })
	r.m = m
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (r *repo) try(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, r.env
	out, err := cmd.CombinedOutput()
	return strings.TrimRight(string(out), "\n"), err
}

func (r *repo) gitIn(dir string, args ...string) string {
	r.t.Helper()
	out, err := r.try(dir, args...)
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return out
}

func (r *repo) git(args ...string) string {
	r.t.Helper()
	return r.gitIn(r.dir, args...)
}

// write takes names and contents in turn. "-> x" makes a link, "#!" an executable, and "<none>" deletes.
func write(dir string, files ...string) {
	for pair := range slices.Chunk(files, 2) {
		name, content := filepath.Join(dir, pair[0]), pair[1]
		check(os.RemoveAll(name))
		if content == "<none>" {
			continue
		}
		check(os.MkdirAll(filepath.Dir(name), 0o777))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(os.Symlink(target, name))
		} else if strings.HasPrefix(content, "#!") {
			check(os.WriteFile(name, []byte(content), 0o777))
		} else {
			check(os.WriteFile(name, []byte(content), 0o666))
		}
	}
}

func read(dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return "<none>"
	}
	return string(data)
}

func (r *repo) commit(files ...string) {
	r.t.Helper()
	write(r.dir, files...)
	r.git("add", "-A")
	r.git("commit", "-qm", "change")
}

func (r *repo) spec(id string) Spec {
	return Spec{ID: id, Conversation: "conversation", Task: "Task " + id, Cwd: r.dir, Trusted: true}
}

func (r *repo) begin(s Spec) *Lease {
	r.t.Helper()
	l, err := r.m.Begin(context.Background(), s)
	if err == nil {
		err = l.Wait(context.Background())
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return l
}

// failedStart returns the reason why a worktree was not made, having seen that nothing is left of it.
func (r *repo) failedStart(s Spec) error {
	r.t.Helper()
	l, err := r.m.Begin(context.Background(), s)
	if err == nil {
		err = l.Wait(context.Background())
		end(l)
	}
	r.m.Close(context.Background())
	if _, has := r.m.Has(s.ID); has || exists(r.m.Path(s.ID)) {
		r.t.Errorf("the failed worktree is still there")
	}
	return err
}

func end(l *Lease) Result { return must(l.End(context.Background())) }

// work is one run that writes files.
func (r *repo) work(id string, files ...string) Result {
	r.t.Helper()
	l := r.begin(r.spec(id))
	write(l.Path, files...)
	return end(l)
}

func (r *repo) review(id string) Approval {
	v := must(r.m.Review(context.Background(), id, 1))
	return Approval{v.Commit, v.Digest}
}

func (r *repo) integrate(id string) (Integration, error) {
	return r.m.Integrate(context.Background(), id, Approval{}, true)
}

// contents returns the mode and bytes of all that is under dir, .git aside.
func contents(dir string) map[string]string {
	all := map[string]string{}
	check(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == dir:
			return err
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Name() != ".git":
			content, err := os.Readlink(name)
			if err != nil && d.Type().IsRegular() {
				content = string(must(os.ReadFile(name)))
			}
			all[name[len(dir)+1:]] = fmt.Sprint(must(d.Info()).Mode(), " ", content)
		}
		return nil
	}))
	return all
}

// state is the parent's files, the bytes of its index, its refs and the names in its git folder.
func (r *repo) state() map[string]string {
	all := contents(r.dir)
	all["<index>"], all["<HEAD>"] = read(r.dir, ".git/index"), read(r.dir, ".git/HEAD")
	all["<refs>"] = r.git("for-each-ref")
	all["<git folder>"] = fmt.Sprint(must(filepath.Glob(r.dir+"/.git/*")), must(filepath.Glob(r.dir+"/.git/refs/heads/*")))
	return all
}

func same(t testing.TB, got, want map[string]string) {
	t.Helper()
	names := maps.Clone(got)
	maps.Copy(names, want)
	for name := range names {
		if got[name] != want[name] {
			t.Errorf("%q is %.400q, want %.400q", name, got[name], want[name])
		}
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// refused checks the reason, that there is a remedy, and that the message names the files.
func refused(t testing.TB, err error, reason Reason, files ...string) {
	t.Helper()
	var r *Refusal
	if !errors.As(err, &r) || r.Reason != reason || r.Remedy == "" {
		t.Fatalf("got %v, want the refusal %s", err, reason)
	}
	contains(t, err.Error(), files...)
}

func summary(files []Change) (lines []string) {
	for _, c := range files {
		lines = append(lines, c.Status+" "+c.Path)
	}
	return lines
}

// noTrace checks that neither git nor the data folder has anything left of any worktree.
func (r *repo) noTrace() {
	r.t.Helper()
	r.m.Close(context.Background())
	equal(r.t, r.git("branch", "--list", "brood-*"), "")
	for _, pattern := range []string{
		r.dir + "/.git/worktrees/*", r.dir + "/.git/brood*", r.dir + "/.git/*.lock", r.dir + "/.git/refs/heads/*.lock",
		r.m.dir + "/[^.]*", r.m.file("[^.]*"), r.m.trash() + "/*",
	} {
		equal(r.t, must(filepath.Glob(pattern)), []string{})
	}
}
