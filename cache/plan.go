// Package cache decides how a request asks for prompt caching, holds back
// siblings that would each pay for the same prefix, and explains misses.
package cache

import (
	"slices"
	"time"
)

// A Policy is how one provider caches the prompts of one model.
type Policy struct {
	// Markers is how many explicit breakpoints a request may carry.
	Markers int
	// Implicit means that the provider caches each request without being asked.
	Implicit bool
	// SystemOnly means that a marker is possible, or useful, only after the system prompt.
	SystemOnly bool
	// Key says whether the body takes the conversation's cache key.
	Key bool
	// Header, if not empty, is the header that routes by that key.
	Header string
	// Minimum is the shortest prefix that is cached, in tokens.
	Minimum int
	// Lifetime is how long an unread prefix is expected to last.
	Lifetime time.Duration
}

// A Part is one stretch of a request's prompt.
type Part struct {
	// Size is its length in bytes of text; an image counts as the text that costs as much.
	Size   int
	Digest uint32
}

// The parts of a Shape, in the order in which a provider reads them.
const (
	SharedTools = iota // the tools that a parent and its children have alike
	OtherTools
	System
	FirstEntry // the history's entries follow, one part each
)

// A Shape is all that caching depends on in a request.
type Shape struct {
	Model, Effort, Key string
	Parts              []Part
	// Previous is the index of the part on which the previous request ended, or 0.
	Previous int
	// Common is the index of the last entry that siblings may have alike, the
	// one before a new task, or 0.
	Common int
}

// A Plan is what a request sends to be cached.
type Plan struct {
	// Marks are the indexes of the parts that end with a breakpoint.
	Marks []int
	// Key goes in the body, and Header, as name and value, beside it. Either may be empty.
	Key    string
	Header [2]string
}

// Marked reports whether a breakpoint follows the part.
func (p *Plan) Marked(part int) bool { return slices.Contains(p.Marks, part) }

const (
	// BytesPerToken estimates tokens where no provider has counted them.
	BytesPerToken = 4
	// A marker below the minimum is ignored, while a missing one costs money,
	// so the minimum is judged as if text were this dense.
	densestBytesPerToken = 2
)

// Decide places a request's breakpoints and keys (C4).
//
// The end of the previous request is always marked again. So a read never
// depends on the provider's look-back, however many blocks a step adds (F5).
func Decide(policy Policy, s *Shape) Plan {
	var plan Plan
	if policy.Key {
		plan.Key = s.Key
	}
	if policy.Header != "" && s.Key != "" {
		plan.Header = [2]string{policy.Header, s.Key}
	}
	wanted := []int{System}
	if !policy.SystemOnly {
		wanted = []int{len(s.Parts) - 1}
		for _, part := range []int{s.Previous, s.Common} {
			if part >= FirstEntry {
				wanted = append(wanted, part)
			}
		}
		wanted = append(wanted, System, SharedTools)
	}
	for _, part := range wanted {
		if len(plan.Marks) < policy.Markers && s.Parts[part].Size > 0 && !plan.Marked(part) &&
			s.size(part) >= policy.Minimum*densestBytesPerToken {
			plan.Marks = append(plan.Marks, part)
		}
	}
	slices.Sort(plan.Marks)
	return plan
}

// Tokens estimates the length of the whole prompt.
func (s *Shape) Tokens() int { return s.size(len(s.Parts)-1) / BytesPerToken }

// size is the length of the prefix that ends with the part.
func (s *Shape) size(last int) (n int) {
	for _, p := range s.Parts[:last+1] {
		n += p.Size
	}
	return n
}

// digest identifies the prefix that ends with the part.
func (s *Shape) digest(last int) uint64 {
	const prime = 1099511628211
	h := uint64(1)
	for _, p := range s.Parts[:last+1] {
		h = (h ^ uint64(p.Digest)) * prime
	}
	return h
}
