//go:build unix

package tool

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestX1_ModeAndLinksAreKeptAndTheFileIsReplacedWhole(t *testing.T) {
	w := opened(t, "one")
	path := filepath.Join(w.Root, "f")
	check(t, os.Chmod(path, 0o751))
	check(t, os.Symlink("f", filepath.Join(w.Root, "link")))
	reader, err := os.Open(path)
	check(t, err)
	defer reader.Close()
	ok(t, use(t, w, "Edit", edit("link", "one", "two")))
	equal(t, get(t, w, "f"), "two")
	info, err := os.Lstat(path)
	check(t, err)
	equal(t, info.Mode(), fs.FileMode(0o751))
	earlier := make([]byte, 3)
	_, err = reader.Read(earlier)
	check(t, err)
	equal(t, string(earlier), "one")

	check(t, os.Chmod(path, 0o444))
	refused(t, use(t, w, "Edit", edit("f", "two", "three")), "read-only")
}

func TestX1_HardLinksStayOneFile(t *testing.T) {
	w := opened(t, "a long text")
	check(t, os.Link(filepath.Join(w.Root, "f"), filepath.Join(w.Root, "twin")))
	ok(t, use(t, w, "Read", in{"file_path": "twin"}))
	equal(t, ok(t, use(t, w, "Edit", edit("f", "long ", ""))), "Edited "+filepath.Join(w.Root, "f")+". The file has 1 other hard link, which changed with it.")
	equal(t, get(t, w, "twin"), "a text")
	refused(t, use(t, w, "Write", in{"file_path": "twin", "content": "stale"}), "changed since you read it")
}

func TestX1_ExtendedAttributesAreKept(t *testing.T) {
	w := opened(t, "one")
	path := filepath.Join(w.Root, "f")
	if err := unix.Setxattr(path, "user.tag", []byte("red"), 0); err != nil {
		t.Skip("this file system has none:", err)
	}
	ok(t, use(t, w, "Edit", edit("f", "one", "two")))
	value := make([]byte, 3)
	_, err := unix.Getxattr(path, "user.tag", value)
	check(t, err)
	equal(t, string(value), "red")
}

func TestX1_AFileInAFolderThatCannotBeWrittenIsEdited(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can write in any folder")
	}
	w := opened(t, "one")
	check(t, os.Chmod(w.Root, 0o555))
	defer func() { check(t, os.Chmod(w.Root, 0o755)) }()
	ok(t, use(t, w, "Edit", edit("f", "one", "three")))
	equal(t, get(t, w, "f"), "three")
}

func TestP2_ALinkThatMovesAfterPermissionIsRefused(t *testing.T) {
	w := workspace(t, "public/f", "public", "private/f", "private")
	link := filepath.Join(w.Root, "link")
	for tool, input := range map[string]in{
		"Read": {"file_path": "link/f"}, "Write": {"file_path": "link/new", "content": ""}, "Grep": {"pattern": "p", "path": "link"},
	} {
		check(t, os.Symlink("public", link))
		call, err := prepare(w, tool, input)
		check(t, err)
		check(t, os.Remove(link))
		check(t, os.Symlink("private", link))
		refused(t, call.Run(t.Context()), "link in the path")
		check(t, os.Remove(link))
	}
}

func TestX2_APipeOrADeviceBlocksNothing(t *testing.T) {
	w := workspace(t, "f", "text")
	check(t, syscall.Mkfifo(filepath.Join(w.Root, "pipe"), 0o600))
	check(t, syscall.Mkfifo(filepath.Join(w.Root, ".gitignore"), 0o600))
	check(t, os.Symlink("pipe", filepath.Join(w.Root, "link")))
	check(t, os.Symlink(".", filepath.Join(w.Root, "loop")))
	for _, path := range []string{"pipe", "link", "/dev/zero"} {
		refused(t, use(t, w, "Read", in{"file_path": path}), "not a regular file")
		refused(t, use(t, w, "Grep", in{"pattern": "x", "path": path}), "not a regular file")
	}
	refused(t, use(t, w, "Write", in{"file_path": "pipe", "content": "x"}), "not a regular file")
	equal(t, ok(t, use(t, w, "Grep", in{"pattern": "text"})), "Found 1 file\nf")
}

func TestP5_ReadDoesNotShowBroodsEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has it as a file")
	}
	refused(t, use(t, workspace(t), "Read", in{"file_path": "/proc/self/environ"}), "may hold keys")
}
