package cache

import (
	"fmt"
	"hash/crc32"
	"time"
)

// Digest fingerprints encoded bytes. It is stored, so it must never change.
func Digest(segments ...[]byte) (sum uint32) {
	for _, s := range segments {
		sum = crc32.Update(sum, crc32.IEEETable, s)
	}
	return sum
}

// A Fingerprint is what is kept of a request, so that a later miss can be
// explained, also after a restart. Its JSON form is part of the store's format.
type Fingerprint struct {
	At     time.Time `json:"at"`
	Effort string    `json:"effort,omitempty"`
	Key    uint32    `json:"key,omitempty"`
	// Prefix has the digests of the parts before the history.
	Prefix [FirstEntry]uint32 `json:"prefix"`
	// Entries counts the history. Added has the digests of its last entries:
	// those that the request before it did not have.
	Entries int      `json:"entries"`
	Added   []uint32 `json:"added"`
}

// Fingerprint records the request as sent at the given time.
func (s *Shape) Fingerprint(at time.Time) *Fingerprint {
	f := &Fingerprint{At: at.UTC().Truncate(time.Millisecond), Effort: s.Effort, Key: Digest([]byte(s.Key)), Entries: len(s.Parts) - FirstEntry}
	for i := range f.Prefix {
		f.Prefix[i] = s.Parts[i].Digest
	}
	for _, p := range s.Parts[max(s.Previous+1, FirstEntry):] {
		f.Added = append(f.Added, p.Digest)
	}
	return f
}

// A Cause is why a read missed.
type Cause string

const (
	ModelChanged   Cause = "model"
	ToolsChanged   Cause = "tools"
	SystemChanged  Cause = "system"
	EffortChanged  Cause = "effort"
	KeyChanged     Cause = "key"
	HistoryChanged Cause = "history"
	Expired        Cause = "expired"  // nothing differed, and the lifetime had passed
	Dropped        Cause = "provider" // nothing differed, and it had not
)

// A Miss is a read that should have hit and did not (C6). Its JSON form is
// part of the store's format.
type Miss struct {
	Cause Cause `json:"cause"`
	// Entry is the first entry that differed, from 1, when the cause is HistoryChanged.
	Entry int `json:"entry,omitempty"`
	// Detail says in words what first differed.
	Detail string `json:"detail"`
	// Tokens were sent again that could have been read.
	Tokens int `json:"tokens"`
	// Cost is what that added, in US dollars; nil if the price is not known.
	Cost *float64 `json:"cost"`
}

// Lost returns how many tokens a request failed to read of the previous one,
// which had sent tokens in all and left cached of them behind a breakpoint.
func Lost(policy Policy, sent, cached, read int) int {
	expected, slack := cached, 64
	if policy.Implicit {
		// Such caches hold whole blocks, of a size that the provider does not state.
		expected, slack = sent, max(policy.Minimum, 256)
	}
	if expected < policy.Minimum || expected-read <= slack {
		return 0
	}
	return expected - read
}

// Explain finds the first block in which a request differs from the one before.
// earlier holds the session's latest requests to previousModel, oldest first.
func Explain(policy Policy, s *Shape, at time.Time, previousModel string, earlier []*Fingerprint) Miss {
	last := earlier[len(earlier)-1]
	switch {
	case previousModel != s.Model:
		return Miss{Cause: ModelChanged, Detail: fmt.Sprintf("the model changed from %s to %s", previousModel, s.Model)}
	case last.Prefix[SharedTools] != s.Parts[SharedTools].Digest || last.Prefix[OtherTools] != s.Parts[OtherTools].Digest:
		return Miss{Cause: ToolsChanged, Detail: "the tool list differed"}
	case last.Prefix[System] != s.Parts[System].Digest:
		return Miss{Cause: SystemChanged, Detail: "the system prompt differed"}
	case last.Effort != s.Effort:
		return Miss{Cause: EffortChanged, Detail: fmt.Sprintf("the effort changed from %q to %q", last.Effort, s.Effort)}
	case (policy.Key || policy.Header != "") && last.Key != Digest([]byte(s.Key)):
		return Miss{Cause: KeyChanged, Detail: "the cache key differed"}
	}
	if entry := firstChanged(s.Parts[FirstEntry:], earlier); entry > 0 {
		return Miss{Cause: HistoryChanged, Entry: entry, Detail: fmt.Sprintf("entry %d of the history differed", entry)}
	}
	if idle := at.Sub(last.At); idle > policy.Lifetime {
		return Miss{Cause: Expired, Detail: fmt.Sprintf("nothing differed, but %v had passed and the cache lasts %v", idle.Round(time.Second), policy.Lifetime)}
	}
	return Miss{Cause: Dropped, Detail: "nothing differed; the provider dropped the prefix or routed the request elsewhere"}
}

func firstChanged(history []Part, earlier []*Fingerprint) int {
	for _, f := range earlier {
		for i, digest := range f.Added {
			if at := f.Entries - len(f.Added) + i; at >= 0 && (at >= len(history) || history[at].Digest != digest) {
				return at + 1
			}
		}
	}
	return 0
}
