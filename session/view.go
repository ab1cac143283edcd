package session

import (
	"encoding/json"
	"time"

	"github.com/brood/brood/session/transcript"
)

// A Snapshot is a conversation as a reader sees it. All of it is committed,
// apart from drafts and progress, and nothing in it changes afterwards.
type Snapshot struct {
	// Revision grows with every change.
	Revision uint64
	Title    string
	Settings Settings
	// Sessions holds those that changed since the revision asked about: the
	// root first, and each parent before its children.
	Sessions []View
	// Asks are the questions open to the person, oldest first.
	Asks []Ask
	// Jobs are the background commands that are running.
	Jobs []Job
	// HeldReports counts reports that the root waits to get in one batch (R5).
	HeldReports int
	// Turn is the root's current or last turn.
	Turn Turn
	// Quiet means that no turn or child is running or queued, and nothing can be delivered.
	Quiet bool
	// Halted says why work that is left will not go on until the person writes (L4, L6).
	Halted string
	// Notices are all that this process has had to tell the person; the list only grows.
	Notices []Notice
	// Usage sums the root and all of its children.
	Usage transcript.Usage
	// Worktrees grows whenever one of the conversation's worktrees may have changed.
	Worktrees uint64
	// Owner is the process that owns the conversation, when that is not this one (I8).
	Owner int
}

// Settings are the person's choices for a conversation.
type Settings struct {
	Cwd    string `json:"cwd"`
	Agent  string `json:"agent,omitempty"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Mode   string `json:"mode,omitempty"`
}

// CardState is what a session's card shows (K1).
type CardState string

const (
	Queued  CardState = "queued"
	Running CardState = "running"
	Waiting CardState = "waiting"
	Done    CardState = "done"
	Failed  CardState = "failed"
	Stopped CardState = "stopped"
)

// A View is one session: a child's card, or the root.
type View struct {
	// ID is the conversation's id for the root. Parent is empty there.
	ID, Parent string
	// Number is the N of "sub-N", and 0 for the root.
	Number int
	// CallID is the parent's Agent call that started the child. It is empty for a forked skill.
	CallID string
	// Title is the task's description.
	Title, Name, Path, Agent, Model, Cwd string
	// Revision is that of the session's last change.
	Revision uint64

	State CardState
	// Activity is the line beneath the title: progress, a retry or a failure's cause.
	Activity string
	// Place is the position in the parent's queue, from 1.
	Place int
	// AwaitsAnswer means that the child ended on a question to its parent (R2).
	AwaitsAnswer bool
	Closed       bool
	// Elapsed sums the runs that have ended; Since is the start of one in progress.
	Elapsed time.Duration
	Since   time.Time

	Usage                    transcript.Usage
	ContextUsed, ContextSize int

	// Entries counts the committed entries. A fork's inherited history is not among them.
	Entries int
	// Draft is the reply being streamed, or nil. If it is committed, its index is Entries.
	Draft *Draft
	// Calls are the ids of the tool calls that are running.
	Calls []string
	// Unread are the person's messages that can still be recalled (T4).
	Unread []Unread
	Todos  []Todo
	// Branch is set while the child has a worktree, whose id is the child's.
	Branch string
}

// A Draft is a reply in progress. Within one attempt its fields only grow.
type Draft struct {
	// Attempt changes when earlier text is void: a retry, or the next reply.
	Attempt         uint64
	Reasoning, Text string
}

// Unread is a message of the person's that waits in a mailbox.
type Unread struct {
	ID   int
	Text string
}

// A Todo is one line of a session's TodoWrite list.
type Todo struct {
	Content    string `json:"content"`
	Status     string `json:"status"`
	ActiveForm string `json:"activeForm"`
}

// A Job is a background Bash command or a Monitor.
type Job struct {
	ID, Session, Tool, Title string
	Since                    time.Time
}

// A Notice is a warning or error that belongs to no transcript.
type Notice struct {
	Session, Text string
	IsError       bool
}

// A Turn is one stretch of the root's work.
type Turn struct {
	// Number is 0 before the first.
	Number  int
	Running bool
	// Cause is the kind of entry that opened the turn.
	Cause transcript.Kind
	// Outcome is set once the turn has ended.
	Outcome Outcome
}

// An Outcome is how a turn ended.
type Outcome struct {
	// Stop is end_turn, max_tokens, max_turn_requests, refusal, cancelled or error.
	Stop string
	// Text is the last reply; Error is the cause of a failure.
	Text, Error string
}

// AskKind says what the person is asked for.
type AskKind string

const (
	AskPermission AskKind = "permission" // may this call run? Options apply
	AskPlan       AskKind = "plan"       // ExitPlanMode; Detail is the plan, Options apply
	AskSpend      AskKind = "spend"      // L6; Options apply
	AskQuestions  AskKind = "questions"  // AskUserQuestion; Questions apply
)

// An Ask is a question to the person. It stays open until it is answered or its
// run ends, whichever clients come and go.
type Ask struct {
	ID   int
	Kind AskKind
	// Session asks, and Asker is its title: empty for the root.
	Session, Asker string
	// CallID, Tool and Input are the call in question, if any.
	CallID, Tool string
	Input        json.RawMessage
	// Title says what would happen, and Detail why the person is asked.
	Title, Detail string
	Diff          *Diff
	Options       []Option
	Questions     []Question
}

// A Diff is the change that a call would make to a file.
type Diff struct {
	Path string
	// Old is nil for a new file.
	Old *string
	New string
}

// An Option is one possible answer. Kind is allow_once, allow_always or reject_once.
type Option struct{ ID, Label, Kind string }

// A Question is one of AskUserQuestion's.
type Question struct {
	Question string `json:"question"`
	Header   string `json:"header"`
	Options  []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
	MultiSelect bool `json:"multiSelect"`
}

// An Answer settles an Ask. The zero Answer declines.
type Answer struct {
	// Option is the id of the chosen Option.
	Option string
	// Answers maps each question's text to the person's answer.
	Answers map[string]string
	// Feedback is what the person adds to a refusal.
	Feedback string
}
