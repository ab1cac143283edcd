package scripted

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Request is one call to the model, in the same terms for every wire format.
type Request struct {
	// Context ends when the caller hangs up or the server closes.
	Context context.Context
	// Provider is one of Providers: the one whose route was called.
	Provider      string
	Model, Effort string
	System        []string
	Tools         []ToolSpec
	Messages      []Message
	Header        http.Header
	Body          []byte
	// Markers counts the explicit breakpoints.
	Markers int
	// Usage is what the simulated cache made of the request.
	Usage Usage
	// Arrived is when the last byte of the body was read.
	Arrived time.Time

	// blocks is the request as the cache sees it.
	blocks  []block
	caching caching
	// binding is what the reply's reasoning will be bound to.
	binding uint64
	// These are parts of a response that come only if asked for: reasoning in a form
	// that can be sent back, its text, and the count of tokens.
	encrypted, thoughts, countUsage bool
	ending                          *ending
}

// A ToolSpec is a tool that the model is offered.
type ToolSpec struct{ Name, Description, Schema string }

// A Message is one turn. Role is "user" or "assistant".
type Message struct {
	Role  string
	Texts []string
	// Reasoning holds the signed blocks that were sent back, and found intact.
	Reasoning []string
	Calls     []Call
	Results   []Result
	Images    int
}

// Text joins the message's text blocks.
func (m Message) Text() string { return strings.Join(m.Texts, "\n") }

// A Call is a tool call. The server gives an ID to one that has none.
type Call struct {
	ID, Name string
	// Input is JSON text; a script may make it malformed.
	Input string
	// Namespace is the group of tools that Name is in. Only the Responses format has them.
	Namespace string
}

// A Result answers a Call.
type Result struct {
	CallID, Name, Text string
	IsError            bool
	Images             int
}

// Usage counts tokens, at four bytes each.
type Usage struct{ Uncached, CacheRead, CacheWrite int }

// Input is every token that was sent.
func (u Usage) Input() int { return u.Uncached + u.CacheRead + u.CacheWrite }

// Billed weighs reads at 0.1 and writes at 1.25.
func (u Usage) Billed() float64 {
	return float64(u.Uncached) + 0.1*float64(u.CacheRead) + 1.25*float64(u.CacheWrite)
}

// FirstUserText is the text of the first message, which tells sessions apart.
func (r *Request) FirstUserText() string { return r.Messages[0].Text() }

// LastUserText is the text of the last message, without its tool results.
func (r *Request) LastUserText() string { return r.Messages[len(r.Messages)-1].Text() }

// LastResults are the last message's tool results, in the order of their calls.
func (r *Request) LastResults() []Result { return r.Messages[len(r.Messages)-1].Results }

// Step counts the model's earlier replies.
func (r *Request) Step() (n int) {
	for _, m := range r.Messages {
		if m.Role == assistant {
			n++
		}
	}
	return n
}

// HasTool reports whether the model is offered a tool.
func (r *Request) HasTool(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t ToolSpec) bool { return t.Name == name })
}

// SystemText joins the system prompt.
func (r *Request) SystemText() string { return strings.Join(r.System, "\n") }

// Extends reports whether the request begins with all of an earlier one, byte for byte, cache markers aside.
func (r *Request) Extends(earlier *Request) bool {
	n := len(earlier.blocks)
	return n <= len(r.blocks) && r.blocks[n-1].prefix == earlier.blocks[n-1].prefix
}

// An ending is when the last byte of a response was written.
type ending struct {
	done chan struct{}
	at   time.Time
}

// Finished waits for the response to end, and returns when it did.
func (r *Request) Finished() time.Time {
	<-r.ending.done
	return r.ending.at
}

// A Reply is what the model answers.
type Reply struct {
	Reasoning, Text string
	// Redacted adds a reasoning block that has no text, in the formats that have such blocks.
	Redacted bool
	Calls    []Call
	// Stop is the stop reason in Anthropic's words; empty means the natural one.
	Stop string
	// Delay comes before the first byte, and Pace between deltas of Chunk bytes. No Chunk means one delta a block.
	Delay, Pace time.Duration
	Chunk       int
	Fault       *Fault
}

// A Fault makes a response fail.
type Fault struct {
	// Status, if set, is the answer in place of a stream.
	Status     int
	RetryAfter time.Duration
	Message    string
	// InStream sends an error event, Cut drops the connection, and Stall goes silent; each after the reply's blocks.
	InStream, Cut, Stall bool
}

// Say is a reply that ends the turn.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls tools.
func Use(calls ...Call) Reply { return Reply{Calls: calls} }

// Tool makes a call. A string or json.RawMessage is the input's own text; anything else is encoded.
func Tool(name string, input any) Call {
	switch text := input.(type) {
	case string:
		return Call{Name: name, Input: text}
	case json.RawMessage:
		return Call{Name: name, Input: string(text)}
	}
	encoded, err := json.Marshal(input)
	if err != nil {
		panic(err)
	}
	return Call{Name: name, Input: string(encoded)}
}
