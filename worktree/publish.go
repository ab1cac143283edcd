package worktree

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An update changes the files of the parent's checkout, and for a merge its
// branch and index too. It is journalled in the record before anything changes.
//
// Under git's own index lock, the files are saved and then updated through a
// copy of the index. Moving the ref is the one step that decides: before it an
// update is rolled back from the saved files, and after it only finished.
type update struct {
	Root   string `json:"root"`
	GitDir string `json:"gitDir"`
	// Old is HEAD, and New the merge commit, or for Apply a tree.
	Old string `json:"old"`
	New string `json:"new"`
	// Ref moves to New, and Merged is the child's commit. Apply has neither.
	Ref    string `json:"ref,omitempty"`
	Merged string `json:"merged,omitempty"`
	// Submodules says that the update moves one.
	Submodules bool `json:"submodules,omitempty"`

	files []Change
}

// scratch names a file in the folder that holds the update's index, its saved files and their manifest.
func (u *update) scratch(name string) string {
	return filepath.Join(u.GitDir, "brood-update-"+u.New, name)
}

func (u *update) indexLock() string { return filepath.Join(u.GitDir, "index.lock") }

const markStart = "Brood is updating this checkout to "

// mark is the content of the index lock, by which recovery knows it from anyone else's.
func (u *update) mark() string { return markStart + u.New + "\n" }

// publish carries out an update. On success the journal is still open, for the caller to close.
func (m *Manager) publish(ctx context.Context, r *record, u *update) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	u.Submodules = slices.ContainsFunc(u.files, func(c Change) bool { return c.Mode == submoduleMode })
	r.Update = u
	if err := m.save(r); err != nil {
		return err
	}
	m.reached("journalled")
	err := m.carryOut(ctx, r, u)
	done, concludeErr := m.conclude(ctx, r, u)
	switch {
	case concludeErr != nil:
		return errors.Join(err, concludeErr)
	case done || err == nil:
		return nil
	}
	r.Update = nil
	if saveErr := m.save(r); saveErr != nil {
		return errors.Join(err, saveErr)
	}
	return err
}

func (m *Manager) carryOut(ctx context.Context, r *record, u *update) error {
	if err := u.lockIndex(ctx); err != nil {
		return err
	}
	m.reached("locked")
	g := m.git(u.Root, u.GitDir)
	// Hooks may have run for minutes since the checks.
	now, _ := g.line(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if head, ref, _ := strings.Cut(now, "\n"); head != u.Old || u.Ref != "" && ref != u.Ref {
		return refuse(ParentBusy, "The parent's HEAD moved meanwhile", "Try again.")
	}
	if err := u.checkOverwrites(); err != nil {
		return err
	}
	var move *transaction
	if u.Ref != "" {
		var err error
		if move, err = prepareMove(ctx, g, r, u); err != nil {
			return err
		}
		defer move.close()
	}
	m.reached("prepared")
	if err := u.saveFiles(); err != nil {
		return err
	}
	m.reached("saved")
	if err := u.writeFiles(ctx, g.index(u.scratch("index"))); err != nil {
		return err
	}
	m.reached("written")
	if move == nil {
		return os.Remove(u.scratch("manifest"))
	}
	defer m.reached("moved")
	return move.say("commit", "commit")
}

// lockIndex waits out the brief locks of an editor that polls `git status`.
func (u *update) lockIndex(ctx context.Context) error {
	for start := time.Now(); ; {
		err := writeNew(u.indexLock(), strings.NewReader(u.mark()), 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if time.Since(start) > gitLockPatience {
			return errLocked(u.indexLock())
		}
		if err := sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
}

func errLocked(locks ...string) error {
	return refuse(Locked, "Another git process holds a lock in the parent", "Let it finish, or delete the lock if none is running, and try again.", locks...)
}

// A saved is one line of the manifest; the file's copy is named by the line's number.
type saved struct {
	// Path is bytes, since JSON would mangle a name that is not UTF-8.
	Path []byte `json:"path"`
	// Existed says that there is a copy. Mode and Blob are what the update puts there.
	Existed bool   `json:"existed"`
	Mode    string `json:"mode"`
	Blob    string `json:"blob"`
}

// saveFiles copies the index and the files that will change. Once the manifest is there, they may have.
func (u *update) saveFiles() error {
	if err := errors.Join(removeAll(u.scratch("")), os.Mkdir(u.scratch(""), 0o700)); err != nil {
		return err
	}
	if err := copyFile(filepath.Join(u.GitDir, "index"), u.scratch("index")); err != nil {
		return err
	}
	manifest := make([]saved, len(u.files))
	for i, c := range u.files {
		manifest[i] = saved{Path: []byte(c.Path), Existed: isFile(u.Root, c.Path), Mode: c.Mode, Blob: c.blob}
		if manifest[i].Existed {
			if err := copyFile(filepath.Join(u.Root, c.Path), u.scratch(strconv.Itoa(i))); err != nil {
				return err
			}
		}
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if err := os.WriteFile(u.scratch("manifest.new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(u.scratch("manifest.new"), u.scratch("manifest"))
}

// isFile says whether a file or link is at path, reached through no link.
func isFile(root, path string) bool {
	info, err := os.Lstat(filepath.Join(root, path))
	return err == nil && !info.IsDir() && blocker(root, path) == ""
}

func (u *update) writeFiles(ctx context.Context, g git) error {
	// read-tree refuses a file that was only touched, unless the index has seen it since.
	if err := g.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !saidNo(err) {
		return err
	}
	if err := g.do(ctx, "read-tree", "-m", "-u", u.Old, u.New); err != nil {
		return refuse(DirtyParent, "Git could not update the parent's files, and they are as they were: "+err.Error(), "Mend the cause, then try again.")
	}
	return nil
}

// A transaction is a `git update-ref --stdin` that holds the branch's lock. Closing it before the commit aborts it.
type transaction struct {
	in    io.WriteCloser
	out   *bufio.Reader
	close func()
}

func prepareMove(ctx context.Context, g git, r *record, u *update) (*transaction, error) {
	cmd, stderr := g.with("-c", "core.filesRefLockTimeout=1000").command(ctx, "update-ref", "-m", "merge "+r.Branch+": integrated by Brood", "--stdin")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	t := &transaction{in, bufio.NewReader(out), func() {
		in.Close()
		_ = cmd.Wait() // its answers have said how it went
	}}
	if t.say("start", "start") == nil && t.say(fmt.Sprintf("update HEAD %s %s\nprepare", u.New, u.Old), "prepare") == nil {
		return t, nil
	}
	t.close()
	if held := slices.DeleteFunc(u.refLocks(r), func(lock string) bool { return !exists(lock) }); len(held) > 0 {
		return nil, errLocked(held...)
	}
	return nil, refuse(ParentBusy, "Git could not move the parent's branch: "+stderr.String(), "Try again.")
}

// refLocks returns the lock of the ref, then that of HEAD.
func (u *update) refLocks(r *record) []string {
	head := filepath.Join(u.GitDir, "HEAD.lock")
	if u.Ref == "HEAD" {
		return []string{head}
	}
	return []string{filepath.Join(r.Common, u.Ref+".lock"), head}
}

func (t *transaction) say(commands, answer string) error {
	if _, err := io.WriteString(t.in, commands+"\n"); err != nil {
		return err
	}
	if line, _ := t.out.ReadString('\n'); line != answer+": ok\n" {
		return fmt.Errorf("git update-ref did not %s the move of the parent's branch", answer)
	}
	return nil
}
