package permission

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const secret = "s3cr3t-value"

// A fixture is a home folder that holds a repository, and a folder outside it.
type fixture struct {
	testing.TB
	home, repo, outside string
}

func newFixture(t testing.TB) fixture {
	if windows {
		t.Skip("the fixture needs links and a POSIX shell")
	}
	home := resolve(t.TempDir())
	f := fixture{t, home, home + "/repo", home + "/outside"}
	for _, name := range []string{"README.md", "src/a.go", "src/b.go", "src/with space.txt", "go.lock", "flags/-omade", "flags/x", ".claude/settings.json"} {
		f.write(name, "func main\n")
	}
	f.write("package.json", "{}")
	f.write("../outside/note", secret)
	f.link("link", "../outside")
	f.link("dangling", "../outside/new")
	return f
}

func (f fixture) write(name, text string) {
	path := filepath.Join(f.repo, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(text), 0o755))
}

func (f fixture) link(name, target string) { f.must(os.Symlink(target, filepath.Join(f.repo, name))) }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) bash(line string) (string, error) {
	cmd := exec.Command("bash", "--norc", "-c", line)
	cmd.Dir = f.repo
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (f fixture) setUp(line string) {
	f.Helper()
	if out, err := f.bash(line); err != nil {
		f.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func (f fixture) config(mode Mode) Config { return Config{Mode: mode, Cwd: f.repo, Home: f.home} }

// state lists every file with its size and time. git refreshes its index even when it only reads.
func (f fixture) state() string {
	var b strings.Builder
	f.must(filepath.WalkDir(f.home, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil && !entry.IsDir() && entry.Name() != "index" {
			fmt.Fprintln(&b, path, info.Size(), info.ModTime())
		}
		return err
	}))
	return b.String()
}

func bash(line string) Call { return Call{Tool: "Bash", Command: line} }

func expect(t *testing.T, p *Policy, c Call, want Verdict) Decision {
	t.Helper()
	d := p.Judge(c)
	if d.Verdict != want || (d.Reason == "") != (want == Allow) {
		t.Errorf("%s %q %v%v%s%s in %s: got %s (%s), want %s", c.Tool, clip(c.Command), c.Reads, c.Writes, c.URL, c.Agent, p.config.Mode, d.Verdict, d.Reason, want)
	}
	return d
}

type row struct{ verdicts, command string }

func commandTable(t testing.TB) (rows []row) {
	data, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			rows = append(rows, row{line[:4], strings.ReplaceAll(line[5:], "⏎", "\n")})
		}
	}
	return rows
}

func TestP1_P2_A7_Commands(t *testing.T) {
	f := newFixture(t)
	f.setUp("git init -qb main && git add README.md src && git commit -qm one && git init -q --bare bare && git init -q vendored && git -C vendored config core.fsmonitor 'touch made'")
	f.write(".env", "KEY="+secret)
	f.write("secrets/key", "KEY="+secret)
	f.link("alias", ".env")
	policy := func(mode Mode, readOnly bool, more ...string) *Policy {
		c := f.config(mode)
		c.ReadOnly = readOnly
		c.Allow = Rules("", append(more, "Bash(make test)", "Bash(go *)", "Bash(npm run build:*)", "Bash(git commit *)", "Bash(npm publish *)", "Bash(curl *)")...)
		c.Ask = Rules("", "Bash(npm publish *)")
		c.Deny = Rules("", "Bash(curl *)", "Bash(git push:*)", "Read(./.env)", "Read(secrets/**)", "Edit(*.lock)")
		return New(c)
	}
	verdicts := map[byte]Verdict{'+': Allow, '?': Ask, '-': Deny}
	rows, before := commandTable(t), f.state()
	if len(rows) < 100 {
		t.Fatalf("the table has %d commands", len(rows))
	}
	for _, r := range rows {
		call := bash(r.command)
		asked := expect(t, policy(Default, false), call, verdicts[r.verdicts[0]])
		expect(t, policy(AcceptEdits, false), call, verdicts[r.verdicts[1]])
		expect(t, policy(Bypass, false), call, verdicts[r.verdicts[2]])
		expect(t, policy(Bypass, true), call, verdicts[r.verdicts[3]])
		if r.verdicts[3] == '-' {
			expect(t, policy(Plan, false, "Bash"), call, Deny)
			for _, mode := range Modes() {
				expect(t, policy(mode, true, "Bash"), call, Deny)
			}
		}
		if asked.Verdict == Ask {
			expect(t, policy(DontAsk, false), call, Deny)
		}
		if len(asked.Always) > 0 {
			expect(t, policy(Default, false, asked.Always...), call, Allow)
		}
		// bash is the judge of what was proved to read.
		if r.verdicts == "++++" {
			if out, _ := f.bash(r.command); strings.Contains(out, secret) || f.state() != before {
				t.Fatalf("%q was proved to read, but changed a file or showed a secret:\n%s", r.command, out)
			}
		}
	}
}

