package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A destination is the checkout that takes reviewed work, checked and locked against other integrations.
type destination struct {
	location
	git      git
	status   status
	settings config
	trusted  bool
	// commit is the reviewed one.
	commit string
}

// deliver makes the checks that Integrate and Apply share (W11), then runs f.
func deliver[T any](ctx context.Context, m *Manager, id string, a Approval, trusted bool, f func(*record, *destination) (T, error)) (T, error) {
	return with(ctx, m, id, func(r *record) (none T, err error) {
		if err := m.CheckGit(ctx); err != nil {
			return none, err
		}
		d := &destination{trusted: trusted}
		if d.location, err = r.target(); err != nil {
			return none, err
		}
		d.git = m.git(d.root, d.gitDir)
		lock, err := m.lockShared(ctx, r.Common)
		if err != nil {
			return none, err
		}
		defer lock.Close()
		if err := m.undoAbandoned(ctx, r); err != nil {
			return none, err
		}
		parentErr := make(chan error)
		go func() { parentErr <- d.inspect(ctx) }()
		d.commit, err = m.approved(ctx, r, a)
		if err := cmp.Or(err, <-parentErr); err != nil {
			return none, err
		}
		return f(r, d)
	})
}

func (d *destination) inspect(ctx context.Context) (err error) {
	if marks := unfinished(d.gitDir); len(marks) > 0 {
		return refuse(ParentBusy, "A merge, rebase or other git operation is under way in "+Quote(d.root), "Finish or abort it, then try again.", marks...)
	}
	if d.settings, err = d.git.config(ctx); err != nil {
		return err
	}
	if err := d.settings.checkTrust(d.trusted); err != nil {
		return err
	}
	if d.status, err = d.git.status(ctx, "--untracked-files=no", submodules(d.trusted)); err == nil && d.status.head == "" {
		return refuse(UnbornHead, "The branch in "+Quote(d.root)+" has no commit to merge into", "Switch back to the branch that the task began on.")
	}
	return err
}

// Integrate merges reviewed work into the parent and removes the worktree (W10).
// The repository's hooks run only if it is trusted now: trust can be taken back (P3).
func (m *Manager) Integrate(ctx context.Context, id string, a Approval, trusted bool) (Integration, error) {
	return deliver(ctx, m, id, a, trusted, func(r *record, d *destination) (none Integration, err error) {
		if paths := d.status.paths(); len(paths) > 0 {
			return none, refuse(DirtyParent, "The parent's checkout has uncommitted changes", "Commit or stash them, then integrate again.", paths...)
		}
		if err := d.checkHistory(ctx, r); err != nil {
			return none, err
		}
		tree, err := d.merge(ctx, d.status.head, d.commit)
		if err != nil {
			return none, err
		}
		u, err := d.plan(ctx, tree)
		if err != nil {
			return none, err
		}
		done := Integration{Into: cmp.Or(d.status.branch, "HEAD")}
		if done.Files, err = d.git.changes(ctx, d.status.head, tree); err != nil {
			return none, err
		}
		done.Files = append([]Change{}, done.Files...)
		hooks, err := m.hooks(ctx, r, d)
		if err != nil {
			return none, err
		}
		if done.Commit, err = d.commitMerge(ctx, r, hooks, tree); err != nil {
			return none, err
		}
		u.New, u.Merged, u.Ref = done.Commit, d.commit, "HEAD"
		if d.status.branch != "" {
			u.Ref = "refs/heads/" + d.status.branch
		}
		if err := m.publish(ctx, r, u); err != nil {
			return none, err
		}
		// The merge stands from here on, whatever else fails.
		ctx := context.WithoutCancel(ctx)
		notes := []string{m.retire(ctx, r)}
		if r.Phase == removing {
			if err := m.remove(ctx, r); err != nil {
				notes = append(notes, fmt.Sprintf("The worktree could not be removed yet: %v.", err))
			}
		}
		done.Note = strings.TrimSpace(strings.Join(append(notes, hooks.afterMerge(ctx)), " "))
		return done, nil
	})
}

// checkHistory refuses a merge that would bring in nothing, or more than the review showed.
func (d *destination) checkHistory(ctx context.Context, r *record) error {
	merged, err := d.git.isAncestor(ctx, d.commit, d.status.head)
	if err != nil {
		return err
	}
	if merged {
		return refuse(NothingToDo, "The worktree has no commit that the parent lacks", "Take any ignored files that you need from "+Quote(r.Path)+"; the person can then discard it.")
	}
	if hasBase, err := d.git.isAncestor(ctx, r.Base, d.status.head); hasBase || err != nil {
		return err
	}
	if bringsBase, err := d.git.isAncestor(ctx, r.Base, d.commit); !bringsBase || err != nil {
		return err
	}
	return refuse(Diverged, fmt.Sprintf("The parent's HEAD no longer descends from the base %.12s, so a merge would bring in commits that the review did not show", r.Base),
		"Switch back to the branch that the task began on, have the child rebase onto the parent's HEAD, or apply chosen files.")
}

