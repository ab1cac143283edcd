package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/catalog/fspath"
)

// Limits on what is read. Each is far above real use.
const (
	maxFileSize    = 1 << 20
	maxStateSize   = 64 << 20  // ~/.claude.json, in which Claude Code also keeps history
	maxTextSize    = 128 << 20 // all agents, skills and instructions together
	maxFolderDepth = 16
	maxFolderFiles = 20_000
)

// A loader builds one Catalog.
type loader struct {
	Options
	c    *Catalog
	seen *witness
	// folders run from the working directory up to the root.
	folders []string
	// state is ~/.claude.json, and stateProject its entry for this project.
	state        *document
	stateProject gjson.Result
	switches     switches
	// textSize counts the bytes read against maxTextSize.
	textSize int
}

// A place is a folder of definitions, with the standing of whoever wrote them.
type place struct {
	scope Scope
	dir   string
	// confine is the folder that links and imports may not leave (P4), if any.
	confine   string
	untrusted bool
	plugin    *plugin
}

func newLoader(o Options) *loader {
	if o.ConfigDir == "" {
		o.ConfigDir = environ.Get(o.Env, "CLAUDE_CONFIG_DIR")
	}
	if o.Cwd != "" {
		if abs, err := filepath.Abs(o.Cwd); err == nil {
			o.Cwd = canonical(abs)
		}
	}
	return &loader{Options: o, c: &Catalog{Cwd: o.Cwd, options: o}, seen: newWitness()}
}

func (o Options) configDir() string {
	if o.ConfigDir != "" {
		return o.ConfigDir
	}
	return under(o.Home, ".claude")
}

func (l *loader) userPlace() place { return place{scope: User, dir: l.configDir()} }

func (l *loader) managedPlace() place {
	return place{scope: Managed, dir: under(l.ManagedDir, ".claude")}
}

func (l *loader) projectPlace(folder string) place {
	return place{scope: Project, dir: filepath.Join(folder, ".claude"), confine: l.c.Root, untrusted: !l.c.Trusted}
}

// projectPlaces lists the project's .claude folders, nearest first. In the home folder, .claude is the user's.
func (l *loader) projectPlaces() []place {
	var places []place
	for _, folder := range l.folders {
		if p := l.projectPlace(folder); l.seen.exists(p.dir) && !l.isConfigDir(p.dir) {
			places = append(places, p)
		}
	}
	return places
}

func (l *loader) isConfigDir(dir string) bool { return canonical(dir) == canonical(l.configDir()) }

func (l *loader) findRoot() {
	if l.Cwd == "" {
		return
	}
	l.c.Root, l.folders = l.Cwd, []string{l.Cwd}
	above := ancestors(l.Cwd)
	if i := slices.IndexFunc(above, func(dir string) bool { return l.seen.exists(filepath.Join(dir, ".git")) }); i >= 0 {
		l.c.Root, l.folders = above[i], above[:i+1]
	}
	l.c.project = mainCheckout(l.c.Root)
}

// ancestors lists dir and every folder above it, nearest first.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// mainCheckout returns the checkout of which root is a linked worktree, or root. The repository must point
// back at root, or any folder could borrow another's trust by shipping a .git file.
func mainCheckout(root string) string {
	follow := func(dir, name string) string {
		data, _, err := readFile(filepath.Join(dir, name), maxFileSize)
		if err != nil {
			return ""
		}
		target := strings.TrimSpace(strings.TrimPrefix(string(data), "gitdir:"))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		return canonical(target)
	}
	admin := follow(root, ".git")
	if admin == "" || follow(admin, "gitdir") != filepath.Join(root, ".git") {
		return root
	}
	common := filepath.Dir(filepath.Dir(admin))
	if filepath.Base(common) != ".git" || filepath.Base(filepath.Dir(admin)) != "worktrees" {
		return root
	}
	return filepath.Dir(common)
}

func (l *loader) report(severity Severity, at Origin, format string, args ...any) Diagnostic {
	d := Diagnostic{Path: at.Path, Line: max(at.Line, 1), Message: fmt.Sprintf(format, args...), Severity: severity}
	l.c.Diagnostics = append(l.c.Diagnostics, d)
	return d
}

func (l *loader) withhold(at Origin, what string) {
	d := l.report(Warning, at, "off until you trust this folder (brood trust grant): %s", what)
	d.Message = what
	l.c.Withheld = append(l.c.Withheld, d)
}

// A lineError is a problem at one line of a file.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return e.message }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

func lineOf(err error) int {
	if e, ok := errors.AsType[*lineError](err); ok {
		return e.line
	}
	return 1
}

func (l *loader) skip(path string, err error) {
	l.report(Error, Origin{Path: path, Line: lineOf(err)}, "skipped: %v", err)
}

// admits applies P4 to a path that exists.
func (l *loader) admits(p place, path string) bool {
	if p.confine == "" || fspath.Within(p.confine, canonical(path)) {
		return true
	}
	l.skip(path, fmt.Errorf("it links outside %s; copy it in, or keep it in your own ~/.claude", p.confine))
	return false
}

// text reads a file that may be absent.
func (l *loader) text(p place, path string) (string, bool) {
	if !l.seen.exists(path) || !l.admits(p, path) {
		return "", false
	}
	return l.admittedText(path)
}

func (l *loader) admittedText(path string) (string, bool) {
	if !l.hasRoom(path) {
		return "", false
	}
	r := l.seen.fetch(path, maxFileSize)
	return r.text, l.accept(r)
}

func (l *loader) hasRoom(path string) bool {
	if l.textSize > maxTextSize {
		l.skip(path, fmt.Errorf("this file and those after it, since agents, skills and instructions come to more than %d MiB", maxTextSize>>20))
	}
	return l.textSize <= maxTextSize
}

// accept records a reading and says what was wrong with it. It reports whether the text can be used.
func (l *loader) accept(r reading) bool {
	l.seen.keep(r)
	l.textSize += len(r.text)
	if r.err != nil {
		l.skip(r.path, r.err)
	} else if r.garbled != nil {
		l.report(Warning, Origin{Path: r.path, Line: lineOf(r.garbled)}, "some characters are lost: %v", r.garbled)
	}
	return r.err == nil
}

// entries lists a folder that may be absent.
func (l *loader) entries(p place, dir string) []fs.DirEntry {
	if !l.seen.exists(dir) || !l.admits(p, dir) {
		return nil
	}
	entries, err := l.seen.list(dir)
	if err != nil {
		l.skip(dir, err)
	}
	return entries
}
