package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/brood/brood/catalog/fspath"
)

// A Lease is a run's hold on its worktree. The operating system releases it if the process dies.
type Lease struct {
	Info
	// Cwd is the folder that matches the parent's working directory.
	Cwd string
	// New means that this run made the worktree.
	New bool

	m      *Manager
	lock   *flock.Flock
	spec   Spec
	parent location
	cancel context.CancelFunc
	// The fill owns record and err until it closes filled.
	record *record
	err    error
	filled chan struct{}
}

// Begin leases the child's worktree, making one if it has none. It returns
// before the files are there, and in an ordinary repository starts no process.
// ctx bounds the fill too.
func (m *Manager) Begin(ctx context.Context, s Spec) (*Lease, error) {
	if !validID(s.ID) {
		return nil, refuse(Invalid, fmt.Sprintf("%q cannot name a worktree", s.ID), "Use letters, digits, '-', '_' and '.'.")
	}
	if m.program() == "" {
		return nil, errNoGit()
	}
	lock, err := m.hold(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	l := &Lease{m: m, lock: lock, spec: s, filled: make(chan struct{})}
	if err := l.reserve(ctx); err != nil {
		m.release(s.ID, lock)
		return nil, err
	}
	m.reached("reserved")
	ctx, l.cancel = context.WithCancel(ctx)
	go func() {
		defer close(l.filled)
		if err := l.fill(ctx); err != nil {
			l.err = fmt.Errorf("the worktree could not be made: %w", err)
		}
	}()
	return l, nil
}

func (l *Lease) reserve(ctx context.Context) error {
	r, err := l.m.reconcile(ctx, l.spec.ID)
	cwd, cwdErr := filepath.EvalSymlinks(l.spec.Cwd)
	switch {
	case err == nil:
		err = l.renew(r)
	case !Is(err, NotFound):
	case cwdErr != nil:
		err = fmt.Errorf("the parent's folder cannot be opened: %w", cwdErr)
	default:
		r, err = l.reserveNew(ctx, cwd)
	}
	if err != nil {
		return err
	}
	l.record, l.Info, l.Cwd = r, r.Info, r.Path
	if sub, ok := fspath.Below(r.Parent, cwd); ok {
		l.Cwd = filepath.Join(r.Path, sub)
	}
	return nil
}

// renew leases a worktree again. One whose folder was deleted is made anew from its branch.
func (l *Lease) renew(r *record) (err error) {
	r.Trusted = l.spec.Trusted
	if l.parent, err = r.target(); !gone(r.Path) {
		return l.m.enter(r, running)
	}
	if err != nil {
		return err
	}
	return l.m.enter(r, creating)
}

func (l *Lease) reserveNew(ctx context.Context, cwd string) (r *record, err error) {
	m, s := l.m, l.spec
	if l.parent, err = locate(cwd); err != nil {
		return nil, err
	}
	base, err := m.head(ctx, l.parent)
	if err != nil {
		return nil, err
	}
	if path := m.Path(s.ID); !gone(path) {
		return nil, refuse(WouldOverwrite, "A folder that Brood has no record of is where the worktree belongs", "Move it away and try again.", path)
	}
	branch := branchName(s.Task)
	r = &record{
		Format: format, Phase: creating, Trusted: s.Trusted,
		Common: l.parent.common, GitDir: filepath.Join(l.parent.common, "worktrees", branch),
		Info: Info{
			ID: s.ID, Conversation: s.Conversation, Task: s.Task, Name: s.Name, Path: m.Path(s.ID),
			Branch: branch, Base: base, Parent: l.parent.root, Created: time.Now().UTC(),
		},
	}
	if outer, err := m.load(filepath.Base(r.Parent)); err == nil && outer.GitDir == l.parent.gitDir {
		if r.Origin = outer.Origin; r.Origin == "" {
			r.Origin = outer.Parent
		}
	}
	l.New = true
	return r, m.admit(ctx, r, s.Limit)
}

// admit adds a record unless its conversation is at the limit (W7).
func (m *Manager) admit(ctx context.Context, r *record, limit int) error {
	if limit <= 0 {
		limit = DefaultLimit
	}
	lock, err := m.lockShared(ctx, "the inventory")
	if err != nil {
		return err
	}
	defer lock.Close()
	all, _, err := m.records()
	if err != nil {
		return err
	}
	var kept []string
	for _, other := range all {
		if other.Conversation == r.Conversation && other.Phase != removing {
			kept = append(kept, fmt.Sprintf("%s (%.60s)", cmp.Or(other.Name, other.ID), other.subject()))
		}
	}
	if len(kept) >= limit {
		return refuse(LimitReached, fmt.Sprintf("This conversation already keeps %d worktrees, which is its limit", len(kept)),
			"Review and integrate one, or ask the person to discard one or raise the limit.", kept...)
	}
	return m.save(r)
}

// branchName has no slash, so that a branch called "brood" cannot stand in its way.
func branchName(task string) string {
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return !isAlphanumeric(r) }), "-")
	return strings.TrimRight("brood-"+slug[:min(len(slug), 32)], "-") + "-" + strings.ToLower(rand.Text()[:6])
}