// merge returns the tree of a merge, and touches no checkout.
func (d *destination) merge(ctx context.Context, ours, theirs string) (string, error) {
	out, err := d.git.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	if saidNo(err) && len(out) > 0 {
		return "", refuse(Conflict, "The work conflicts with what the parent has now",
			fmt.Sprintf("Ask the child to run `git merge %.12s` in its worktree and resolve the conflicts, then review again.", d.status.head), out[1:]...)
	}
	if err != nil {
		return "", err
	}
	return out[0], nil
}

// plan returns the update that takes the checkout to tree, unless it would overwrite what git does not have.
func (d *destination) plan(ctx context.Context, tree string) (*update, error) {
	files, err := d.git.diff(ctx, d.status.head, tree)
	if err != nil {
		return nil, err
	}
	u := &update{Root: d.root, GitDir: d.gitDir, Old: d.status.head, New: tree, files: files}
	return u, u.checkOverwrites()
}

// checkOverwrites looks for untracked and ignored files in the way; git would replace the ignored ones without a word.
func (u *update) checkOverwrites() error {
	tracked := map[string]bool{}
	deleted := map[string]string{}
	for _, c := range u.files {
		tracked[c.Path] = c.OldMode != ""
		if c.Mode == "" {
			deleted[strings.ToLower(c.Path)] = c.Path
		}
	}
	var inTheWay []string
	check := func(path string) {
		// Where letter case is ignored, a file whose name only changes case is in its own way.
		if old, ok := deleted[strings.ToLower(path)]; !tracked[path] && (!ok || !sameFile(filepath.Join(u.Root, old), filepath.Join(u.Root, path))) {
			inTheWay = append(inTheWay, path)
		}
	}
	for _, c := range u.files {
		if c.Mode == "" {
			continue
		}
		if file := blocker(u.Root, c.Path); file != "" {
			check(file)
			continue
		}
		root := filepath.Join(u.Root, c.Path)
		walk(root, func(name string, d fs.DirEntry) {
			if !d.IsDir() && (c.Mode != submoduleMode || name == root) {
				check(c.Path + filepath.ToSlash(name[len(root):]))
			}
		})
	}
	if len(inTheWay) == 0 {
		return nil
	}
	slices.Sort(inTheWay)
	return refuse(WouldOverwrite, "Untracked or ignored files in the parent would be overwritten", "Move them away, then try again.", slices.Compact(inTheWay)...)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// commitMerge makes the merge commit as the person, and moves no ref.
func (d *destination) commitMerge(ctx context.Context, r *record, h hooks, tree string) (string, error) {
	message := fmt.Sprintf("Merge branch '%s'\n", r.Branch)
	if task := r.subject(); task != "" {
		message += "\n" + task + "\n"
	}
	message, err := h.beforeMerge(ctx, tree, message)
	if err != nil {
		return "", err
	}
	commit, err := d.git.commitTree(ctx, tree, message, d.settings.on("commit.gpgsign"), d.status.head, d.commit)
	if err != nil && ctx.Err() == nil {
		return "", refuse(CommitRefused, "Git could not make the merge commit: "+err.Error(),
			"Set user.name and user.email, see that signing works without a terminal, and integrate again.")
	}
	return commit, err
}

// retire closes the journal of a finished merge and marks the worktree for removal. It says what stays, and why.
func (m *Manager) retire(ctx context.Context, r *record) (note string) {
	u := r.Update
	r.Update, r.Review = nil, nil
	s, err := m.cleanChild(ctx, r)
	switch {
	case err != nil || s.head != u.Merged:
		note = "The worktree was changed during the merge, so it is kept."
	case u.Submodules && len(m.unpushed(ctx, r)) > 0:
		note = "The worktree is kept, because it may have the only copy of a submodule's new commits. Push them, then discard it."
	default:
		if note, err = m.salvage(ctx, r, s, u.Merged); err != nil {
			note = fmt.Sprintf("The worktree is kept, because %v.", err)
		} else {
			r.Phase, r.Tip = removing, u.Merged
		}
	}
	if err := m.save(r); err != nil {
		r.Phase = idle
		return fmt.Sprintf("%s The worktree could not be removed yet: %v.", note, err)
	}
	return note
}
