// Package session owns conversations. It feeds events to the delegation rules,
// commits what they decide, and only then carries it out; readers follow by
// snapshot and never hold an agent up.
package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/store"
	"github.com/brood/brood/worktree"
)

// Options configure an Engine.
type Options struct {
	// Home is Brood's data folder.
	Home string
	// Env is the environment, as os.Environ gives it.
	Env []string
	// Catalog says where the person's files are. Each conversation adds its folder and its client's values.
	Catalog catalog.Options
	// Models is the caller's to close.
	Models *provider.Client
	// Log gets ids, sizes and kinds of error, never content. It may be nil.
	Log *slog.Logger
	// Resting, if set, is called whenever a conversation has nothing left to do or closes. It must not block.
	Resting func()
}

// An Engine hosts conversations. It is safe for concurrent use.
type Engine struct {
	options   Options
	log       *slog.Logger
	pid       int
	worktrees func() *worktree.Manager
	shared    shared

	// opening orders opening, recovering and deleting, so that one process never contends with itself for a lock.
	opening sync.Mutex

	mu      sync.Mutex
	store   *store.Store
	open    map[string]*Conversation
	sources map[string]*catalog.Source
	closed  bool
}

// ErrNotFound means that no conversation, session, message or ask has the id given.
var ErrNotFound = store.ErrNotFound

// InvalidError marks a value that is wrong whatever the state of the store.
type InvalidError struct{ error }

// New returns an engine. It does no I/O.
func New(o Options) *Engine {
	o.Catalog.Env = o.Env
	e := &Engine{options: o, log: o.Log, pid: os.Getpid(), open: map[string]*Conversation{}, sources: map[string]*catalog.Source{}}
	e.shared.lastCall, e.shared.hurry = context.WithCancel(context.Background())
	if e.log == nil {
		e.log = slog.New(slog.DiscardHandler)
	}
	if o.Resting == nil {
		e.options.Resting = func() {}
	}
	e.worktrees = sync.OnceValue(func() *worktree.Manager {
		return worktree.New(o.Home, environ.Without(o.Env, o.Models.KeyVars()...))
	})
	return e
}

// Worktrees returns the inventory of every conversation's worktrees.
func (e *Engine) Worktrees() *worktree.Manager { return e.worktrees() }

// openStore opens the store on first use. A failure is tried again by the next caller.
func (e *Engine) openStore() (_ *store.Store, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, errors.New("Brood is shutting down") //nolint:staticcheck // a name
	}
	if e.store == nil {
		e.store, err = store.Open(e.options.Home)
	}
	return e.store, err
}

// A Listing is one stored conversation.
type Listing struct {
	ID, Cwd, Title string
	Updated        time.Time
}

// List pages through the conversations that the person has written in, newest
// first. cwd and cursor may be empty.
func (e *Engine) List(cwd, cursor string, limit int) (page []Listing, next string, err error) {
	st, err := e.openStore()
	if err != nil {
		return nil, "", err
	}
	if real, err := workingDir(cwd); err == nil {
		cwd = real
	}
	headers, next, err := st.List(cwd, cursor, max(limit, 1))
	if errors.Is(err, store.ErrCursor) {
		err = InvalidError{err}
	}
	for _, h := range headers {
		page = append(page, Listing{h.ID, h.Cwd, h.Title, h.Updated})
	}
	return page, next, err
}

// Rename sets a conversation's title, and returns it as stored. One that is not open starts no work.
func (e *Engine) Rename(id, title string) (string, error) {
	st, err := e.openStore()
	if err != nil {
		return "", err
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	c := e.find(id)
	if c == nil {
		if c, err = e.read(st, id, Client{recovering: true}); err != nil {
			return "", err
		}
		defer c.Close()
	}
	err = c.SetTitle(title)
	return c.Snapshot(0).Title, err
}

// Delete removes a conversation, closing it first if this process has it open.
// Its worktrees stay, since only the person discards work (W12).
func (e *Engine) Delete(id string) error {
	st, err := e.openStore()
	if err != nil {
		return err
	}
	e.opening.Lock()
	defer e.opening.Unlock()
	if c := e.find(id); c != nil {
		// A refusal must not cost the client its view of what another process owns.
		var owned *OwnedError
		if err := c.own(); errors.As(err, &owned) {
			return err
		}
		_ = c.Close()
	}
	row, err := st.Load(id)
	if err != nil {
		return fmt.Errorf("conversation %q: %w", id, err)
	}
	lock, err := st.TryLock(id)
	if err != nil {
		return err
	} else if lock == nil {
		return &OwnedError{row.Owner}
	}
	if err := st.Delete(id); err != nil {
		lock.Release()
		return err
	}
	lock.Remove()
	return os.RemoveAll(e.transcriptDir(id))
}

// keptFor is how long receipts (R7), and conversations in which nobody wrote, are kept.
const keptFor = 7 * 24 * time.Hour

// Recover tidies up after processes that have died: it turns their cut-off runs
// into reports, which wait until a client opens the conversation (R8), and
// finishes what they were doing to worktrees (W11). It is meant to run in the
// background at start-up; Open recovers a conversation that it has not reached.
func (e *Engine) Recover(ctx context.Context) error {
	st, err := e.openStore()
	if err != nil {
		return err
	}
	busy, err := st.Busy()
	problems := []error{err}
	for _, id := range busy {
		if ctx.Err() == nil {
			problems = append(problems, e.recover(st, id))
		}
	}
	long := time.Now().Add(-keptFor)
	unused, err := st.Unused(long)
	for _, id := range unused {
		if ctx.Err() == nil && e.find(id) == nil {
			_ = e.Delete(id) // another process may have it open
		}
	}
	return errors.Join(append(problems, err, st.ExpireReceipts(long), e.Worktrees().Recover(ctx))...)
}

func (e *Engine) recover(st *store.Store, id string) error {
	e.opening.Lock()
	defer e.opening.Unlock()
	if e.find(id) != nil {
		return nil
	}
	c, err := e.read(st, id, Client{recovering: true})
	if err != nil {
		return err
	}
	defer c.Close()
	var owned *OwnedError
	if err := c.own(); !errors.As(err, &owned) {
		return err
	}
	return nil
}

func (e *Engine) find(id string) *Conversation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.open[id]
}

// keep registers a conversation, or closes it if the engine has closed meanwhile.
func (e *Engine) keep(c *Conversation) (*Conversation, error) {
	e.mu.Lock()
	closed := e.closed
	if !closed {
		e.open[c.id] = c
	}
	e.mu.Unlock()
	if closed {
		return nil, errors.Join(errClosed, c.Close())
	}
	return c, nil
}

func (e *Engine) forget(c *Conversation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.open[c.id] == c {
		delete(e.open, c.id)
		e.options.Resting()
	}
}

// closeGrace bounds Close, so that the process can exit within two seconds (I7).
const closeGrace = 1500 * time.Millisecond

// Close closes every conversation and ends every process that the engine started.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.closed = true
	open, st := slices.Collect(maps.Values(e.open)), e.store
	e.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	go func() {
		defer cancel()
		var closing sync.WaitGroup
		for _, c := range open {
			closing.Go(func() { _ = c.Close() })
		}
		closing.Go(e.shared.close)
		closing.Wait()
		e.Worktrees().Close(ctx)
	}()
	<-ctx.Done()
	if st == nil {
		return nil
	}
	return st.Close()
}
