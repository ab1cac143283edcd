package protocol

import "github.com/brood/brood/worktree"

func worktreeMethods() []Method {
	return []Method{
		{"_brood/worktree/list", SessionParams{}, WorktreesResult{}, "Lists a conversation's retained worktrees."},
		{"_brood/worktree/changes", WorktreeParams{}, ChangesResult{}, "Lists a worktree's changed files, also while its child runs."},
		{"_brood/worktree/read", WorktreeReadParams{}, worktree.Sides{}, "Returns one file at the base and as the child has it."},
		{"_brood/worktree/review", ReviewParams{}, worktree.Review{}, "Returns a page of the diff, and records what was seen."},
		{"_brood/worktree/comment", CommentParams{}, SendResult{}, "Sends line comments to the child as one message."},
		{"_brood/worktree/integrate", IntegrateParams{}, worktree.Integration{}, "Merges a reviewed worktree."},
		{"_brood/worktree/apply", ApplyParams{}, ChangesResult{}, "Applies chosen files of a review to the working tree, uncommitted."},
		{"_brood/worktree/discard", WorktreeParams{}, worktree.Discarded{}, "Removes a worktree and keeps its last commit under a ref."},
	}
}

// WorktreeParams names a worktree of a conversation. Its id is its child's.
type WorktreeParams struct {
	SessionID string `json:"sessionId"`
	ID        string `json:"id"`
}

// WorktreesResult lists worktrees.
type WorktreesResult struct {
	Worktrees []worktree.Worktree `json:"worktrees"`
}

// ChangesResult lists changed files.
type ChangesResult struct {
	Files []worktree.Change `json:"files"`
}

// WorktreeReadParams names a changed file.
type WorktreeReadParams struct {
	WorktreeParams
	Path string `json:"path"`
	// OldPath is the path at the base, for a rename.
	OldPath string `json:"oldPath,omitempty"`
}

// ReviewParams names a page of a worktree's diff.
type ReviewParams struct {
	WorktreeParams
	// Page is 1 by default.
	Page int `json:"page,omitempty"`
}

// CommentParams comments on a worktree's diff.
type CommentParams struct {
	WorktreeParams
	Comments []worktree.Comment `json:"comments"`
}

// IntegrateParams names a review.
type IntegrateParams struct {
	WorktreeParams
	ReviewedCommit string `json:"reviewedCommit"`
	DiffSHA256     string `json:"diffSha256"`
}

// ApplyParams names files of a review.
type ApplyParams struct {
	IntegrateParams
	Paths []string `json:"paths"`
}

// Names returns the ids of the conversation and of the child.
func (p WorktreeParams) Names() (conversation, child string) { return p.SessionID, p.ID }

// Approval returns the review that the parameters name.
func (p IntegrateParams) Approval() worktree.Approval {
	return worktree.Approval{Commit: p.ReviewedCommit, Digest: p.DiffSHA256}
}
