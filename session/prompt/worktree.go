package prompt

import (
	"fmt"
	"strings"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/worktree"
)

// WorktreeTools describes the parent's tools for reviewing and integrating (W8 to W10).
func WorktreeTools() []provider.Tool {
	const task = `"task_id":{"type":"string"}`
	return []provider.Tool{
		define("list_worktrees", `List the worktrees of your isolated agents that hold unmerged work.`, ``, ``),
		define("review_worktree", `Show the diff of a finished agent's worktree, by the agent's id, sub-N or name. To ask for changes, message the agent.`,
			`"task_id"`, task+`,"page":{"type":"integer"}`),
		define("integrate_worktree", `Merge a worktree that you have reviewed into your checkout, which must be clean, and remove it. Pass on both values from review_worktree.`,
			`"task_id","reviewed_commit","diff_sha256"`, task+`,"reviewed_commit":{"type":"string"},"diff_sha256":{"type":"string"}`),
	}
}

// maxListed bounds the files that one worktree's list names.
const maxListed = 100

func fileList(files []worktree.Change) string {
	var b strings.Builder
	for _, c := range files[:min(len(files), maxListed)] {
		fmt.Fprintf(&b, "  %s\n", c)
	}
	if more := len(files) - maxListed; more > 0 {
		fmt.Fprintf(&b, "  and %d more, which review_worktree's diff shows\n", more)
	}
	return b.String()
}

// Worktrees words the inventory (W8).
func Worktrees(list []worktree.Worktree) string {
	if len(list) == 0 {
		return "There are no worktrees."
	}
	var b strings.Builder
	for _, w := range list {
		fmt.Fprintf(&b, "%s %q (id: %s): %s, %s, branch %s, base %.12s, at %s\n", w.Name, w.Task, w.ID, w.State, w.Size(), w.Branch, w.Base, w.Path)
		if w.Problem != "" {
			fmt.Fprintf(&b, "  %s\n", Line(w.Problem, 500))
		}
		if b.Len() < MaxReport {
			b.WriteString(fileList(w.Files))
		} else {
			fmt.Fprintf(&b, "  %d changed files\n", len(w.Files))
		}
	}
	return b.String()
}

// Review words a page of a diff (W9). All that the host says comes before the child's text.
func Review(v worktree.Review) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %q, against base %.12s\nreviewed_commit: %s\ndiff_sha256: %s\n", v.Name, v.Task, v.Base, v.Commit, v.Digest)
	if v.Page == 1 && v.Pages > 1 {
		b.WriteString(fileList(v.Files))
	}
	if len(v.Ignored) > 0 {
		fmt.Fprintf(&b, "Ignored files, which are not merged: %s\n", Line(fmt.Sprintf("%q", v.Ignored), 1000))
	}
	switch {
	case v.Diff == "":
		b.WriteString("The diff is empty.")
	case v.Page < v.Pages:
		fmt.Fprintf(&b, "Page %d of %d; call again with page %d for more.\n", v.Page, v.Pages, v.Page+1)
	case v.Pages > 1:
		fmt.Fprintf(&b, "Page %d of %d.\n", v.Page, v.Pages)
	}
	return b.String() + "\n" + strings.ToValidUTF8(v.Diff, "\uFFFD")
}

// Integrated words a merge (W10).
func Integrated(done worktree.Integration) string {
	return strings.TrimSpace(fmt.Sprintf("Merged into %s as %s.\n%s%s", done.Into, done.Commit, fileList(done.Files), done.Note))
}
