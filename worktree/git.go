package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/catalog/environ"
)

const installGit = "Install git 2.38 or later, put it on PATH, and try again."

// A git runs the git program on one checkout. Its methods return changed copies.
type git struct {
	program, dir string
	env, options []string
	stdin        []byte
}

// git names the repository outright, so a .git file that a child rewrites cannot
// redirect it. No hook or file monitor runs, and a status takes no lock.
func (m *Manager) git(root, gitDir string) git {
	g := git{program: m.program(), dir: root, env: m.environ(), options: []string{
		"--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.quotePath=false", "-c", "core.safecrlf=false", "-c", "core.ignoreStat=false",
		"-c", "submodule.recurse=false",
	}}
	if gitDir != "" {
		return g.with("--git-dir="+gitDir, "--work-tree="+root)
	}
	return g
}

func (g git) with(options ...string) git {
	g.options = slices.Concat(g.options, options)
	return g
}

func (g git) setenv(vars ...string) git {
	g.env = slices.Concat(g.env, vars)
	return g
}

func (g git) index(path string) git { return g.setenv("GIT_INDEX_FILE=" + path) }

func (g git) input(text string) git {
	g.stdin = []byte(text)
	return g
}

// paths feeds a command that was given -z --stdin.
func (g git) paths(paths []string) git { return g.input(strings.Join(paths, "\x00") + "\x00") }

// asBrood commits with no configured identity (W6).
func (g git) asBrood() git {
	return g.setenv("GIT_AUTHOR_NAME=Brood", "GIT_AUTHOR_EMAIL=brood@localhost",
		"GIT_COMMITTER_NAME=Brood", "GIT_COMMITTER_EMAIL=brood@localhost")
}

// command makes a process that is asked to stop when ctx ends, so that git can remove its locks.
func (g git) command(ctx context.Context, args ...string) (*exec.Cmd, *tail) {
	cmd, stderr := exec.CommandContext(ctx, g.program, slices.Concat(g.options, args)...), &tail{}
	cmd.Dir, cmd.Env, cmd.Stderr = g.dir, g.env, stderr
	cmd.SysProcAttr, cmd.WaitDelay = processAttributes(), time.Second
	cmd.Cancel = func() error { return terminate(cmd.Process) }
	if g.stdin != nil {
		cmd.Stdin = bytes.NewReader(g.stdin)
	}
	return cmd, stderr
}

// run returns the command's output, even if it fails.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	if g.program == "" {
		return "", errNoGit()
	}
	cmd, stderr := g.command(ctx, args...)
	out, err := cmd.Output()
	return string(out), failure(ctx, args[0], err, stderr)
}

func (g git) do(ctx context.Context, args ...string) error {
	_, err := g.run(ctx, args...)
	return err
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// list splits the output of a command that was given -z.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	return fields(out), err
}

func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

func (g git) isAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	err := g.do(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// resolve returns the commit that a name stands for, or "" if there is none.
func (g git) resolve(ctx context.Context, name string) (string, error) {
	commit, err := g.line(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return commit, err
}

func (g git) commitTree(ctx context.Context, tree, message string, sign bool, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if sign {
		args[1] = "-S"
	}
	for _, p := range parents {
		args = append(args, "-p", p)
	}
	return g.input(message).line(ctx, args...)
}

// saidNo recognises exit status 1, which for many commands is an answer and not a failure.
func saidNo(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

func failure(ctx context.Context, name string, err error, stderr *tail) error {
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("git %s: %s (%w)", name, stderr, err)
}

// A tail keeps the end of a process's output.
type tail struct{ data []byte }

// maxTail fits the cause of a failure in a report.
const maxTail = 800

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-maxTail):]
	return len(p), nil
}

func (t *tail) String() string { return strings.ToValidUTF8(string(bytes.TrimSpace(t.data)), "") }

func errNoGit() error {
	return refuse(NoGit, "A worktree needs the git program, which is not on PATH", installGit)
}

// CheckGit asks for the git that has merge-tree --write-tree. Only success is remembered.
func (m *Manager) CheckGit(ctx context.Context) error {
	if m.versionOK.Load() {
		return nil
	}
	out, err := git{program: m.program(), env: m.environ()}.line(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2038 {
		return refuse(OldGit, fmt.Sprintf("%s is too old for worktrees (%s)", m.program(), out), installGit)
	}
	m.versionOK.Store(true)
	return nil
}

// withoutRepository drops the variables that tie git to one repository, as it is when Brood is started from a hook.
func withoutRepository(env []string) []string {
	return environ.Without(env, "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
		"GIT_PREFIX", "GIT_NAMESPACE", "GIT_CONFIG", "GIT_DIFF_OPTS")
}

// stream hands the command's output to read, which must read all of it or fail.
func (g git) stream(ctx context.Context, args []string, read func(io.Reader) error) error {
	cmd, stderr := g.command(ctx, args...)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err = read(out); err != nil {
		out.Close()
	}
	return cmp.Or(err, failure(ctx, args[0], cmd.Wait(), stderr))
}
