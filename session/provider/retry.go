package provider

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

const (
	defaultRetries = 8
	// A server that cannot be reached at all is more often misnamed than busy.
	unreachableRetries = 4
	defaultStall       = 5 * time.Minute
	defaultBackoff     = 500 * time.Millisecond
	// The backoff doubles this many times.
	maxDoublings = 6
	// A longer retry-after fails the request, so that the person can decide.
	maxRetryAfter = 5 * time.Minute
)

// mayRetry says whether to try again. If not, it notes why on the failure.
func (e *Endpoint) mayRetry(failure *Error, failures int) bool {
	retries := e.retries
	if failure.Kind == Unreachable {
		retries = min(retries, unreachableRetries)
	}
	switch {
	case failure.Kind > RateLimited:
	case failure.RetryAfter > maxRetryAfter:
		failure.Advice = fmt.Sprintf("The provider asks for a pause of %v; try again then, or choose another model.", failure.RetryAfter.Round(time.Second))
	case failures <= retries:
		return true
	case failures > 1:
		failure.Advice = strings.TrimSpace(fmt.Sprintf("Gave up after %d attempts. %s", failures, failure.Advice))
	}
	return false
}

// pause is how long to wait after a failure: what the provider asks for, else a backoff that doubles.
func pause(failure *Error, failures int, first time.Duration) time.Duration {
	if failure.RetryAfter > 0 {
		return failure.RetryAfter + jitter(failure.RetryAfter)
	}
	wait := first << min(failures-1, maxDoublings)
	return wait - jitter(wait)
}

// jitter keeps sessions that failed together from returning together.
func jitter(d time.Duration) time.Duration { return rand.N(min(d/4, 2*time.Second) + 1) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A throttle holds all of a provider's sessions back after one of them is rate limited.
type throttle struct {
	mu    sync.Mutex
	until time.Time
	cause string
}

func (t *throttle) hold(d time.Duration, cause string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(d); until.After(t.until) {
		t.until, t.cause = until, cause
	}
}

// left returns how much longer the hold lasts, and why.
func (t *throttle) left() (time.Duration, string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Until(t.until), t.cause
}
