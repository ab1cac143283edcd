package tool

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const onWindows = runtime.GOOS == "windows"

// nativePath turns Git Bash's /c/src, which models copy from its output, into C:/src.
func nativePath(path string) string {
	if onWindows && len(path) > 2 && path[0] == '/' && path[1] != '/' && path[2] == '/' {
		return strings.ToUpper(path[1:2]) + ":" + path[2:]
	}
	return path
}

// resolveLinks returns where an absolute path leads, even if nothing is there yet.
func resolveLinks(path string) string {
	missing := ""
	for links := 0; links < 40; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		parent := filepath.Dir(path)
		if parent == path {
			break
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, missing = parent, filepath.Join(filepath.Base(path), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			// Not Join, which would cancel a ".." against a name that is itself a link.
			target = parent + string(filepath.Separator) + target
		}
		path = target
		links++
	}
	return filepath.Join(path, missing)
}

// within returns path relative to root, if it is root or lies below it.
func within(root, path string) (string, bool) {
	rel, err := filepath.Rel(root, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
