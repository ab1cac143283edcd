//go:build unix

package tool

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const nonBlocking = syscall.O_NONBLOCK

// otherNames counts a file's hard links besides the one that it was found by.
func otherNames(info fs.FileInfo) int {
	if info == nil {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink) - 1
}

// resemble gives f the owner, group and extended attributes of the file that it
// is to replace. On Linux those include its access list.
func resemble(f *os.File, path string, old fs.FileInfo) error {
	stat := old.Sys().(*syscall.Stat_t)
	if err := f.Chown(int(stat.Uid), int(stat.Gid)); errors.Is(err, fs.ErrPermission) {
		return err
	}
	size, err := unix.Listxattr(path, nil)
	if err != nil || size == 0 {
		return nil // the file system may have none
	}
	names, value := make([]byte, size), make([]byte, 64<<10)
	size, _ = unix.Listxattr(path, names)
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if n, err := unix.Getxattr(path, name, value); err == nil {
			_ = unix.Fsetxattr(int(f.Fd()), name, value[:n], 0) // some are the system's to set
		}
	}
	return nil
}

// A descriptor is an open file without os.File's registration with the poller,
// which would double the system calls of a search.
type descriptor int

func openForSearch(path string) (io.ReadCloser, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
		if err != syscall.EINTR {
			return descriptor(fd), err
		}
	}
}

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := syscall.Read(int(d), p)
		if n == 0 && err == nil {
			return 0, io.EOF
		}
		if err != syscall.EINTR {
			return max(n, 0), err
		}
	}
}

func (d descriptor) Close() error { return syscall.Close(int(d)) }