// Wait returns once the files are there, or with the reason why they never will be (W3).
func (l *Lease) Wait(ctx context.Context) error {
	select {
	case <-l.filled:
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Linked returns the parent's folders that the worktree links to, as absolute
// paths (W4, W5). They are known once Wait has returned.
func (l *Lease) Linked() (folders []string) {
	select {
	case <-l.filled:
		for _, link := range l.record.Links {
			folders = append(folders, l.record.linkTarget(link))
		}
	default:
	}
	return folders
}

// ParentDirty says whether the parent has uncommitted changes (W1). It costs one git status: keep it off the child's path.
func (l *Lease) ParentDirty(ctx context.Context) bool {
	if l.parent.root == "" {
		return false
	}
	g := l.m.git(l.parent.root, "")
	if !l.spec.Trusted {
		if c, err := g.config(ctx); err != nil || c.checkTrust(false) != nil {
			return false
		}
	}
	s, err := g.status(ctx, "--untracked-files=normal", submodules(l.spec.Trusted))
	return err == nil && len(s.entries) > 0
}

// End commits what is uncommitted and releases the lease (W6). Call it once after
// every Begin, whatever Wait said, with a context that is not cancelled.
func (l *Lease) End(ctx context.Context) (result Result, err error) {
	l.cancel()
	<-l.filled
	m, r := l.m, l.record
	if r.Phase == creating {
		err = m.removeIfEmpty(ctx, r)
		result = Result{Info: r.Info, Kept: r.Phase != removing}
	} else {
		result, err = m.settle(ctx, r)
	}
	if err != nil || r.Phase != removing {
		m.release(r.ID, l.lock)
		return result, err
	}
	m.later(func() {
		defer m.release(r.ID, l.lock)
		_ = m.remove(context.WithoutCancel(ctx), r) // the record stays, so Recover tries again
	})
	return result, nil
}

// Settle does what End does, for a run that a crash cut off. If there is no such
// worktree, or it held no work, it refuses with NotFound.
func (m *Manager) Settle(ctx context.Context, id string) (Result, error) {
	return with(ctx, m, id, func(r *record) (Result, error) {
		s, err := m.inspect(ctx, r)
		if err != nil {
			return Result{}, err
		}
		files, err := m.differ(r).names(ctx, r.Base, s.head)
		return Result{Info: r.Info, Commit: s.head, Files: files, Ignored: m.uncommitted(ctx, r, s), Kept: true}, err
	})
}

// guard tells git that the worktree is in use, so that it neither prunes nor removes it.
func (r *record) guard(gitDir string) error {
	err := os.WriteFile(filepath.Join(gitDir, "locked"), []byte("Brood is running a task here\n"), 0o666)
	if errors.Is(err, os.ErrNotExist) {
		return r.errUnlinked()
	}
	return err
}

func (r *record) errUnlinked() error {
	return refuse(NoRepository, "Git no longer knows the worktree at "+Quote(r.Path)+"; "+Quote(r.GitDir)+" was moved or deleted",
		"Put the repository back. Or merge the branch "+r.Branch+" by hand, copy anything uncommitted out of the worktree's folder, and delete that.")
}
