package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
