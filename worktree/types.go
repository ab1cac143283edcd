package worktree

import (
	"context"
	"fmt"
	"io"
	"time"
)

// A Spec asks for a child's worktree.
type Spec struct {
	// ID is the child's session id: letters, digits, '-', '_' and '.'.
	ID, Conversation string
	// Task is the task's title, and Name what the parent calls the child ("sub-2").
	Task, Name string
	// Cwd is the parent's working directory, anywhere in any checkout of a repository.
	Cwd string
	// Limit is the most worktrees that the conversation keeps (W7); 0 means DefaultLimit.
	Limit int
	// Trusted says that the person trusts the folder (P3). Without it,
	// SymlinkDirectories and Setup are ignored and no hook of the repository runs.
	Trusted bool
	// SymlinkDirectories are linked to the parent's, relative to the checkout's root (W4).
	SymlinkDirectories []string
	// Setup, if not nil, runs the setup command once in a new worktree (W4).
	Setup func(ctx context.Context, at Info, output io.Writer) error
}

// DefaultLimit is how many worktrees a conversation keeps unless it is told otherwise.
const DefaultLimit = 32

// State says what can be done with a worktree.
type State string

const (
	Running  State = "running"  // a run holds it
	Ready    State = "ready"    // it waits for a review
	Reviewed State = "reviewed" // the last review still holds
	Dirty    State = "dirty"    // it has edits that were made outside a run
	Missing  State = "missing"  // its folder is gone; its branch still has the work
)

// Info is what does not change in a worktree's life.
type Info struct {
	ID           string `json:"id"`
	Conversation string `json:"conversation"`
	Task         string `json:"task"`
	Name         string `json:"name,omitempty"`
	Path         string `json:"path"`
	Branch       string `json:"branch"`
	Base         string `json:"base"`
	// Parent is the root of the checkout that it came from and is integrated into.
	Parent string `json:"parent"`
	// Origin is the person's checkout, if Parent is another child's worktree.
	Origin  string    `json:"origin,omitempty"`
	Created time.Time `json:"created"`
}

// A Worktree is one row of the inventory (W8).
type Worktree struct {
	Info
	State State    `json:"state"`
	Files []Change `json:"files"`
	// Bytes is the size of its files on disk.
	Bytes int64 `json:"bytes"`
	// Problem says why Files could not be listed.
	Problem string `json:"problem,omitempty"`
}

// A Change is one file's difference from the base.
type Change struct {
	// Path is relative to the checkout's root, with forward slashes.
	Path string `json:"path"`
	// OldPath is set for a rename.
	OldPath string `json:"oldPath,omitempty"`
	// Status is added, modified, deleted, renamed or typechange.
	Status string `json:"status"`
	// OldMode and Mode are git's: 100644, 100755, 120000 (a link) or 160000 (a
	// submodule). Each is empty on a side that has no file.
	OldMode string `json:"oldMode,omitempty"`
	Mode    string `json:"mode,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	// Added and Deleted count lines.
	Added   int `json:"added"`
	Deleted int `json:"deleted"`

	// blob names the new side's content.
	blob string
}

// Sides is a file at the base and as the child has it now. A link's text is its target.
type Sides struct {
	// Old and New are nil where there is no file, and empty if Binary or TooLarge.
	Old      *string `json:"old"`
	New      *string `json:"new"`
	Binary   bool    `json:"binary,omitempty"`
	TooLarge bool    `json:"tooLarge,omitempty"`
}

// A Result is what a run left in its worktree (W6).
type Result struct {
	Info
	// Commit is the tip of the branch, and Files its difference from the base, with no lines counted.
	Commit string
	Files  []Change
	// Ignored are new ignored paths, nested repositories and submodules with unpushed commits: they are not committed, and they keep the worktree.
	Ignored []string
	// Kept is false if nothing changed, and the worktree is being removed.
	Kept bool
}

// A Review is one page of a worktree's diff (W9).
type Review struct {
	Info
	Commit string `json:"reviewedCommit"`
	// Digest is the SHA-256 of the whole diff, the same on every page.
	Digest string `json:"diffSha256"`
	// Files and Ignored come with the first page. Ignored are new ignored paths, which are not merged.
	Files   []Change `json:"files"`
	Ignored []string `json:"ignored,omitempty"`
	Diff    string   `json:"diff"`
	// Page counts from 1.
	Page  int `json:"page"`
	Pages int `json:"pages"`
}

// An Approval names a review. The zero Approval stands for the last one recorded.
type Approval struct{ Commit, Digest string }

// An Integration is a finished merge (W10).
type Integration struct {
	// Commit is the merge commit, and Into the branch that has it, or "HEAD" if detached.
	Commit string   `json:"commit"`
	Into   string   `json:"into"`
	Files  []Change `json:"files"`
	// Note tells of anything that was left behind.
	Note string `json:"note,omitempty"`
}

// Discarded says where a discarded worktree's work can still be found (W12).
type Discarded struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	// Note says where the work that no commit holds was put.
	Note string `json:"note,omitempty"`
}

// A Comment is the person's remark on lines of a diff (W14).
type Comment struct {
	Path string `json:"path"`
	// Line counts from 1; 0 means the whole file. EndLine is 0 for a single line.
	Line    int `json:"line,omitempty"`
	EndLine int `json:"endLine,omitempty"`
	// Side is "old" for lines of the base, and otherwise empty or "new".
	Side string `json:"side,omitempty"`
	Text string `json:"text"`
}

// String words a change on one line.
func (c Change) String() string {
	text := c.Status + " " + Quote(c.Path)
	if c.OldPath != "" {
		text += " from " + Quote(c.OldPath)
	}
	switch {
	case c.Mode == submoduleMode || c.OldMode == submoduleMode:
		return text + " (submodule)"
	case c.Mode == linkMode:
		return text + " (link)"
	case c.Binary:
		return text + " (binary)"
	case c.Mode != c.OldMode && c.Mode != "" && c.OldMode != "":
		return fmt.Sprintf("%s (+%d -%d, mode %s)", text, c.Added, c.Deleted, c.Mode)
	}
	return fmt.Sprintf("%s (+%d -%d)", text, c.Added, c.Deleted)
}

// Size words the worktree's size on disk.
func (w Worktree) Size() string {
	if w.Bytes < 1e6 {
		return fmt.Sprintf("%d kB", (w.Bytes+999)/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(w.Bytes)/1e6)
}
