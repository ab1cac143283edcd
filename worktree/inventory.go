package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// format is the version of the records that this release writes and reads.
const format = 1

// A phase says what is being done to a worktree. Whoever takes the lock and
// finds any phase but idle is following a process that died, and finishes its job.
type phase string

const (
	creating phase = "creating" // no child has touched the files
	running  phase = "running"
	settling phase = "settling"
	idle     phase = "idle"
	removing phase = "removing" // the work is safe, or there was none
)

// A record is a worktree's entry in the inventory. Only the holder of its lock writes it.
type record struct {
	Format int `json:"format"`
	Info
	Phase phase `json:"phase"`
	// Common is the repository's git folder, and GitDir the worktree's own inside it.
	Common  string `json:"common"`
	GitDir  string `json:"gitDir"`
	Trusted bool   `json:"trusted,omitempty"`
	// Links are the linked folders (W4), and Submodules the folders that git does not look into.
	Links      []string `json:"links,omitempty"`
	Submodules []string `json:"submodules,omitempty"`
	// Provided has a fingerprint of each ignored path that was there before the child began.
	Provided map[string]string `json:"provided,omitempty"`
	// Included are those of them that .worktreeinclude brought. They count as ignored whatever becomes of their rule.
	Included []string        `json:"included,omitempty"`
	Review   *recordedReview `json:"review,omitempty"`
	Update   *update         `json:"update,omitempty"`
	// Tip is the commit at which the branch may be deleted, while removing.
	Tip string `json:"tip,omitempty"`
}

func (r *record) ref() string { return "refs/heads/" + r.Branch }

func (r *record) inRun() bool { return r.Phase == creating || r.Phase == running }

// file returns the path of one of the inventory's files.
func (m *Manager) file(name string) string { return filepath.Join(m.dir, ".inventory", name) }

func validID(id string) bool {
	return filepath.IsLocal(id) && id[0] != '.' && len(id) <= 128 && !strings.ContainsFunc(id, func(r rune) bool {
		return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r)
	})
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func errNotFound(id string) error {
	return refuse(NotFound, fmt.Sprintf("There is no worktree %q; it may have been integrated, discarded, or removed as unchanged", id),
		"List the worktrees to see those that remain.")
}

// Is reports whether err is a Refusal for the reason.
func Is(err error, reason Reason) bool {
	var r *Refusal
	return errors.As(err, &r) && r.Reason == reason
}

func (m *Manager) load(id string) (*record, error) {
	if !validID(id) {
		return nil, errNotFound(id)
	}
	name := m.file(id + ".json")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotFound(id)
	}
	r := &record{}
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	switch {
	case r.Format > format:
		return nil, fmt.Errorf("worktree %s was made by a newer Brood; upgrade to use it", id)
	case err != nil:
		return nil, fmt.Errorf("the record %s is unreadable, so the worktree's files are left alone: %w", name, err)
	case r.ID != id || r.Branch == "" || !filepath.IsAbs(r.GitDir):
		return nil, fmt.Errorf("the record %s is incomplete, so the worktree's files are left alone", name)
	}
	// A copied data folder must never reach back into the original's worktrees.
	r.Path = m.Path(id)
	return r, nil
}

// save replaces the record in one step. Only the journal of an update is worth a wait for the disk.
func (m *Manager) save(r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(m.file(r.ID+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && r.Update != nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), m.file(r.ID+".json"))
}

func (m *Manager) enter(r *record, p phase) error {
	r.Phase = p
	return m.save(r)
}

// records returns the inventory, oldest first, and the ids of records that cannot be read.
func (m *Manager) records() (all []*record, unreadable map[string]error, err error) {
	entries, err := os.ReadDir(m.file(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	unreadable = map[string]error{}
	for _, e := range entries {
		id, ok := strings.CutSuffix(e.Name(), ".json")
		if !ok {
			continue
		}
		if r, err := m.load(id); err == nil {
			all = append(all, r)
		} else if !Is(err, NotFound) {
			unreadable[id] = err
		}
	}
	slices.SortStableFunc(all, func(a, b *record) int { return a.Created.Compare(b.Created) })
	return all, unreadable, nil
}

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
