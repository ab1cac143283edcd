// Package chat speaks Chat Completions: to OpenRouter, DeepSeek, Ollama, llama.cpp and any other such server.
package chat

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/anthropic"
	"github.com/brood/brood/session/transcript"
)

// Adapter connects any server, by its address alone.
func Adapter() *provider.Adapter {
	return &provider.Adapter{Name: "chat", Unpriced: true, Normalize: Normalize, Wire: NewWire, List: List}
}

// DeepSeek connects DeepSeek's own API.
func DeepSeek() *provider.Adapter {
	return &provider.Adapter{
		Name: "deepseek", Vendor: models.DeepSeek, BaseURL: "https://api.deepseek.com",
		KeyVars: []string{"DEEPSEEK_API_KEY"}, URLVars: []string{"DEEPSEEK_BASE_URL"},
		Wire: NewWire, List: List,
	}
}

// Normalize takes an address as servers print it: bare, or with the route included.
func Normalize(e *provider.Endpoint) {
	if base, ok := strings.CutSuffix(e.BaseURL, "/chat/completions"); ok {
		e.BaseURL = base
	} else if address, err := url.Parse(e.BaseURL); err == nil && address.Host != "" && address.Path == "" {
		e.BaseURL += "/v1"
	}
}

type wire struct {
	endpoint *provider.Endpoint
	model    models.Model
	vendor   string
	// router means OpenRouter, and marked that its model caches only at breakpoints.
	router, marked bool
	// ollama is set by the response, since any address may turn out to be Ollama's.
	ollama bool
}

// NewWire returns the wire for one request.
func NewWire(e *provider.Endpoint, m models.Model) provider.Wire {
	return &wire{endpoint: e, model: m, vendor: models.Vendor(m.ID)}
}

func (w *wire) Format() string {
	switch {
	case w.marked:
		return "chat-marked"
	case w.wantsReasoning():
		return "chat-deepseek"
	}
	return "chat"
}

// wantsReasoning reports whether the server refuses a tool call that comes without reasoning_content.
func (w *wire) wantsReasoning() bool { return w.vendor == models.DeepSeek && !w.router }

func (w *wire) claude() anthropic.Wire { return anthropic.Wire{Endpoint: w.endpoint, Model: w.model} }

func (w *wire) Policy() cache.Policy {
	// Some servers refuse members that they do not know, so the key goes only with OpenAI's models.
	policy := cache.Policy{Implicit: true, Key: w.vendor == models.OpenAI, Minimum: models.CacheMinimum(w.model.ID), Lifetime: 5 * time.Minute}
	if w.marked {
		policy = w.claude().Policy()
	}
	if w.router {
		policy.Header = "X-Session-Id"
	}
	return policy
}

func (w *wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	b, head, marker := provider.NewBody(call), call.Head, w.claude().Marker()
	b.Add(provider.Appendf(nil, `{"model":%s,"stream":true,"stream_options":{"include_usage":true}`, w.model.ID))
	b.Field("prompt_cache_key", call.Plan.Key)
	if !w.router {
		b.Field("reasoning_effort", call.Effort)
	} else if call.Effort != "" {
		b.Add(provider.Appendf(nil, `,"reasoning":{"effort":%s}`, call.Effort))
	}
	if w.endpoint.Type == "deepseek" && w.model.MaxOutput > 0 {
		// The default would cut a long file short.
		b.Text(`,"max_tokens":`, strconv.Itoa(min(w.model.MaxOutput, w.model.Window/6)))
	}
	b.Tools(call, `,"tools":[`, "]", marker)
	b.Text(`,"messages":[`)
	b.Marked(head.System, call.Plan.Marked(cache.System), len(head.System)-len("}]}"), marker)
	for from, to := range call.Turns() {
		if call.History[from].Kind == transcript.Reply {
			b.Entries(call, from, to, marker)
			continue
		}
		// One user message for the rest: some chat templates refuse two in a row.
		rest := call.Results(from, to)
		b.Entries(call, from, rest, marker)
		b.AfterResults(call, from, to, `{"role":"user","content":[`, marker)
	}
	b.Text("]}")
	req, err := b.Post(ctx, w.endpoint.BaseURL+"/chat/completions")
	if err == nil {
		w.endpoint.Bearer(req.Header)
	}
	return req, err
}

// List fetches the models of any server that has OpenAI's route for it.
func List(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	page, err := e.GetJSON(ctx, e.BaseURL+"/models", e.Bearer(http.Header{}))
	var listed []models.Model
	for _, item := range page.Get("data").Array() {
		id := item.Get("id").Str
		if id == "" || strings.Contains(strings.ToLower(id), "embed") {
			continue
		}
		// Servers that state a window each have their own name for it.
		window := cmp.Or(item.Get("meta.n_ctx").Int(), item.Get("max_model_len").Int(), item.Get("context_length").Int(), item.Get("context_window").Int())
		listed = append(listed, models.Model{ID: id, Family: models.Family(id), Window: int(max(window, 0))})
	}
	return listed, err
}
