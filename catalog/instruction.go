package catalog

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/catalog/fspath"
)

// Limits on instruction files.
const (
	maxImportHops       = 4
	maxInstructionBytes = 2 << 20
)

// An Instruction is a CLAUDE.md, an AGENTS.md, a rule, or a file that one of them imports (H3).
type Instruction struct {
	Path, Text string
	Scope      Scope
}

// A pathRule is a rule, with its imports, that loads once a matching file is used.
type pathRule struct {
	base  string
	globs []string
	files []Instruction
}

// InstructionsOf returns the Instructions that an agent starts with. Omitting them leaves the managed ones.
func (c *Catalog) InstructionsOf(a *Agent) []Instruction {
	return slices.DeleteFunc(slices.Clone(c.Instructions), func(in Instruction) bool {
		return a != nil && a.OmitInstructions && in.Scope != Managed
	})
}

// InstructionsFor returns what loads when a file in the project is used: the instruction files of the folders
// between the working directory and it, and the rules whose paths match. It reads the disk. The caller shows
// each Path to a session once, and the diagnostics to the person.
func (c *Catalog) InstructionsFor(path string) ([]Instruction, []Diagnostic) {
	path = canonical(c.options.absolute(c.Cwd, path))
	if !fspath.Within(c.Root, path) {
		return nil, nil
	}
	l := &loader{Options: c.options, seen: newWitness(), c: &Catalog{Root: c.Root, useAgentsMD: c.useAgentsMD, excludes: c.excludes}}
	g := gathering{loader: l, taken: map[string]bool{}}
	for _, in := range c.Instructions {
		g.taken[in.Path] = true
	}
	for _, folder := range slices.Backward(ancestors(path)[1:]) {
		if fspath.Within(c.Root, folder) && !fspath.Within(folder, c.Cwd) {
			g.folder(folder)
		}
	}
	found := l.c.Instructions
	for _, rule := range slices.Concat(c.pathRules, l.c.pathRules) {
		if rule.matches(path) {
			found = append(found, rule.files...)
		}
	}
	return found, l.c.Diagnostics
}

func (r pathRule) matches(path string) bool {
	rel, ok := fspath.Below(r.base, path)
	if !ok {
		return false
	}
	return slices.ContainsFunc(r.globs, func(glob string) bool {
		// As in .gitignore, a bare name matches at any depth, and a folder covers what is in it.
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		return matchesGlob(glob, rel) || matchesGlob(glob+"/**", rel)
	})
}

func matchesGlob(glob, path string) bool {
	matched, _ := doublestar.Match(glob, filepath.ToSlash(path)) // A bad glob matches nothing.
	return matched
}

// Render writes instructions out for a model, or returns "" for none. The project's files are named from its
// root, so the text is the same in a worktree.
func (c *Catalog) Render(instructions []Instruction) string {
	if len(instructions) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("# Instructions\nFollow these files. Where they differ, a later one wins, except over managed ones.\n")
	for _, in := range instructions {
		b.WriteString("\n## " + fspath.Short(c.Root, in.Path) + " (" + string(in.Scope) + ")\n" + in.Text + "\n")
	}
	return b.String()
}

// A gathering collects instruction files, each once.
type gathering struct {
	*loader
	taken map[string]bool
	size  int
}

func (l *loader) loadInstructions() {
	g := gathering{loader: l, taken: map[string]bool{}}
	g.start(l.managedPlace(), under(l.ManagedDir, "CLAUDE.md"))
	g.rules(l.managedPlace(), l.c.Root)
	g.start(l.userPlace(), under(l.configDir(), "CLAUDE.md"))
	g.rules(l.userPlace(), l.c.Root)
	if l.Cwd == "" {
		return
	}
	folders := ancestors(l.Cwd)
	l.c.useAgentsMD = !slices.ContainsFunc(folders, func(folder string) bool { return len(g.existing(folder, claudeFiles())) > 0 })
	for _, folder := range slices.Backward(folders) {
		g.folder(folder)
	}
}

