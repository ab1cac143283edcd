package provider

import (
	"fmt"
	"slices"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/transcript"
)

// price sets the cost of the response's usage (C6). It returns the rates that apply, or nil.
func (b *Builder) price(model models.Model, policy cache.Policy) *models.Price {
	u, price := &b.Usage, rates(model, policy, b.Usage)
	switch {
	case b.Cost != nil:
		u.Cost = *b.Cost
	case price != nil && u.Input() > 0: // some servers count nothing
		u.Cost = (float64(u.Uncached)*price.Input + float64(u.CacheRead)*price.CacheRead +
			float64(u.CacheWrite)*price.CacheWrite + float64(u.Output)*price.Output) / 1e6
	default:
		u.Unpriced = true
	}
	return price
}

// estimate completes the usage of a response that ended before its last counts
// came, and reports whether the model had begun work that a provider bills.
func (b *Builder) estimate(call *Call, policy cache.Policy, sent time.Time) bool {
	if b.Usage.Input() == 0 {
		if len(b.parts) == 0 {
			return false
		}
		read := 0
		if previous := call.extended(); previous != nil && sent.Sub(previous.Sent.At) < policy.Lifetime {
			read = previous.Usage.Input()
		}
		b.SetInput(int64(call.Input()), int64(read), 0)
	}
	written := 0
	for _, p := range b.parts {
		written += p.text.Len()
	}
	b.Usage.Output = max(b.Usage.Output, written/cache.BytesPerToken)
	return true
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
			if earlier = append(earlier, r.Sent); r.Restarted || r.ImagesRefused {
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
