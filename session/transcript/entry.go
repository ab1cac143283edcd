// Package transcript holds a session's history. An entry never changes once it
// is committed, so requests, forks and readers all share one copy without locks.
//
// The JSON form of an entry is part of the store's format.
package transcript

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"
)

// Kind says who wrote an entry and why. To a model, Reply entries are the
// assistant's messages, and each stretch of other entries is one user message.
type Kind string

const (
	Person  Kind = "person"  // what the person wrote
	Task    Kind = "task"    // a child's prompt, or a fork's directive
	Message Kind = "message" // SendMessage, in either direction
	Report  Kind = "report"  // one batch of children's reports
	Event   Kind = "event"   // a background job's output or end
	Note    Kind = "note"    // context from the host, such as the date or the roster; hidden from the person
	Summary Kind = "summary" // stands for everything before it
	Reply   Kind = "reply"   // one model response
	// Result answers one tool call: a ToolResult block, then any images that it
	// returned. The results of a reply directly follow it, in any order.
	Result Kind = "result"
)

// An Entry is one immutable item of a transcript.
type Entry struct {
	Kind   Kind      `json:"kind"`
	At     time.Time `json:"at"`
	Blocks []Block   `json:"blocks,omitempty"`
	// Display is what the person sees in place of the text, where that differs (K3).
	Display string `json:"display,omitempty"`
	// Peers are the sessions that the entry came from, or that its call reached.
	Peers []string `json:"peers,omitempty"`
	// MessageID is the mailbox id of the message that the entry admits.
	MessageID int `json:"messageId,omitempty"`
	// Topical marks a Note of how things stand. It is not carried past a Summary, since it is told afresh.
	Topical bool `json:"topical,omitempty"`
	// Response is set on a Reply, and on a Summary for the requests that made it.
	Response *Response `json:"response,omitempty"`

	encoded atomic.Pointer[encoding]
}

// BlockType says which of a Block's fields are in use.
type BlockType string

const (
	Text       BlockType = "text"      // Text
	Image      BlockType = "image"     // MediaType, Data
	Reasoning  BlockType = "reasoning" // Text, which may be empty
	ToolCall   BlockType = "call"      // CallID, Name, and Input or Malformed
	ToolResult BlockType = "result"    // CallID, Name, Text, IsError
)

// A Block is one part of an entry.
type Block struct {
	Type      BlockType `json:"type"`
	Text      string    `json:"text,omitempty"`
	MediaType string    `json:"mediaType,omitempty"`
	Data      []byte    `json:"data,omitempty"`
	// CallID is unique within a session's history.
	CallID string `json:"callId,omitempty"`
	Name   string `json:"name,omitempty"`
	// Input is always a JSON object: "{}" when Malformed is set.
	Input json.RawMessage `json:"input,omitempty"`
	// Malformed says why the model's arguments cannot be used (V3).
	Malformed string `json:"malformed,omitempty"`
	IsError   bool   `json:"isError,omitempty"`
	// Replay is whatever the provider wants back unchanged, such as a signature (C3).
	Replay string `json:"replay,omitempty"`
}

// New returns an entry of one text block.
func New(kind Kind, text string) *Entry {
	return &Entry{Kind: kind, Blocks: []Block{{Type: Text, Text: text}}}
}

// Text joins the entry's public text.
func (e *Entry) Text() string {
	var parts []string
	for i := range e.Blocks {
		if b := &e.Blocks[i]; (b.Type == Text || b.Type == ToolResult) && b.Text != "" {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n\n")
}

// Calls returns the entry's tool calls, in order.
func (e *Entry) Calls() []Block {
	var calls []Block
	for _, b := range e.Blocks {
		if b.Type == ToolCall {
			calls = append(calls, b)
		}
	}
	return calls
}

type encoding struct {
	key   string
	value any
}

// Encoded returns encode(e), computing it once for as long as key stays the
// same. The key must name everything besides the entry that encode depends on.
func Encoded[T any](e *Entry, key string, encode func(*Entry) T) T {
	if known := e.encoded.Load(); known != nil && known.key == key {
		return known.value.(T)
	}
	value := encode(e)
	e.encoded.Store(&encoding{key, value})
	return value
}
