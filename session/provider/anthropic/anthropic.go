// Package anthropic speaks the Messages API, which Bedrock and Vertex also use for Claude.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// Version is the API version that Brood speaks.
const Version = "2026-10-21"

// Adapter connects Anthropic's own API, or a gateway that speaks it.
func Adapter() *provider.Adapter {
	return &provider.Adapter{
		Name: "anthropic", Vendor: models.Anthropic, BaseURL: "https://api.anthropic.com",
		KeyVars: []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"}, URLVars: []string{"ANTHROPIC_BASE_URL"}, HeadersVar: "ANTHROPIC_CUSTOM_HEADERS",
		Normalize: func(e *provider.Endpoint) { e.BaseURL = strings.TrimSuffix(e.BaseURL, "/v1") },
		Wire:      func(e *provider.Endpoint, m models.Model) provider.Wire { return Wire{e, m} },
		List:      list,
	}
}

// Snapshot returns the date that the clouds add to an older model's id, if they add one.
func Snapshot(id string) string {
	return map[string]string{"claude-opus-4-5": "20251101", "claude-sonnet-4-5": "20250929", "claude-haiku-4-5": "20251001"}[id]
}

// A Wire speaks to one model. Other hosts embed it and replace Request.
type Wire struct {
	Endpoint *provider.Endpoint
	Model    models.Model
}

// Format implements provider.Wire.
func (Wire) Format() string { return "anthropic" }

// Policy implements provider.Wire.
func (w Wire) Policy() cache.Policy {
	policy := cache.Policy{Markers: 4, Minimum: models.CacheMinimum(w.Model.ID), Lifetime: 5 * time.Minute}
	if w.Endpoint.CacheTTL == "1h" {
		policy.Lifetime = time.Hour
	}
	return policy
}

// Marker is the member that makes a block a breakpoint.
func (w Wire) Marker() string {
	if w.Endpoint.CacheTTL == "1h" {
		return `,"cache_control":{"type":"ephemeral","ttl":"1h"}`
	}
	return `,"cache_control":{"type":"ephemeral"}`
}

// Request implements provider.Wire.
func (w Wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	req, err := w.Body(call, provider.Appendf(nil, `"model":%s,"stream":true`, w.Model.ID)).Post(ctx, w.Endpoint.BaseURL+"/v1/messages")
	if err == nil {
		authorize(w.Endpoint, req.Header)
	}
	return req, err
}

func authorize(e *provider.Endpoint, h http.Header) http.Header {
	h.Set("Anthropic-Version", Version)
	if e.APIKeyEnv == "ANTHROPIC_AUTH_TOKEN" {
		return e.Bearer(h)
	}
	if e.APIKey != "" {
		h.Set("X-Api-Key", e.APIKey)
	}
	return h
}

// Body frames a call. It opens with the members given, in which the hosts differ.
func (w Wire) Body(call *provider.Call, members []byte) *provider.Body {
	b, head, marker := provider.NewBody(call), call.Head, w.Marker()
	b.Text("{")
	b.Add(members)
	b.Text(`,"max_tokens":`, strconv.Itoa(w.maxTokens()))
	w.addEffort(b, call.Effort)
	b.Tools(call, `,"tools":[`, "]", marker)
	if len(head.System) > 0 {
		b.Text(`,"system":[`)
		b.Marked(head.System, call.Plan.Marked(cache.System), len(head.System)-1, marker)
		b.Text("]")
	}
	b.Text(`,"messages":[`)
	for from, to := range call.Turns() {
		b.Comma()
		if call.History[from].Kind == transcript.Reply {
			b.Text(`{"role":"assistant","content":[`)
		} else {
			b.Text(`{"role":"user","content":[`)
		}
		b.Entries(call, from, to, marker)
		b.Text("]}")
	}
	b.Text("]}")
	return b
}

// addEffort asks for thinking. From 4.6 Claude decides how much; before that it
// needs a budget, and only Opus 4.5 takes a level beside it.
func (w Wire) addEffort(b *provider.Body, effort string) {
	const leastBudget = 1024
	switch id := w.Model.ID; {
	case !models.IsClaude(id):
	case models.Version(id) >= 406:
		b.Text(`,"thinking":{"type":"adaptive","display":"summarized"}`)
	default:
		if budget := min(models.ThinkingBudget(effort), w.maxTokens()*3/4); effort != "" && budget >= leastBudget {
			b.Text(`,"thinking":{"type":"enabled","budget_tokens":`, strconv.Itoa(budget), "}")
		}
		if models.Canonical(id) != "claude-opus-4-5" || effort == "none" {
			return
		}
	}
	if effort != "" {
		b.Add(provider.Appendf(nil, `,"output_config":{"effort":%s}`, effort))
	}
}

// maxTokens leaves most of a small window to the input.
func (w Wire) maxTokens() int {
	return min(cmp.Or(w.Model.MaxOutput, 8192), max(w.Model.Window/6, 1024))
}

func list(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	page, err := e.GetJSON(ctx, e.BaseURL+"/v1/models?limit=1000", authorize(e, http.Header{}))
	var listed []models.Model
	for _, item := range page.Get("data").Array() {
		lifecycle := item.Get("lifecycle").Str
		m := models.Model{
			ID: item.Get("id").Str, Name: item.Get("display_name").Str, Family: item.Get("line").Str, Deprecated: lifecycle == "deprecated",
			Window: int(item.Get("max_input_tokens").Int()), MaxOutput: int(item.Get("max_tokens").Int()),
		}
		if !item.Get("line").Exists() {
			m.Family = models.Family(m.ID)
		}
		for _, level := range models.Levels() {
			if item.Get("capabilities.effort." + level + ".supported").Bool() {
				m.Efforts = append(m.Efforts, level)
			}
		}
		if m.ID != "" && lifecycle != "retired" {
			listed = append(listed, m)
		}
	}
	return listed, err
}
