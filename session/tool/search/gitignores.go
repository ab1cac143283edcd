package search

import (
	"path/filepath"
	"slices"
)

// Gitignores judges entries by the .gitignore files of a repository alone, for a caller
// that predicts what ripgrep reads. Where it is unsure, it takes an entry for not ignored.
type Gitignores struct {
	root string
	// folders holds the rules in each folder that has been seen; nil rules ignore nothing.
	folders map[string]ignoring
}

type ignoring struct {
	rules *rules
	// inRepository is set where .gitignore counts, and overruled where another ignore file may take things back.
	inRepository, overruled bool
}

// NewGitignores is for a search that starts at root, an absolute folder with links resolved.
func NewGitignores(root string) *Gitignores {
	return &Gitignores{root: root, folders: map[string]ignoring{}}
}

// Ignores judges an entry whose folder is not ignored.
func (g *Gitignores) Ignores(path string, isDir bool) bool {
	in := g.in(filepath.Dir(path))
	return !in.overruled && in.rules.ignores(filepath.ToSlash(path), isDir)
}

func (g *Gitignores) in(dir string) ignoring {
	here, known := g.folders[dir]
	if known {
		return here
	}
	if parent := filepath.Dir(dir); parent != dir {
		here = g.in(parent)
	}
	path := slashed(dir)
	if exists(path + ".git") {
		here.rules, here.inRepository = nil, true
	}
	for _, name := range []string{".ignore", ".rgignore"} {
		here.overruled = here.overruled || slices.Contains(readSmall(path+name, maxIgnoreBytes), '!')
	}
	if outer := here.rules; here.inRepository {
		// Above the root, versions of ripgrep disagree about rules that name a path.
		if here.rules = outer.with(path, readSmall(path+".gitignore", maxIgnoreBytes), false); here.rules != outer && len(dir) < len(g.root) {
			here.rules.list = slices.DeleteFunc(here.rules.list, func(r rule) bool { return r.segments != nil && !r.negated })
		}
	}
	g.folders[dir] = here
	return here
}
