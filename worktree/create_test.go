//go:build unix

package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// equalsGits makes a worktree and has git judge it. It returns whether the files were copied, not written by git.
func (r *repo) equalsGits() (copied bool) {
	r.t.Helper()
	r.m.reached = func(stage string) { copied = copied || stage == "copied" }
	before := contents(r.dir)
	l := r.begin(r.spec("child"))
	gits := filepath.Join(r.home, "gits")
	r.git("worktree", "add", "-q", "--detach", gits)
	same(r.t, contents(l.Path), contents(gits))
	equal(r.t, r.gitIn(l.Path, "ls-files", "--stage", "-t"), r.gitIn(gits, "ls-files", "--stage", "-t"))
	equal(r.t, r.gitIn(l.Path, "status", "--porcelain"), "")
	equal(r.t, r.gitIn(l.Path, "write-tree"), r.git("rev-parse", "HEAD^{tree}"))
	r.gitIn(l.Path, "fsck", "--no-dangling")
	contains(r.t, r.git("worktree", "list", "--porcelain"), "worktree "+l.Path+"\nHEAD "+l.Base+"\nbranch refs/heads/"+l.Branch)
	same(r.t, contents(r.dir), before)

	write(l.Path, "new.txt", "new\n")
	equal(r.t, summary(end(l).Files), []string{"added new.txt"})
	return copied
}

// clone makes the repository a clone of what it was.
func (r *repo) clone(args ...string) {
	from := r.dir
	r.dir = filepath.Join(r.home, "clone")
	r.gitIn(r.home, append(append([]string{"clone", "-q"}, args...), "file://"+from, r.dir)...)
}

// history makes packs with chains of deltas, and leaves the parent with nothing to copy from.
func (r *repo) history(repack ...string) {
	for i := range 4 {
		r.commit("long.txt", strings.Repeat(tenLines, 90-i)+fmt.Sprint(i), "src/long.txt", strings.Repeat(tenLines, 80-i))
	}
	r.git(repack...)
	write(r.dir, "long.txt", "edited", "src", "<none>")
}

func (r *repo) addSubmodule() {
	r.gitIn(r.home, "clone", "-q", r.dir, "library")
	r.git("submodule", "add", "-q", filepath.Join(r.home, "library"), "lib")
	r.git("commit", "-qm", "submodule")
}

func (r *repo) addFilter() {
	r.git("config", "filter.rot.clean", "tr a-zA-Z n-za-mN-ZA-M")
	r.git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
	r.commit(".gitattributes", "*.bin filter=rot\n", "x.bin", "secret\n")
}

