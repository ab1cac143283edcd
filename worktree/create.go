package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brood/brood/worktree/checkout"
)

// fill is the part of Begin that runs beside the child's first request (W3).
func (l *Lease) fill(ctx context.Context) error {
	m, r := l.m, l.record
	if r.Phase == running {
		if err := r.guard(r.GitDir); err != nil {
			return err
		}
		return os.MkdirAll(l.Cwd, 0o777)
	}
	version := make(chan error)
	go func() { version <- m.CheckGit(ctx) }()
	settings, err := m.git(l.parent.root, "").config(ctx)
	if err := cmp.Or(<-version, err); err != nil {
		return err
	}
	if err := settings.checkTrust(r.Trusted); err != nil {
		return err
	}
	if err := l.register(ctx, settings); err != nil {
		return err
	}
	m.reached("registered")
	if err := l.writeFiles(ctx, settings); err != nil {
		return err
	}
	m.reached("filled")
	if err := l.provide(ctx); err != nil {
		return err
	}
	m.reached("provided")
	return m.enter(r, running)
}

// register makes the branch and an empty worktree on it.
func (l *Lease) register(ctx context.Context, settings config) error {
	m, r := l.m, l.record
	// The data folder may itself lie in a repository.
	if ignore := filepath.Join(m.dir, ".gitignore"); !exists(ignore) {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	if l.New && !settings.gitMustRegister() {
		return m.registerByHand(r)
	}
	args := []string{"worktree", "add", "--quiet", "--no-checkout", "--lock", "--no-track", "-b", r.Branch, r.Path, r.Base}
	if !l.New {
		if err := m.unregister(r); err != nil {
			return err
		}
		args = append(args[:5], r.Path, r.Branch)
	}
	// Two `git worktree add` at once can read each other's half-written files.
	lock, err := m.lockShared(ctx, "the worktrees of "+r.Common)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := m.git(l.parent.root, "").do(ctx, args...); err != nil {
		return err
	}
	at, ok := checkoutAt(r.Path)
	if !ok {
		return r.errUnlinked()
	}
	r.GitDir = at.gitDir
	return m.save(r)
}

// registerByHand writes what `git worktree add` would. The git folder is built
// aside and renamed, so a git that runs meanwhile never sees half of it.
func (m *Manager) registerByHand(r *record) error {
	branch := filepath.Join(r.Common, r.ref())
	if err := os.MkdirAll(filepath.Dir(branch), 0o777); err != nil {
		return err
	}
	if err := writeNew(branch+".lock", strings.NewReader(r.Base+"\n"), 0o666); err != nil {
		return err
	}
	if err := os.Rename(branch+".lock", branch); err != nil {
		return err
	}
	m.reached("branched")
	if err := errors.Join(os.Mkdir(r.Path, 0o777), os.Mkdir(r.aside(), 0o777)); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(r.Path)
	if err != nil {
		return err
	}
	err = r.guard(r.aside())
	for name, content := range map[string]string{
		filepath.Join(r.aside(), "HEAD"):      "ref: " + r.ref(),
		filepath.Join(r.aside(), "commondir"): "../..",
		filepath.Join(r.aside(), "gitdir"):    filepath.ToSlash(path) + "/.git",
		filepath.Join(r.Path, ".git"):         "gitdir: " + filepath.ToSlash(r.GitDir),
	} {
		err = errors.Join(err, os.WriteFile(name, []byte(content+"\n"), 0o666))
	}
	if err != nil {
		return err
	}
	m.reached("described")
	// `git worktree prune` deletes the worktrees folder whenever it is empty.
	for range 3 {
		if err = errors.Join(os.MkdirAll(filepath.Dir(r.GitDir), 0o777), os.Rename(r.aside(), r.GitDir)); err == nil {
			break
		}
	}
	return err
}

// aside is where the worktree's git folder is while it is being built or deleted.
func (r *record) aside() string { return filepath.Join(r.Common, r.Branch+".tmp") }

// writeFiles copies the files if it can, and otherwise does what `git worktree add` does (W2).
func (l *Lease) writeFiles(ctx context.Context, settings config) (err error) {
	r, g := l.record, l.m.child(l.record)
	if settings.has("includeif.", ".path") {
		// Conditions may come out otherwise on the new branch.
		if settings, err = g.config(ctx); err != nil {
			return err
		}
		if err := settings.checkTrust(r.Trusted); err != nil {
			return err
		}
	}
	if l.New && !settings.gitMustFill() {
		if l.copyFiles(ctx, settings) == nil {
			l.m.reached("copied")
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		entries, _ := os.ReadDir(r.Path)
		for _, e := range entries {
			if e.Name() != ".git" {
				err = errors.Join(err, removeAll(filepath.Join(r.Path, e.Name())))
			}
		}
		if err := errors.Join(err, os.RemoveAll(filepath.Join(r.GitDir, "index"))); err != nil {
			return err
		}
	}
	return g.do(ctx, "reset", "--hard", "--quiet", "--no-recurse-submodules")
}

func (l *Lease) copyFiles(ctx context.Context, settings config) error {
	r, g := l.record, l.m.child(l.record)
	tree, err := checkout.Open(filepath.Join(r.Common, "objects"), r.Base)
	if err != nil {
		return err
	}
	defer tree.Close()
	var folders errgroup.Group
	folders.Go(func() error { return tree.MakeFolders(r.Path) })
	converted, err := l.converted(ctx, tree, settings)
	if err := errors.Join(err, folders.Wait()); err != nil {
		return err
	}
	left, err := tree.Fill(ctx, r.Path, l.parent.root, converted)
	if err != nil {
		return err
	}
	l.m.reached("unindexed")
	if err := tree.WriteIndex(filepath.Join(r.GitDir, "index")); err != nil || len(left) == 0 {
		return err
	}
	return g.paths(left).do(ctx, "checkout-index", "--index", "-z", "--stdin")
}

// converted asks git which files it would not write as they are stored. Only git knows every place where attributes are set.
func (l *Lease) converted(ctx context.Context, tree *checkout.Tree, settings config) (map[string]bool, error) {
	index := filepath.Join(l.record.GitDir, "attributes.index")
	defer os.Remove(index)
	if err := tree.WriteAttributesIndex(index); err != nil {
		return nil, err
	}
	g := l.m.child(l.record).index(index).setenv("GIT_FLUSH=0")
	list, err := g.paths(tree.Paths()).list(ctx, "check-attr", "--cached", "--all", "-z", "--stdin")
	converted := map[string]bool{}
	for ; len(list) >= 3; list = list[3:] {
		if settings.converts(list[1], list[2]) {
			converted[list[0]] = true
		}
	}
	return converted, err
}
