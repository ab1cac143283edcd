package permission

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// auditGit says why a reading git command in dir might run a program, or returns "".
//
// Even "git status" runs what a repository's configuration names: core.fsmonitor,
// filters, the post-index-change hook, and the same for each submodule. That
// configuration is the person's own only in the repository that they trust.
func (s *script) auditGit(dir string) string {
	why, done := s.audits[dir]
	if done {
		return why
	}
	top, bare := findRepository(resolve(dir))
	own, _ := findRepository(s.cwd)
	switch {
	case bare:
		why = top + " looks like a bare repository, whose configuration can run programs"
	case top == "" || top == own && s.config.Trusted:
	default:
		if err := auditRepository(top, 0); err != nil {
			why = "git can run programs that an untrusted repository names, and " + clip(err.Error())
		}
	}
	s.audits[dir] = why
	return why
}

// findRepository returns the nearest folder at or above dir that git would take for a repository.
func findRepository(dir string) (top string, bare bool) {
	for ; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "HEAD")) && (exists(filepath.Join(dir, "refs")) || exists(filepath.Join(dir, "commondir"))) {
			return dir, true
		}
		if exists(filepath.Join(dir, ".git")) {
			return dir, false
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// gitDir returns the folder that holds a checkout's HEAD and index, or "".
func gitDir(top string) string {
	own := filepath.Join(top, ".git")
	if isDir(own) {
		return own
	}
	return pointedAt(own, top, "gitdir: ")
}

func auditRepository(top string, depth int) error {
	own := gitDir(top)
	common := own
	if pointer := filepath.Join(own, "commondir"); exists(pointer) {
		common = pointedAt(pointer, own, "")
	}
	// git passes over a folder that lacks these, and goes on to a repository further up.
	if own == "" || common == "" || depth > 8 || !hasHead(own) || !isDir(filepath.Join(common, "objects")) || !isDir(filepath.Join(common, "refs")) {
		return errors.New(top + " has no ordinary .git")
	}
	hooks := []string{filepath.Join(common, "hooks")}
	for _, file := range []string{filepath.Join(common, "config"), filepath.Join(own, "config.worktree")} {
		err := eachSetting(file, func(section, key, value string) bool {
			switch section + "." + key {
			case "core.hookspath":
				hooks = append(hooks, absolute(top, value))
				return !strings.ContainsAny(value, "~%")
			case "core.worktree":
				return resolve(absolute(own, value)) == top
			}
			return isInertSetting(section, key)
		})
		if err != nil {
			return err
		}
	}
	for _, dir := range hooks {
		if exists(filepath.Join(dir, "post-index-change")) {
			return errors.New(dir + " has a post-index-change hook")
		}
	}
	return auditSubmodules(top, own, depth)
}

func hasHead(gitDir string) bool {
	data, _ := readPlain(filepath.Join(gitDir, "HEAD"))
	return bytes.HasPrefix(data, []byte("ref: refs/")) || len(data) >= 40 && len(bytes.Trim(data[:40], "0123456789abcdef")) == 0
}

func auditSubmodules(top, gitDir string, depth int) error {
	if shared, _ := filepath.Glob(filepath.Join(escapeGlob(filepath.ToSlash(gitDir)), "sharedindex.*")); len(shared) > 0 {
		return errors.New(top + " has a split index")
	}
	data, err := readPlain(filepath.Join(gitDir, "index"))
	// Most indexes hold no submodule's mode, 0160xxx, and need no decoding.
	if err != nil || !bytes.Contains(data, []byte{0, 0, 0xe0}) && !bytes.Contains(data, []byte{0, 0, 0xe1}) {
		return err
	}
	var entries index.Index
	if err := index.NewDecoder(bytes.NewReader(data)).Decode(&entries); err != nil {
		return errors.New("the index of " + top + " cannot be read")
	}
	for _, entry := range entries.Entries {
		if dir := filepath.Join(top, entry.Name); entry.Mode&0o170000 == filemode.Submodule && exists(filepath.Join(dir, ".git")) {
			if err := auditRepository(resolve(dir), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// pointedAt returns the folder that a one-line file names, or "".
func pointedAt(file, base, prefix string) string {
	data, _ := readPlain(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok || target == "" {
		return ""
	}
	return resolve(absolute(base, target))
}

// readPlain reads a regular file of sane size. A missing one is empty.
func readPlain(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > 256<<20:
		return nil, errors.New(path + " is no ordinary file")
	}
	return os.ReadFile(path)
}

// eachSetting fails at the first setting of a git configuration file that is not accepted.
func eachSetting(file string, accept func(section, key, value string) bool) error {
	data, err := readPlain(file)
	if err != nil {
		return err
	}
	// Parsers of this format disagree about continued lines.
	parsed := config.New()
	if bytes.Contains(data, []byte("\\\n")) || bytes.Contains(data, []byte("\\\r")) || config.NewDecoder(bytes.NewReader(data)).Decode(parsed) != nil {
		return errors.New(file + " cannot be read")
	}
	for _, section := range parsed.Sections {
		options := slices.Clone(section.Options)
		for _, sub := range section.Subsections {
			options = append(options, sub.Options...)
		}
		for _, o := range options {
			if !accept(strings.ToLower(section.Name), strings.ToLower(o.Key), o.Value) {
				return errors.New(file + " sets " + section.Name + "." + o.Key)
			}
		}
	}
	return nil
}

// isInertSetting lists what git init, clone and everyday use write, none of which makes a reading command run anything.
func isInertSetting(section, key string) bool {
	var keys string
	switch section {
	case "branch", "user", "pull", "push", "fetch", "init", "gc", "commit", "tag", "color", "advice", "rerere", "lfs", "maintenance", "alias":
		return true
	case "core":
		keys = "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf safecrlf eol " +
			"quotepath longpaths sparsecheckout sparsecheckoutcone untrackedcache editor"
	case "remote":
		keys = "url pushurl fetch push tagopt prune pushdefault gh-resolved"
	case "submodule":
		keys = "url active branch"
	case "extensions":
		keys = "objectformat refstorage worktreeconfig relativeworktrees"
	}
	return slices.Contains(strings.Fields(keys), key)
}
