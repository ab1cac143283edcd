package worktree

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// List returns a conversation's worktrees, or all for "", oldest first (W8).
func (m *Manager) List(ctx context.Context, conversation string) ([]Worktree, error) {
	all, unreadable, err := m.records()
	if err != nil {
		return nil, err
	}
	rows := make([]Worktree, len(all))
	var group errgroup.Group
	group.SetLimit(4)
	for i, r := range all {
		if conversation == "" || r.Conversation == conversation {
			group.Go(func() error {
				rows[i] = m.describe(ctx, r)
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if conversation == "" {
		for _, id := range slices.Sorted(maps.Keys(unreadable)) {
			rows = append(rows, Worktree{Info: Info{ID: id, Path: m.Path(id)}, State: Missing, Files: []Change{}, Problem: unreadable[id].Error()})
		}
	}
	return slices.DeleteFunc(rows, func(w Worktree) bool { return w.ID == "" }), nil
}

// describe returns the zero Worktree for one that turns out to be gone.
func (m *Manager) describe(ctx context.Context, r *record) Worktree {
	problem := m.recoverIfFree(ctx, r)
	r, err := m.load(r.ID)
	if err != nil || r.Phase == removing {
		return Worktree{}
	}
	w := Worktree{Info: r.Info, State: Ready}
	s, files, err := m.current(ctx, r)
	if problem = errors.Join(problem, err); problem != nil {
		w.Problem = problem.Error()
	}
	w.Files = append([]Change{}, files...)
	switch {
	case r.inRun():
		w.State = Running
	case gone(r.Path):
		w.State = Missing
	case err != nil || len(s.paths()) > 0:
		w.State = Dirty
	case r.Review != nil && r.Review.Commit == s.head:
		w.State = Reviewed
	}
	walk(r.Path, func(_ string, d fs.DirEntry) {
		if info, err := d.Info(); err == nil && !d.IsDir() {
			w.Bytes += info.Size()
		}
	})
	return w
}

// Changes returns the files that differ from the base, committed or not. It works while the child runs.
func (m *Manager) Changes(ctx context.Context, id string) ([]Change, error) {
	r, err := m.loadKept(id)
	if err != nil {
		return nil, err
	}
	_, files, err := m.current(ctx, r)
	return append([]Change{}, files...), err
}

func (m *Manager) loadKept(id string) (*record, error) {
	r, err := m.load(id)
	if err == nil && r.Phase == removing {
		return nil, errNotFound(id)
	}
	return r, err
}

// current takes no lock, and stages in a copy of the index, so a running child never notices.
func (m *Manager) current(ctx context.Context, r *record) (s status, files []Change, err error) {
	if r.Phase == creating {
		return s, nil, nil
	}
	if s, err = m.inspect(ctx, r); err != nil {
		return s, nil, err
	}
	tree := s.head
	if len(s.entries) > 0 {
		index := filepath.Join(r.GitDir, "index."+rand.Text())
		defer os.Remove(index)
		if err := copyFile(filepath.Join(r.GitDir, "index"), index); err != nil {
			return s, nil, err
		}
		if tree, err = r.stage(ctx, m.child(r).index(index), s); err != nil {
			return s, nil, err
		}
	}
	if tree != "" {
		files, err = m.differ(r).changes(ctx, r.Base, tree)
	}
	return s, files, err
}

// differ reads attributes from the parent, so that a child cannot hide a change by marking the file as binary.
// It reads no index, which in a large checkout would be most of its work.
func (m *Manager) differ(r *record) git {
	g := m.repo(r)
	if at, err := r.target(); err == nil {
		g = m.git(at.root, at.gitDir)
	}
	return g.index(m.file("no-index"))
}

// diffArgs are plumbing, so the person's diff settings change nothing and run nothing.
func diffArgs(from, to string, options ...string) []string {
	args := []string{"diff-tree", "-r", "-z", "--raw", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	return slices.Concat(args, options, []string{from, to})
}

func (g git) changes(ctx context.Context, from, to string) ([]Change, error) {
	return g.diff(ctx, from, to, "--find-renames", "--numstat")
}

// names is changes without counting lines, which reads every changed file.
func (g git) names(ctx context.Context, from, to string) ([]Change, error) {
	return g.diff(ctx, from, to, "--find-renames")
}

func (g git) diff(ctx context.Context, from, to string, options ...string) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	out, err := g.run(ctx, diffArgs(from, to, options...)...)
	return readChanges(bufio.NewReader(strings.NewReader(out))), err
}

// readChanges reads --raw and --numstat records, and stops where a patch begins.
func readChanges(in *bufio.Reader) []Change {
	next := func() string {
		field, _ := in.ReadString(0)
		return strings.TrimSuffix(field, "\x00")
	}
	var files []Change
	counted := 0
	for field := next(); field != ""; field = next() {
		if f := strings.Fields(field); field[0] == ':' && len(f) == 5 {
			c := Change{Path: next(), OldMode: mode(f[0][1:]), Mode: mode(f[1]), Status: statusName(f[4][0]), blob: f[3]}
			if c.Status == "renamed" {
				c.OldPath, c.Path = c.Path, next()
			}
			files = append(files, c)
		} else if f := strings.SplitN(field, "\t", 3); len(f) == 3 && counted < len(files) {
			c := &files[counted]
			counted++
			c.Binary = f[0] == "-"
			c.Added, _ = strconv.Atoi(f[0])
			c.Deleted, _ = strconv.Atoi(f[1])
			if f[2] == "" { // a rename's two paths follow
				next()
				next()
			}
		}
	}
	return files
}

func mode(octal string) string {
	if octal == "000000" {
		return ""
	}
	return octal
}

func statusName(letter byte) string {
	switch letter {
	case 'A':
		return "added"
	case 'D':
		return "deleted"
	case 'R':
		return "renamed"
	case 'T':
		return "typechange"
	}
	return "modified"
}
