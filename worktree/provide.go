package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// setupTimeout bounds the setup command.
const setupTimeout = 10 * time.Minute

// provide adds what a checkout lacks (W4), and notes it so that it is not taken for the child's work.
func (l *Lease) provide(ctx context.Context) error {
	r := l.record
	r.Links, r.Provided, r.Included = nil, nil, nil
	if err := l.findSubmodules(ctx); err != nil {
		return err
	}
	if r.Trusted {
		if err := l.link(); err != nil {
			return err
		}
	}
	included, err := l.include(ctx)
	if err != nil {
		return fmt.Errorf("copying the files of .worktreeinclude: %w", err)
	}
	setup := r.Trusted && l.spec.Setup != nil
	if setup {
		if err := l.setUp(ctx); err != nil {
			return err
		}
	}
	if len(included) > 0 || setup {
		s, err := l.m.inspect(ctx, r)
		if err == nil && setup {
			err = l.m.addHidden(ctx, r, &s)
		}
		if err != nil {
			return err
		}
		r.Provided = map[string]string{}
		for _, path := range s.ignored {
			r.Provided[path] = fingerprint(filepath.Join(r.Path, path))
			// Git lists paths in order, so those in a folder begin where the folder's name would go.
			_, isFile := slices.BinarySearch(included, "./"+path)
			if i, _ := slices.BinarySearch(included, "./"+path+"/"); isFile || i < len(included) && within(included[i], "./"+path) {
				r.Included = append(r.Included, path)
			}
		}
	}
	// The parent may work in a folder that has no tracked file.
	return os.MkdirAll(l.Cwd, 0o777)
}

func (l *Lease) findSubmodules(ctx context.Context) error {
	r := l.record
	r.Submodules = nil
	if !exists(filepath.Join(r.Path, ".gitmodules")) {
		return nil
	}
	entries, err := l.m.child(r).list(ctx, "ls-files", "--stage", "-z")
	for _, e := range entries {
		if head, path, _ := strings.Cut(e, "\t"); strings.HasPrefix(head, submoduleMode) {
			r.Submodules = append(r.Submodules, path)
		}
	}
	return err
}

// link skips a folder that the parent lacks, and one that the worktree has from git.
func (l *Lease) link() error {
	r := l.record
	for _, name := range l.spec.SymlinkDirectories {
		dir := filepath.ToSlash(filepath.Clean(name))
		if !filepath.IsLocal(name) || dir == "." || within(strings.ToLower(dir), ".git") {
			return refuse(Invalid, "worktree.symlinkDirectories names something that is not a folder inside the repository",
				"Use paths from the repository's root, such as node_modules.", name)
		}
		target, link := r.linkTarget(dir), filepath.Join(r.Path, dir)
		if info, err := os.Stat(target); err != nil || !info.IsDir() || exists(link) || blocker(r.Path, dir) != "" {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(target, link)); err != nil {
			return err
		}
		r.Links = append(r.Links, dir)
	}
	return nil
}

// linkTarget is in the person's checkout even for a child of a child, whose parent's worktree may go first.
func (r *record) linkTarget(dir string) string { return filepath.Join(cmp.Or(r.Origin, r.Parent), dir) }

// include copies the files that .worktreeinclude names. They must be ignored in
// the worktree as well as in the parent, or a secret would be committed.
func (l *Lease) include(ctx context.Context) (copied []string, err error) {
	r, parent := l.record, l.m.git(l.parent.root, "")
	if info, err := os.Stat(filepath.Join(l.parent.root, ".worktreeinclude")); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	paths, err := parent.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude")
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(p string) bool {
		return strings.HasSuffix(p, "/") || blocker(r.Path, p) != "" || exists(filepath.Join(r.Path, p))
	})
	for i := range paths {
		paths[i] = "./" + paths[i] // so that a leading colon is no pathspec magic
	}
	for _, g := range []git{parent, l.m.child(r)} {
		if len(paths) == 0 {
			return nil, nil
		}
		if paths, err = g.paths(paths).list(ctx, "check-ignore", "--no-index", "-z", "--stdin"); err != nil && !saidNo(err) {
			return nil, err
		}
	}
	for _, p := range paths {
		to := filepath.Join(r.Path, p)
		if err := errors.Join(ctx.Err(), os.MkdirAll(filepath.Dir(to), 0o777)); err != nil {
			return nil, err
		}
		if err := copyFile(filepath.Join(l.parent.root, p), to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return paths, nil
}

func (l *Lease) setUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	output := &tail{}
	if err := l.spec.Setup(ctx, l.Info, output); err != nil {
		return fmt.Errorf("the command in the setting worktree.setup failed (%w). Its output ended: %s", err, output)
	}
	return nil
}

// fingerprint changes whenever a file at or under path does.
func fingerprint(path string) string {
	sum := sha256.New()
	walk(path, func(name string, d fs.DirEntry) {
		if info, err := d.Info(); err == nil && !d.IsDir() {
			fmt.Fprintln(sum, name[len(path):], info.Size(), info.ModTime().UnixNano())
		}
	})
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// newIgnored returns the ignored paths that are not as they were provided.
func (r *record) newIgnored(s status) []string {
	return slices.DeleteFunc(slices.Clone(s.ignored), func(path string) bool {
		was, provided := r.Provided[path]
		return provided && was == fingerprint(filepath.Join(r.Path, path))
	})
}
