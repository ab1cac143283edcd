package provider

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/transcript"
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

// Complete returns the model's next reply, priced, after any retries (V2). The
// reply may have no blocks. sink may be nil. An error is ctx's, or an *Error,
// or says why the model cannot be used.
func (c *Client) Complete(ctx context.Context, req *Request, sink Sink) (*transcript.Entry, error) {
	model, err := c.stored(req.Model)
	if err != nil {
		return nil, err
	}
	if sink == nil {
		sink = discard{}
	}
	e := c.endpoint(model.Provider)
	restart := false
	for failures := 0; ; {
		if err := e.link.throttle.wait(ctx, sink, failures); err != nil {
			return nil, err
		}
		wire, fellBack := e.wire(model)
		reply, err := e.attempt(ctx, wire, model, prepare(wire, model, req, restart), sink)
		if err == nil {
			reply.Response.Restarted = restart
			c.refreshInBackground(e)
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failure := c.explain(e, err)
		switch {
		case failure.Kind == StaleReasoning && !restart:
			restart = true
			sink.Retry(failures+1, 0, failure)
			continue
		case !fellBack && e.lacksRoute(failure):
			e.link.fallback.Store(model.ID, true)
			continue
		}
		failures++
		wait, ok := e.backoff(failure, failures, c.shared.options.Backoff)
		if !ok {
			return nil, failure
		}
		if failure.Kind == RateLimited {
			e.link.throttle.hold(wait, failure)
		}
		sink.Retry(failures, wait, failure)
		if err := sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (e *Endpoint) attempt(ctx context.Context, wire Wire, model models.Model, call *Call, sink Sink) (*transcript.Entry, error) {
	policy := wire.Policy()
	var previous *cache.Fingerprint
	if call.previous != nil && call.previous.Model == call.Shape.Model {
		previous = call.previous.Sent
	}
	done := e.link.gate.Enter(ctx, policy, &call.Shape, &call.Plan, previous)
	defer done(false)

	b, start := &Builder{sink: sink}, time.Now()
	if err := e.send(ctx, wire, call, b, func() { done(true) }); err != nil {
		return nil, err
	}
	if verifier, ok := wire.(Verifier); ok {
		if err := verifier.Verify(ctx, call, b.Usage); err != nil {
			return nil, err
		}
	}
	reply := b.entry(call.History)
	reply.At = time.Now()
	r := reply.Response
	r.Model, r.Format, r.Sent = call.Shape.Model, wire.Format(), call.Shape.Fingerprint(start)
	price := rates(model, policy, r.Usage)
	switch u := &r.Usage; {
	case b.Cost != nil:
		u.Cost = *b.Cost
	case price != nil:
		u.Cost = (float64(u.Uncached)*price.Input + float64(u.CacheRead)*price.CacheRead +
			float64(u.CacheWrite)*price.CacheWrite + float64(u.Output)*price.Output) / 1e6
	default:
		u.Unpriced = true
	}
	if !b.CacheUnreported {
		r.Miss = miss(policy, call, r.Usage, price, start)
	}
	return reply, nil
}

// rates returns the prices that apply to one request, or nil.
func rates(model models.Model, policy cache.Policy, usage transcript.Usage) *models.Price {
	if model.Price == nil {
		return nil
	}
	price := model.Price.For(usage.Input())
	if !policy.Implicit && policy.Lifetime == time.Hour {
		price.CacheWrite = 2 * price.Input
	}
	return &price
}

// miss accounts for a request that did not read all of the one before (C6).
func miss(policy cache.Policy, call *Call, usage transcript.Usage, price *models.Price, at time.Time) *cache.Miss {
	previous := call.previous
	if previous == nil || previous.Sent == nil {
		return nil
	}
	cached := previous.Usage.CacheRead + previous.Usage.CacheWrite
	lost := min(cache.Lost(policy, previous.Usage.Input(), cached, usage.CacheRead), usage.Input()-usage.CacheRead)
	if lost <= 0 {
		return nil
	}
	var earlier []*cache.Fingerprint
	for _, e := range slices.Backward(call.History) {
		if r := e.Response; r != nil && r.Sent != nil {
			if r.Model != previous.Model {
				break
			}
			if earlier = append(earlier, r.Sent); r.Restarted {
				break
			}
		}
	}
	slices.Reverse(earlier)
	m := cache.Explain(policy, &call.Shape, at, previous.Model, earlier)
	m.Tokens = lost
	if m.Entry > 0 && m.Entry <= len(call.History) {
		m.Detail += fmt.Sprintf(" (%s)", call.History[m.Entry-1].Kind)
	}
	if price != nil {
		paid := price.Input
		if usage.CacheWrite > 0 {
			paid = price.CacheWrite
		}
		m.Cost = new(float64(lost) * (paid - price.CacheRead) / 1e6)
	}
	return &m
}

// explain turns any failure into an Error that holds no key and says what to do.
func (c *Client) explain(e *Endpoint, err error) *Error {
	failure := Error{Kind: Rejected, Message: err.Error()}
	if known, ok := errors.AsType[*Error](err); ok {
		failure = *known
	}
	failure.Provider, failure.Message, failure.Code = e.Name, oneLine(c.Redact(failure.Message)), oneLine(c.Redact(failure.Code))
	switch {
	case failure.Advice != "":
	case failure.Kind == Unauthorized:
		failure.Advice = "Check " + e.credentialsHint() + "."
	case failure.Kind == SpendLimit:
		failure.Advice = "Add credit or raise the limit with the provider, or choose another model."
	case failure.Kind == Unreachable:
		failure.Advice = "Check the network and the provider's base URL."
	case failure.Status == http.StatusNotFound || failure.Status/100 == 3:
		failure.Advice = "Check the model's name (`brood models` lists them) and the provider's base URL."
	}
	return &failure
}

// lacksRoute reports whether a server at another address does not speak the adapter's first format.
func (e *Endpoint) lacksRoute(failure *Error) bool {
	return e.adapter.Fallback != nil && e.Custom && !strings.Contains(failure.Code, "model") &&
		(failure.Status == http.StatusNotFound || failure.Status == http.StatusMethodNotAllowed || failure.Status == http.StatusNotImplemented)
}

func (e *Endpoint) wire(model models.Model) (wire Wire, fellBack bool) {
	if _, ok := e.link.fallback.Load(model.ID); ok {
		return e.adapter.Fallback(e, model), true
	}
	return e.adapter.Wire(e, model), false
}

// backoff says whether to try again, and when. If not, it notes why on the failure.
func (e *Endpoint) backoff(failure *Error, failures int, first time.Duration) (time.Duration, bool) {
	retries := e.retries
	if failure.Kind == Unreachable {
		retries = min(retries, unreachableRetries)
	}
	switch {
	case failure.Kind > RateLimited:
		return 0, false
	case failure.RetryAfter > maxRetryAfter:
		failure.Advice = fmt.Sprintf("The provider asks for a pause of %v; try again then, or choose another model.", failure.RetryAfter.Round(time.Second))
		return 0, false
	case failures > retries:
		failure.Advice = strings.TrimSpace(fmt.Sprintf("Gave up after %d attempts. %s", failures, failure.Advice))
		return 0, false
	case failure.RetryAfter > 0:
		return failure.RetryAfter + jitter(failure.RetryAfter), true
	}
	wait := first << min(failures-1, maxDoublings)
	return wait - jitter(wait), true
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
	cause error
}

func (t *throttle) hold(d time.Duration, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(d); until.After(t.until) {
		t.until, t.cause = until, cause
	}
}

func (t *throttle) wait(ctx context.Context, sink Sink, failures int) error {
	for {
		t.mu.Lock()
		wait, cause := time.Until(t.until), t.cause
		t.mu.Unlock()
		if wait <= 0 {
			return ctx.Err()
		}
		wait += jitter(wait)
		sink.Retry(failures, wait, cause)
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}
