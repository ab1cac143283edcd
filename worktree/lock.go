package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockPatience is how long one operation waits for another, hooks included.
	lockPatience = 10 * time.Minute
	// runGrace lets a process that has just taken over from a dead run say so.
	runGrace = 100 * time.Millisecond
)

var errHeld = errors.New("the lock is held")

// lock takes a lock that the operating system releases, asking giveUp each time that it finds it held.
func (m *Manager) lock(ctx context.Context, name string, giveUp func(waited time.Duration) bool) (*flock.Flock, error) {
	if err := os.MkdirAll(m.file(""), 0o700); err != nil {
		return nil, err
	}
	l := flock.New(m.file(name + ".lock"))
	for start, pause := time.Now(), 50*time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		ok, err := l.TryLock()
		if err != nil {
			return nil, err
		}
		if ok {
			// The last holder may have deleted the file, along with its worktree.
			held, _ := l.Stat()
			if named, _ := os.Stat(l.Path()); held != nil && named != nil && os.SameFile(held, named) {
				return l, nil
			}
			l.Close()
			continue
		}
		if waited := time.Since(start); waited > lockPatience || giveUp != nil && giveUp(waited) {
			return nil, errHeld
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// lockShared takes a lock that is not one worktree's; its name can be no id.
func (m *Manager) lockShared(ctx context.Context, subject string) (*flock.Flock, error) {
	l, err := m.lock(ctx, fmt.Sprintf(".%.8x", sha256.Sum256([]byte(subject))), nil)
	if errors.Is(err, errHeld) {
		return nil, refuse(Locked, "Another Brood process has been busy with "+subject+" for ten minutes", "Let it finish or end it, then try again.")
	}
	return l, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// hold locks a worktree. It waits for any other operation, but not for a run.
func (m *Manager) hold(ctx context.Context, id string) (*flock.Flock, error) {
	l, err := m.lock(ctx, id, func(waited time.Duration) bool {
		r, err := m.load(id)
		return waited > runGrace && err == nil && r.inRun()
	})
	if errors.Is(err, errHeld) {
		return nil, refuse(InUse, "A run is in progress in worktree "+id, "Wait for the child's report, or stop the child.")
	}
	return l, err
}

// release unlocks a worktree, and deletes the lock of one that is gone.
func (m *Manager) release(id string, l *flock.Flock) {
	if gone(m.file(id + ".json")) {
		os.Remove(l.Path())
	}
	l.Close()
}

// with runs f on a worktree that is locked and idle.
func with[T any](ctx context.Context, m *Manager, id string, f func(*record) (T, error)) (none T, err error) {
	if _, err := m.load(id); err != nil {
		return none, err
	}
	l, err := m.hold(ctx, id)
	if err != nil {
		return none, err
	}
	defer m.release(id, l)
	r, err := m.reconcile(ctx, id)
	if err != nil {
		return none, err
	}
	return f(r)
}
