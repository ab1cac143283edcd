package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// Discard removes a worktree and keeps its work under a ref (W12).
func (m *Manager) Discard(ctx context.Context, id string) (Discarded, error) {
	return with(ctx, m, id, func(r *record) (d Discarded, err error) {
		s, err := m.inspect(ctx, r)
		if err != nil {
			return d, err
		}
		if len(s.nested) > 0 {
			return d, r.errNested(s)
		}
		if r.Tip, _, err = m.commit(ctx, r, s); err != nil {
			return d, err
		}
		d = Discarded{Ref: "refs/brood/discarded/" + r.Branch, Commit: r.Tip}
		if err := m.repo(r).asBrood().do(ctx, "update-ref", d.Ref, d.Commit); err != nil {
			return Discarded{}, err
		}
		if d.Note, err = m.salvage(ctx, r, s, r.Tip); err != nil {
			return Discarded{}, err
		}
		if err := m.enter(r, removing); err != nil {
			return Discarded{}, err
		}
		return d, m.remove(ctx, r)
	})
}

// removeIfEmpty deals with a worktree whose folder is gone or was never handed
// to a child. Only its branch can hold work; if that does, the record stays.
func (m *Manager) removeIfEmpty(ctx context.Context, r *record) (err error) {
	var tip string
	if !gone(r.Common) && (!gone(filepath.Join(r.Common, r.ref())) || m.CheckGit(ctx) == nil) {
		if tip, err = m.repo(r).resolve(ctx, r.ref()); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if tip == "" || tip == r.Base {
		r.Tip = tip
		return m.enter(r, removing)
	}
	if r.Phase == idle {
		return nil
	}
	if err := m.throwAway(r.Path); err != nil {
		return err
	}
	return m.enter(r, idle)
}

// remove deletes a worktree whose record says removing. Each step can be done twice.
func (m *Manager) remove(ctx context.Context, r *record) error {
	m.reached("removing")
	if err := errors.Join(m.unregister(r), m.throwAway(r.Path), m.throwAway(m.file(r.ID+".scratch"))); err != nil {
		return err
	}
	m.reached("unregistered")
	if err := m.deleteBranch(ctx, r); err != nil {
		return err
	}
	os.Remove(m.file(r.ID + ".diff"))
	return os.Remove(m.file(r.ID + ".json"))
}

// deleteBranch spares a branch that has moved on, or that the person has checked out.
func (m *Manager) deleteBranch(ctx context.Context, r *record) error {
	os.Remove(filepath.Join(r.Common, r.ref()+".lock")) // a killed creation leaves one
	if r.Tip == "" || gone(r.Common) {
		return nil
	}
	now, err := m.repo(r).line(ctx, "for-each-ref", "--format=%(objectname)%(worktreepath)", r.ref())
	if err != nil || now != r.Tip {
		return err
	}
	return m.repo(r).asBrood().do(ctx, "update-ref", "-d", r.ref(), r.Tip)
}

// unregister deletes the worktree's git folder, even one that `git worktree add` named and then was killed.
func (m *Manager) unregister(r *record) error {
	var dirs []string
	if !r.movedAway() {
		dirs = append(dirs, r.GitDir)
	}
	if parent, err := filepath.EvalSymlinks(m.dir); err == nil {
		entries, _ := os.ReadDir(filepath.Join(r.Common, "worktrees"))
		for _, e := range entries {
			dir := filepath.Join(r.Common, "worktrees", e.Name())
			if back, _ := readPointer(filepath.Join(dir, "gitdir"), ""); back == filepath.Join(parent, r.ID, ".git") {
				dirs = append(dirs, dir)
			}
		}
	}
	for _, dir := range dirs {
		if err := removeAll(r.aside()); err != nil {
			return err
		}
		if err := os.Rename(dir, r.aside()); err != nil && !gone(dir) {
			return err
		}
	}
	return removeAll(r.aside())
}

// movedAway says that the git folder now serves a checkout elsewhere, as after `git worktree move`. That one is the person's.
func (r *record) movedAway() bool {
	back, ok := readPointer(filepath.Join(r.GitDir, "gitdir"), "")
	return ok && exists(back) && !sameFile(back, filepath.Join(r.Path, ".git"))
}

func (m *Manager) trash() string { return filepath.Join(m.dir, ".trash") }

// throwAway frees a path at once, and deletes what was there in the background.
func (m *Manager) throwAway(path string) error {
	if gone(path) {
		return nil
	}
	bin := filepath.Join(m.trash(), rand.Text())
	if err := errors.Join(os.MkdirAll(m.trash(), 0o700), os.Rename(path, bin)); err != nil {
		return err
	}
	m.empty(bin)
	return nil
}

func (m *Manager) empty(bin string) {
	m.later(func() { _ = removeAll(bin) }) // the next Recover tries again
}
