// Package provider sends a session's history to a model and returns its reply.
package provider

import (
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/brood/brood/session/transcript"
)

// A Tool is what the model is told of one tool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// A Prefix is the part of a session's requests that never changes (C1). Its
// JSON form is stored, and sessions with equal prefixes share one value.
type Prefix struct {
	Tools []Tool `json:"tools"`
	// Shared counts the leading tools that a parent and its children have alike (C2).
	Shared int      `json:"shared"`
	System []string `json:"system"`

	encoded atomic.Value // []*Head
}

// A Request asks for the next reply.
type Request struct {
	// Model is "provider/id".
	Model string
	// Effort is empty for the model's default.
	Effort string
	Prefix *Prefix
	// History ends with an entry that is not a Reply, and answers every call.
	History []*transcript.Entry
	// CacheKey is the conversation's; children and forks send it too.
	CacheKey string
}

// A Sink watches a response as it streams. The stream waits for its methods.
type Sink interface {
	// Delta adds public text or reasoning. The deltas of one type, joined, equal
	// the reply's blocks of that type, joined.
	Delta(t transcript.BlockType, text string)
	// Calling says that the model has begun to write a call to this tool.
	Calling(name string)
	// Wasted gives the usage of an attempt that failed or was stopped, which the
	// provider bills all the same. No reply includes it (C6).
	Wasted(transcript.Usage)
	// Retry voids everything streamed so far; the next attempt starts after wait.
	// attempt counts the failures: it is 0 when another session's rate limit holds this one back.
	Retry(attempt int, wait time.Duration, cause error)
}

// ErrOverflow means that the request does not fit the model's context window.
var ErrOverflow = errors.New("the conversation does not fit the model's context window")
