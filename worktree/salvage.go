package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// salvage takes out of a worktree that is about to go the work that its branch,
// at tip, cannot hold: new ignored files, whole repositories, and submodules'
// unpushed commits (W12). It returns a note of where they are, if there were any.
func (m *Manager) salvage(ctx context.Context, r *record, s status, tip string) (note string, err error) {
	paths, err := m.embedded(ctx, r, tip)
	if err := errors.Join(err, m.addHidden(ctx, r, &s)); err != nil {
		return "", err
	}
	paths = append(paths, slices.DeleteFunc(r.newIgnored(s), r.isCache)...)
	dir := filepath.Join(m.dir, ".salvaged", r.Branch)
	for exists(dir) { // an earlier try was cut off
		dir += "+"
	}
	var names []string
	for _, module := range m.unpushed(ctx, r) {
		// A mirror, since the git folder may be on another disk and names a checkout that will be gone.
		name := module + ".git"
		names = append(names, name)
		err = errors.Join(err, m.git(m.dir, "").do(ctx, "clone", "--quiet", "--mirror", "--", r.module(module), filepath.Join(dir, name)))
	}
	for _, name := range paths {
		to := filepath.Join(dir, name)
		names = append(names, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700), move(filepath.Join(r.Path, name), to))
	}
	if err != nil {
		return "", fmt.Errorf("the files that no commit holds could not all be moved to %s: %w", dir, err)
	}
	if len(names) == 0 {
		return "", nil
	}
	return fmt.Sprintf("What no commit holds is now in %s, until you delete it: %s.", Quote(dir), quoteAll(names)), nil
}

// move also moves a read-only folder, which must be written to when its parent changes.
func move(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		_ = os.Chmod(from, info.Mode().Perm()|0o700) // Rename reports what still stands in its way
	}
	return os.Rename(from, to)
}

// isCache recognises, by the tools' own marks, what they make again and what would otherwise fill the disk.
func (r *record) isCache(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		dir := filepath.Join(r.Path, name)
		if base := path.Base(name); base == "node_modules" || base == "__pycache__" ||
			exists(filepath.Join(dir, "CACHEDIR.TAG")) || exists(filepath.Join(dir, "pyvenv.cfg")) {
			return true
		}
	}
	return false
}

// embedded returns the folders that git records as submodules, but which hold their whole repository.
func (m *Manager) embedded(ctx context.Context, r *record, tip string) ([]string, error) {
	files, err := m.differ(r).diff(ctx, r.Base, tip)
	dirs := slices.Clone(r.Submodules)
	for _, c := range files {
		if c.Mode == submoduleMode && !slices.Contains(dirs, c.Path) {
			dirs = append(dirs, c.Path)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Lstat(filepath.Join(r.Path, dir, ".git"))
		return err != nil || !info.IsDir() || blocker(r.Path, dir+"/.git") != ""
	}), err
}

// module is the git folder of a submodule that was initialised in the worktree. It goes when the worktree's own does.
func (r *record) module(name string) string { return filepath.Join(r.GitDir, "modules", name) }

// unpushed names the submodules, at any depth, with commits that their remotes are not known to have.
func (m *Manager) unpushed(ctx context.Context, r *record) (names []string) {
	root := r.module("")
	walk(root, func(dir string, d fs.DirEntry) {
		if !d.IsDir() || !exists(filepath.Join(dir, "HEAD")) || !exists(filepath.Join(dir, "objects")) {
			return
		}
		if found, err := m.git(dir, dir).run(ctx, "rev-list", "-1", "--all", "--not", "--remotes", "--tags", "--"); found != "" || err != nil {
			names = append(names, filepath.ToSlash(dir[len(root)+1:]))
		}
	})
	return names
}
