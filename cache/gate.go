package cache

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// Below this many uncached tokens, waiting costs more than writing twice.
	gateTokens = 2000
	gateWait   = 2 * time.Second
)

// A Gate lets one of several siblings write their shared prefix while the
// others wait to read it (C5). One Gate serves one provider; its zero value is ready.
type Gate struct {
	mu       sync.Mutex
	prefixes map[prefixID]*prefixState
	sweepAt  int
}

type prefixID struct {
	model, key string
	digest     uint64
}

type prefixState struct {
	warmUntil time.Time
	// writing is closed when the request that writes the prefix begins or fails.
	writing chan struct{}
}

type sharedPrefix struct {
	id     prefixID
	tokens int
}

// Enter returns when the request may be sent. previous describes the request
// that this one extends, and may be nil. The caller must call done: with true
// as soon as the response begins, else with false. Only the first call counts.
func (g *Gate) Enter(ctx context.Context, policy Policy, s *Shape, plan *Plan, previous *Fingerprint) (done func(began bool)) {
	shared := sharedPrefixes(policy, s, plan)
	warm := 0
	if previous != nil && previous.Effort == s.Effort && time.Since(previous.At) < policy.Lifetime {
		warm = s.size(s.Previous) / BytesPerToken
	}
	var deadline <-chan time.Time
	for patient := true; ; {
		g.mu.Lock()
		leader := g.leader(shared, warm)
		if leader == nil || !patient {
			defer g.mu.Unlock()
			return g.claim(shared, policy.Lifetime)
		}
		g.mu.Unlock()
		if deadline == nil {
			deadline = time.After(gateWait)
		}
		select {
		case <-leader:
		case <-deadline:
			patient = false
		case <-ctx.Done():
			patient = false
		}
	}
}

// sharedPrefixes lists, shortest first, what the request caches that a sibling could read.
func sharedPrefixes(policy Policy, s *Shape, plan *Plan) []sharedPrefix {
	parts := []int{SharedTools, System}
	if s.Common > 0 {
		parts = append(parts, s.Previous, s.Common)
	}
	var shared []sharedPrefix
	for i, part := range parts {
		if i > 0 && part == 0 {
			continue
		}
		tokens := s.size(part) / BytesPerToken
		if plan.Marked(part) || policy.Markers == 0 && policy.Implicit && tokens >= policy.Minimum {
			shared = append(shared, sharedPrefix{prefixID{s.Model, plan.Key, s.digest(part)}, tokens})
		}
	}
	return shared
}

// leader returns the signal of a request in flight that is worth waiting for, if any.
func (g *Gate) leader(shared []sharedPrefix, warm int) (leader chan struct{}) {
	now, pending := time.Now(), 0
	for _, p := range shared {
		switch state := g.prefixes[p.id]; {
		case state == nil:
		case state.warmUntil.After(now):
			warm = max(warm, p.tokens)
		case state.writing != nil:
			leader, pending = state.writing, p.tokens
		}
	}
	if pending-warm > gateTokens {
		return leader
	}
	return nil
}

func (g *Gate) claim(shared []sharedPrefix, lifetime time.Duration) func(bool) {
	now := time.Now()
	g.sweep(now)
	writing := make(chan struct{})
	states := make([]*prefixState, len(shared))
	for i, p := range shared {
		if g.prefixes[p.id] == nil {
			g.prefixes[p.id] = &prefixState{}
		}
		if states[i] = g.prefixes[p.id]; states[i].writing == nil {
			states[i].writing = writing
		}
	}
	var once sync.Once
	return func(began bool) {
		once.Do(func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			for i, state := range states {
				if began {
					state.warmUntil = now.Add(lifetime)
					g.prefixes[shared[i].id] = state
				}
				if state.writing == writing {
					state.writing = nil
				}
			}
			close(writing)
		})
	}
}

// sweep forgets lapsed prefixes, each time that their number has doubled.
func (g *Gate) sweep(now time.Time) {
	if g.prefixes == nil {
		g.prefixes = map[prefixID]*prefixState{}
	}
	if len(g.prefixes) > g.sweepAt {
		maps.DeleteFunc(g.prefixes, func(_ prefixID, s *prefixState) bool { return s.writing == nil && s.warmUntil.Before(now) })
		g.sweepAt = 2*len(g.prefixes) + 64
	}
}
