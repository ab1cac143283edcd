// Package fspath answers the questions about paths that path/filepath leaves open.
package fspath

import (
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
)

// Below returns path relative to dir, and whether it is dir or lies in it. It follows no link.
func Below(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Within reports whether path is dir or lies in it.
func Within(dir, path string) bool {
	_, ok := Below(dir, path)
	return ok
}

// Short returns a path that lies in dir as relative to it, with slashes, and any other as it is.
func Short(dir, path string) string {
	if rel, ok := Below(dir, path); ok {
		return filepath.ToSlash(rel)
	}
	return path
}

// Native turns /c/src, as Git Bash and permission rules write it, into C:/src on Windows.
func Native(path string) string {
	if runtime.GOOS == "windows" && len(path) >= 2 && path[0] == '/' && path[1] != '/' && (len(path) == 2 || path[2] == '/') {
		return strings.ToUpper(path[1:2]) + ":/" + strings.TrimPrefix(path[2:], "/")
	}
	return path
}

// Cause drops the path from an error, for a message that already has it.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
