package tool

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brood/brood/catalog/fspath"
)

// maxFileBytes is the most of a file that a tool holds in memory.
const maxFileBytes = 32 << 20

const utf8BOM = "\xef\xbb\xbf"

// A target is a file that a call names.
type target struct {
	path string // as the model knows it
	real string // where it led when permission was asked
}

func (w *Workspace) target(field, path string) (target, error) {
	path, err := w.absolute(field, path)
	if err != nil {
		return target{}, err
	}
	return target{path, resolveLinks(path)}, nil
}

// unmoved refuses a path whose links changed while permission was being decided.
func (t target) unmoved() error {
	if resolveLinks(t.path) != t.real {
		return errors.New("a link in the path has just changed; try again")
	}
	return nil
}

// failed words an error for the model, without repeating the path.
func (t target) failed(verb string, err error) Result {
	return failure("Cannot %s %s: %v.", verb, t.path, fspath.Cause(err))
}

// isEnvironment recognises the files in which Linux shows Brood's own keys (P5).
func isEnvironment(realPath string) bool {
	return strings.HasPrefix(realPath, "/proc/") && filepath.Base(realPath) == "environ"
}

// open opens a regular file, and never a device or a pipe, which could block for ever (X2).
func (t target) open() (*os.File, fs.FileInfo, error) {
	if err := t.unmoved(); err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(t.real)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("it is a directory; list it with Glob")
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is a device, pipe or socket, not a regular file")
	case isEnvironment(t.real):
		return nil, nil, errors.New("a process's environment may hold keys")
	}
	f, err := os.OpenFile(t.real, os.O_RDONLY|nonBlocking, 0)
	return f, info, err
}

// A fingerprint stands for a file's content (X1): a hash, so that a touch or a
// checkout that changes nothing is no change, and one within a clock tick is.
func fingerprint(data []byte) string {
	sum := sha256.Sum256(data)
	return digestFingerprint(sum[:])
}

func digestFingerprint(sum []byte) string { return base64.RawStdEncoding.EncodeToString(sum[:15]) }

// statFingerprint serves for a file that is too large to hash at every Read.
func statFingerprint(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func hasBOM(head []byte) bool { return isUTF16(head) || bytes.HasPrefix(head, []byte(utf8BOM)) }

// withoutBOM reads text that begins with a byte order mark as plain UTF-8.
func withoutBOM(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// isBinary applies git's test to the start of a file.
func isBinary(head []byte) bool {
	return !isUTF16(head) && bytes.IndexByte(head[:min(len(head), 8000)], 0) >= 0
}

// resolveLinks returns where an absolute path leads, even if nothing is there yet.
func resolveLinks(path string) string {
	missing := ""
	for links := 0; links < 40; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, missing)
		}
		parent := filepath.Dir(path)
		if parent == path {
			break
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, missing = parent, filepath.Join(filepath.Base(path), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			// Not Join, which would cancel a ".." against a name that is itself a link.
			target = parent + string(filepath.Separator) + target
		}
		path = target
		links++
	}
	return filepath.Join(path, missing)
}
