package tool

import (
	"os"
	"path/filepath"
	"runtime"
)

const onWindows = runtime.GOOS == "windows"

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
