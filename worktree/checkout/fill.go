package checkout

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sync/errgroup"
)

const (
	maxWorkers = 8
	bufferSize = 256 << 10
	// backdate makes each file older than the index, so that git trusts the
	// recorded times and its first status reads no file.
	backdate = 2 * time.Second
)

// MakeFolders makes the tree's folders in root. All of them come before any
// link, so no file is ever written through one, even where letter case is ignored.
func (t *Tree) MakeFolders(root string) error {
	for _, f := range t.folders[1:] {
		if err := os.Mkdir(filepath.Join(root, f.path), 0o777); err != nil {
			return err
		}
	}
	return nil
}

// Fill writes the files into root, copying from the checkout at source where it
// can. It returns the paths that it left for git: those in skip, and those
// whose blobs are large or stored elsewhere.
func (t *Tree) Fill(ctx context.Context, root, source string, skip map[string]bool) (left []string, err error) {
	var (
		next atomic.Int64
		mu   sync.Mutex
	)
	stamp := time.Now().Add(-backdate)
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(t.folders)) {
		group.Go(func() error {
			w := &worker{reader: t.store.reader(), buffer: make([]byte, bufferSize), stamp: stamp, skip: skip}
			// A folder goes to one worker, since the kernel creates its files one at a time.
			for i := int(next.Add(1)) - 1; i < len(t.folders); i = int(next.Add(1)) - 1 {
				if err := w.fill(ctx, t.folders[i], root, source); err != nil {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			left = append(left, w.left...)
			return nil
		})
	}
	err = group.Wait()
	return left, err
}

type worker struct {
	*reader
	buffer []byte
	stamp  time.Time
	skip   map[string]bool
	left   []string
}

func (w *worker) fill(ctx context.Context, f *folder, root, source string) error {
	if len(f.files) == 0 {
		return nil
	}
	to, err := openFolder(filepath.Join(root, f.path))
	if err != nil {
		return err
	}
	defer to.close()
	// Where the source lacks the folder, every open in it fails and the blobs are read.
	from, _ := openFolder(filepath.Join(source, f.path))
	defer from.close()
	for _, e := range f.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		done := false
		if !w.skip[e.Name] {
			if done, err = w.write(to, from, e); err != nil {
				return &os.PathError{Op: "check out", Path: e.Name, Err: err}
			}
		}
		if !done {
			w.left = append(w.left, e.Name)
		}
	}
	return nil
}

func (w *worker) write(to, from handle, e *index.Entry) (done bool, err error) {
	name := filepath.Base(e.Name)
	if e.Mode == filemode.Submodule {
		return true, to.mkdir(name)
	}
	if e.Mode != filemode.Symlink {
		if done, err := w.copy(to, from, name, e); done || err != nil {
			return done, err
		}
	}
	blob, err := w.read(plumbing.BlobObject, e.Hash)
	if err != nil {
		return false, nil
	}
	if e.Mode == filemode.Symlink {
		return to.symlink(string(blob), name, w.stamp, e)
	}
	return true, w.create(to, name, e, bytes.NewReader(blob))
}

// copy keeps the source's file only if the bytes that it wrote are the blob's.
func (w *worker) copy(to, from handle, name string, e *index.Entry) (done bool, err error) {
	in, size, err := from.open(name)
	if err != nil {
		return false, nil
	}
	defer in.Close()
	sum := newSum(plumbing.BlobObject, size)
	if err := w.create(to, name, e, io.TeeReader(io.LimitReader(in, size), sum)); err != nil {
		return false, err
	}
	if bytes.Equal(sum.Sum(w.buffer[:0]), e.Hash[:]) {
		return true, nil
	}
	*e = index.Entry{Name: e.Name, Mode: e.Mode, Hash: e.Hash}
	return false, to.remove(name)
}

func (w *worker) create(to handle, name string, e *index.Entry, content io.Reader) error {
	perm := uint32(0o666)
	if e.Mode == filemode.Executable {
		perm = 0o777
	}
	out, err := to.create(name, perm)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{out}, content, w.buffer)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return to.stamp(name, w.stamp, e)
}
