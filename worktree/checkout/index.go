package checkout

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"path"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// WriteIndex writes the index of a filled tree.
func (t *Tree) WriteIndex(name string) error { return writeIndex(name, t.entries, t.folders) }

// WriteAttributesIndex writes an index of only the .gitattributes files, which is all that `git check-attr --cached` needs.
func (t *Tree) WriteAttributesIndex(name string) error {
	var entries []*index.Entry
	for _, e := range t.entries {
		if path.Base(e.Name) == ".gitattributes" {
			entries = append(entries, e)
		}
	}
	return writeIndex(name, entries, nil)
}

func writeIndex(name string, entries []*index.Entry, folders []*folder) error {
	var out bytes.Buffer
	out.Grow(128 * len(entries))
	if err := index.NewEncoder(&out).Encode(&index.Index{Version: 2, Entries: entries}); err != nil {
		return err
	}
	data := out.Bytes()
	if len(folders) > 0 {
		data = appendCacheTree(data[:len(data)-hashSize], folders)
		sum := sha1.Sum(data)
		data = append(data, sum[:]...)
	}
	if err := os.WriteFile(name+".lock", data, 0o666); err != nil {
		return err
	}
	return os.Rename(name+".lock", name)
}

// appendCacheTree adds the TREE extension, which go-git cannot encode. Without
// it every status reads, and every commit hashes, all of the trees again.
func appendCacheTree(data []byte, folders []*folder) []byte {
	var tree []byte
	for _, f := range folders {
		_, name := path.Split(f.path)
		tree = fmt.Appendf(tree, "%s\x00%d %d\n", name, f.total, f.subfolders)
		tree = append(tree, f.hash[:]...)
	}
	data = binary.BigEndian.AppendUint32(append(data, "TREE"...), uint32(len(tree)))
	return append(data, tree...)
}
