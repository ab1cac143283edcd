package session

import (
	"encoding/json"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// The JSON forms in this file are part of the store's format: add fields, and
// never rename one or change what it means without a migration.

// conversationState is stored in the conversation's row.
type conversationState struct {
	Settings Settings          `json:"settings"`
	Counters delegate.Counters `json:"counters"`
}

// sessionState is stored in a session's row.
type sessionState struct {
	Rules  *delegate.Session `json:"rules"`
	Record *record           `json:"record"`
}

// A record is what the engine keeps of a session beside the rules' own state.
type record struct {
	// CallID is the Agent call that made the session, in the parent's entry at CallAt.
	CallID string `json:"callId,omitempty"`
	CallAt int    `json:"callAt,omitempty"`
	// Agent is the catalog's name of the agent that the session runs as; empty for Brood's own.
	Agent string `json:"agent,omitempty"`
	// Type is the subagent_type that the session was asked for as.
	Type string `json:"type,omitempty"`
	// Skill is the forked skill that the session runs, if any (H5).
	Skill string `json:"skill,omitempty"`
	// Model and Effort are a child's; the root follows the conversation's settings.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	// Cwd is canonical (S6). For an isolated child it is the folder that its worktree is made from.
	Cwd      string `json:"cwd"`
	Isolated bool   `json:"isolated,omitempty"`
	// Worktree is where the session's last run was isolated, by its own worktree or an ancestor's.
	Worktree *isolation `json:"worktree,omitempty"`
	Fork     *fork      `json:"fork,omitempty"`

	// Prefix is the hash of the tools and system prompt. It and Ceiling are set
	// before the first step and never change (C1, S6).
	Prefix  string  `json:"prefix,omitempty"`
	Ceiling ceiling `json:"ceiling,omitzero"`
	// Fixed and Told hold a hash, by topic, of what the prefix says and of what notes have said since.
	Fixed map[string]string `json:"fixed,omitempty"`
	Told  map[string]string `json:"told,omitempty"`

	// Entries counts the transcript, of which the model is sent those from Window on.
	Entries int `json:"entries"`
	Window  int `json:"window,omitempty"`
	// Context estimates the tokens of the next request, and Budget is how many it may have (M4).
	Context int `json:"context,omitempty"`
	Budget  int `json:"budget,omitempty"`

	Usage   transcript.Usage `json:"usage,omitzero"`
	Elapsed time.Duration    `json:"elapsed,omitempty"`
	Todos   []Todo           `json:"todos,omitempty"`

	// Last is the current or last run, and Reported the entries of the last that reported.
	Last     runRecord `json:"last,omitzero"`
	Reported span      `json:"reported,omitzero"`
}

// A span is the positions [From, To) of a transcript.
type span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A fork's history begins with a span of its parent's, read in place (F3).
type fork struct{ span }

// A ceiling is the most that a session may do, whatever its files say later (S6).
type ceiling struct {
	// Tools maps the tools that may run to a fingerprint, which is empty for Brood's own (H6).
	Tools    map[string]string `json:"tools,omitempty"`
	ReadOnly bool              `json:"readOnly,omitempty"`
	// Disallowed is the agent's disallowedTools, which hold for the tools that UseTool reaches too.
	Disallowed []string `json:"disallowed,omitempty"`
	// Mode is what the session's agent file asks for (A11). Narrowed holds its
	// ancestors' modes, which only ever narrow.
	Mode     string   `json:"mode,omitempty"`
	Narrowed []string `json:"narrowed,omitempty"`
	// RulesOf names the session's type and its ancestors' agents, whose ask and deny rules hold too (A13).
	RulesOf []string `json:"rulesOf,omitempty"`
	Memory  string   `json:"memory,omitempty"`
	// MemoryOnly are file tools that were granted for the memory folder alone (A12).
	MemoryOnly []string `json:"memoryOnly,omitempty"`
	MaxTurns   int      `json:"maxTurns,omitempty"`
	// Types are those that the root may start (A8).
	Types catalog.Types `json:"types,omitempty"`
	// OutputSchema is what the last reply must satisfy (R9).
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// isolation names a worktree and the checkout that it is fenced off from (W5).
type isolation struct {
	Root   string   `json:"root"`
	Cwd    string   `json:"cwd"`
	Parent string   `json:"parent"`
	Origin string   `json:"origin,omitempty"`
	Linked []string `json:"linked,omitempty"`
	// Branch and Base are set while the session has a worktree of its own.
	Branch string `json:"branch,omitempty"`
	Base   string `json:"base,omitempty"`
}

// A runRecord gathers the host's facts about one run (R4).
type runRecord struct {
	Run int `json:"run"`
	// From is the position of the run's first entry.
	From    int              `json:"from"`
	Started time.Time        `json:"started"`
	Took    time.Duration    `json:"took,omitempty"`
	Opener  transcript.Kind  `json:"opener,omitempty"`
	Usage   transcript.Usage `json:"usage,omitzero"`
	// Changed holds the first maxChanged paths that Write and Edit changed.
	Changed     []string `json:"changed,omitempty"`
	FailedCalls int      `json:"failedCalls,omitempty"`
	// OnMessage means that the last tool call was a message to main (R2).
	OnMessage bool `json:"onMessage,omitempty"`
	// Stop and Error are as in Outcome.
	Stop  string `json:"stop,omitempty"`
	Error string `json:"error,omitempty"`
	// Worktree says what the run left in its worktree.
	Worktree string `json:"worktree,omitempty"`
}

const maxChanged = 50

// A letter is the body of a message in a mailbox: a Report, or else an Entry.
type letter struct {
	Entry  *transcript.Entry `json:"entry,omitempty"`
	Report *prompt.Report    `json:"report,omitempty"`
	// Command is set when Entry is a command that needs a run to itself.
	Command *command `json:"command,omitempty"`
}

// A command is /compact, or a skill with "context: fork".
type command struct {
	Name string `json:"name"`
	Args string `json:"args,omitempty"`
}
