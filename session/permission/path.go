package permission

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	separator = string(filepath.Separator)
	windows   = runtime.GOOS == "windows"
	// foldsCase is true where file systems usually ignore letter case.
	foldsCase = windows || runtime.GOOS == "darwin"
)

// A location is a path under both of its names.
type location struct {
	// written is absolute and clean; real has its links resolved too.
	written, real string
}

func (p *Policy) locate(dir, path string) location {
	path = absolute(dir, path)
	if rest, ok := strings.CutPrefix(path, p.config.Cwd+separator); ok {
		return location{filepath.Clean(path), follow(p.cwd, rest)}
	}
	return location{filepath.Clean(path), resolve(path)}
}

// absolute joins without cleaning, because "link/.." is the parent of the link's target.
func absolute(dir, path string) string {
	path = filepath.FromSlash(path)
	switch {
	case filepath.IsAbs(path):
		return path
	case windows && strings.HasPrefix(path, separator):
		return filepath.VolumeName(dir) + path
	}
	return dir + separator + path
}

// resolve returns the place that opening an absolute path would reach. Unlike
// filepath.EvalSymlinks it follows a link to a file that does not exist yet.
func resolve(path string) string {
	if path == "" {
		return ""
	}
	volume := filepath.VolumeName(path)
	return follow(volume+separator, filepath.FromSlash(path[len(volume):]))
}

// follow resolves the path rest from the folder at, which has no links in it.
func follow(at, rest string) string {
	const maxLinks = 255 // more than any system follows
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		if name == "" || name == "." {
			continue
		}
		next := filepath.Join(at, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = longName(next)
			continue
		}
		links++
		if volume := filepath.VolumeName(target); volume != "" || strings.HasPrefix(target, separator) {
			at, target = volume+separator, target[len(volume):]
		}
		rest = target + separator + rest
	}
	return at
}

// longName undoes the other names that Windows has for a file: GIT~1, "a." and "a::$DATA".
func longName(path string) string {
	if !windows || filepath.Dir(path) == path {
		return path
	}
	name, _, _ := strings.Cut(filepath.Base(path), ":")
	path = filepath.Join(filepath.Dir(path), strings.TrimRight(name, ". "))
	if strings.Contains(name, "~") {
		if long, err := filepath.EvalSymlinks(path); err == nil {
			return long
		}
	}
	return path
}

// memoryFolder resolves a memory folder. A project's gets no standing if it is a link, or lies
// behind one in .claude, since the repository would then choose what is written unasked.
func memoryFolder(dir string) string {
	real := resolve(dir)
	kind := filepath.Dir(dir)
	if dir == "" || real != filepath.Join(resolve(filepath.Dir(kind)), filepath.Base(kind), filepath.Base(dir)) {
		return ""
	}
	return real
}

func fold(path string) string {
	if foldsCase {
		return strings.ToLower(path)
	}
	return path
}

// below returns path relative to dir, if it is dir or lies in it.
func below(dir, path string) (string, bool) {
	if dir == "" || path == "" {
		return "", false
	}
	dir = strings.TrimSuffix(dir, separator)
	if len(path) < len(dir) || fold(path[:len(dir)]) != fold(dir) {
		return "", false
	}
	if len(path) == len(dir) {
		return "", true
	}
	return strings.CutPrefix(path[len(dir):], separator)
}

func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, ok := below(dir, path)
		return ok
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// maxScanned bounds the search of a folder for a file that a rule denies.
const maxScanned = 200_000

// scan returns the first file beneath dir that is wanted, leaving out what is skipped.
// complete is false if the folder is too large to tell.
func scan(dir string, skipped skipper, wanted func(string, fs.DirEntry) bool) (found string, complete bool) {
	seen := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case seen > maxScanned:
			return fs.SkipAll
		case err != nil || path == dir:
		case skipped != nil && skipped(path, entry):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && wanted(path, entry):
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found, seen <= maxScanned
}
