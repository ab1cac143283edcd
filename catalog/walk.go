package catalog

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// readAhead is how many files are read and parsed before the first of them is visited.
const readAhead = 64

// A markdownFile is an agent, a skill or a rule. Subfolders lead to it from the folder that was searched.
type markdownFile struct {
	reading
	subfolders []string
	header     header
	// body is set even with a headerErr.
	body      string
	headerErr error
}

func (f *markdownFile) parse() {
	defer func() { // On a goroutine of its own, a parser's panic would end the process (I5).
		if cause := recover(); cause != nil {
			f.headerErr = fmt.Errorf("its front matter could not be parsed: %v", cause)
		}
	}()
	f.header, f.body, f.headerErr = parseMarkdown(f.text)
}

// markdown reads one file that may be absent.
func (l *loader) markdown(p place, path string) (markdownFile, bool) {
	text, ok := l.text(p, path)
	file := markdownFile{reading: reading{path: path, text: text}}
	file.parse()
	return file, ok
}

// eachMarkdown visits root if it is a file, or else the .md files at any depth below it, in name order.
func (l *loader) eachMarkdown(p place, root string, visit func(markdownFile)) {
	if isMarkdown(root) {
		if file, ok := l.markdown(p, root); ok {
			visit(file)
		}
		return
	}
	w := walk{loader: l, place: p, entered: map[string]bool{}}
	w.folder(root, nil)
	if w.count > maxFolderFiles {
		l.skip(root, fmt.Errorf("all but the first %d entries of this folder", maxFolderFiles))
	}
	for files := range slices.Chunk(w.found, readAhead) {
		l.readAll(files)
		for _, file := range files {
			if !l.hasRoom(file.path) {
				return
			}
			if l.accept(file.reading) {
				visit(file)
			}
		}
	}
}

// readAll reads and parses files on every core, since YAML costs several times what reading does.
func (l *loader) readAll(files []markdownFile) {
	var readers sync.WaitGroup
	for share := range slices.Chunk(files, 1+len(files)/runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			for i := range share {
				share[i].reading = l.seen.fetch(share[i].path, maxFileSize)
				share[i].parse()
			}
		})
	}
	readers.Wait()
}

type walk struct {
	*loader
	place   place
	entered map[string]bool
	count   int
	found   []markdownFile
}

func (w *walk) folder(dir string, subfolders []string) {
	if len(subfolders) > maxFolderDepth {
		w.skip(dir, fmt.Errorf("it is more than %d folders deep", maxFolderDepth))
		return
	}
	entries := w.entries(w.place, dir)
	if len(entries) == 0 {
		return
	}
	resolved := canonical(dir)
	if w.entered[resolved] {
		return
	}
	w.entered[resolved] = true
	for _, entry := range entries {
		if w.count++; w.count > maxFolderFiles {
			return
		}
		name := entry.Name()
		path := dir + string(filepath.Separator) + name
		switch {
		case strings.HasPrefix(name, "."): // .git, editors' lock files, macOS resource forks
		case isFolder(entry, path):
			w.folder(path, append(slices.Clip(subfolders), name))
		case isMarkdown(name) && (entry.Type().IsRegular() || w.admits(w.place, path)):
			w.found = append(w.found, markdownFile{reading: reading{path: path}, subfolders: subfolders})
		}
	}
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func isFolder(entry fs.DirEntry, path string) bool {
	if entry.IsDir() || entry.Type().IsRegular() {
		return entry.IsDir()
	}
	info := stat(path)
	return info != nil && info.IsDir()
}
