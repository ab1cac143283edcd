package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// hookTimeout bounds each of the repository's hooks.
const hookTimeout = 5 * time.Minute

// hooks runs those that `git merge` would; git's plumbing runs none.
type hooks struct {
	*destination
	m *Manager
	r *record
	// dir holds the repository's hooks.
	dir string
}

func (m *Manager) hooks(ctx context.Context, r *record, d *destination) (h hooks, err error) {
	h = hooks{d, m, r, filepath.Join(d.common, "hooks")}
	if d.settings.values["core.hookspath"] != "" {
		bare := d.git
		bare.options = nil
		h.dir, err = bare.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	}
	return h, err
}

func (h hooks) has(name string) bool {
	info, err := os.Stat(filepath.Join(h.dir, name))
	return err == nil && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows")
}

func (h hooks) run(ctx context.Context, g git, name string, args ...string) error {
	if !h.trusted || !h.has(name) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	g = g.with("-c", "core.hooksPath="+h.dir).setenv("GIT_EDITOR=:")
	if err := g.do(ctx, append([]string{"hook", "run", name, "--"}, args...)...); err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = errors.New("it did not finish within five minutes")
		}
		return refuse(CommitRefused, "The repository's "+name+" hook failed: "+err.Error(), "Have the child mend what it reports, then review again.")
	}
	return nil
}

// beforeMerge lets the hooks refuse the merge or change its message.
func (h hooks) beforeMerge(ctx context.Context, tree, message string) (string, error) {
	if !h.trusted || !h.has("pre-merge-commit") && !h.has("prepare-commit-msg") && !h.has("commit-msg") {
		return message, nil
	}
	scratch := h.m.file(h.r.ID + ".scratch")
	if err := errors.Join(removeAll(scratch), os.MkdirAll(filepath.Join(scratch, "files"), 0o700)); err != nil {
		return "", err
	}
	defer func() { _ = h.m.throwAway(scratch) }() // the next integration, or the worktree's removal, tries again
	if err := h.inspectResult(ctx, scratch, tree); err != nil {
		return "", err
	}
	file := filepath.Join(scratch, "MERGE_MSG")
	if err := os.WriteFile(file, []byte(message), 0o600); err != nil {
		return "", err
	}
	if err := h.run(ctx, h.git, "prepare-commit-msg", file, "merge"); err != nil {
		return "", err
	}
	if err := h.run(ctx, h.git, "commit-msg", file); err != nil {
		return "", err
	}
	edited, err := os.ReadFile(file)
	return string(edited), err
}

// inspectResult runs pre-merge-commit in a scratch checkout of the result, since the person's must not change before it agrees.
func (h hooks) inspectResult(ctx context.Context, scratch, tree string) error {
	if !h.has("pre-merge-commit") {
		return nil
	}
	root := filepath.Join(scratch, "files")
	g := h.m.git(root, h.gitDir).index(filepath.Join(scratch, "index"))
	if err := g.do(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	for _, dir := range h.r.Links {
		if blocker(root, dir) == "" {
			_ = os.Symlink(filepath.Join(h.root, dir), filepath.Join(root, dir)) // a hook that needs it will say so
		}
	}
	return h.run(ctx, g, "pre-merge-commit")
}

// afterMerge returns what the person should know of the hooks.
func (h hooks) afterMerge(ctx context.Context) (note string) {
	// A post-merge hook compares ORIG_HEAD with HEAD, and the person undoes the merge with it.
	_ = h.git.do(ctx, "update-ref", "ORIG_HEAD", h.status.head)
	var skipped []string
	for _, name := range []string{"pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-merge"} {
		if !h.trusted && h.has(name) {
			skipped = append(skipped, name)
		}
	}
	if len(skipped) > 0 {
		return "The folder is not trusted, so these git hooks did not run: " + strings.Join(skipped, ", ") + "."
	}
	var refusal *Refusal
	if errors.As(h.run(ctx, h.git, "post-merge", "0"), &refusal) {
		return refusal.Problem + "."
	}
	return ""
}
