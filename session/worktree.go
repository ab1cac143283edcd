package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/worktree"
)

// A tenancy is a run's hold on its worktree.
type tenancy struct {
	lease *worktree.Lease
	// parentDirty gives the answer of a check that began with the run.
	parentDirty <-chan bool
}

// enterWorktree leases an isolated child's worktree. Its files are filled in
// while the first request is in flight (W3).
func (r *run) enterWorktree(ctx context.Context) error {
	s := r.s
	if !s.Isolated {
		return nil
	}
	settings := r.catalog.Settings.Worktree
	lease, err := r.c.engine.Worktrees().Begin(ctx, worktree.Spec{
		ID: s.id, Conversation: r.c.id, Task: s.rules.Title, Name: s.number().Handle(), Cwd: s.Cwd,
		Limit: settings.Limit, Trusted: r.catalog.Trusted, SymlinkDirectories: settings.SymlinkDirectories,
		Setup: settings.Setup, SetupEnv: r.c.environ(r.catalog),
	})
	if err != nil {
		return fmt.Errorf("its worktree could not be made: %w", err)
	}
	dirty := make(chan bool, 1)
	r.tenancy = tenancy{lease, dirty}
	if r.number == 1 {
		r.c.work.Go(func() { dirty <- lease.ParentDirty(ctx) })
	}
	return r.edit(func(ch *change) error {
		if lease.New && s.Worktree != nil {
			ch.append(s, note("Your earlier worktree is gone. You have a new one at the same path, from commit "+lease.Base+": read files again before you rely on them."))
		}
		s.Worktree = &isolation{Root: lease.Path, Cwd: lease.Cwd, Parent: lease.Parent, Branch: lease.Branch, Base: lease.Base}
		ch.worktrees++
		ch.touch(s)
		return nil
	})
}

// awaitWorktree returns once the worktree's files are there. There is no falling back to the parent's (W3).
func (r *run) awaitWorktree(ctx context.Context) error {
	if r.tenancy.lease == nil {
		return nil
	}
	if err := r.tenancy.lease.Wait(ctx); err != nil {
		return fmt.Errorf("its worktree could not be made: %w", err)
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

// checkParentCheckout learns, for the Agent call's result, whether the worktree lacks uncommitted changes (W1).
func (r *run) checkParentCheckout(ctx context.Context) {
	if r.tenancy.lease == nil {
		return
	}
	select {
	case dirty := <-r.tenancy.parentDirty:
		r.progress(func() { r.s.parentDirty = dirty })
	case <-ctx.Done():
	}
}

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
		remark += " You have uncommitted changes, which the worktree lacks."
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
		if rel := relative(lease.Path, path); !filepath.IsAbs(rel) {
			return filepath.Join(lease.Parent, rel)
		}
	}
	return path
}

// leaveWorktree commits what the run left, and words it for the report (W6).
func (r *run) leaveWorktree(ctx context.Context) (string, error) {
	lease := r.tenancy.lease
	if lease == nil {
		return "", nil
	}
	made := r.awaitWorktree(ctx)
	left, err := lease.End(ctx)
	r.progress(func() {
		r.c.worktrees++
		if err == nil && !left.Kept && r.s.Worktree != nil {
			gone := *r.s.Worktree
			gone.Branch = ""
			r.s.Worktree = &gone
		}
	})
	if err := errors.Join(made, err); err != nil {
		return "", err
	}
	return worktreeFact(left), nil
}

func worktreeFact(left worktree.Result) string {
	if !left.Kept {
		return "Worktree: nothing changed, so it was removed."
	}
	var paths []string
	for _, f := range left.Files {
		paths = append(paths, f.Path)
	}
	return fmt.Sprintf("Worktree: %s, branch %s, from commit %s. Nothing is merged until you review and integrate it. Changed: %s", left.Path, left.Branch, left.Base, pathList(paths))
}

// settleWorktrees commits what runs that were cut off left in their worktrees (W6).
func (c *Conversation) settleWorktrees() map[*session]string {
	left := map[*session]string{}
	for _, s := range c.sessions {
		if s.Isolated && s.rules.State.InRun() {
			if result, err := c.engine.Worktrees().Settle(context.Background(), s.id); err == nil {
				left[s] = worktreeFact(result)
			}
		}
	}
	return left
}

// worktreeTools are the parent's tools for reviewing and integrating (W8 to W10).
func worktreeTools() []provider.Tool { return nil }

func worktreeTool(string) (builtin, bool) { return builtin{}, false }