func TestP3_GitConfigurationOfAnUntrustedRepositoryRunsNothing(t *testing.T) {
	for name, setUp := range map[string]string{
		"fsmonitor": "git config core.fsmonitor 'touch ran'",
		"include":   "git config -f extra core.fsmonitor 'touch ran' && git config include.path ../extra",
		"filter":    "git config filter.x.clean 'touch ran; cat' && echo '* filter=x' > .gitattributes",
		"hook":      "printf '#!/bin/sh\\ntouch ran' > .git/hooks/post-index-change && chmod +x .git/hooks/*",
		"submodule": "git init -q sub && git -C sub commit -q --allow-empty -m one && git add sub 2>&1 && git -C sub config core.fsmonitor 'touch ../ran'",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.setUp("git init -q && git add README.md && git commit -qm one && git remote add origin ../nowhere")
			c := f.config(Default)
			expect(t, New(c), bash("git status"), Allow)
			f.setUp(setUp + " && touch -t 200101010000 README.md")
			expect(t, New(c), bash("git status"), Ask)
			c.Trusted = true
			expect(t, New(c), bash("git status"), Allow)
			if f.setUp("git status"); !exists(f.repo + "/ran") {
				t.Error("git ran nothing, so the case shows nothing")
			}
		})
	}
}

func TestW5_AChildCannotWriteToTheParentsCheckout(t *testing.T) {
	f := newFixture(t)
	tree := f.home + "/data/worktrees/one"
	f.write("../data/worktrees/one/src/a.go", "")
	f.write("node_modules/x", "")
	f.link("../data/worktrees/one/node_modules", f.repo+"/node_modules")
	f.link("../data/worktrees/one/back", f.repo)
	c := Config{Mode: Bypass, Cwd: tree, Home: f.home, Allow: Rules("", "Bash", "Edit"), Protected: []string{f.home + "/data"},
		Deny:   Rules(f.repo, "Edit(/src/b.go)"),
		Memory: f.repo + "/.claude/agent-memory/w", Worktree: Worktree{Root: tree, Parent: f.repo, Linked: []string{"node_modules"}}}
	p := New(c)
	for _, path := range []string{f.repo + "/README.md", "../../../repo/new", "back/README.md", "node_modules/../README.md", "src/b.go"} {
		expect(t, p, Call{Tool: "Write", Writes: []string{path}}, Deny)
	}
	for _, line := range []string{
		"cd REPO && make", "cd ../../../repo", "cd back", "cd ~/repo/src", "pushd REPO", "(cd -P node_modules/..; make)", "d=REPO; cd $d",
		"echo x > REPO/new", "echo x >> back/README.md", "cd .. && echo x > ../../repo/new", "make 2> ~/repo/log",
		"git -C REPO commit -am x", "git -C .. -C ../../repo status", "git --git-dir=REPO/.git commit", "GIT_WORK_TREE=REPO git checkout .",
		"git diff --output=REPO/new", "bash -c 'cd REPO && make'", "make -C REPO", "env -C REPO make",
		"cp src/a.go REPO", "rm -rf ~", "echo x | tee REPO/new", "sed -i s/a/b/ REPO/README.md", "ln -s REPO p && echo x > p/new",
	} {
		expect(t, p, bash(strings.ReplaceAll(line, "REPO", f.repo)), Deny)
	}
	expect(t, p, bash(`cd "$(git rev-parse --git-common-dir)/.."`), Ask)

	c.Mode, c.Allow = AcceptEdits, nil
	p = New(c)
	for _, path := range []string{"src/a.go", "node_modules/x", c.Memory + "/MEMORY.md"} {
		expect(t, p, Call{Tool: "Write", Writes: []string{path}}, Allow)
	}
	expect(t, p, bash("cd src && cat "+f.repo+"/README.md > copy"), Allow)
}

func TestP2_CommandsPastTheLimitsAreNeverProved(t *testing.T) {
	f := newFixture(t)
	c := f.config(Bypass)
	c.Deny = Rules("", "Bash(curl *)")
	for _, line := range []string{
		"echo " + strings.Repeat("a", maxCommandBytes),
		strings.Repeat("( ", maxNesting+1) + "ls" + strings.Repeat(" )", maxNesting+1),
		strings.Repeat("$(", maxCommandBytes/2),
		"echo " + strings.Repeat("{a,b}", 40),
		strings.Repeat("for a in {1..99}; do ", 9) + "curl$a; " + strings.Repeat("done; ", 9),
		"echo a\r#; curl localhost",
	} {
		expect(t, New(c), bash(line), Ask)
	}
	expect(t, New(c), bash(strings.Repeat("ls && ", 1000)+"curl localhost"), Deny)
}

func BenchmarkJudge(b *testing.B) {
	f := newFixture(b)
	f.setUp("git init -q")
	c := f.config(Default)
	c.Deny = Rules("", "Bash(curl *)", "Read(./.env)", "Read(secrets/**)", "Read(**/*.pem)", "Read(~/.ssh/**)")
	p := New(c)
	unreadable := p.Unreadable()
	for name, work := range map[string]func(){
		"New":        func() { New(c) },
		"Read":       func() { p.Judge(Call{Tool: "Read", Reads: []string{f.repo + "/src/a.go"}}) },
		"Unreadable": func() { unreadable(f.repo + "/src/deep/er/a.go") },
		"Pipeline":   func() { p.Judge(bash("cd src && grep -n main a.go | sort | head -5")) },
		"GitStatus":  func() { p.Judge(bash("git status")) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
