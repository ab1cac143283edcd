package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// settle ends a run (W6). It leaves the record idle, or removing if there is no work in it.
func (m *Manager) settle(ctx context.Context, r *record) (Result, error) {
	result := Result{Info: r.Info, Kept: true}
	var s status
	err := m.awaitUpdate(ctx, r)
	if err == nil {
		s, err = m.inspect(ctx, r)
	}
	if err == nil {
		result.Commit, result.Files, err = m.commit(ctx, r, s)
	}
	if err == nil && result.Commit == r.Base && len(s.entries) > 0 {
		// The changes came to nothing, or git would not take them.
		s, err = m.inspect(ctx, r)
	}
	if err == nil && result.Commit == r.Base {
		err = m.addHidden(ctx, r, &s)
	}
	if ctx.Err() != nil {
		return result, ctx.Err() // the phase stays, so recovery commits
	}
	os.Remove(filepath.Join(r.GitDir, "locked"))
	if err != nil {
		err = fmt.Errorf("the changes could not be committed, and are still in %s: %w", r.Path, err)
		return result, errors.Join(err, m.enter(r, idle))
	}
	m.reached("committed")
	result.Ignored = m.uncommitted(ctx, r, s)
	if result.Commit != r.Base || len(result.Ignored) > 0 || len(s.entries) > 0 {
		return result, m.enter(r, idle)
	}
	result.Kept, r.Tip = false, r.Base
	return result, m.enter(r, removing)
}

// uncommitted names what a run left that its branch cannot hold.
func (m *Manager) uncommitted(ctx context.Context, r *record, s status) []string {
	paths := slices.Concat(r.newIgnored(s), s.nested, m.unpushed(ctx, r))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// commit puts all that the worktree has on its branch, wherever the child left
// HEAD, and returns the new tip with its difference from the base.
func (m *Manager) commit(ctx context.Context, r *record, s status) (tip string, files []Change, err error) {
	if gone(r.Path) {
		if s.head == "" {
			return r.Base, nil, nil
		}
		files, err = m.differ(r).names(ctx, r.Base, s.head)
		return s.head, files, err
	}
	g := m.child(r)
	parents, err := m.parents(ctx, r, s)
	if err != nil {
		return "", nil, err
	}
	if len(s.entries) == 0 && s.branch == r.Branch && slices.Equal(parents, []string{s.head}) && !r.linkStaged(ctx, g) {
		files, err = m.differ(r).names(ctx, r.Base, s.head)
		return s.head, files, err
	}
	if err := r.breakLocks(ctx); err != nil {
		return "", nil, err
	}
	tree, err := r.stage(ctx, g, s)
	if err != nil {
		return "", nil, err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		files, err = m.differ(r).names(ctx, r.Base, tree)
		return err
	})
	tip, err = g.asBrood().commitTree(ctx, tree, cmp.Or(r.subject(), "Save a task's work")+"\n", false, parents...)
	if err := errors.Join(err, group.Wait()); err != nil {
		return "", nil, err
	}
	if len(files) == 0 && slices.Equal(parents, []string{r.Base}) {
		tip = r.Base
	}
	if err := g.asBrood().do(ctx, "update-ref", "-m", "brood: end of run", r.ref(), tip); err != nil {
		return "", nil, err
	}
	return tip, files, r.returnToBranch(ctx, g, s)
}

// parents returns the commits that the next one must keep reachable.
func (m *Manager) parents(ctx context.Context, r *record, s status) (parents []string, err error) {
	g := m.child(r)
	if s.head != "" {
		parents = append(parents, s.head)
	}
	if s.branch != r.Branch {
		tip, err := g.resolve(ctx, r.ref())
		if err != nil {
			return nil, err
		}
		if merged, _ := g.isAncestor(ctx, tip, s.head); tip != "" && !merged {
			parents = append(parents, tip)
		}
	}
	merging, _ := os.ReadFile(filepath.Join(r.GitDir, "MERGE_HEAD"))
	if parents = append(parents, strings.Fields(string(merging))...); len(parents) == 0 {
		return []string{r.Base}, nil
	}
	if len(r.Links) == 0 || s.head == r.Base {
		return parents, nil
	}
	// If the child committed a link, its commits are squashed: checking one
	// of them out would replace the person's folder with a link to itself (W4).
	args := slices.Concat([]string{"rev-list", "-1", "^" + r.Base}, parents, []string{"--"}, r.liveLinks())
	if len(r.liveLinks()) > 0 {
		if found, err := g.with("--literal-pathspecs").run(ctx, args...); found != "" || err != nil {
			return []string{r.Base}, err
		}
	}
	return parents, nil
}

func (r *record) liveLinks() []string {
	return slices.DeleteFunc(slices.Clone(r.Links), func(path string) bool { return !r.stillLinked(path) })
}

func (r *record) linkStaged(ctx context.Context, g git) bool {
	if len(r.liveLinks()) == 0 {
		return false
	}
	found, _ := g.with("--literal-pathspecs").run(ctx, append([]string{"ls-files", "--"}, r.liveLinks()...)...)
	return found != ""
}

// stage brings the index up to date and returns its tree. It names the paths, since `git add` would scan the checkout again.
func (r *record) stage(ctx context.Context, g git, s status) (string, error) {
	removed, added := r.liveLinks(), []string(nil)
	for _, e := range s.entries {
		if e.deleted {
			removed = append(removed, e.path)
		} else if !e.staged {
			added = append(added, e.path)
		}
	}
	if len(removed) > 0 {
		if err := g.paths(removed).do(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if len(added) > 0 {
		if err := g.paths(added).do(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	return g.line(ctx, "write-tree")
}

// returnToBranch forgets a merge or rebase that the child left unfinished; the commit just made holds all of it.
func (r *record) returnToBranch(ctx context.Context, g git, s status) (err error) {
	for _, name := range unfinished(r.GitDir) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.GitDir, name)))
	}
	if s.branch != r.Branch {
		err = errors.Join(err, g.asBrood().do(ctx, "symbolic-ref", "HEAD", r.ref()))
	}
	return err
}

// unfinished returns the marks of git operations that are under way in a checkout.
func unfinished(gitDir string) []string {
	marks := []string{"MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "BISECT_LOG"}
	return slices.DeleteFunc(marks, func(name string) bool { return !exists(filepath.Join(gitDir, name)) })
}

// gitLockPatience is how long a lock of git's may be held before it is thought stuck.
const gitLockPatience = time.Second

// breakLocks deletes the worktree's own locks if they outlast any live git: the child's was killed with its run.
func (r *record) breakLocks(ctx context.Context) error {
	locks := []string{filepath.Join(r.GitDir, "index.lock"), filepath.Join(r.GitDir, "HEAD.lock"), filepath.Join(r.Common, r.ref()+".lock")}
	for start := time.Now(); slices.ContainsFunc(locks, exists); {
		if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
		if time.Since(start) > gitLockPatience {
			for _, lock := range locks {
				os.Remove(lock)
			}
			break
		}
	}
	return nil
}

// subject is the task's title on one line.
func (r *record) subject() string {
	return strings.Join(strings.FieldsFunc(r.Task, func(c rune) bool { return c <= ' ' }), " ")
}
