package protocol

import (
	"encoding/json"
	"time"

	acp "github.com/coder/acp-go-sdk"
)

// SessionParams names a conversation.
type SessionParams struct {
	SessionID string `json:"sessionId"`
}

// ChildParams names a child of a conversation.
type ChildParams struct {
	SessionID string `json:"sessionId"`
	ChildID   string `json:"childId"`
}

// TitleParams renames a conversation.
type TitleParams struct {
	SessionID string `json:"sessionId"`
	Title     string `json:"title"`
}

// TitleResult is the title as stored.
type TitleResult struct {
	Title string `json:"title"`
}

// CancelParams names a request by its id, a number or a string.
type CancelParams struct {
	RequestID json.RawMessage `json:"requestId"`
}

// LSPCancelParams names a request by its id, a number or a string.
type LSPCancelParams struct {
	ID json.RawMessage `json:"id"`
}

// SendParams is a message from the person.
type SendParams struct {
	SessionID string `json:"sessionId"`
	// ChildID is required by `_brood/child/send`.
	ChildID string             `json:"childId,omitempty"`
	Prompt  []acp.ContentBlock `json:"prompt"`
}

// SendResult acknowledges a stored message.
type SendResult struct {
	// MessageID is the id for `_brood/recall`, and the `messageId` of the entry that the message becomes.
	MessageID int `json:"messageId"`
	// Outcome is `injected` if the session was at work when the message came, else `startedNewTurn`.
	Outcome string `json:"outcome"`
}

// RecallParams names an unread message.
type RecallParams struct {
	SessionID string `json:"sessionId"`
	MessageID int    `json:"messageId"`
}

// StopParams names what to stop.
type StopParams struct {
	SessionID string `json:"sessionId"`
	// ID is a child's or a job's. Without it the whole conversation stops.
	ID string `json:"id,omitempty"`
}

// TranscriptParams asks for entries with indexes in [from, to).
type TranscriptParams struct {
	SessionID string `json:"sessionId"`
	// ChildID is absent for the root.
	ChildID string `json:"childId,omitempty"`
	// From starts the page. Without it the page ends at `to`, and reaches back far enough to hold the call of each result.
	From *int `json:"from,omitempty"`
	// To is the end of the history by default.
	To *int `json:"to,omitempty"`
	// Limit is 50 by default and 500 at most. A page of very large entries is shorter.
	Limit int `json:"limit,omitempty"`
}

// TranscriptResult is one page, oldest first, with no index left out.
type TranscriptResult struct {
	Entries []Entry `json:"entries"`
	// Total counts the session's entries.
	Total int `json:"total"`
}

// EntryKind says who wrote an entry and why. A `note` is context for the model, and comes without its text.
type EntryKind string

const (
	Person  EntryKind = "person"
	Task    EntryKind = "task"
	Message EntryKind = "message"
	Report  EntryKind = "report"
	Event   EntryKind = "event"
	Note    EntryKind = "note"
	Summary EntryKind = "summary"
	Reply   EntryKind = "reply"
	Result  EntryKind = "result"
)

// An Entry is one item of a session's history. It never changes.
type Entry struct {
	Index int       `json:"index"`
	Kind  EntryKind `json:"kind"`
	At    time.Time `json:"at"`
	// Text is what the person should see.
	Text      string  `json:"text,omitempty"`
	Reasoning string  `json:"reasoning,omitempty"`
	Images    []Image `json:"images,omitempty"`
	// Calls are a reply's tool calls. Their results follow it directly, in any order.
	Calls []Call `json:"calls,omitempty"`
	// CallID is the call that a result answers.
	CallID  string `json:"callId,omitempty"`
	IsError bool   `json:"isError,omitempty"`
	// Peers are the sessions that the entry came from, or that its call reached.
	Peers     []string `json:"peers,omitempty"`
	MessageID int      `json:"messageId,omitempty"`
	// Model and Usage are set on a reply.
	Model string `json:"model,omitempty"`
	Usage *Usage `json:"usage,omitempty"`
}

// An Image is a picture in an entry.
type Image struct {
	MimeType string `json:"mimeType"`
	// Data is base64.
	Data []byte `json:"data"`
}

// A Call is one tool call.
type Call struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	// Title is one line, such as `Read src/main.go`.
	Title string `json:"title"`
	// Kind is one of ACP's tool kinds.
	Kind string `json:"kind"`
	// Path is the absolute path of the file that the call reads or writes.
	Path string `json:"path,omitempty"`
}

// ToolCallParams is one call of a client's tool.
type ToolCallParams struct {
	SessionID string `json:"sessionId"`
	// CallerID is the session that made the call: the root or a child.
	CallerID string          `json:"callerId"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
}

// ToolCallResult is what the model reads.
type ToolCallResult struct {
	Text    string `json:"text"`
	IsError bool   `json:"isError,omitempty"`
}
