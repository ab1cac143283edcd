package tool

import (
	"io"
	"io/fs"
	"os"
)

const nonBlocking = 0

// keepOwner has nothing to do: a new file inherits its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}

func openForSearch(path string) (io.ReadCloser, error) { return os.Open(path) }