func TestW2_TheWorktreeEqualsGits(t *testing.T) {
	setting := func(key, value string) func(*repo) {
		return func(r *repo) {
			r.commit(".gitattributes", "*.txt text\n", "link", "-> a.txt", "run", "#!/bin/sh\n")
			r.git("config", key, value)
			r.git("update-index", "--force-write-index")
		}
	}
	for name, c := range map[string]struct {
		byGit bool
		setUp func(*repo)
	}{
		"odd names": {setUp: func(r *repo) {
			r.commit("a b/ c ", "1", `"q'`, "2", "new\nline/x\ty", "3", "naïve/日本語", "4", "-dash", "5", ":(glob)*", "6", "\xff\xfe", "7", "a.txt.d/x", "", "a-b", "")
		}},
		"backslash in a name": {true, func(r *repo) { r.commit(`back\slash`, "1") }},
		"links and exec bits": {setUp: func(r *repo) {
			r.commit("relative", "-> src/c.txt", "absolute", "-> /nowhere/x", "folder", "-> src", "run", "#!/bin/sh\n")
		}},
		"linked worktree as the parent": {setUp: func(r *repo) {
			r.git("worktree", "add", "-q", "../linked")
			r.dir = filepath.Join(r.home, "linked")
			r.commit("only-here", "1")
		}},
		"dirty parent": {setUp: func(r *repo) {
			r.commit("pipe", "p", "mode", "m")
			write(r.dir, "a.txt", strings.ToUpper("x"+tenLines[1:]), "b.txt", "-> a.txt", "src", "file", "untracked", "u", ".env", "e", "pipe", "<none>")
			check(syscall.Mkfifo(r.dir+"/pipe", 0o600))
			check(os.Chmod(r.dir+"/mode", 0o700))
		}},
		"detached HEAD":  {setUp: func(r *repo) { r.git("switch", "-q", "--detach") }},
		"autocrlf":       {true, setting("core.autocrlf", "true")},
		"autocrlf=input": {false, setting("core.autocrlf", "input")},
		"core.eol":       {false, setting("core.eol", "crlf")},
		"eol, ident and encoding": {setUp: func(r *repo) {
			r.commit(".gitattributes", "[attr]dos text eol=crlf\n*.bat dos\nid ident\nwide working-tree-encoding=UTF-16LE\n",
				"src/.gitattributes", "c.txt eol=crlf\n", "x.bat", "a\nb\n", "id", "$Id$\n", "wide", "a\x00\n\x00")
		}},
		"attributes outside the tree": {setUp: func(r *repo) {
			write(r.home, ".config/git/attributes", "a.txt eol=crlf\n", "repo/.git/info/attributes", "b.txt eol=crlf\n")
		}},
		"CRLF only in the parent's copy": {setUp: func(r *repo) {
			r.commit(".gitattributes", "* text=auto\n", "dos", "a\r\nb\r\n")
		}},
		"filter": {false, (*repo).addFilter},
		"LFS": {setUp: func(r *repo) {
			if _, err := r.try(r.dir, "lfs", "install", "--local"); err != nil {
				r.t.Skip("git-lfs is not installed")
			}
			r.commit(".gitattributes", "*.bin filter=lfs -text\n", "x.bin", "large\x00content")
		}},
		"fileMode=false": {false, setting("core.fileMode", "false")},
		"symlinks=false": {true, setting("core.symlinks", "false")},
		"assume-unchanged": {setUp: func(r *repo) {
			r.git("update-index", "--assume-unchanged", "b.txt")
			write(r.dir, "b.txt", "x\n")
		}},
		"submodule": {setUp: func(r *repo) {
			r.addSubmodule()
			write(r.dir, "lib/a.txt", "dirty")
		}},
		"submodule as the parent": {setUp: func(r *repo) {
			r.addSubmodule()
			r.dir += "/lib"
		}},
		"global ignore and info/exclude": {setUp: func(r *repo) {
			write(r.home, ".config/git/ignore", "a.txt\n", "repo/.git/info/exclude", "b.txt\n")
		}},
		"includeIf on the new branch": {true, func(r *repo) {
			write(r.home, "dos", "[core]\nautocrlf = true\n")
			r.git("config", "includeIf.gitdir:**/worktrees/**.path", r.home+"/dos")
		}},
		"locks, hooks and signing": {setUp: func(r *repo) {
			r.git("config", "commit.gpgSign", "true")
			write(r.dir, ".git/index.lock", "", ".git/refs/heads/main.lock", "", ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
		}},
		"packs from git maintenance": {setUp: func(r *repo) {
			r.history("maintenance", "run", "--task=loose-objects")
			r.git("prune-packed")
		}},
		"offset deltas and packed refs": {setUp: func(r *repo) { r.history("gc", "-q", "--aggressive") }},
		"named deltas":                  {setUp: func(r *repo) { r.history("-c", "repack.useDeltaBaseOffset=false", "repack", "-adfq") }},
		"multi-pack-index":              {setUp: func(r *repo) { r.history("repack", "-adq", "--write-midx") }},
		"old pack index":                {true, func(r *repo) { r.history("-c", "pack.indexVersion=1", "repack", "-adq") }},
		"large offsets in the pack index": {setUp: func(r *repo) {
			r.history("repack", "-adq")
			pack := must(filepath.Glob(r.dir + "/.git/objects/pack/*.pack"))[0]
			check(os.Remove(strings.TrimSuffix(pack, "pack") + "idx"))
			r.git("index-pack", "--index-version=2,100", pack)
		}},
		"-diff":           {setUp: func(r *repo) { r.commit(".gitattributes", "a.txt -diff\n") }},
		"sparse checkout": {true, func(r *repo) { r.git("sparse-checkout", "set", "other") }},
		"sparse index":    {true, func(r *repo) { r.git("sparse-checkout", "set", "--sparse-index", "other") }},
		"sparse by hand": {true, func(r *repo) {
			write(r.dir, ".git/info/sparse-checkout", "/a.txt\n")
			r.git("config", "core.sparseCheckout", "true")
			r.git("read-tree", "-mu", "HEAD")
		}},
		"worktreeConfig": {true, func(r *repo) {
			r.git("config", "extensions.worktreeConfig", "true")
			r.git("config", "--worktree", "core.autocrlf", "true")
		}},
		"relativeWorktrees": {setUp: func(r *repo) {
			if _, err := r.try(r.dir, "worktree", "add", "-q", "--relative-paths", "../linked"); err != nil {
				r.t.Skip("this git has no relative worktrees")
			}
			r.dir = filepath.Join(r.home, "linked")
		}},
		"reftable": {setUp: func(r *repo) {
			if _, err := r.try(r.dir, "refs", "migrate", "--ref-format=reftable"); err != nil {
				r.t.Skip("this git has no reftable")
			}
		}},
		"SHA-256":          {true, func(r *repo) { *r = *newRepo(r.t, "--object-format=sha256") }},
		"split index":      {false, setting("core.splitIndex", "true")},
		"manyFiles":        {false, setting("feature.manyFiles", "true")},
		"index v4":         {setUp: func(r *repo) { r.git("update-index", "--index-version=4", "--untracked-cache") }},
		"fsmonitor":        {false, setting("core.fsmonitor", "/bin/false")},
		"sharedRepository": {false, setting("core.sharedRepository", "group")},
		"partial clone": {true, func(r *repo) {
			r.git("config", "uploadpack.allowFilter", "true")
			r.clone("--filter=blob:none", "--no-checkout")
		}},
		"alternates": {true, func(r *repo) { r.clone("--reference", r.dir) }},
		"shallow":    {setUp: func(r *repo) { r.commit("d", "d"); r.clone("--depth=1") }},
		"gc between worktrees": {setUp: func(r *repo) {
			r.work("first", "x", "x")
			r.history("gc", "-q", "--prune=now")
		}},
		"empty commit":          {true, func(r *repo) { r.git("rm", "-rq", "."); r.git("commit", "-qm", "empty") }},
		"a branch named brood":  {setUp: func(r *repo) { r.git("branch", "brood") }},
		"a large blob to fetch": {setUp: func(r *repo) { r.commit("big", strings.Repeat("x", 17<<20)); write(r.dir, "big", "<none>") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t)
			c.setUp(r)
			if copied := r.equalsGits(); copied == c.byGit {
				t.Errorf("copied = %v", copied)
			}
		})
	}
}

