//go:build unix

package checkout

import (
	"errors"
	"io"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sys/unix"
)

// A handle is an open folder, and a file a bare descriptor. Together they spare
// each file a walk of its whole path and os.File's attempts to poll it.
type (
	handle int
	file   int
)

func openAt(dir int, name string, flags int, perm uint32) (int, error) {
	return retry(func() (int, error) { return unix.Openat(dir, name, flags|unix.O_CLOEXEC, perm) })
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func openFolder(path string) (handle, error) {
	fd, err := openAt(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	return handle(fd), err
}

func (h handle) close()                   { unix.Close(int(h)) }
func (h handle) mkdir(name string) error  { return unix.Mkdirat(int(h), name, 0o777) }
func (h handle) remove(name string) error { return unix.Unlinkat(int(h), name, 0) }

// open opens a regular file, and never waits on a FIFO in its place.
func (h handle) open(name string) (io.ReadCloser, int64, error) {
	fd, err := openAt(int(h), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		unix.Close(fd)
		return nil, 0, unix.EINVAL
	}
	return file(fd), st.Size, nil
}

func (h handle) create(name string, perm uint32) (io.WriteCloser, error) {
	fd, err := openAt(int(h), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	return file(fd), err
}

func (h handle) symlink(target, name string, at time.Time, e *index.Entry) (done bool, err error) {
	if err := unix.Symlinkat(target, int(h), name); err != nil {
		return false, err
	}
	return true, h.stamp(name, at, e)
}

// stamp dates the file and records in e what git compares to see whether it has changed.
func (h handle) stamp(name string, at time.Time, e *index.Entry) error {
	t := unix.NsecToTimespec(at.UnixNano())
	if err := unix.UtimesNanoAt(int(h), name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	var st unix.Stat_t
	if err := unix.Fstatat(int(h), name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	e.CreatedAt, e.ModifiedAt = time.Unix(st.Ctim.Unix()), time.Unix(st.Mtim.Unix())
	e.Dev, e.Inode, e.UID, e.GID, e.Size = uint32(st.Dev), uint32(st.Ino), st.Uid, st.Gid, uint32(st.Size)
	return nil
}

func (f file) Close() error { return unix.Close(int(f)) }

func (f file) Read(p []byte) (int, error) {
	n, err := retry(func() (int, error) { return unix.Read(int(f), p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (f file) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = retry(func() (int, error) { return unix.Write(int(f), p[written:]) })
		written += max(n, 0)
	}
	return written, err
}
