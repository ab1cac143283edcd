package worktree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// gone is stricter than !exists: a path that cannot be looked at may still hold work.
func gone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// writeNew fails if the file is there.
func writeNew(path string, content io.Reader, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// copyFile copies a file with its mode and time, or a link as a link, to a path that is free.
func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := writeNew(to, in, info.Mode().Perm()); err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// removeAll also removes folders that tools made read-only. It follows no link.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	walk(path, func(path string, d fs.DirEntry) {
		if d.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what still stands in its way
		}
	})
	return os.RemoveAll(path)
}

// walk visits whatever can be read at and under root, and follows no link.
func walk(root string, visit func(path string, d fs.DirEntry)) {
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil {
			visit(path, d)
		}
		return nil
	})
}

// blocker returns the first of a path's folders that is there as a file or link, or "".
func blocker(root, path string) string {
	for i, c := range path {
		if c != '/' {
			continue
		}
		info, err := os.Lstat(filepath.Join(root, path[:i]))
		if err != nil {
			break
		}
		if !info.IsDir() {
			return path[:i]
		}
	}
	return ""
}

// within says whether a slash-separated path is dir or lies under it.
func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