func randomFiles(random *rand.Rand, dir string, n int) {
	names := []string{"a", "a.b", "a-b", "a0", "B", "x y", "é", "q\"", "n\nl", "z.dos"}
	for range n {
		var parts []string
		for range 1 + random.IntN(4) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		path := strings.Join(parts, "/")
		if file := blocker(dir, path); file != "" {
			write(dir, file, "<none>")
		}
		kinds := []string{"", "<none>", "-> " + parts[0], "#!/bin/sh\n", "a\nb\n", "b\na\n", "\x00\x01", strings.Repeat("line\n", random.IntN(80_000))}
		write(dir, path, kinds[random.IntN(len(kinds))])
	}
}

func TestW2_W6_W10_RandomTreesAndDirtyParents(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, random := newRepo(t), rand.New(rand.NewPCG(seed, 0))
			randomFiles(random, r.dir, 50)
			r.commit(".gitattributes", "*.dos eol=crlf\n")
			if seed%2 == 0 {
				r.git("gc", "-q")
			}
			randomFiles(random, r.dir, 25)
			if !r.equalsGits() {
				t.Error("the files were not copied")
			}

			r.git("reset", "-q", "--hard")
			r.git("clean", "-fdq")
			l := r.begin(r.spec("child"))
			randomFiles(random, l.Path, 25)
			tip := end(l).Commit
			equal(t, r.gitIn(l.Path, "status", "--porcelain"), "")
			r.review("child")
			must(r.integrate("child"))
			equal(t, r.git("diff", "--stat", tip), "")
			equal(t, r.git("status", "--porcelain"), "")
		})
	}
}

