// Package worktree creates the linked git worktrees that children edit in, and
// reviews and integrates their work.
//
// Each worktree has a record and a file lock. Every operation holds the lock and
// writes its intent to the record first, so whoever gets the lock next can
// finish or undo what a dead process left.
package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brood/brood/catalog/environ"
)

// A Manager keeps the inventory under one data folder. It is safe for concurrent use, and so are several, in any processes.
type Manager struct {
	dir       string
	program   func() string
	versionOK atomic.Bool

	mu  sync.Mutex
	env []string
	// chores are the removals under way; each channel is closed when its own is done.
	chores map[chan struct{}]bool

	// reached is told of each stage after which a crash leaves something to recover. Tests die there.
	reached func(stage string)
}

// New does no I/O. Git runs with env, which must hold no provider key (P5).
func New(home string, env []string) *Manager {
	if abs, err := filepath.Abs(home); err == nil {
		home = abs
	}
	return &Manager{
		dir:     filepath.Join(home, "worktrees"),
		env:     append(withoutRepository(env), "GIT_TERMINAL_PROMPT=0"),
		program: sync.OnceValue(func() string { return environ.LookPath(env, "git") }),
		chores:  map[chan struct{}]bool{},
		reached: func(string) {},
	}
}

// Withhold keeps more variables from git, and so from its hooks and filters: settings can name keys of their own (P5).
func (m *Manager) Withhold(names ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.env = environ.Without(m.env, names...)
}

func (m *Manager) environ() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.env
}

// Path is where the child's worktree is, or will be. It does no I/O.
func (m *Manager) Path(id string) string { return filepath.Join(m.dir, id) }

// Has says whether the child has a worktree now. It reads one small file.
func (m *Manager) Has(id string) (Info, bool) {
	r, err := m.load(id)
	if err != nil || r.Phase == removing {
		return Info{}, false
	}
	return r.Info, true
}

// Kept returns every worktree, oldest first. Unlike List it runs no git.
func (m *Manager) Kept() (kept []Info) {
	all, _, _ := m.records()
	for _, r := range all {
		if r.Phase != removing {
			kept = append(kept, r.Info)
		}
	}
	return kept
}

// Find returns the one worktree that has this id, branch or name, and never guesses between two.
func (m *Manager) Find(name string) (Info, error) {
	if r, err := m.loadKept(name); err == nil {
		return r.Info, nil
	} else if !Is(err, NotFound) {
		return Info{}, err
	}
	var found Info
	var ids []string
	for _, w := range m.Kept() {
		if name != "" && (w.Branch == name || w.Name == name) {
			found, ids = w, append(ids, w.ID)
		}
	}
	switch len(ids) {
	case 0:
		return Info{}, errNotFound(name)
	case 1:
		return found, nil
	}
	return Info{}, refuse(Invalid, "Several worktrees are called "+Quote(name), "Use one of those ids.", ids...)
}

// child runs git in the worktree, and repo on its repository with no checkout in mind.
func (m *Manager) child(r *record) git { return m.git(r.Path, r.GitDir) }
func (m *Manager) repo(r *record) git  { return m.git(r.Common, "").with("--git-dir=" + r.Common) }

// target returns the checkout that the work goes into: the parent's, or the
// person's once a parent that was itself a child has lost its worktree.
func (w Info) target() (location, error) {
	for _, root := range []string{w.Parent, w.Origin} {
		if at, ok := checkoutAt(root); root != "" && ok {
			return at, nil
		}
	}
	return location{}, refuse(NoRepository, "The checkout that this worktree came from, "+Quote(w.Parent)+", is gone",
		"Put it back, or merge the branch "+w.Branch+" by hand.")
}

// Destination is the root of the checkout that the work would go into now, or empty if that is gone.
func (w Info) Destination() string {
	at, _ := w.target()
	return at.root
}

// Recover finishes whatever dead processes left: creations, runs, integrations and removals. Call it in the background at start-up.
func (m *Manager) Recover(ctx context.Context) error {
	all, _, err := m.records()
	for _, r := range all {
		err = errors.Join(err, m.recoverIfFree(ctx, r))
	}
	trash, _ := os.ReadDir(m.trash())
	for _, e := range trash {
		m.empty(filepath.Join(m.trash(), e.Name()))
	}
	return err
}

// recoverIfFree reconciles a worktree that needs it, unless a live process has it.
func (m *Manager) recoverIfFree(ctx context.Context, r *record) error {
	if r.Phase == idle && r.Update == nil && exists(r.Path) {
		return nil
	}
	l, err := m.lock(ctx, r.ID, func(time.Duration) bool { return true })
	if err == nil {
		defer m.release(r.ID, l)
		_, err = m.reconcile(ctx, r.ID)
	}
	if errors.Is(err, errHeld) || Is(err, NotFound) {
		return nil
	}
	return err
}

// reconcile brings a locked worktree to the idle phase, or removes it and says NotFound.
func (m *Manager) reconcile(ctx context.Context, id string) (*record, error) {
	r, err := m.load(id)
	if err != nil {
		return nil, err
	}
	if r.Update != nil {
		if err := m.recoverUpdate(ctx, r); err != nil {
			return nil, err
		}
	}
	if err := m.awaitUpdate(ctx, r); err != nil {
		return nil, err
	}
	if r.Phase == running || r.Phase == settling {
		if err := m.enter(r, settling); err != nil {
			return nil, err
		}
		if _, err := m.settle(ctx, r); err != nil {
			return nil, err
		}
	}
	if r.Phase == creating || r.Phase == idle && gone(r.Path) {
		if err := m.removeIfEmpty(ctx, r); err != nil {
			return nil, err
		}
	}
	if r.Phase != removing {
		return r, nil
	}
	if err := m.remove(ctx, r); err != nil {
		return nil, err
	}
	return nil, errNotFound(id)
}

// later does a chore off the caller's path.
func (m *Manager) later(chore func()) {
	done := make(chan struct{})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.chores[done] = true
	go func() {
		chore()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.chores, done)
		close(done)
	}()
}

// Close waits, until ctx ends, for removals under way. Recover finishes any that are cut off.
func (m *Manager) Close(ctx context.Context) {
	for ctx.Err() == nil {
		var next chan struct{}
		m.mu.Lock()
		for next = range m.chores {
			break
		}
		m.mu.Unlock()
		if next == nil {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}
