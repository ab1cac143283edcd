// Package checkout writes a commit's files and index faster than git does. Most
// of git's time goes on inflating blobs, so each file is copied from a checkout
// that already has it, and kept only if its hash is right.
//
// It does no conversion and knows only SHA-1. After any error, the caller
// empties the folder and lets git do the job.
package checkout

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"hash"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// maxDepth is git's own limit on the nesting of trees.
const maxDepth = 2048

// A Tree is a commit's files.
type Tree struct {
	store *store
	// entries are in the index's order, and folders has each before those inside it.
	entries []*index.Entry
	folders []*folder
}

type folder struct {
	path  string
	hash  plumbing.Hash
	files []*index.Entry
	// total counts the entries at any depth, and subfolders those directly inside.
	total, subfolders int
}

// Open reads every tree of the commit from the object folder.
func Open(objects, commit string) (*Tree, error) {
	t := &Tree{store: openStore(objects)}
	r := t.store.reader()
	data, err := r.read(plumbing.CommitObject, plumbing.NewHash(commit))
	if err == nil {
		line, _, _ := bytes.Cut(data, []byte("\n"))
		err = t.walk(r, "", plumbing.NewHash(strings.TrimPrefix(string(line), "tree ")), 0)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close releases the object folder.
func (t *Tree) Close() { t.store.close() }

// Paths returns the path of every file, link and submodule.
func (t *Tree) Paths() []string {
	paths := make([]string, len(t.entries))
	for i, e := range t.entries {
		paths[i] = e.Name
	}
	return paths
}

// walk decodes trees itself: go-git's object package would bring OpenPGP, and its start-up cost, into the program.
func (t *Tree) walk(r *reader, dir string, h plumbing.Hash, depth int) error {
	data, err := r.read(plumbing.TreeObject, h)
	if err != nil {
		return err
	}
	f := &folder{path: dir, hash: h}
	if len(data) == 0 || depth > maxDepth {
		return fmt.Errorf("tree %s is empty or nested too deeply", h)
	}
	t.folders = append(t.folders, f)
	before := len(t.entries)
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, err := filemode.New(octal)
		if err != nil || len(rest) < hashSize || !ordinary(name, mode) {
			return fmt.Errorf("tree %s has the unusual entry %q", h, head)
		}
		e := &index.Entry{Name: path.Join(dir, name), Mode: mode, Hash: plumbing.Hash(rest[:hashSize])}
		data = rest[hashSize:]
		if mode != filemode.Dir {
			f.files, t.entries = append(f.files, e), append(t.entries, e)
			continue
		}
		f.subfolders++
		if err := t.walk(r, e.Name, e.Hash, depth+1); err != nil {
			return err
		}
	}
	f.total = len(t.entries) - before
	return nil
}

// ordinary refuses any entry that some file system could take for .git or for a
// way out of the folder. It may refuse too much, since git then decides.
func ordinary(name string, mode filemode.FileMode) bool {
	if name == "." || !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) {
		return false
	}
	if runtime.GOOS == "windows" && strings.TrimRight(name, ". ") != name {
		return false
	}
	// HFS+ ignores some letters outside ASCII; NTFS ignores streams and trailing dots, and has short names.
	bare := strings.Map(func(r rune) rune {
		if r > 0x7f {
			return -1
		}
		return r
	}, strings.ToLower(name))
	bare, _, _ = strings.Cut(bare, ":")
	if bare = strings.TrimRight(bare, ". "); bare == ".git" || bare == "git~1" {
		return false
	}
	switch mode {
	case filemode.Symlink:
		return !strings.HasPrefix(bare, ".git") && !strings.Contains(bare, "~")
	case filemode.Dir, filemode.Regular, filemode.Executable, filemode.Submodule:
		return true
	}
	return false
}

// newSum starts an object's hash. It only confirms bytes that the repository already names, so it needs no collision detection.
func newSum(kind plumbing.ObjectType, size int64) hash.Hash {
	sum := sha1.New()
	sum.Write([]byte(kind.String() + " " + strconv.FormatInt(size, 10) + "\x00"))
	return sum
}
