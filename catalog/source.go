package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/brood/brood/catalog/fspath"
)

// settle lets an editor finish saving before the files are read again.
const settle = 40 * time.Millisecond

// A Source gives the catalog of one working directory as its files change (A1). It is safe for concurrent use.
type Source struct {
	options Options
	latest  atomic.Pointer[Catalog]

	mu   sync.Mutex // guards seen, and keeps loads in order
	seen *witness
}

// NewSource does no I/O.
func NewSource(o Options) *Source { return &Source{options: o} }

// Current returns a catalog that reflects every file saved before the call. It costs one stat for each file,
// and returns the same pointer for as long as none has changed.
func (s *Source) Current() *Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil || !s.seen.unchanged() {
		var c *Catalog
		c, s.seen = load(s.options)
		s.latest.Store(c)
	}
	return s.latest.Load()
}

// Latest returns the catalog last read, without I/O unless there is none yet. Writes through this Source show
// at once; other changes show once Current or Watch has noticed them.
func (s *Source) Latest() *Catalog {
	if c := s.latest.Load(); c != nil {
		return c
	}
	return s.Current()
}

// Watch calls changed with the catalog as it stands, and then with each new one, until ctx ends. It blocks.
// If it fails, Current still follows every edit.
func (s *Source) Watch(ctx context.Context, changed func(*Catalog)) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching the catalog: %w", err)
	}
	defer func() { _ = watcher.Close() }()
	var told *Catalog
	for {
		c := s.Current()
		if c != told {
			// A change made before its folder was watched sends no event, so look once more afterwards.
			for _, dir := range s.folders(c) {
				_ = watcher.Add(dir) // Most of the optional folders do not exist.
			}
			if s.Current() != c && ctx.Err() == nil {
				continue
			}
			told = c
			changed(c)
		}
		if !s.await(ctx, watcher) {
			return nil
		}
	}
}

// await returns true a moment after an event that may matter, and false when ctx ends.
func (s *Source) await(ctx context.Context, watcher *fsnotify.Watcher) bool {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-watcher.Errors: // Events were lost.
			return true
		case event := <-watcher.Events:
			if due == nil && s.matters(event.Name) {
				due = time.After(settle)
			}
		}
	}
}

// matters passes over the builds and logs that share a folder with the catalog's files.
func (s *Source) matters(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, looked := s.seen.present[path]
	parent := filepath.Dir(path)
	return looked || slices.ContainsFunc(s.seen.stamps, func(st stamp) bool { return st.path == path || st.path == parent })
}

// folders lists what to watch. The home folder and those above the project are left to Current: on macOS,
// watching a folder opens everything in it, which for the home folder raises privacy prompts.
func (s *Source) folders(c *Catalog) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var dirs []string
	for path := range s.seen.present {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, st := range s.seen.stamps {
		if st.info != nil && st.info.IsDir() {
			dirs = append(dirs, st.path)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		return fspath.Within(dir, s.options.Home) || dir != c.Root && fspath.Within(dir, c.Root)
	})
}
