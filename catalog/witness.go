package catalog

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brood/brood/catalog/fspath"
)

// clockGrain is the coarsest step in which file systems record a change. A file changed more recently than
// that can change again without its time moving, so its content is compared too.
const clockGrain = 2 * time.Second

// A witness does a loader's reading and remembers what it saw, so that it can tell later whether a new load
// would see the same. It needs no watcher, whose events may still be on their way when a prompt arrives.
type witness struct {
	present map[string]bool
	stamps  []stamp
	seed    maphash.Seed
	started time.Time
}

type stamp struct {
	path string
	info fs.FileInfo
	// recent says that digest must match too.
	recent bool
	digest uint64
}

func newWitness() *witness {
	return &witness{present: map[string]bool{}, seed: maphash.MakeSeed(), started: time.Now()}
}

func stat(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

// isPresent counts a dangling link, and a path that cannot be examined, as present, so that reading it reports why.
func isPresent(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func (w *witness) exists(path string) bool {
	if path == "" {
		return false
	}
	present, known := w.present[path]
	if !known {
		present = isPresent(path)
		w.present[path] = present
	}
	return present
}

func (w *witness) stamp(path string, info fs.FileInfo, content []byte, complete bool) stamp {
	s := stamp{path: path, info: info, recent: complete && isRecent(info, w.started)}
	if s.recent {
		s.digest = maphash.Bytes(w.seed, content)
	}
	return s
}

func isRecent(info fs.FileInfo, now time.Time) bool {
	return info != nil && now.Sub(info.ModTime()) < clockGrain
}

// A reading is a file's text, in valid UTF-8, or why there is none.
type reading struct {
	path, text string
	err        error
	// garbled is set if bytes in some other encoding were replaced.
	garbled error
	stamp   stamp
}

// fetch reads a file. It may run on several goroutines at once, so the caller must keep the result.
func (w *witness) fetch(path string, limit int64) reading {
	data, info, err := readFile(path, limit)
	r := reading{path: path, err: err, stamp: w.stamp(path, info, data, err == nil)}
	if err == nil {
		r.text, r.err = decode(data)
	}
	if r.garbled = checkUTF8(r.text); r.garbled != nil {
		r.text = strings.ToValidUTF8(r.text, "\uFFFD")
	}
	return r
}

func (w *witness) keep(r reading) { w.stamps = append(w.stamps, r.stamp) }

func (w *witness) list(dir string) ([]fs.DirEntry, error) {
	info := stat(dir)
	entries, err := os.ReadDir(dir)
	w.stamps = append(w.stamps, w.stamp(dir, info, entryNames(entries), err == nil))
	return entries, fspath.Cause(err)
}

func entryNames(entries []fs.DirEntry) []byte {
	var names []byte
	for _, entry := range entries {
		names = append(append(names, entry.Name()...), 0)
	}
	return names
}

// unchanged reports whether everything is still as it was seen.
func (w *witness) unchanged() bool {
	for path, present := range w.present {
		if isPresent(path) != present {
			return false
		}
	}
	now := time.Now()
	for i := range w.stamps {
		s := &w.stamps[i]
		if !sameInfo(s.info, stat(s.path)) || s.recent && !w.sameContent(s) {
			return false
		}
		s.recent = s.recent && isRecent(s.info, now)
	}
	return true
}

func sameInfo(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime()) && os.SameFile(a, b)
}

func (w *witness) sameContent(s *stamp) bool {
	if s.info.IsDir() {
		entries, err := os.ReadDir(s.path)
		return err == nil && maphash.Bytes(w.seed, entryNames(entries)) == s.digest
	}
	data, _, err := readFile(s.path, s.info.Size())
	return err == nil && maphash.Bytes(w.seed, data) == s.digest
}

// readFile reads a regular file of at most limit bytes. It does not block on a FIFO.
func readFile(path string, limit int64) ([]byte, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // Reading the person's files is the job.
	if err != nil {
		return nil, stat(path), fspath.Cause(err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, nil, fspath.Cause(err)
	case !info.Mode().IsRegular():
		return nil, info, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, info, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, info, fspath.Cause(err)
}

// checkUTF8 names the first line that is in some other encoding.
func checkUTF8(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	invalid := slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return !utf8.ValidString(line) })
	return errorAt(invalid+1, "this line is not UTF-8; save the file as UTF-8")
}

// decode turns a file into text with LF line ends.
func decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", err
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", errorAt(1+strings.Count(text[:i], "\n"), "it holds a NUL byte; save it as UTF-8")
	}
	if strings.Contains(text, "\r") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return text, nil
}
