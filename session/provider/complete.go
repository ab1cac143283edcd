package provider

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/transcript"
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
	var refused refusals
	for failures := 0; ; {
		wire, fellBack := e.wire(model)
		call := prepare(wire, model, req, refused, e.link.lacks(model.ID))
		done, err := e.admit(ctx, wire.Policy(), call, sink)
		if err != nil {
			return nil, err
		}
		defer done(false) // also on a panic
		reply, err := e.attempt(ctx, wire, model, call, sink, func() { done(true) })
		if err == nil {
			reply.Response.Restarted, reply.Response.ImagesRefused = refused.reasoning, refused.images
			c.refreshInBackground(e)
			return reply, nil
		}
		failure := c.explain(e, err)
		wait := pause(failure, failures+1, c.shared.options.Backoff)
		if failure.Kind == RateLimited && failure.RetryAfter <= maxRetryAfter {
			// Siblings at the gate must find the throttle when they are let go.
			e.link.throttle.hold(wait, failure.Error())
		}
		if done(false); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		switch {
		case failure.Kind == StaleReasoning && !refused.reasoning:
			refused.reasoning = true
		case refusedFeature(failure.Message)&^call.Lacks != 0:
			e.link.refused.Store(model.ID, call.Lacks|refusedFeature(failure.Message))
		case failure.Kind == RefusedImage && !refused.images:
			refused.images = true
		case !fellBack && e.lacksRoute(failure):
			e.link.fallback.Store(model.ID, true)
			continue
		default:
			if failures++; !e.mayRetry(failure, failures) {
				return nil, failure
			}
			sink.Retry(failures, wait, failure)
			if err := sleep(ctx, wait); err != nil {
				return nil, err
			}
			continue
		}
		sink.Retry(failures+1, 0, failure) // at once, without what was refused
	}
}

// admit returns once neither a rate limit (V2) nor a sibling (C5) holds the call back. done is the gate's.
func (e *Endpoint) admit(ctx context.Context, policy cache.Policy, call *Call, sink Sink) (done func(began bool), err error) {
	var previous *cache.Fingerprint
	if call.previous != nil && call.previous.Model == call.Shape.Model {
		previous = call.previous.Sent
	}
	for {
		done = e.link.gate.Enter(ctx, policy, &call.Shape, &call.Plan, previous)
		wait, cause := e.link.throttle.left()
		if wait <= 0 {
			return done, nil
		}
		done(false)
		wait += jitter(wait)
		sink.Retry(0, wait, errors.New(cause))
		if err := sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (e *Endpoint) attempt(ctx context.Context, wire Wire, model models.Model, call *Call, sink Sink, began func()) (*transcript.Entry, error) {
	policy := wire.Policy()
	b, start := &Builder{sink: sink}, time.Now()
	err := e.send(ctx, wire, call, b, began)
	if verifier, ok := wire.(Verifier); ok && err == nil {
		err = verifier.Verify(ctx, call, b.Usage)
	}
	if err != nil {
		if b.estimate(call, policy, start) {
			b.price(model, policy)
			sink.Wasted(b.Usage)
		}
		return nil, err
	}
	price := b.price(model, policy)
	reply := b.entry(call.History)
	reply.At = time.Now()
	r := reply.Response
	r.Model, r.Format, r.Sent = call.Shape.Model, wire.Format(), call.Shape.Fingerprint(start)
	if !b.CacheUnreported {
		r.Miss = miss(policy, call, r.Usage, price, start)
	}
	return reply, nil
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
