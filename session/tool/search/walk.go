// Package search finds files as git sees them, and lines in them, without ripgrep.
package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A Walk lists the files below a folder that git does not ignore (X3), hidden
// ones included. It follows no link.
type Walk struct {
	// Root is an absolute folder, with links resolved.
	Root string
	// Named is Root, or a folder above it, that was asked for by name. If git
	// ignores it, the rules from above it are set aside.
	Named string
	// Top is the highest folder whose .gitignore counts when Root is in no repository.
	Top string
	// Depth, if not 0, is how many levels are listed.
	Depth  int
	Getenv func(string) string
	// Failed is told, concurrently, of each folder that cannot be listed.
	Failed func(rel string, err error)
}

// A File is a regular file or a link. Rel is its path from the root, with slashes.
type File struct {
	Path, Rel string
	Link      bool
}

// A folder is a place in the walk, with the rules that hold in it.
type folder struct {
	path    string // absolute, with slashes, ending in one
	repo    *repository
	rules   *rules
	ignored bool // only tracked files count
	depth   int
	entries []fs.DirEntry // set for a share of a large folder that is already listed
}

// share is how many entries of a folder one worker takes.
const share = 128

// Run calls a visitor for every file, in no order. Each worker makes its own.
func (w *Walk) Run(ctx context.Context, newVisitor func() func(File)) {
	root := w.descend()
	q := &queue{folders: []folder{root}, unfinished: 1}
	q.changed.L = &q.mu
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			visit := newVisitor()
			for f, ok := q.take(); ok; f, ok = q.take() {
				w.list(ctx, q, f, len(root.path), visit)
				q.finish()
			}
		})
	}
	workers.Wait()
}

func slashed(dir string) string { return strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/" }

// descend gathers the rules from the top of the repository down to the root.
func (w *Walk) descend() folder {
	root := slashed(w.Root)
	f := folder{path: root}
	if strings.HasPrefix(root, slashed(w.Top)) {
		f.path = slashed(w.Top)
	}
	for dir, below := w.Root, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if exists(filepath.Join(dir, ".git")) {
			f.path = slashed(dir)
			break
		}
	}
	for f.path != root {
		w.enter(&f, exists(f.path+".git"), true)
		name, _, _ := strings.Cut(root[len(f.path):], "/")
		f.ignored = f.ignored || f.rules.ignores(f.path+name, true)
		if f.path += name + "/"; f.ignored && f.path == slashed(w.Named) {
			f.ignored, f.rules = false, nil
		}
	}
	return f
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// enter takes in a folder's own rules. Those of an outer repository stop at an inner one.
func (w *Walk) enter(f *folder, isRepository, hasIgnoreFile bool) {
	if isRepository {
		f.repo, f.rules = openRepository(f.path, w.Getenv)
		f.ignored = false
	}
	if hasIgnoreFile {
		f.rules = f.rules.with(f.path, readSmall(f.path+".gitignore", maxIgnoreBytes), f.repo != nil && f.repo.fold)
	}
}

func (w *Walk) list(ctx context.Context, q *queue, f folder, rootLength int, visit func(File)) {
	if f.entries == nil && ctx.Err() == nil {
		if err := w.read(&f); err != nil {
			w.Failed(f.path[rootLength:], err)
		}
	}
	for len(f.entries) > share {
		part := f
		part.entries, f.entries = f.entries[:share], f.entries[share:]
		q.add(part)
	}
	for _, entry := range f.entries {
		name, kind := entry.Name(), entry.Type()
		if ctx.Err() != nil {
			return
		}
		if name == ".git" || kind.IsDir() && (name == ".hg" || name == ".svn" || name == ".jj" || f.depth+1 == w.Depth) {
			continue
		}
		path := f.path + name
		ignored := f.ignored || f.rules.ignores(path, kind.IsDir())
		switch {
		case ignored && !f.repo.tracks(path, kind.IsDir()):
		case kind.IsDir():
			q.add(folder{path: path + "/", repo: f.repo, rules: f.rules, ignored: ignored, depth: f.depth + 1})
		case kind.IsRegular() || kind&fs.ModeSymlink != 0:
			visit(File{Path: path, Rel: path[rootLength:], Link: !kind.IsRegular()})
		}
	}
}

func (w *Walk) read(f *folder) (err error) {
	f.entries, err = os.ReadDir(f.path)
	find := func(name string) (int, bool) {
		return slices.BinarySearchFunc(f.entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	}
	_, isRepository := find(".git")
	i, hasIgnoreFile := find(".gitignore")
	w.enter(f, isRepository, hasIgnoreFile && f.entries[i].Type().IsRegular()) // git follows no link to one
	return err
}

// A queue hands out folders until all have been finished.
type queue struct {
	mu         sync.Mutex
	changed    sync.Cond
	folders    []folder
	unfinished int
}

func (q *queue) add(f folder) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.folders = append(q.folders, f)
	q.unfinished++
	q.changed.Signal()
}

func (q *queue) take() (f folder, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.folders) == 0 {
		if q.unfinished == 0 {
			return f, false
		}
		q.changed.Wait()
	}
	last := len(q.folders) - 1
	f, q.folders = q.folders[last], q.folders[:last]
	return f, true
}

func (q *queue) finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unfinished--; q.unfinished == 0 {
		q.changed.Broadcast()
	}
}
