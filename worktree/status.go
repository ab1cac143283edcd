package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const linkMode, submoduleMode = "120000", "160000"

// A status is what `git status` says of a checkout.
type status struct {
	// head is empty on an unborn branch, and branch when HEAD is detached.
	head, branch string
	entries      []entry
	ignored      []string
	// nested are folders with work that no commit here can hold: other repositories, and edits in submodules.
	nested []string
}

// An entry is a path that is not as HEAD has it.
type entry struct {
	path string
	// deleted is true if the file is missing, and staged if the index already agrees with it.
	deleted, staged bool
	untracked       bool
}

// submodules keeps git out of an untrusted folder's submodules, each of which has settings of its own.
func submodules(trusted bool) string {
	if trusted {
		return "--ignore-submodules=none"
	}
	return "--ignore-submodules=dirty"
}

func (g git) status(ctx context.Context, options ...string) (s status, err error) {
	args := []string{"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"}
	lines, err := g.list(ctx, append(args, options...)...)
	for _, line := range lines {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "#":
			name, value, _ := strings.Cut(rest, " ")
			if name == "branch.oid" && value != "(initial)" {
				s.head = value
			} else if name == "branch.head" && value != "(detached)" {
				s.branch = value
			}
		case "1": // XY, submodule state, three modes, two hashes, path
			if f := strings.SplitN(rest, " ", 8); len(f) == 8 {
				s.entries = append(s.entries, entry{path: f[7], deleted: f[0][1] == 'D', staged: f[0][1] == '.'})
				if f[1][0] == 'S' && f[1][2:] != ".." {
					s.nested = append(s.nested, f[7])
				}
			}
		case "u": // XY, submodule state, four modes, three hashes, path
			if f := strings.SplitN(rest, " ", 10); len(f) == 10 {
				s.entries = append(s.entries, entry{path: f[9], deleted: f[5] == "000000"})
			}
		case "?":
			s.entries = append(s.entries, entry{path: rest, untracked: true})
		case "!":
			s.ignored = append(s.ignored, strings.TrimSuffix(rest, "/"))
		}
	}
	return s, err
}

func (s status) paths() []string {
	paths := slices.Clone(s.nested)
	for _, e := range s.entries {
		paths = append(paths, e.path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ignore takes untracked files at or under paths for ignored ones, so that a child's edit to .gitignore commits no secret (W4).
func (s *status) ignore(paths []string) {
	for _, path := range paths {
		before := len(s.entries)
		s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.untracked && within(e.path, path) })
		if len(s.entries) < before {
			s.ignored = append(slices.DeleteFunc(s.ignored, func(p string) bool { return within(p, path) }), path)
		}
	}
}

// inspect returns a worktree's status, its linked folders aside. One whose folder is gone is as clean as its branch.
func (m *Manager) inspect(ctx context.Context, r *record) (s status, err error) {
	if gone(r.Path) {
		s.branch = r.Branch
		if !gone(r.Common) {
			s.head, err = m.repo(r).resolve(ctx, r.ref())
		}
		return s, err
	}
	if !exists(r.GitDir) {
		return s, r.errUnlinked()
	}
	if s, err = m.child(r).status(ctx, "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"); err != nil {
		return s, err
	}
	isLink := func(path string) bool { return slices.Contains(r.Links, path) && r.stillLinked(path) }
	s.ignored = slices.DeleteFunc(s.ignored, isLink)
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool {
		// With --untracked-files=all, only another repository is listed as a folder.
		dir, nested := strings.CutSuffix(e.path, "/")
		if nested {
			s.nested = append(s.nested, dir)
		}
		return nested || isLink(e.path)
	})
	s.ignore(r.Included)
	for _, dir := range r.Submodules {
		// Git says nothing of files in a submodule that was never initialised.
		if files, _ := os.ReadDir(filepath.Join(r.Path, dir)); len(files) > 0 && !exists(filepath.Join(r.Path, dir, ".git")) && m.isSubmodule(ctx, r, dir) {
			s.nested = append(s.nested, dir)
		}
	}
	return s, nil
}

// addHidden counts as ignored what status does not show: the files that git was told to assume unchanged or to
// skip, and the ignored files of submodules. It costs a process, so it is for when the worktree's removal is at stake.
func (m *Manager) addHidden(ctx context.Context, r *record, s *status) error {
	if gone(r.Path) {
		return nil
	}
	hidden, err := m.hidden(ctx, m.child(r), r.Path, "")
	s.ignored = append(s.ignored, hidden...)
	return err
}

// hidden lists those paths for the checkout that g works on, which is at prefix in root.
func (m *Manager) hidden(ctx context.Context, g git, root, prefix string) (paths []string, err error) {
	entries, err := g.list(ctx, "ls-files", "-v", "--stage", "-z", "--sparse")
	for _, e := range entries { // tag, mode, hash, stage, path
		head, path, _ := strings.Cut(e, "\t")
		tag, mode, _ := strings.Cut(head, " ")
		path = prefix + path
		if (tag == "h" || tag == "s" || tag == "S") && isFile(root, path) {
			paths = append(paths, path)
		}
		// A submodule whose .git is a folder is salvaged whole.
		if strings.HasPrefix(mode, submoduleMode) && isFile(root, path+"/.git") {
			module := m.git(filepath.Join(root, path), "")
			inside, statusErr := module.status(ctx, "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
			for _, name := range inside.ignored {
				paths = append(paths, path+"/"+name)
			}
			deeper, deeperErr := m.hidden(ctx, module, root, path+"/")
			paths, err = append(paths, deeper...), errors.Join(err, statusErr, deeperErr)
		}
	}
	return paths, err
}

func (m *Manager) isSubmodule(ctx context.Context, r *record, dir string) bool {
	entry, err := m.child(r).with("--literal-pathspecs").run(ctx, "ls-files", "--stage", "--", dir)
	return err != nil || strings.HasPrefix(entry, submoduleMode)
}

func (r *record) stillLinked(path string) bool {
	_, err := os.Readlink(filepath.Join(r.Path, path))
	return err == nil
}

// cleanChild returns the status of a worktree that has all of its work on its branch.
func (m *Manager) cleanChild(ctx context.Context, r *record) (status, error) {
	s, err := m.inspect(ctx, r)
	switch {
	case err != nil:
	case len(s.nested) > 0:
		err = r.errNested(s)
	case len(s.entries) > 0:
		err = refuse(DirtyChild, "The worktree has uncommitted changes",
			"Commit or undo them in "+Quote(r.Path)+", or send the child a message: its run ends with a commit. Then review again.", s.paths()...)
	case s.branch != r.Branch || s.head == "":
		err = refuse(DirtyChild, "The worktree is not on its branch", "Run `git switch "+r.Branch+"` in "+Quote(r.Path)+", then review again.")
	}
	return s, err
}

func (r *record) errNested(s status) error {
	return refuse(DirtyChild, "The worktree has work in a submodule or another repository, which its branch cannot hold",
		"Move that work out of "+Quote(r.Path)+" or delete it, then try again.", s.nested...)
}
