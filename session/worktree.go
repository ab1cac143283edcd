package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/session/process"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/worktree"
)

// A tenancy is a run's hold on its worktree.
type tenancy struct {
	lease *worktree.Lease
	// parentDirty asks git once, when the child's first answer begins.
	parentDirty func() bool
	// kept lists the worktrees that left no room for this one, which is too long for the cause of a failure (W7).
	kept string
}

// enterWorktree leases an isolated child's worktree. Its files are filled in
// while the first request is in flight (W3).
func (r *run) enterWorktree(ctx context.Context) error {
	s := r.s
	if !s.Isolated {
		return r.checkSharedWorktree()
	}
	settings := r.catalog.Settings.Worktree
	lease, err := r.c.engine.Worktrees().Begin(ctx, worktree.Spec{
		ID: s.id, Conversation: r.c.id, Task: s.rules.Title, Name: s.number().Handle(), Cwd: s.Cwd,
		Limit: settings.Limit, Trusted: r.catalog.Trusted, SymlinkDirectories: settings.SymlinkDirectories,
		Setup: r.worktreeSetup(settings.Setup),
	})
	var full *worktree.Refusal
	if errors.As(err, &full) && full.Reason == worktree.LimitReached {
		r.tenancy.kept, full.Files = "Worktrees kept: "+strings.Join(full.Files, ", "), nil
	}
	if err != nil {
		return fmt.Errorf("the worktree could not be made: %w", err)
	}
	r.tenancy = tenancy{lease: lease, parentDirty: sync.OnceValue(func() bool { return lease.New && lease.ParentDirty(ctx) })}
	return r.edit(func(ch *change) error {
		if lease.New && s.Worktree != nil {
			ch.append(s, note("Your earlier worktree is gone. You have a new one at the same path, from commit "+lease.Base+": read files again before you rely on them."))
		}
		s.Worktree = &isolation{Root: lease.Path, Cwd: lease.Cwd, Parent: lease.Parent, Origin: lease.Origin, Branch: lease.Branch, Base: lease.Base}
		ch.worktrees++
		ch.watchWorktrees()
		ch.touch(s)
		return nil
	})
}

// worktreeSetup returns what runs the person's setup command, or nil if there is none (W4).
func (r *run) worktreeSetup(script string) func(context.Context, worktree.Info, io.Writer) error {
	if script == "" {
		return nil
	}
	env := slices.Clip(r.c.environ(r.catalog))
	return func(ctx context.Context, at worktree.Info, output io.Writer) error {
		cmd, err := process.Script(append(env, "BROOD_PARENT_DIR="+at.Parent), at.Path, script)
		if err != nil {
			return err
		}
		cmd.Stdout, cmd.Stderr = output, output
		code, err := process.Run(ctx, cmd)
		if err == nil && code != 0 {
			err = fmt.Errorf("exit code %d", code)
		}
		return err
	}
}

// awaitWorktree returns once the worktree's files are there. There is no falling back to the parent's (W3).
func (r *run) awaitWorktree(ctx context.Context) error {
	if r.tenancy.lease == nil {
		return nil
	}
	if err := r.tenancy.lease.Wait(ctx); err != nil {
		return err
	}
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	if in := r.s.Worktree; in != nil && !slices.Equal(in.Linked, r.tenancy.lease.Linked()) {
		filled := *in
		filled.Linked = r.tenancy.lease.Linked()
		r.s.Worktree = &filled
	}
	return nil
}

// checkSharedWorktree keeps a child of an isolated child from running where that worktree used to be.
func (r *run) checkSharedWorktree() error {
	r.c.mu.Lock()
	in := r.s.Worktree
	r.c.mu.Unlock()
	if in == nil {
		return nil
	}
	if _, ok := r.c.engine.Worktrees().Has(filepath.Base(in.Root)); !ok {
		return errors.New("the worktree that it shares with its parent is gone; write to the parent, which then gets a new one")
	}
	return nil
}

