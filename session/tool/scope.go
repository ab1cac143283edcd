package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/session/tool/search"
)

// A scope is where one Glob or Grep looks, and what it has found there.
type scope struct {
	workspace *Workspace
	root      target
	named     string // the folder in the call's "path", with links resolved
	cwd       string

	mu       sync.Mutex
	found    []hit
	failures int
	example  string // the first failure, by name
}

// A hit is a file, by its path from the scope's root, and its number of matches.
type hit struct {
	rel   string
	count int
}

// newScope begins at path, or at the working directory, and then goes down to base.
func newScope(w *Workspace, path, base string) (*scope, error) {
	if path == "" {
		path = "."
	}
	root, err := w.target("path", path)
	s := &scope{workspace: w, root: root, named: root.real, cwd: w.Cwd()}
	if base != "" && err == nil {
		relative := filepath.IsLocal(base) && !strings.HasPrefix(base, "~")
		if relative || strings.HasPrefix(base, ".") {
			base = filepath.Join(root.path, base)
		}
		if s.root, err = w.target("pattern", base); !relative {
			s.named = s.root.real
		}
	}
	return s, err
}

// call wraps a search so that it ends on time even while stuck in one file.
func (s *scope) call(run func(context.Context) Result) *Call {
	return &Call{Reads: []string{s.root.path}, Run: func(outer context.Context) Result {
		if err := s.root.unmoved(); err != nil {
			return s.root.failed("search", err)
		}
		ctx, cancel := context.WithTimeout(outer, scanTimeout)
		defer cancel()
		done := make(chan Result, 1)
		go func() {
			defer s.survive(func(problem error) { done <- s.root.failed("search", problem) })
			done <- run(ctx)
		}()
		var result Result
		select {
		case result = <-done:
		case <-ctx.Done():
		}
		switch {
		case outer.Err() != nil:
			return failure("The search was stopped.")
		case ctx.Err() != nil:
			return failure("The search took over a minute. Narrow its path or its pattern.")
		}
		return result
	}}
}

// survive is deferred on a search's own goroutines, where a panic would end the process (I5).
func (*scope) survive(report func(error)) {
	if problem := recover(); problem != nil {
		report(fmt.Errorf("internal error: %v", problem))
	}
}

// walk visits the scope's files and then puts the hits in order of path.
func (s *scope) walk(ctx context.Context, depth int, newVisitor func() func(search.File)) {
	env := s.workspace.Env
	walk := search.Walk{
		Root: s.root.real, Named: s.named, Top: resolveLinks(s.workspace.Root), Depth: depth,
		Getenv: func(name string) string { return environ.Get(env, name) }, Failed: s.fail,
	}
	walk.Run(ctx, func() func(search.File) {
		visit := newVisitor()
		return func(f search.File) {
			defer s.survive(func(problem error) { s.fail(f.Rel, problem) })
			visit(f)
		}
	})
	slices.SortFunc(s.found, func(a, b hit) int { return strings.Compare(a.rel, b.rel) })
}

// denied tries both of a file's names, where a link leads to the root (P2).
func (s *scope) denied(rel string) bool {
	denied := s.workspace.Denied
	return denied != nil && (denied(filepath.Join(s.root.real, rel)) ||
		s.root.path != s.root.real && denied(filepath.Join(s.root.path, rel)))
}

func (s *scope) add(rel string, count int) {
	if s.denied(rel) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = append(s.found, hit{rel, count})
}

func (s *scope) fail(rel string, err error) {
	if errors.Is(err, fs.ErrNotExist) || s.denied(rel) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	example := fmt.Sprintf("%s: %v", s.shown(rel), fspath.Cause(err))
	if s.failures++; s.example == "" || example < s.example {
		s.example = example
	}
}

// result adds to text what could not be searched, so that silence means absence.
func (s *scope) result(text string, fields func() Fields) Result {
	if s.failures > 0 {
		text += fmt.Sprintf("\n[%s could not be searched, such as %s.]", plural(s.failures, "path"), cut.Short(s.example, maxErrorBytes))
	}
	return Result{Text: text, Fields: fields}
}

// shown gives a file's path relative to the working directory if it is below it.
func (s *scope) shown(rel string) string {
	path := filepath.Join(s.root.path, rel)
	if short, ok := fspath.Below(s.cwd, path); ok {
		path = short
	}
	if strings.ContainsAny(path, "\n\r") {
		return fmt.Sprintf("%q", path)
	}
	return path
}

// A glob matches a file's name if it has no slash, and otherwise its path.
type glob struct {
	pattern string
	byName  bool
}

func parseGlob(field, pattern string) (glob, error) {
	// Each group or "**" multiplies the time that a match can take.
	alternatives := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		alternatives = min(alternatives*(1+strings.Count(group, ",")), 1<<20)
	}
	if len(pattern) > 1000 || alternatives > 1000 || strings.Count(pattern, "**") > 8 {
		return glob{}, fmt.Errorf("%q is too complex; split it over several calls", field)
	}
	if !doublestar.ValidatePattern(pattern) {
		return glob{}, fmt.Errorf(`%q is not a valid glob: close each [ and {, or escape it with \`, field)
	}
	if name := strings.TrimPrefix(pattern, "**/"); !strings.Contains(name, "/") {
		return glob{name, true}, nil
	}
	return glob{pattern: strings.TrimPrefix(pattern, "./")}, nil
}

func (g glob) matches(rel string) bool {
	if g.byName {
		rel = rel[strings.LastIndexByte(rel, '/')+1:]
		if suffix, ok := strings.CutPrefix(g.pattern, "*"); ok && !strings.ContainsAny(suffix, `*?[{\`) {
			return strings.HasSuffix(rel, suffix)
		}
	}
	return doublestar.MatchUnvalidated(g.pattern, rel)
}

// A page collects lines of output past an offset, up to a limit and maxOutputBytes.
type page struct {
	offset, limit int // a limit of 0 is none
	text          []byte
	passed, shown int
	full          bool // a line was turned away
}

func (p *page) add(line func() string) {
	if p.passed < p.offset {
		p.passed++
		return
	}
	if p.full = p.full || p.limit > 0 && p.shown == p.limit; p.full {
		return
	}
	text := line()
	if p.full = len(p.text)+len(text) > maxOutputBytes; !p.full {
		p.text = append(append(p.text, text...), '\n')
		p.shown++
	}
}

func (p *page) String() string {
	switch {
	case p.full:
		return fmt.Sprintf("%s[Cut here. Go on with offset %d, or narrow the search.]", p.text, p.offset+p.shown)
	case p.shown == 0:
		return fmt.Sprintf("[The results end at offset %d.]", p.passed)
	}
	return string(p.text[:len(p.text)-1])
}
