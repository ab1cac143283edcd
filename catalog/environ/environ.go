// Package environ reads an environment that is given as os.Environ gives it, so that nothing depends on the process's own.
package environ

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Lookup returns a variable, and whether it is set. As for a process, the last entry wins.
func Lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Without returns a copy of env that lacks the named variables, in any letter case.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(key, name) })
	})
}

// LookPath finds a program on env's PATH, or returns "".
func LookPath(env []string, name string) string {
	paths := filepath.SplitList(Get(env, "PATH"))
	for i, dir := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return FirstProgram(paths...)
}

// FirstProgram returns the first path that can be run, or "". It skips relative
// ones, by which a repository could supply the program.
func FirstProgram(paths ...string) string {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			if program, err := exec.LookPath(path); err == nil {
				return program
			}
		}
	}
	return ""
}
