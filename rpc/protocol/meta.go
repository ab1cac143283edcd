package protocol

import "encoding/json"

// ClientMeta is `clientCapabilities._meta.brood` in `initialize`. Its presence
// turns on `_brood/state` and the `changed` notifications.
type ClientMeta struct {
	// Paged means that the client reads history with `_brood/transcript` whenever a card's `entries` grows.
	// It is then sent no committed entries, only the text of replies in progress.
	Paged bool `json:"paged,omitempty"`
}

// AgentMeta is `agentCapabilities._meta.brood` in the answer to `initialize`.
type AgentMeta struct {
	Version int `json:"version"`
	// Demo is set by `brood serve --demo`.
	Demo *Demo `json:"demo,omitempty"`
}

// Demo describes a sidecar that runs a scripted model.
type Demo struct {
	// Cwd is the scratch repository. Every conversation runs there, whatever folder the client names.
	Cwd string `json:"cwd"`
	// Prompt is the message that the script expects first.
	Prompt string `json:"prompt"`
}

// OpenMeta is `_meta.brood` in `session/new`, `session/load` and `session/resume`. None of it is stored.
type OpenMeta struct {
	// Trust trusts the folder for as long as the conversation is open.
	Trust bool `json:"trust,omitempty"`
	// Restricted distrusts the folder for as long, even if its stored trust says otherwise.
	Restricted bool `json:"restricted,omitempty"`
	// Tools are run by the client, through `_brood/tool/call`.
	Tools []ClientTool `json:"tools,omitempty"`
	// Agents defines more agents, in the JSON of `brood run --agents`.
	Agents json.RawMessage `json:"agents,omitempty"`
}

// A ClientTool is a tool that the client runs.
type ClientTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// InputSchema is a JSON Schema for an object.
	InputSchema json.RawMessage `json:"inputSchema"`
	// ReadOnly tools need no permission.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// UpdateMeta is `update._meta.brood` in `session/update`.
type UpdateMeta struct {
	// Card is set on `subagent_update` and, for a client without subagents, on the tool call that stands for a child.
	Card *Card `json:"card,omitempty"`
	// Draft is set on the chunks of a reply in progress.
	Draft *DraftID `json:"draft,omitempty"`
}

// A DraftID names a reply in progress. Text streamed under another id is void.
type DraftID struct {
	// Index is the entry that the reply will be, if it is committed.
	Index   int    `json:"index"`
	Attempt uint64 `json:"attempt"`
}

// AskMeta is `_meta.brood` in `session/request_permission` and `elicitation/create`.
type AskMeta struct {
	Ask Ask `json:"ask"`
}

// AnswerMeta is `_meta.brood` in the answer to `session/request_permission`.
type AnswerMeta struct {
	// Feedback is what the person adds to a refusal. The model reads it.
	Feedback string `json:"feedback,omitempty"`
}

// AskKind says what the person is asked for.
type AskKind string

const (
	AskPermission AskKind = "permission"
	AskPlan       AskKind = "plan"
	AskSpend      AskKind = "spend"
	AskQuestions  AskKind = "questions"
)

// An Ask is a question to the person. It is open while `State.asks` holds its id.
type Ask struct {
	ID   int     `json:"id"`
	Kind AskKind `json:"kind"`
	// ConversationID is the root's id, and SessionID that of the session that asks.
	ConversationID string `json:"conversationId"`
	SessionID      string `json:"sessionId"`
	// Asker is the title of the child that asks.
	Asker string `json:"asker,omitempty"`
	// CallID, Tool and Input are the call in question.
	CallID string          `json:"callId,omitempty"`
	Tool   string          `json:"tool,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	// Title says what would happen.
	Title string `json:"title"`
	// Detail says why the person is asked. For a plan it is the plan, in Markdown.
	Detail  string   `json:"detail,omitempty"`
	Diff    *Diff    `json:"diff,omitempty"`
	Options []Option `json:"options,omitempty"`
	// Questions are answered in the elicitation's `content`, each under its `field`.
	Questions []Question `json:"questions,omitempty"`
}

// A Diff is the change that a call would make to a file.
type Diff struct {
	Path string `json:"path"`
	// OldText is absent for a new file.
	OldText *string `json:"oldText,omitempty"`
	NewText string  `json:"newText"`
}

// An Option is one possible answer to an ask.
type Option struct {
	OptionID string `json:"optionId"`
	Name     string `json:"name"`
	// Kind is `allow_once`, `allow_always` or `reject_once`.
	Kind string `json:"kind"`
}

// A Question is one of `AskUserQuestion`'s. Its answer is any text, or a list of labels.
type Question struct {
	Field       string   `json:"field"`
	Question    string   `json:"question"`
	Header      string   `json:"header"`
	Options     []Choice `json:"options"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
}

// A Choice is one suggested answer to a question.
type Choice struct {
	Label       string `json:"label"`
	Description string `json:"description"`
}
