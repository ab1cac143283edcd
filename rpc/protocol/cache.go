package protocol

import "time"

// CacheResult is the account of a conversation's requests to models.
type CacheResult struct {
	Usage Usage `json:"usage"`
	// Sessions has the root first, and each parent before its children.
	Sessions []SessionRequests `json:"sessions"`
}

// SessionRequests are the requests that one session got an answer to. Its usage also covers responses that failed or were stopped.
type SessionRequests struct {
	ID string `json:"id"`
	// Number is the N of `sub-N`, and 0 for the root.
	Number   int            `json:"number"`
	Title    string         `json:"title"`
	Usage    Usage          `json:"usage"`
	Requests []ModelRequest `json:"requests"`
}

// A ModelRequest is one step's request, or all that one compaction made.
type ModelRequest struct {
	// Entry is the index of its answer in the session's history.
	Entry int       `json:"entry"`
	At    time.Time `json:"at"`
	Model string    `json:"model"`
	Usage Usage     `json:"usage"`
	// Compaction means that the answer replaced the history, so the next request starts a new prefix.
	Compaction bool  `json:"compaction,omitempty"`
	Miss       *Miss `json:"miss,omitempty"`
}

// A Miss is a read of the prompt cache that should have hit and did not.
type Miss struct {
	// Cause is `model`, `tools`, `system`, `effort`, `key` or `history` for what first differed, else `expired` or `provider`.
	Cause string `json:"cause"`
	// Detail says the same in words.
	Detail string `json:"detail"`
	// Tokens were sent again that could have been read.
	Tokens int `json:"tokens"`
	// Cost is what that added, in US dollars. It is absent where the price is not known.
	Cost *float64 `json:"cost,omitempty"`
}