// checkParentCheckout learns, for the Agent call's result, whether the worktree lacks uncommitted changes (W1).
func (r *run) checkParentCheckout() {
	if r.tenancy.lease != nil && r.tenancy.parentDirty() {
		r.progress(func() { r.s.parentDirty = true })
	}
}

const lacksChanges = " You have uncommitted changes, which the worktree lacks."

// worktreeRemark tells a parent where its child works (W1).
func (ch *change) worktreeRemark(s *session) string {
	switch {
	case !s.Isolated:
		return ""
	case s.Worktree == nil:
		return " It gets a worktree of its own, from your HEAD when it starts, without your uncommitted changes."
	}
	remark := fmt.Sprintf(" It works in the worktree %s, on branch %s, from commit %s.", s.Worktree.Root, s.Worktree.Branch, s.Worktree.Base)
	if s.parentDirty {
		remark += lacksChanges
	}
	return remark
}

// worktreeNote tells a child what its working directory is.
func (r *run) worktreeNote() string {
	if r.tenancy.lease == nil {
		return ""
	}
	return " It is a git worktree of your own: use its copy of any path in your task. What you change is committed to its branch when you finish, and reviewed before it is merged."
}

// inParentCheckout returns the parent's path for a file of the run's worktree, and any other path as it is.
func (r *run) inParentCheckout(path string) string {
	if lease := r.tenancy.lease; lease != nil {
		if rel, ok := fspath.Below(lease.Path, path); ok {
			return filepath.Join(lease.Parent, rel)
		}
	}
	return path
}

// leaveWorktree commits what the run left, and words it for the report (W6).
func (r *run) leaveWorktree(ctx context.Context) (string, error) {
	lease := r.tenancy.lease
	if lease == nil {
		return r.tenancy.kept, nil
	}
	made := r.awaitWorktree(ctx)
	left, err := lease.End(ctx)
	r.progress(func() {
		r.c.worktrees++
		if err == nil && !left.Kept {
			r.s.loseWorktree()
		}
	})
	if err := errors.Join(made, err); err != nil {
		return "", err
	}
	if r.steps > 0 && r.tenancy.parentDirty() {
		return worktreeFact(left) + lacksChanges, nil
	}
	return worktreeFact(left), nil
}

// loseWorktree keeps the place, where the session's next worktree will be (W6).
func (s *session) loseWorktree() {
	if s.Worktree != nil {
		gone := *s.Worktree
		gone.Branch = ""
		s.Worktree = &gone
	}
}

func worktreeFact(left worktree.Result) string {
	fact := fmt.Sprintf("Worktree: %s, branch %s, from commit %s.", left.Path, left.Branch, left.Base)
	if !left.Kept {
		return fact + " Nothing changed, so it was removed."
	}
	if len(left.Files) > 0 {
		fact += " Nothing is merged until you review and integrate it. Changed: " + pathList(worktree.Paths(left.Files)) + "."
	}
	if len(left.Ignored) > 0 {
		fact += " Not committed (ignored files or other repositories): " + pathList(left.Ignored) + "."
	}
	return fact
}

// settleWorktrees commits what runs that were cut off left in their worktrees (W6),
// and notices those that were removed while the conversation was closed.
func (c *Conversation) settleWorktrees() map[*session]string {
	left := map[*session]string{}
	for _, s := range c.sessions {
		if s.Isolated && s.rules.State.InRun() {
			c.connect(c.Catalog().Current()) // so that git gets none of the keys that settings name (P5)
			if result, err := c.engine.Worktrees().Settle(context.Background(), s.id); err == nil {
				left[s] = worktreeFact(result)
			} else if !worktree.Is(err, worktree.NotFound) {
				left[s] = "Worktree: " + prompt.Line(err.Error(), 1000)
			}
		}
	}
	c.noticeWorktrees(false)
	return left
}
