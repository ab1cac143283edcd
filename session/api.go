// Package session owns conversations. This file fixes the signatures; the bodies follow.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/brood/brood/session/transcript"
)

// Options configure an Engine. Providers and catalog locations will join them.
type Options struct {
	// Home is Brood's data folder.
	Home string
	// Env is the environment, as os.Environ gives it.
	Env []string
}

// An Engine hosts conversations. New does no I/O.
type Engine struct{}

// Client is what the one who opens a conversation brings to it; none of it is stored.
type Client struct {
	// Headless denies whatever would prompt (K2).
	Headless bool
	// NoQuestions means that the client cannot show AskQuestions.
	NoQuestions bool
	// Trust trusts the folder for as long as the conversation is open (P3).
	Trust bool
	// Allow and Deny are permission rules.
	Allow, Deny []string
	// Agents is the JSON of --agents; MCPServers is an "mcpServers" object as in .mcp.json.
	Agents, MCPServers json.RawMessage
	Tools              []ClientTool
}

// A ClientTool is a tool that the client runs (H6).
type ClientTool struct {
	Name, Description string
	Schema            json.RawMessage
	// ReadOnly tools need no permission.
	ReadOnly bool
	Call     func(ctx context.Context, conversation, session string, input json.RawMessage) (string, error)
}

// A Listing is one stored conversation.
type Listing struct {
	ID, Cwd, Title string
	Updated        time.Time
}

// ErrNotFound means that no conversation, session, message or ask has the id given.
var ErrNotFound = errors.New("not found")

// OwnedError refuses a write to a conversation that another process owns (I8).
type OwnedError struct{ PID int }

func (e *OwnedError) Error() string { return fmt.Sprintf("process %d owns this conversation", e.PID) }

var errPending = errors.New("the engine is not built")

func New(Options) *Engine { return &Engine{} }

// Create starts a conversation. Empty settings take their defaults. It works with no provider connected.
func (e *Engine) Create(Settings, Client) (*Conversation, error) { return nil, errPending }

// Open loads and recovers a conversation, or returns it if it is open. One that another process owns opens read-only.
func (e *Engine) Open(id string, c Client) (*Conversation, error) { return nil, errPending }

// List pages through conversations, newest first; cwd may be empty.
func (e *Engine) List(cwd, cursor string, limit int) (page []Listing, next string, err error) {
	return nil, "", errPending
}
func (e *Engine) Delete(id string) error { return errPending }

// Close records the state of every conversation and ends its processes (I7).
func (e *Engine) Close() error { return nil }

// A Conversation is a root session and its children. Its methods are safe for concurrent use.
type Conversation struct{}

func (c *Conversation) ID() string { return "" }

// Watch returns a channel that holds a signal whenever something has changed. It is closed when the conversation is.
func (c *Conversation) Watch() (changed <-chan struct{}, stop func()) { return nil, nil }

// Snapshot returns the present state, with the sessions changed after revision since (0 for all).
func (c *Conversation) Snapshot(since uint64) Snapshot { return Snapshot{} }

// Entries returns a session's entries with indexes in [from, to).
func (c *Conversation) Entries(session string, from, to int) ([]*transcript.Entry, error) {
	return nil, errPending
}

// Sent is a stored message. Done gets the outcome of the turn that read it, or "cancelled" if it is recalled or stopped first.
type Sent struct {
	ID   int
	Done <-chan Outcome
}

// Send stores the person's message to the root or a child, idle or running. It handles /commands and @agent.
func (c *Conversation) Send(session string, blocks []transcript.Block) (Sent, error) {
	return Sent{}, errPending
}
func (c *Conversation) Recall(message int) error { return errPending }

// Stop stops a child, a job, or with the root's id everything (T6). It returns once the processes are gone.
func (c *Conversation) Stop(id string) error            { return errPending }
func (c *Conversation) CloseChild(session string) error { return errPending }
func (c *Conversation) Answer(ask int, a Answer) error  { return errPending }

// Configure changes the settings that are not empty. Effort "default" resets it. The agent is fixed by the first message.
func (c *Conversation) Configure(Settings) error { return errPending }
func (c *Conversation) SetTitle(string) error    { return errPending }

// A Command is something that the person can type as /name.
type Command struct{ Name, Description, Hint string }

func (c *Conversation) Commands() []Command { return nil }

// Close releases the conversation. Runs that it cuts off are reported as interrupted when it is next opened.
func (c *Conversation) Close() error { return nil }
