// Package responses speaks OpenAI's Responses API, which the Codex backend also uses.
package responses

import (
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/chat"
)

// OpenAI connects OpenAI's own API, or whichever server OPENAI_BASE_URL names.
func OpenAI() *provider.Adapter {
	return &provider.Adapter{
		Name: "openai", Vendor: models.OpenAI, BaseURL: "https://api.openai.com/v1",
		KeyVars: []string{"OPENAI_API_KEY"}, URLVars: []string{"OPENAI_BASE_URL"}, HeadersVar: "OPENAI_CUSTOM_HEADERS",
		HeaderVars: map[string]string{"Openai-Organization": "OPENAI_ORG_ID", "Openai-Project": "OPENAI_PROJECT_ID"},
		Normalize:  chat.Normalize, Fallback: chat.NewWire, List: list,
		Wire: func(e *provider.Endpoint, m models.Model) provider.Wire {
			own := models.Vendor(m.ID) == models.OpenAI
			if e.Custom && !own && e.Name == e.Type {
				// Local servers that have the Responses route support Chat Completions better.
				return chat.NewWire(e, m)
			}
			return wire{endpoint: e, model: m, marked: own && models.Version(m.ID) >= 506}
		},
	}
}

// Codex connects the backend of a ChatGPT subscription, with a token that the person supplies.
func Codex() *provider.Adapter {
	return &provider.Adapter{
		Name: "codex", Vendor: models.OpenAI, BaseURL: "https://chatgpt.com/backend-api/codex",
		KeyVars: []string{"CODEX_ACCESS_TOKEN"}, URLVars: []string{"CODEX_BASE_URL"},
		Unpriced: true, MaxWindow: 272_000,
		Wire: func(e *provider.Endpoint, m models.Model) provider.Wire {
			return wire{endpoint: e, model: m, codex: true}
		},
	}
}

type wire struct {
	endpoint *provider.Endpoint
	model    models.Model
	// marked means that the model takes breakpoints, beside the implicit one at a request's end.
	marked, codex bool
}

const marker = `,"prompt_cache_breakpoint":{"mode":"explicit"}`

func (w wire) Format() string {
	switch {
	case w.codex:
		return "codex"
	case w.marked:
		return "responses-marked"
	}
	return "responses"
}

func (w wire) Policy() cache.Policy {
	policy := cache.Policy{Implicit: true, Key: true, Minimum: models.CacheMinimum(w.model.ID), Lifetime: 5 * time.Minute}
	if w.marked {
		policy.Markers, policy.Lifetime = 3, 30*time.Minute
	}
	if w.codex {
		policy.Header = "Session-Id"
	}
	return policy
}

func (w wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	b, system := provider.NewBody(call), call.Head.System
	b.Add(provider.Appendf(nil, `{"model":%s,"stream":true,"store":false`, w.model.ID))
	b.Field("prompt_cache_key", call.Plan.Key)
	if id := models.Canonical(w.model.ID); len(w.model.Efforts) > 0 || strings.HasPrefix(id, "o") || models.Version(id) >= 500 && !strings.Contains(id, "chat") {
		b.Text(`,"include":["reasoning.encrypted_content"],"reasoning":{`, reasoning(call), "}")
	}
	b.Tools(call, `,"tools":[`, `],"parallel_tool_calls":true`, "")
	switch {
	case w.marked:
		b.Text(`,"input":[`)
		b.Marked(system, call.Plan.Marked(cache.System), len(system)-len(partEnd), marker)
	case len(system) > 0:
		b.Text(`,"instructions":`)
		b.Add(system)
		b.Text(`,"input":[`)
	default:
		b.Text(`,"instructions":"","input":[`) // Codex insists on the member
	}
	b.Entries(call, 0, len(call.Pieces), marker)
	b.Text("]}")
	req, err := b.Post(ctx, w.endpoint.BaseURL+"/responses")
	if err != nil {
		return nil, err
	}
	w.endpoint.Bearer(req.Header)
	if w.codex {
		req.Header.Set("Originator", "brood")
		if account := accountID(w.endpoint.APIKey); account != "" {
			req.Header.Set("Chatgpt-Account-Id", account)
		}
	}
	return req, nil
}

// reasoning returns the members of the request's "reasoning".
func reasoning(call *provider.Call) string {
	var members []byte
	if call.Lacks&provider.Summaries == 0 {
		members = appendMember(members, "summary", "auto")
	}
	return strings.TrimPrefix(string(appendMember(members, "effort", call.Effort)), ",")
}

// accountID reads the ChatGPT account from an access token, which is a JWT.
func accountID(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(payload, "="))
	return gjson.GetBytes(claims, `https://api\.openai\.com/auth.chatgpt_account_id`).Str
}

// list leaves out those of OpenAI's models that cannot hold a conversation with tools.
func list(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	listed, err := chat.List(ctx, e)
	return slices.DeleteFunc(listed, func(m models.Model) bool {
		if models.Vendor(m.ID) != models.OpenAI {
			return !e.Custom
		}
		return slices.ContainsFunc([]string{"audio", "realtime", "image", "tts", "transcribe", "search", "instruct"},
			func(word string) bool { return strings.Contains(m.ID, word) })
	}), err
}
