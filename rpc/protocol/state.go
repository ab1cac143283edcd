package protocol

import "time"

// A Snapshot is a whole conversation apart from its history.
// Notifications that follow it on the connection continue from it exactly.
type Snapshot struct {
	Revision uint64 `json:"revision"`
	State    State  `json:"state"`
	// Cards are the children, each parent before its own.
	Cards  []Card  `json:"cards"`
	Drafts []Draft `json:"drafts"`
	Asks   []Ask   `json:"asks"`
	// Notices are all that this sidecar has had to tell the person.
	Notices []Notice `json:"notices"`
}

// State is what belongs to the conversation as a whole.
type State struct {
	Title    string   `json:"title"`
	Settings Settings `json:"settings"`
	// Root describes the root session as a card describes a child.
	Root Card `json:"root"`
	Turn Turn `json:"turn"`
	// Jobs are the background commands that are running.
	Jobs []Job `json:"jobs"`
	// Asks are the ids of the open asks. One that leaves the list is answered or withdrawn.
	Asks []int `json:"asks"`
	// HeldReports counts the reports that wait for other reports.
	HeldReports int `json:"heldReports"`
	// Quiet means that nothing is running, queued or deliverable.
	Quiet bool `json:"quiet"`
	// Halted says why the work that is left will not go on until the person writes.
	Halted string `json:"halted,omitempty"`
	// Usage sums the root and all of its children.
	Usage Usage `json:"usage"`
	// Owner is set when another process owns the conversation, which is then read-only.
	Owner int `json:"owner,omitempty"`
}

// Settings are the person's choices for a conversation.
type Settings struct {
	Cwd    string `json:"cwd"`
	Agent  string `json:"agent,omitempty"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Mode   string `json:"mode,omitempty"`
}

// CardState is what a card shows. `waiting` means that the session needs the person.
type CardState string

const (
	Queued  CardState = "queued"
	Running CardState = "running"
	Waiting CardState = "waiting"
	Done    CardState = "done"
	Failed  CardState = "failed"
	Stopped CardState = "stopped"
)

// A Card is one session. Each card sent replaces the last with its id.
type Card struct {
	ID string `json:"id"`
	// ConversationID is the root's id.
	ConversationID string `json:"conversationId"`
	// ParentID is absent for the root.
	ParentID string `json:"parentId,omitempty"`
	// Number is the N of `sub-N`, and 0 for the root.
	Number int `json:"number"`
	// CallID is the parent's `Agent` call. A forked skill has none.
	CallID string `json:"callId,omitempty"`
	Title  string `json:"title"`
	Name   string `json:"name,omitempty"`
	// Path is the task path, such as `/root/audit_repo`.
	Path     string    `json:"path,omitempty"`
	Agent    string    `json:"agent"`
	Model    string    `json:"model"`
	Cwd      string    `json:"cwd"`
	Revision uint64    `json:"revision"`
	State    CardState `json:"state"`
	// Activity is progress, a retry or a failure's cause. Show `agent` where it is absent.
	Activity string `json:"activity,omitempty"`
	// Place is the position in the parent's queue, from 1.
	Place int `json:"place,omitempty"`
	// AwaitsAnswer means that the child ended on a question to its parent.
	AwaitsAnswer bool `json:"awaitsAnswer,omitempty"`
	// Closed children are read-only.
	Closed bool `json:"closed,omitempty"`
	// ElapsedMs sums the runs that have ended.
	ElapsedMs int64 `json:"elapsedMs"`
	// Since is the start of the run in progress.
	Since       time.Time `json:"since,omitzero"`
	Usage       Usage     `json:"usage"`
	ContextUsed int       `json:"contextUsed"`
	ContextSize int       `json:"contextSize"`
	// Entries counts the committed entries of the session's history.
	Entries int `json:"entries"`
	// Draft is set while a reply streams. When it goes, the streamed text is committed or void.
	Draft *DraftID `json:"draft,omitempty"`
	// Calls are the ids of the tool calls that are running.
	Calls []string `json:"calls,omitempty"`
	// Unread are the person's messages that can still be recalled.
	Unread []Unread `json:"unread,omitempty"`
	Todos  []Todo   `json:"todos,omitempty"`
	// Branch is set while the child has a worktree, whose id is the child's.
	Branch string `json:"branch,omitempty"`
}

// Usage is tokens and their price.
type Usage struct {
	Uncached   int `json:"uncached"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
	Output     int `json:"output"`
	// Cost is in US dollars, and covers only requests whose price is known.
	Cost float64 `json:"cost"`
	// Unpriced is set when some request's price is not known.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Unread is a message of the person's that waits in a mailbox.
type Unread struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// A Todo is one line of a session's todo list.
type Todo struct {
	Content string `json:"content"`
	// Status is `pending`, `in_progress` or `completed`.
	Status     string `json:"status"`
	ActiveForm string `json:"activeForm"`
}

// A Draft is the text so far of a reply in progress.
type Draft struct {
	SessionID string  `json:"sessionId"`
	ID        DraftID `json:"id"`
	Reasoning string  `json:"reasoning"`
	Text      string  `json:"text"`
}

// A Job is a background `Bash` command or a `Monitor`.
type Job struct {
	ID        string    `json:"id"`
	SessionID string    `json:"sessionId"`
	Tool      string    `json:"tool"`
	Title     string    `json:"title"`
	Since     time.Time `json:"since"`
}

// A Notice is a warning or error that belongs to no transcript.
type Notice struct {
	SessionID string `json:"sessionId"`
	Text      string `json:"text"`
	IsError   bool   `json:"isError,omitempty"`
}

// A Turn is one stretch of the root's work.
type Turn struct {
	// Number is 0 before the first turn.
	Number  int  `json:"number"`
	Running bool `json:"running"`
	// Cause is the kind of entry that opened the turn.
	Cause EntryKind `json:"cause,omitempty"`
	// StopReason is set once the turn has ended: one of ACP's, or `error`.
	StopReason string `json:"stopReason,omitempty"`
	Error      string `json:"error,omitempty"`
}

// StateParams carries a conversation's new state.
type StateParams struct {
	SessionID string `json:"sessionId"`
	State     State  `json:"state"`
}

// TurnParams carries the root's latest turn.
type TurnParams struct {
	SessionID string `json:"sessionId"`
	Turn      Turn   `json:"turn"`
}

// ReportsParams carries the number of reports that wait for other reports.
type ReportsParams struct {
	SessionID string `json:"sessionId"`
	Held      int    `json:"held"`
}
