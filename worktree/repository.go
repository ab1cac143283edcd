package worktree

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// A location is a checkout, its own git folder, and the one that all checkouts of the repository share.
type location struct{ root, gitDir, common string }

// locate finds the checkout that holds dir, which has no links in its path.
func locate(dir string) (location, error) {
	for root := dir; ; root = filepath.Dir(root) {
		if at, ok := checkoutAt(root); ok {
			return at, nil
		}
		if root == filepath.Dir(root) {
			return location{}, refuse(NoRepository, "A worktree needs a git repository, and "+Quote(dir)+" is not in one",
				"Run `git init` there and make a first commit, or use an agent without `isolation: worktree`.")
		}
	}
}

func checkoutAt(root string) (location, bool) {
	at := location{root: root, gitDir: filepath.Join(root, ".git")}
	if target, ok := readPointer(at.gitDir, "gitdir: "); ok {
		at.gitDir = target
	}
	at.common = at.gitDir
	if target, ok := readPointer(filepath.Join(at.gitDir, "commondir"), ""); ok {
		at.common = target
	}
	return at, exists(filepath.Join(at.gitDir, "HEAD"))
}

// readPointer reads one of git's files that hold a path, which may be relative to the file.
func readPointer(file, prefix string) (string, bool) {
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), ok && err == nil
}

// head returns the checkout's commit. It starts git only where go-git cannot read the references.
func (m *Manager) head(ctx context.Context, at location) (string, error) {
	if commit, ok := readHead(at); ok {
		return commit, nil
	}
	commit, err := m.git(at.root, "").resolve(ctx, "HEAD")
	if err != nil {
		return "", fmt.Errorf("reading the HEAD of %s: %w", at.root, err)
	}
	if commit == "" {
		return "", refuse(UnbornHead, "A worktree starts from a commit, and the branch in "+Quote(at.root)+" has none yet",
			"Make a first commit (`git add -A && git commit`), then try again.")
	}
	return commit, nil
}

func readHead(at location) (string, bool) {
	// go-git would cut a SHA-256 name short without a word.
	if settings, _ := os.ReadFile(filepath.Join(at.common, "config")); bytes.Contains(bytes.ToLower(settings), []byte("objectformat")) {
		return "", false
	}
	ref, err := dotgit.New(osfs.New(at.gitDir)).Ref(plumbing.HEAD)
	if err == nil && ref.Type() == plumbing.SymbolicReference {
		ref, err = dotgit.New(osfs.New(at.common)).Ref(ref.Target())
	}
	if err != nil || ref.Type() != plumbing.HashReference || ref.Hash().IsZero() {
		return "", false
	}
	return ref.Hash().String(), true
}
