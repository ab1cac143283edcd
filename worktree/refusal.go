package worktree

import (
	"errors"
	"fmt"
	"strings"
)

// Reason names a kind of Refusal.
type Reason string

const (
	NotFound       Reason = "not_found"
	Invalid        Reason = "invalid"
	NoRepository   Reason = "no_repository"
	UnbornHead     Reason = "unborn_head"
	NoGit          Reason = "no_git"
	OldGit         Reason = "old_git"
	Untrusted      Reason = "untrusted"
	Diverged       Reason = "diverged"
	LimitReached   Reason = "limit_reached"
	InUse          Reason = "in_use"
	NoReview       Reason = "no_review"
	StaleReview    Reason = "stale_review"
	DirtyChild     Reason = "dirty_child"
	DirtyParent    Reason = "dirty_parent"
	ParentBusy     Reason = "parent_busy"
	Conflict       Reason = "conflict"
	WouldOverwrite Reason = "would_overwrite"
	Locked         Reason = "locked"
	NothingToDo    Reason = "nothing_to_do"
	CommitRefused  Reason = "commit_refused"
)

// A Refusal is an operation that was not carried out, and changed nothing.
type Refusal struct {
	Reason  Reason   `json:"reason"`
	Problem string   `json:"problem"`
	Files   []string `json:"files,omitempty"`
	// Remedy says what to do next.
	Remedy string `json:"remedy"`
}

// maxNamed bounds the files that a message names; a Refusal's Files has them all.
const maxNamed = 50

func (r *Refusal) Error() string {
	if len(r.Files) == 0 {
		return r.Problem + ". " + r.Remedy
	}
	return r.Problem + ": " + quoteAll(r.Files) + ". " + r.Remedy
}

func quoteAll(files []string) string {
	var names []string
	for _, f := range files[:min(len(files), maxNamed)] {
		names = append(names, Quote(f))
	}
	if more := len(files) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// Quote returns a name as it is, or in Go's quotes if it could pass for more than a name.
func Quote(name string) string {
	if q := fmt.Sprintf("%q", name); q[1:len(q)-1] != name {
		return q
	}
	return name
}

func refuse(reason Reason, problem, remedy string, files ...string) error {
	return &Refusal{Reason: reason, Problem: problem, Remedy: remedy, Files: files}
}

// Is reports whether err is a Refusal for the reason.
func Is(err error, reason Reason) bool {
	var r *Refusal
	return errors.As(err, &r) && r.Reason == reason
}