func TestW2_ATreeCannotWriteOutsideTheWorktree(t *testing.T) {
	for _, name := range []string{"..", ".git", ".GIT", "git~1"} {
		r := newRepo(t)
		g := r.m.git(r.dir, "")
		tree := must(g.input(fmt.Sprintf("040000 tree %s\t%s\n", r.git("rev-parse", "HEAD:src"), name)).line(t.Context(), "mktree"))
		r.git("update-ref", "HEAD", r.git("commit-tree", "-m", "bad", tree))
		contains(t, fmt.Sprint(r.failedStart(r.spec("child"))), "invalid path")
		equal(t, read(r.m.dir, "c.txt"), "<none>")
		r.noTrace()
	}
}

func TestW2_TheIndexIsTrustedYetSeesAnImmediateEdit(t *testing.T) {
	r := newRepo(t)
	l := r.begin(r.spec("child"))
	// diff-files reads no content, so it lists every file whose recorded times are off.
	equal(t, r.gitIn(l.Path, "diff-files", "--name-only"), "")
	if age := time.Since(must(os.Stat(l.Path + "/b.txt")).ModTime()); age < time.Second {
		t.Errorf("the file is %v old, so git would read it again", age)
	}
	check(os.WriteFile(l.Path+"/b.txt", []byte("x\n"), 0))
	equal(t, summary(end(l).Files), []string{"modified b.txt"})
}

func TestW1_TheWorktreeStartsFromTheParentsHead(t *testing.T) {
	r := newRepo(t)
	s := r.spec("child")
	s.Cwd, s.Task = r.dir+"/src", "Fix the parser: ünïcode & more"
	l := r.begin(s)
	equal(t, []any{l.New, l.Path, l.Cwd, l.Base}, []any{true, r.m.Path("child"), r.m.Path("child") + "/src", r.git("rev-parse", "HEAD")})
	contains(t, l.Branch, "brood-fix-the-parser-")
	equal(t, l.ParentDirty(t.Context()), false)
	write(r.dir, "untracked", "x")
	equal(t, l.ParentDirty(t.Context()), true)
	end(l)
}

func TestW1_ADirtySubmoduleMakesADirtyParent(t *testing.T) {
	r := newRepo(t)
	r.addSubmodule()
	write(r.dir, "lib/a.txt", "dirty")
	l := r.begin(r.spec("child"))
	equal(t, l.ParentDirty(t.Context()), true)
	end(l)
}

func TestW1_AChildOfAChild(t *testing.T) {
	r := newRepo(t)
	outer := r.work("outer", "outer.txt", "o")
	for _, id := range []string{"early", "late"} {
		s := r.spec(id)
		s.Cwd = outer.Path
		l := r.begin(s)
		equal(t, []string{l.Base, read(l.Path, "outer.txt")}, []string{outer.Commit, "o"})
		write(l.Path, id, id)
		end(l)
		r.review(id)
	}
	must(r.integrate("early"))
	equal(t, []string{read(outer.Path, "early"), read(r.dir, "early")}, []string{"early", "<none>"})
	r.review("outer")
	must(r.integrate("outer"))
	must(r.integrate("late"))
	equal(t, []string{read(r.dir, "early"), read(r.dir, "late")}, []string{"early", "late"})
	r.noTrace()
}

func TestW3_BeginReturnsBeforeTheFilesAreThere(t *testing.T) {
	r := newRepo(t)
	proceed := make(chan struct{})
	r.m.reached = func(stage string) {
		if stage == "registered" {
			<-proceed
		}
	}
	l := must(r.m.Begin(t.Context(), r.spec("child")))
	equal(t, read(l.Path, "b.txt"), "<none>")
	equal(t, must(r.m.List(t.Context(), ""))[0].State, Running)
	close(proceed)
	check(l.Wait(t.Context()))
	equal(t, read(l.Path, "b.txt"), "b\n")
	end(l)
	r.noTrace()
}

