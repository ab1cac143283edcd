package store

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const locksDir = "locks"

// A Lock is the ownership of one conversation (I8). The operating system
// releases it when the process ends, however that happens.
type Lock struct{ file *flock.Flock }

// TryLock takes a conversation's lock, or returns nil if another has it.
func (s *Store) TryLock(id string) (*Lock, error) {
	// The id may come from a client, so it is never part of a path.
	name := sha256.Sum256([]byte(id))
	file := flock.New(filepath.Join(s.dir, locksDir, hex.EncodeToString(name[:16])))
	if locked, err := file.TryLock(); !locked {
		return nil, s.explain(err)
	}
	return &Lock{file}, nil
}

// Release gives the conversation up.
func (l *Lock) Release() { _ = l.file.Close() }

// Remove releases the lock of a conversation that no longer exists, and deletes its file.
func (l *Lock) Remove() {
	l.Release()
	_ = os.Remove(l.file.Path())
}
