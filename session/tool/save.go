package tool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brood/brood/catalog/fspath"
)

// save puts data at path, provided that the file is still old, or still absent.
// It is atomic wherever a new file can stand in for the old one (X1).
func save(path string, data []byte, old *original) error {
	if otherNames(old.info) == 0 {
		err := replace(path, data, old.info)
		// The folder or the file is someone else's, or the file is a mount point.
		if old.info == nil || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EBUSY) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return overwrite(path, data, old)
}

func replace(path string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's owner and mode
	} else if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), ".brood-"+rand.Text()[:10]+".tmp")
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if _, err = f.Write(data); err == nil && old != nil {
		err = resemble(f, path, old)
		_ = f.Chmod(old.Mode())          // fails only where the file system has no modes
		err = errors.Join(err, f.Sync()) // a power cut must leave the old text or the new
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := unchanged(path, old); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// overwrite changes the file itself, and puts the old text back if that fails, as on a full disk.
func overwrite(path string, data []byte, old *original) error {
	f, err := os.OpenFile(path, os.O_WRONLY|nonBlocking, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := unchanged(path, old.info); err != nil {
		return err
	}
	fill := func(data []byte) error {
		if _, err := f.WriteAt(data, 0); err != nil {
			return err
		}
		return errors.Join(f.Truncate(int64(len(data))), f.Sync())
	}
	if err = fill(data); err != nil && fill(old.encode(old.text)) != nil {
		return fmt.Errorf("%w, and it is left half written", fspath.Cause(err))
	}
	return err
}

// unchanged looks once more at the last moment, since other programs take no lock.
func unchanged(path string, old fs.FileInfo) error {
	now, err := os.Lstat(path)
	if (err == nil) != (old != nil) || old != nil && (!os.SameFile(now, old) || statFingerprint(now) != statFingerprint(old)) {
		return errStale
	}
	return nil
}