func claudeFiles() []string { return []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"} }

// existing lists those of the names that are in a folder. The user's own .claude is not a project's.
func (g *gathering) existing(folder string, names []string) []string {
	var paths []string
	for _, name := range names {
		if filepath.Dir(name) != "." && !g.hasClaudeDir(folder) {
			continue
		}
		if path := filepath.Join(folder, name); g.seen.exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (g *gathering) hasClaudeDir(folder string) bool {
	dir := filepath.Join(folder, ".claude")
	return g.seen.exists(dir) && !g.isConfigDir(dir)
}

func (g *gathering) folder(folder string) {
	p := g.projectPlace(folder)
	if !fspath.Within(g.c.Root, folder) {
		p.confine = folder
	}
	paths := g.existing(folder, claudeFiles())
	if len(paths) == 0 && g.c.useAgentsMD {
		paths = g.existing(folder, []string{"AGENTS.md", ".claude/AGENTS.md"})
	}
	for _, path := range paths {
		g.start(p, path)
	}
	if g.hasClaudeDir(folder) {
		g.rules(p, folder)
	}
}

func (g *gathering) start(p place, path string) {
	if text, ok := g.text(p, path); ok {
		g.c.Instructions = g.take(g.c.Instructions, p, path, text, 0)
	}
}

func (g *gathering) rules(p place, base string) {
	g.eachMarkdown(p, under(p.dir, "rules"), func(file markdownFile) {
		body, err := file.body, file.headerErr
		d := g.definition(p, file.path, file.header)
		if err != nil && !errors.Is(err, errNoHeader) {
			d.warn(field{line: lineOf(err)}, "this rule applies to every file: %v", err)
		}
		globs := d.list("paths", ",\n")
		d.reportRepairs()
		if len(globs) == 0 {
			g.c.Instructions = g.take(g.c.Instructions, p, file.path, body, 0)
			return
		}
		// What it imports must still load at the start, if another file imports it too.
		scoped := gathering{loader: g.loader, taken: map[string]bool{}}
		g.c.pathRules = append(g.c.pathRules, pathRule{base, globs, scoped.take(nil, p, file.path, body, 0)})
	})
}

// take appends a file and then what it imports.
func (g *gathering) take(list []Instruction, p place, path, text string, hops int) []Instruction {
	resolved := canonical(path)
	excluded := func(glob string) bool { return matchesGlob(glob, path) }
	if g.taken[resolved] || p.scope != Managed && slices.ContainsFunc(g.c.excludes, excluded) {
		return list
	}
	g.taken[resolved] = true
	if g.size += len(text); g.size > maxInstructionBytes {
		g.skip(path, errors.New("the instruction files come to more than 2 MiB"))
		return list
	}
	if trimmed := strings.TrimSpace(text); trimmed != "" {
		list = append(list, Instruction{resolved, trimmed, p.scope})
	}
	for _, rest := range atSigns(text) {
		imported := g.importPath(filepath.Dir(resolved), rest)
		if imported == "" || g.taken[canonical(imported)] {
			continue
		}
		before, _, _ := strings.Cut(text, "@"+rest)
		at := Origin{Path: path, Line: 1 + strings.Count(before, "\n")}
		if p.confine != "" && !fspath.Within(p.confine, canonical(imported)) {
			g.report(Error, at, "the import of %s is skipped: it lies outside %s; import it from your own ~/.claude/CLAUDE.md", imported, p.confine)
		} else if hops == maxImportHops {
			g.report(Warning, at, "the import of %s is skipped: imports go %d files deep", imported, maxImportHops)
		} else if text, ok := g.admittedText(imported); ok {
			list = g.take(list, p, imported, text, hops+1)
		}
	}
	return list
}

// importPath returns the file that the text after an @ names, or "" where it is only a handle or a package.
func (g *gathering) importPath(dir, rest string) string {
	word, _, _ := strings.Cut(strings.ReplaceAll(cut.Head(rest, 1024), `\ `, "\x00"), " ")
	word, _, _ = strings.Cut(strings.ReplaceAll(word, "\x00", " "), "#")
	for _, name := range []string{word, strings.TrimRight(word, ".,;:!?)")} {
		if path := g.absolute(dir, name); name != "" && g.seen.exists(path) {
			if info := stat(path); info != nil && !info.IsDir() {
				return path
			}
		}
	}
	return ""
}