func TestW3_AStoppedFillLeavesNothing(t *testing.T) {
	for _, stage := range []string{"reserved", "registered", "unindexed"} {
		r := newRepo(t)
		ctx, stop := context.WithCancel(t.Context())
		r.m.reached = func(s string) {
			if s == stage {
				stop()
			}
		}
		l := must(r.m.Begin(ctx, r.spec("child")))
		<-ctx.Done()
		equal(t, end(l).Kept, false)
		r.noTrace()
	}
}

func TestW3_AFailureSaysWhatToDo(t *testing.T) {
	withGit := func(r *repo, script string) {
		write(r.home, "bin/git", script)
		r.env[0] = "PATH=" + r.home + "/bin"
		r.restart()
	}
	for reason, c := range map[Reason]struct {
		setUp  func(*repo)
		advice string
	}{
		NoRepository: {func(r *repo) { write(r.dir, ".git", "<none>") }, "git init"},
		UnbornHead:   {func(r *repo) { r.git("switch", "-q", "--orphan", "new") }, "first commit"},
		NoGit:        {func(r *repo) { withGit(r, "<none>") }, "Install git 2.38"},
		OldGit:       {func(r *repo) { withGit(r, "#!/bin/sh\necho git version 2.37.1 '(Apple Git-137.1)'\n") }, "2.37.1"},
	} {
		r := newRepo(t)
		c.setUp(r)
		refused(t, r.failedStart(r.spec("child")), reason, c.advice)
		equal(t, must(filepath.Glob(r.m.file("child*"))), []string{})
	}
}

func TestW3_AMissingObjectFailsTheStart(t *testing.T) {
	r := newRepo(t)
	blob := r.git("rev-parse", "HEAD:b.txt")
	write(r.dir, ".git/objects/"+blob[:2]+"/"+blob[2:], "<none>", "b.txt", "other")
	contains(t, fmt.Sprint(r.failedStart(r.spec("child"))), "b.txt")
	r.noTrace()
}

func TestW3_AnIDIsNeverAPath(t *testing.T) {
	r := newRepo(t)
	for _, id := range []string{"", "..", "../x", ".inventory", "a/b", strings.Repeat("x", 129)} {
		_, err := r.m.Begin(t.Context(), r.spec(id))
		refused(t, err, Invalid)
		_, err = r.m.Discard(t.Context(), id)
		refused(t, err, NotFound)
	}
	write(r.m.Path("taken"), "mine", "x")
	_, err := r.m.Begin(t.Context(), r.spec("taken"))
	refused(t, err, WouldOverwrite)
	equal(t, read(r.m.Path("taken"), "mine"), "x")
}

func (r *repo) specWithExtras() Spec {
	write(r.dir, ".worktreeinclude", "\ufeff.env\r\nuntracked\r\nlocal.key\r\n", ".env", "KEY=1", "src/.env", "KEY=2", "other.log", "x", "untracked", "x",
		"node_modules/dep/.env", "dep", "private/.gitignore", "*\n", "private/local.key", "ignored only by an uncommitted rule")
	s := r.spec("child")
	s.SymlinkDirectories = []string{"node_modules/", "src", "absent"}
	s.Setup = func(_ context.Context, at Info, _ io.Writer) error {
		write(at.Path, "setup.log", at.Parent+"\n")
		return nil
	}
	return s
}

func TestW4_IncludesLinksAndSetup(t *testing.T) {
	r := newRepo(t)
	l := r.begin(r.specWithExtras())
	for name, want := range map[string]string{
		".env": "KEY=1", "src/.env": "KEY=2", "setup.log": r.dir + "\n", "node_modules/dep/.env": "dep",
		"other.log": "<none>", "untracked": "<none>", "private/local.key": "<none>",
	} {
		equal(t, read(l.Path, name), want)
	}
	equal(t, l.Linked(), []string{r.dir + "/node_modules"})
	equal(t, end(l).Kept, false)
	r.noTrace()
	equal(t, read(r.dir, "node_modules/dep/.env"), "dep")
}

