package tool

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/session/process"
)

// A Workspace is one session's view of the machine. Set its fields before its
// first call; its methods are safe for concurrent use.
type Workspace struct {
	// Root is the absolute folder that the session works in.
	Root string
	// Dirs are further absolute folders in which a `cd` persists.
	Dirs []string
	// Env is the whole environment of commands: the caller removes provider keys (P5).
	Env []string
	// Denied, if set, hides a file from Grep and Glob (P2). It is called
	// concurrently, with absolute paths, and only for files that would be shown.
	Denied func(path string) bool

	processes process.Group

	mu   sync.Mutex
	cwd  string // empty for Root
	seen map[string]string
}

// State is what a workspace has learned. Its JSON form may be stored.
type State struct {
	// Cwd is empty while the session is in its root.
	Cwd string `json:"cwd,omitempty"`
	// Seen maps the files that were read to fingerprints of their content (X1).
	Seen map[string]string `json:"seen,omitempty"`
}

// State returns a copy of the workspace's state, for a fork or for the store.
func (w *Workspace) State() State {
	w.mu.Lock()
	defer w.mu.Unlock()
	return State{Cwd: w.cwd, Seen: maps.Clone(w.seen)}
}

// Restore replaces the workspace's state with a copy of s.
func (w *Workspace) Restore(s State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cwd, w.seen = s.Cwd, maps.Clone(s.Seen)
}

// Cwd returns the folder in which commands start and relative paths begin.
func (w *Workspace) Cwd() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cwd != "" {
		if info, err := os.Stat(w.cwd); err == nil && info.IsDir() {
			return w.cwd
		}
		w.cwd = ""
	}
	return w.Root
}

// moveTo makes dir the working directory if it is in the workspace, and otherwise the root.
func (w *Workspace) moveTo(dir string) (inside bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cwd, dir = "", resolveLinks(dir)
	for _, root := range append([]string{w.Root}, w.Dirs...) {
		if rel, ok := fspath.Below(resolveLinks(root), dir); ok {
			w.cwd = filepath.Join(root, rel)
			return true
		}
	}
	return false
}

// EndProcesses ends every process that the workspace's commands and jobs have
// started, and returns once they are gone. The workspace can be used again.
func (w *Workspace) EndProcesses() { w.processes.End() }

// remember records the content in which the session last saw a file; "" forgets it.
func (w *Workspace) remember(realPath, fingerprint string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen = map[string]string{}
	}
	if w.seen[realPath] = fingerprint; fingerprint == "" {
		delete(w.seen, realPath)
	}
}

func (w *Workspace) recall(realPath string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[realPath]
}

func (w *Workspace) home() string {
	env := w.Env
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) {
		return home
	}
	return environ.Get(env, "USERPROFILE")
}

const maxPathBytes = 4096

// absolute turns the path in an input's field into a clean absolute one.
func (w *Workspace) absolute(field, path string) (string, error) {
	switch {
	case path == "":
		return "", fmt.Errorf("%q must not be empty", field)
	case strings.ContainsRune(path, 0):
		return "", fmt.Errorf("%q must not contain a NUL character", field)
	case len(path) > maxPathBytes:
		return "", fmt.Errorf("%q is longer than %d bytes", field, maxPathBytes)
	case (path == "~" || strings.HasPrefix(path, "~/")) && w.home() != "":
		return filepath.Join(w.home(), path[1:]), nil
	}
	if path = fspath.Native(path); filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Join(w.Cwd(), path), nil
}
