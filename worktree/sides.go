package worktree

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxSide is the largest file that Read returns.
const maxSide = 4 << 20

// Read returns both sides of a file; oldPath is that of a rename, or empty. It works while the child runs.
func (m *Manager) Read(ctx context.Context, id, path, oldPath string) (sides Sides, err error) {
	r, err := m.loadKept(id)
	if err != nil {
		return sides, err
	}
	if oldPath == "" {
		oldPath = path
	}
	for _, p := range []string{path, oldPath} {
		if !fs.ValidPath(p) || !filepath.IsLocal(p) || strings.ContainsRune(p, 0) {
			return sides, refuse(Invalid, "That is not a path inside the worktree", "Use a path from its list of changed files.", p)
		}
	}
	before, err := m.stored(ctx, r, r.Base, oldPath)
	if err != nil {
		return sides, err
	}
	after, err := readInside(r.Path, path)
	if gone(r.Path) {
		after, err = m.stored(ctx, r, r.ref(), path)
	}
	if err == nil && before == nil && after == nil {
		err = refuse(NotFound, "Neither the worktree nor its base has that file", "Use a path from its list of changed files.", path)
	}
	sides.TooLarge = max(len(before), len(after)) > maxSide
	sides.Binary = bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0
	text := func(data []byte) *string {
		switch {
		case data == nil:
			return nil
		case sides.TooLarge || sides.Binary:
			return new("")
		}
		return new(string(data))
	}
	sides.Old, sides.New = text(before), text(after)
	return sides, err
}

// stored returns a file of a commit as a checkout would have it, cut just past maxSide, or nil.
func (m *Manager) stored(ctx context.Context, r *record, commit, path string) ([]byte, error) {
	g := m.differ(r)
	entry, err := g.with("--literal-pathspecs").run(ctx, "ls-tree", "-z", "--full-tree", commit, "--", path)
	f := strings.Fields(entry)
	if err != nil || len(f) < 3 || f[1] != "blob" {
		return nil, err
	}
	args := []string{"cat-file", "--filters", "--path=" + path, f[2]}
	if f[0] == linkMode {
		args = []string{"cat-file", "blob", f[2]}
	}
	var data []byte
	err = g.stream(ctx, args, func(out io.Reader) (err error) {
		if data, err = io.ReadAll(io.LimitReader(out, maxSide+1)); err == nil {
			_, err = io.Copy(io.Discard, out)
		}
		return err
	})
	return data, err
}

// readInside returns a file or a link's target, cut just past maxSide, or nil. It follows no link.
func readInside(root, path string) ([]byte, error) {
	name := filepath.Join(root, path)
	if blocker(root, path) != "" || gone(name) {
		return nil, nil
	}
	if target, err := os.Readlink(name); err == nil {
		return []byte(target), nil
	}
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	f, err := os.OpenInRoot(root, path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", Quote(path), err)
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxSide+1))
}