func TestW4_W6_AnEditToAnIncludedFileKeepsTheWorktree(t *testing.T) {
	r := newRepo(t)
	l := r.begin(r.specWithExtras())
	write(l.Path, ".env", "KEY=changed")
	result := end(l)
	equal(t, []any{result.Kept, result.Ignored}, []any{true, []string{".env"}})
}

func TestW4_AnIncludedFileIsNotCommittedOnceItsRuleIsGone(t *testing.T) {
	r := newRepo(t)
	l := r.begin(r.specWithExtras())
	write(l.Path, ".gitignore", "*.log\n")
	equal(t, summary(end(l).Files), []string{"modified .gitignore"})
	r.review("child")
	equal(t, must(r.integrate("child")).Note, "")
	r.noTrace()
}

func TestW4_ALinkOutlivesTheWorktreeThatItCameThrough(t *testing.T) {
	r := newRepo(t)
	s := r.specWithExtras()
	s.ID = "outer"
	outer := r.begin(s)
	s.ID, s.Cwd = "inner", outer.Path
	inner := r.begin(s)
	write(inner.Path, "new", "n")
	end(inner)
	equal(t, end(outer).Kept, false)
	inner = r.begin(s)
	equal(t, []any{read(inner.Path, "node_modules/dep/.env"), inner.Linked()}, []any{"dep", []string{r.dir + "/node_modules"}})
	end(inner)
}

func TestW4_LinksAreNeverCommitted(t *testing.T) {
	for _, script := range [][]string{nil, {"add -A"}, {"add -A", "commit -qm all"}} {
		r := newRepo(t)
		l := r.begin(r.specWithExtras())
		write(l.Path, "new", "n")
		for _, command := range script {
			r.gitIn(l.Path, strings.Fields(command)...)
		}
		equal(t, summary(end(l).Files), []string{"added new"})
		equal(t, r.git("log", "--all", "--oneline", "--", "node_modules"), "")
		r.review("child")
		must(r.integrate("child"))
		r.noTrace()
		equal(t, read(r.dir, "node_modules/dep/.env"), "dep")
	}
}

func TestW4_BadSettingsFailTheStart(t *testing.T) {
	r := newRepo(t)
	s := r.spec("child")
	s.Setup = func(_ context.Context, at Info, output io.Writer) error {
		write(at.Path, "half-done", "")
		fmt.Fprint(output, "no such package")
		return errors.New("exit status 3")
	}
	contains(t, fmt.Sprint(r.failedStart(s)), "exit status 3", "no such package")
	s.SymlinkDirectories = []string{"../data"}
	refused(t, r.failedStart(s), Invalid, "../data")
	r.noTrace()
}

func TestW4_P3_NothingOfAnUntrustedFolderRuns(t *testing.T) {
	r := newRepo(t)
	s := r.specWithExtras()
	s.Trusted = false
	spy := "#!/bin/sh\necho $0 >> " + r.home + "/ran\n"
	for _, hook := range []string{"post-checkout", "reference-transaction", "post-index-change", "pre-commit", "pre-merge-commit", "post-merge", "spy"} {
		write(r.dir, ".git/hooks/"+hook, spy)
	}
	write(r.dir, ".git/info/attributes", "* diff=spy\n")
	for _, key := range []string{"core.fsmonitor", "diff.external", "diff.spy.textconv", "diff.spy.command"} {
		r.git("config", key, r.dir+"/.git/hooks/spy")
	}
	l := r.begin(s)
	l.ParentDirty(t.Context())
	equal(t, []any{l.record.stillLinked("node_modules"), read(l.Path, "setup.log"), read(l.Path, ".env")}, []any{false, "<none>", "KEY=1"})
	write(l.Path, "b.txt", "changed\n")
	end(l)
	r.review("child")
	contains(t, must(r.m.Integrate(t.Context(), "child", Approval{}, false)).Note, "not trusted", "pre-merge-commit")

	write(r.dir, ".git/info/attributes", "* filter=spy\n")
	r.git("config", "filter.spy.smudge", r.dir+"/.git/hooks/spy")
	refused(t, r.failedStart(s), Untrusted, "filter.spy.smudge")
	equal(t, read(r.home, "ran"), "<none>")
}
