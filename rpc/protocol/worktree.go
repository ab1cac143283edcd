package protocol

func worktreeMethods() []Method {
	return []Method{
		{"_brood/worktree/list", FolderParams{}, WorktreesResult{}, "Lists the retained worktrees of a folder's repository."},
		{"_brood/worktree/changes", WorktreeParams{}, Review{}, "Reviews a worktree: returns its changed files and records what was seen."},
		{"_brood/worktree/read", WorktreeReadParams{}, WorktreeFile{}, "Returns one file at the base or at a reviewed commit."},
		{"_brood/worktree/comment", CommentParams{}, SendResult{}, "Sends line comments to the child as one message."},
		{"_brood/worktree/integrate", IntegrateParams{}, IntegrateResult{}, "Merges a reviewed worktree."},
		{"_brood/worktree/apply", ApplyParams{}, Empty{}, "Applies chosen files of a review to the working tree, uncommitted."},
		{"_brood/worktree/discard", WorktreeParams{}, DiscardResult{}, "Removes a worktree and keeps its last commit under a ref."},
	}
}

// WorktreeParams names a worktree. Its id is its child's.
type WorktreeParams struct {
	ID string `json:"id"`
}

// WorktreesResult lists worktrees.
type WorktreesResult struct {
	Worktrees []Worktree `json:"worktrees"`
}

// A Worktree is a child's isolated checkout.
type Worktree struct {
	ID             string `json:"id"`
	ConversationID string `json:"conversationId"`
	// Task is the child's title.
	Task   string `json:"task"`
	State  string `json:"state"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Base is the commit that it started from.
	Base  string        `json:"base"`
	Files []ChangedFile `json:"files"`
}

// A ChangedFile is one file that differs from the base.
type ChangedFile struct {
	// Path is relative to the repository's root.
	Path string `json:"path"`
	// OldPath is set for a rename.
	OldPath string `json:"oldPath,omitempty"`
	// Status is `added`, `modified`, `deleted` or `renamed`.
	Status  string `json:"status"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

// A Review is a worktree's difference from its base at one commit.
type Review struct {
	Base           string        `json:"base"`
	ReviewedCommit string        `json:"reviewedCommit"`
	DiffSHA256     string        `json:"diffSha256"`
	Files          []ChangedFile `json:"files"`
}

// WorktreeReadParams names a file at a commit.
type WorktreeReadParams struct {
	ID string `json:"id"`
	// Commit is a review's `base` or `reviewedCommit`.
	Commit string `json:"commit"`
	Path   string `json:"path"`
}

// A WorktreeFile is a file's content at a commit.
type WorktreeFile struct {
	// Data is base64, and empty where the commit has no such file.
	Data []byte `json:"data"`
}

// CommentParams comments on a review. The worktree's conversation must be open.
type CommentParams struct {
	ID       string    `json:"id"`
	Comments []Comment `json:"comments"`
}

// A Comment is the person's remark on some lines.
type Comment struct {
	Path string `json:"path"`
	// Line counts from 1.
	Line    int `json:"line"`
	EndLine int `json:"endLine,omitempty"`
	// Base means that the lines are those of the base, not of the child's version.
	Base bool   `json:"base,omitempty"`
	Text string `json:"text"`
}

// IntegrateParams names the review to merge.
type IntegrateParams struct {
	ID             string `json:"id"`
	ReviewedCommit string `json:"reviewedCommit"`
	DiffSHA256     string `json:"diffSha256"`
}

// IntegrateResult names the merge commit.
type IntegrateResult struct {
	Commit string `json:"commit"`
}

// ApplyParams names files of a review.
type ApplyParams struct {
	ID             string   `json:"id"`
	ReviewedCommit string   `json:"reviewedCommit"`
	DiffSHA256     string   `json:"diffSha256"`
	Paths          []string `json:"paths"`
}

// DiscardResult names the ref that keeps a discarded worktree's last commit.
type DiscardResult struct {
	Ref string `json:"ref"`
}
