package tool

import (
	"io"
	"io/fs"
	"os"
)

const nonBlocking = 0

// otherNames is not known from a file's listing here.
func otherNames(fs.FileInfo) int { return 0 }

// resemble has nothing to do: a new file inherits its folder's access list.
func resemble(*os.File, string, fs.FileInfo) error { return nil }

func openForSearch(path string) (io.ReadCloser, error) { return os.Open(path) }
