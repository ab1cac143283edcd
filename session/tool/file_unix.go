//go:build unix

package tool

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

const nonBlocking = syscall.O_NONBLOCK

// keepOwner gives f the owner and group of the file that it replaces, as far as it may.
func keepOwner(f *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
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
