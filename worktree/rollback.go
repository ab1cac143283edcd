package worktree

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
)

// recoverUpdate finishes or rolls back the update of a process that died (W11).
func (m *Manager) recoverUpdate(ctx context.Context, r *record) error {
	lock, err := m.lockShared(ctx, r.Common)
	if err != nil {
		return err
	}
	defer lock.Close()
	done, err := m.conclude(ctx, r, r.Update)
	if err != nil {
		return err
	}
	if done {
		m.retire(ctx, r)
		return nil
	}
	r.Update = nil
	return m.save(r)
}

// awaitUpdate sees to its end an update of the worktree itself by a child's child: half of one is not the child's work.
func (m *Manager) awaitUpdate(ctx context.Context, r *record) error {
	if held, _ := os.ReadFile(filepath.Join(r.GitDir, "index.lock")); !bytes.HasPrefix(held, []byte(markStart)) {
		return nil
	}
	lock, err := m.lockShared(ctx, r.Common)
	if err != nil {
		return err
	}
	defer lock.Close()
	return m.undoAbandoned(ctx, r)
}

// undoAbandoned clears the repository of other worktrees' updates. The caller has
// its lock, so they are dead ones. Their records wait for their own recovery.
func (m *Manager) undoAbandoned(ctx context.Context, r *record) error {
	all, _, err := m.records()
	for _, other := range all {
		if other.Update != nil && other.Common == r.Common {
			_, concludeErr := m.conclude(ctx, other, other.Update)
			err = errors.Join(err, concludeErr)
		}
	}
	return err
}

// conclude leaves the checkout wholly before or wholly after an update, wherever
// that stopped, and says whether the ref moved. It can be done twice.
func (m *Manager) conclude(ctx context.Context, r *record, u *update) (moved bool, err error) {
	if gone(u.GitDir) || gone(u.Root) {
		return false, nil
	}
	ctx = context.WithoutCancel(ctx)
	g := m.git(u.Root, u.GitDir)
	if u.Ref != "" {
		// A git that was killed outright leaves the lock in which it wrote the new commit.
		if locks := u.refLocks(r); holds(locks[0], u.New+"\n") {
			for _, lock := range locks {
				os.Remove(lock)
			}
		}
		// It is no error if the branch or an unused merge commit has since been deleted.
		moved, _ = g.isAncestor(ctx, u.New, u.Ref)
	}
	head, err := g.resolve(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	moved = moved || head == u.New
	locked := holds(u.indexLock(), u.mark())
	switch {
	case moved && locked && exists(u.scratch("index")):
		err = os.Rename(u.scratch("index"), filepath.Join(u.GitDir, "index"))
		m.reached("indexed")
	case moved && head == u.New && exists(u.scratch("index")):
		// Someone deleted the lock and may have staged things, so the prepared index is out of date.
		err = g.do(ctx, "read-tree", "-i", "-m", u.Old, u.New)
	case !moved && head == u.Old:
		err = u.rollBack(ctx, g)
	}
	if err != nil {
		return moved, fmt.Errorf("an update of %s is unfinished, and will be tried again; its files as they were are in %s: %w", u.Root, u.scratch(""), err)
	}
	// The manifest goes first: a rollback with half of its copies would be wrong.
	if err := errors.Join(os.RemoveAll(u.scratch("manifest")), removeAll(u.scratch(""))); err != nil || !locked {
		return moved, err
	}
	return moved, os.Remove(u.indexLock())
}

func holds(file, content string) bool {
	data, _ := os.ReadFile(file)
	return string(data) == content
}

// rollBack puts the saved files back, except over anything that the update did not write: the person may have edited since.
func (u *update) rollBack(ctx context.Context, g git) error {
	data, err := os.ReadFile(u.scratch("manifest"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var manifest []saved
	if err := errors.Join(err, json.Unmarshal(data, &manifest)); err != nil {
		return err
	}
	for i, s := range manifest {
		restored := s.Existed && !exists(u.scratch(strconv.Itoa(i)))
		if name := string(s.Path); !restored && u.wrote(ctx, g, s) {
			if err := os.Remove(filepath.Join(u.Root, name)); err != nil {
				return err
			}
			// Git removes the folders that it empties, too.
			for dir := path.Dir(name); !s.Existed && dir != "." && os.Remove(filepath.Join(u.Root, dir)) == nil; {
				dir = path.Dir(dir)
			}
		}
	}
	for i, s := range manifest {
		from, to := u.scratch(strconv.Itoa(i)), filepath.Join(u.Root, string(s.Path))
		if !exists(from) || exists(to) || blocker(u.Root, string(s.Path)) != "" {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		// A linked checkout may be on another disk than its git folder.
		if os.Rename(from, to) != nil {
			if err := copyFile(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// wrote says whether the file is what the update puts there, or the first whole blocks of that.
func (u *update) wrote(ctx context.Context, g git, s saved) bool {
	name := filepath.Join(u.Root, string(s.Path))
	if s.Mode == submoduleMode && !s.Existed {
		entries, err := os.ReadDir(name)
		return err == nil && len(entries) == 0
	}
	if s.Mode == "" || !isFile(u.Root, string(s.Path)) {
		return false
	}
	if target, err := os.Readlink(name); err == nil {
		want, err := g.run(ctx, "cat-file", "blob", s.Blob)
		return err == nil && filepath.ToSlash(target) == want
	}
	have, readErr := os.ReadFile(name)
	if readErr == nil && len(have) == 0 {
		return true
	}
	want, err := g.run(ctx, "cat-file", "--filters", "--path="+string(s.Path), s.Blob)
	const block = 4096
	return readErr == nil && err == nil && (want == string(have) || len(have)%block == 0 && bytes.HasPrefix([]byte(want), have))
}
