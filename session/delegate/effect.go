package delegate

// An Effect is something that the rules have decided and the caller must do.
// Whatever an effect adds to a transcript or mailbox is stored in the same
// transaction as the state that produced it.
type Effect interface{ effect() }

// Start begins a session's run. Mail has left the mailbox and enters the transcript.
type Start struct {
	Session ID
	Run     int
	Mail    []Message
}

// Resume wakes a parked run, with Mail as in Start. With no mail, nothing is
// left to wait for and the run should end.
type Resume struct {
	Session ID
	Mail    []Message
}

// Cancel interrupts a run. It holds its lane until the caller reports its End.
type Cancel struct{ Session ID }

// Report puts the report of Child's last run in its parent's mailbox, as Message.
type Report struct {
	Child   ID
	Message int
}

// Return ends Caller's waiting call, which waited for Child or else for Job.
type Return struct {
	Caller ID
	Call   string
	Child  ID
	Job    string
	Why    Why
}

// Why says what ended a wait.
type Why int

const (
	// Finished: the result is the child's report, or the job's end. No message follows.
	Finished Why = iota
	// Detached: a background call's child is running or queued (B1).
	Detached
	// Halted: the child was stopped or closed, or L4 keeps it from running.
	Halted
	// Abandoned: the caller itself is stopping.
	Abandoned
	// TimedOut and Interrupted leave the work going; its result comes as a message (B2).
	TimedOut
	Interrupted
)

// Dismiss drops the mail of a closed child, whose senders must be told (T8).
type Dismiss struct {
	Session ID
	Mail    []Message
}

func (Start) effect()   {}
func (Resume) effect()  {}
func (Cancel) effect()  {}
func (Report) effect()  {}
func (Return) effect()  {}
func (Dismiss) effect() {}
