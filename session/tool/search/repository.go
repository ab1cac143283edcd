package search

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/gcfg"
)

const (
	maxIgnoreBytes = 4 << 20
	maxIndexBytes  = 512 << 20
)

// A repository is what a walk needs to know of a git checkout.
type repository struct {
	dir     string // absolute, with slashes, ending in one
	fold    bool
	tracked func() []string // sorted; read only if something is ignored
}

// openRepository returns the checkout at dir, and its global and private ignore rules.
func openRepository(dir string, getenv func(string) string) (*repository, *rules) {
	gitDir := dir + ".git"
	if link, ok := strings.CutPrefix(string(readSmall(gitDir, 4096)), "gitdir:"); ok {
		gitDir = relativeTo(dir, strings.TrimSpace(link))
	}
	common := relativeTo(gitDir, strings.TrimSpace(string(readSmall(gitDir+"/commondir", 4096))))

	c := config{home: cmp.Or(getenv("HOME"), getenv("USERPROFILE")), values: map[string]string{}}
	xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), c.home+"/.config")
	files := []string{xdg + "/git/config", c.home + "/.gitconfig"}
	if global := getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = []string{global}
	}
	c.values["core.excludesfile"] = xdg + "/git/ignore"
	for _, file := range append(files, common+"/config") {
		c.read(file)
	}

	hashSize := 20
	if c.values["extensions.objectformat"] == "sha256" {
		hashSize = 32
	}
	repo := &repository{
		dir:     dir,
		fold:    slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.values["core.ignorecase"])),
		tracked: sync.OnceValue(func() []string { return indexPaths(readSmall(gitDir+"/index", maxIndexBytes), hashSize) }),
	}
	var r *rules
	for _, file := range []string{c.path(dir, c.values["core.excludesfile"]), common + "/info/exclude"} {
		r = r.with(dir, readSmall(file, maxIgnoreBytes), repo.fold)
	}
	return repo, r
}

// tracks reports whether git tracks the file, or anything in the folder. Ignore
// rules do not apply to such files. A nil repository tracks nothing.
func (r *repository) tracks(path string, isDir bool) bool {
	if r == nil {
		return false
	}
	paths, rel := r.tracked(), path[len(r.dir):]
	if _, found := slices.BinarySearch(paths, rel); found || !isDir {
		return found
	}
	i, _ := slices.BinarySearch(paths, rel+"/")
	return i < len(paths) && strings.HasPrefix(paths[i], rel+"/")
}

// indexPaths lists the paths in a git index (gitformat-index(5)), as far as it
// is sound. go-git's decoder builds whole entries, and takes longer than a search.
func indexPaths(index []byte, hashSize int) (paths []string) {
	if len(index) < 12 || string(index[:4]) != "DIRC" {
		return nil
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	rest, previous := index[12:], ""
	for ; count > 0 && len(rest) > 40+hashSize+4; count-- {
		at, shared := 40+hashSize+2, 0
		if extended := rest[at-2]&0x40 != 0; extended {
			at += 2
		}
		if version == 4 { // a path is given as how much to drop from the last one, and what to add
			dropped := int(rest[at] & 0x7f)
			for at++; rest[at-1]&0x80 != 0 && at < len(rest) && dropped <= len(previous); at++ {
				dropped = (dropped+1)<<7 | int(rest[at]&0x7f)
			}
			shared = len(previous) - dropped
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || shared < 0 || shared+length > 4096 {
			break
		}
		previous = previous[:shared] + string(rest[at:at+length])
		paths = append(paths, previous)
		size := at + length + 1
		if version != 4 {
			size = (size + 7) &^ 7
		}
		rest = rest[min(size, len(rest)):]
	}
	return paths
}

// A config holds git settings by lower-case "section.key".
type config struct {
	home     string
	values   map[string]string
	includes int
}

func (c *config) read(file string) {
	content := bytes.TrimPrefix(readSmall(file, maxIgnoreBytes), []byte("\uFEFF"))
	if len(content) == 0 {
		return
	}
	// What precedes a syntax error still counts.
	_ = gcfg.ReadWithCallback(bytes.NewReader(content), func(section, subsection, key, value string, bare bool) error {
		name := strings.ToLower(section + "." + key)
		switch {
		case subsection != "":
		case name == "include.path" && c.includes < 32:
			c.includes++
			c.read(c.path(filepath.Dir(file), value))
		case bare:
			c.values[name] = "true"
		default:
			c.values[name] = value
		}
		return nil
	})
}

func (c *config) path(base, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return relativeTo(base, value)
}

func relativeTo(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readSmall returns a regular file's content, or nothing if it is absent, special or over limit.
func readSmall(path string, limit int64) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}
