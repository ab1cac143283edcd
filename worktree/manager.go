// Package worktree creates the linked git worktrees that children edit in, and
// reviews and integrates their work.
package worktree

import (
	"context"
	"errors"
	"path/filepath"
)

var errPending = errors.New("worktrees are not built yet")

// A Manager keeps the inventory under one data folder. It is safe for concurrent use, and so are several, in any processes.
type Manager struct{ dir string }

// New does no I/O. Git runs with env, which must hold no provider key (P5).
func New(home string, env []string) *Manager { return &Manager{filepath.Join(home, "worktrees")} }

// Path is where the child's worktree is, or will be. It does no I/O.
func (m *Manager) Path(id string) string { return filepath.Join(m.dir, id) }

// A Lease is a run's hold on its worktree. The operating system releases it if the process dies.
type Lease struct {
	Info
	// Cwd is the folder that matches the parent's working directory.
	Cwd string
	// New means that this run made the worktree.
	New bool
	// Linked are the parent's folders that the worktree links to, as absolute paths (W4, W5).
	Linked []string
}

// Begin leases the child's worktree, making one if it has none. It starts no process and returns before the files are there. ctx bounds the fill too.
func (m *Manager) Begin(ctx context.Context, s Spec) (*Lease, error) { return nil, errPending }

// Wait returns once the files are there, or with the reason why they never will be (W3).
func (l *Lease) Wait(ctx context.Context) error { return errPending }

// ParentDirty says whether the parent has uncommitted changes (W1). It costs one git status: keep it off the child's path.
func (l *Lease) ParentDirty(ctx context.Context) bool { return false }

// End commits what is uncommitted and releases the lease (W6). Call it once after every Begin, whatever Wait said, with a context that is not cancelled.
func (l *Lease) End(ctx context.Context) (Result, error) { return Result{}, errPending }

// Settle does what End does, for a run that a crash cut off. With no such worktree it refuses with NotFound.
func (m *Manager) Settle(ctx context.Context, id string) (Result, error) { return Result{}, errPending }

// Recover finishes whatever dead processes left: creations, runs, integrations and removals. Call it in the background at start-up.
func (m *Manager) Recover(ctx context.Context) error { return nil }

// Has says whether the child has a worktree now. It reads one small file.
func (m *Manager) Has(id string) (Info, bool) { return Info{}, false }

// List returns a conversation's worktrees, or all for "", oldest first (W8).
func (m *Manager) List(ctx context.Context, conversation string) ([]Worktree, error) {
	return nil, errPending
}

// Changes returns the files that differ from the base, committed or not. It works while the child runs.
func (m *Manager) Changes(ctx context.Context, id string) ([]Change, error) { return nil, errPending }

// Read returns both sides of a file; oldPath is that of a rename, or empty. It works while the child runs.
func (m *Manager) Read(ctx context.Context, id, path, oldPath string) (Sides, error) {
	return Sides{}, errPending
}

// Review records a review and returns a page of the diff, from 1; 0 means 1 (W9).
func (m *Manager) Review(ctx context.Context, id string, page int) (Review, error) {
	return Review{}, errPending
}

// Integrate merges reviewed work into the parent and removes the worktree (W10). The repository's hooks run only if trusted.
func (m *Manager) Integrate(ctx context.Context, id string, a Approval, trusted bool) (Integration, error) {
	return Integration{}, errPending
}

// Apply writes chosen files of a reviewed diff to the parent's working tree, uncommitted (W13).
func (m *Manager) Apply(ctx context.Context, id string, a Approval, paths []string) ([]Change, error) {
	return nil, errPending
}

// Discard removes a worktree and keeps its work under a ref (W12).
func (m *Manager) Discard(ctx context.Context, id string) (Discarded, error) {
	return Discarded{}, errPending
}

// Comments returns the one message that takes the person's comments to the child, with the lines quoted (W14).
func (m *Manager) Comments(ctx context.Context, id string, comments []Comment) (string, error) {
	return "", errPending
}

// Close waits, until ctx ends, for removals under way. Recover finishes any that are cut off.
func (m *Manager) Close(ctx context.Context) {}
