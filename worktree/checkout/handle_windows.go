package checkout

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// A handle is a folder's path.
type handle string

func openFolder(path string) (handle, error) { return handle(path), nil }

func (h handle) path(name string) string  { return filepath.Join(string(h), name) }
func (h handle) close()                   {}
func (h handle) mkdir(name string) error  { return os.Mkdir(h.path(name), 0o777) }
func (h handle) remove(name string) error { return os.Remove(h.path(name)) }

func (h handle) open(name string) (io.ReadCloser, int64, error) {
	info, err := os.Lstat(h.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, os.ErrInvalid
	}
	f, err := os.Open(h.path(name))
	return f, info.Size(), err
}

func (h handle) create(name string, perm uint32) (io.WriteCloser, error) {
	return os.OpenFile(h.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(perm))
}

// symlink leaves links to git, which knows whether this account may make them.
func (handle) symlink(string, string, time.Time, *index.Entry) (done bool, err error) {
	return false, nil
}

// stamp dates the file and records in e what Git for Windows compares to see whether it has changed.
func (h handle) stamp(name string, at time.Time, e *index.Entry) error {
	if err := os.Chtimes(h.path(name), at, at); err != nil {
		return err
	}
	info, err := os.Lstat(h.path(name))
	if err != nil {
		return err
	}
	e.ModifiedAt, e.Size = info.ModTime(), uint32(info.Size())
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		e.CreatedAt = time.Unix(0, data.CreationTime.Nanoseconds())
	}
	return nil
}
