// Package gemini speaks Google's generateContent API.
package gemini

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

const version = "/v1beta"

// Adapter connects the Gemini API.
func Adapter() *provider.Adapter {
	return &provider.Adapter{
		Name: "gemini", Vendor: models.Google, BaseURL: "https://generativelanguage.googleapis.com",
		KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, URLVars: []string{"GOOGLE_GEMINI_BASE_URL"},
		Normalize: func(e *provider.Endpoint) { e.BaseURL = strings.TrimSuffix(e.BaseURL, version) },
		Wire:      func(e *provider.Endpoint, m models.Model) provider.Wire { return wire{e, m} },
		List:      list,
	}
}

type wire struct {
	endpoint *provider.Endpoint
	model    models.Model
}

func (wire) Format() string { return "gemini" }

func (w wire) Policy() cache.Policy {
	return cache.Policy{Implicit: true, Minimum: models.CacheMinimum(w.model.ID), Lifetime: 5 * time.Minute}
}

func (w wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	b := provider.NewBody(call)
	b.Text(`{"generationConfig":{`, w.thinking(call.Effort), "}")
	b.Tools(call, `,"tools":[{"functionDeclarations":[`, "]}]", "")
	if len(call.Head.System) > 0 {
		b.Text(`,"systemInstruction":`)
		b.Add(call.Head.System)
	}
	b.Text(`,"contents":[`)
	for from, to := range call.Turns() {
		if call.History[from].Kind == transcript.Reply {
			// Parallel calls stay in one content, since only the first is signed.
			b.Comma()
			b.Text(`{"role":"model","parts":[`)
			b.Entries(call, from, to, "")
			b.Text("]}")
			continue
		}
		if results := inCallOrder(call, from, call.Results(from, to)); len(results) > 0 {
			b.Comma()
			b.Text(userContent)
			for _, i := range results {
				b.Items(call.Pieces[i].Data)
			}
			b.Text("]}")
		}
		b.AfterResults(call, from, to, userContent, "")
	}
	b.Text("]}")
	req, err := b.Post(ctx, w.endpoint.BaseURL+version+"/models/"+url.PathEscape(strings.TrimPrefix(w.model.ID, "models/"))+":streamGenerateContent?alt=sse")
	if err == nil {
		authorize(w.endpoint, req.Header)
	}
	return req, err
}

const userContent = `{"role":"user","parts":[`

// inCallOrder lists a step's results in the order of its calls, not of their
// ending: a call that came with no id is matched to its result by position.
func inCallOrder(call *provider.Call, from, to int) []int {
	var results []int
	for i := from; i < to; i++ {
		results = append(results, i)
	}
	if len(results) < 2 || from == 0 {
		return results
	}
	position := map[string]int{}
	for i, block := range call.History[from-1].Blocks {
		position[block.CallID] = i
	}
	slices.SortStableFunc(results, func(a, b int) int {
		return position[call.History[a].Blocks[0].CallID] - position[call.History[b].Blocks[0].CallID]
	})
	return results
}

// thinking returns the member that asks for thoughts: by level from Gemini 3, by budget in 2.5.
func (w wire) thinking(effort string) string {
	const config = `"thinkingConfig":{"includeThoughts":true`
	switch generation := models.Version(w.model.ID); {
	case models.Vendor(w.model.ID) != models.Google && effort == "", generation > 0 && generation < 205:
		return ""
	case effort == "":
		return config + "}"
	case generation == 205:
		return config + `,"thinkingBudget":` + strconv.Itoa(models.ThinkingBudget(effort)) + "}"
	}
	return string(provider.Appendf(nil, config+`,"thinkingLevel":%s}`, strings.ToUpper(effort)))
}

func authorize(e *provider.Endpoint, h http.Header) http.Header {
	if e.APIKey != "" {
		h.Set("X-Goog-Api-Key", e.APIKey)
	}
	return h
}

// list leaves out the models that cannot hold a conversation with tools.
func list(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	page, err := e.GetJSON(ctx, e.BaseURL+version+"/models?pageSize=1000", authorize(e, http.Header{}))
	var listed []models.Model
	for _, item := range page.Get("models").Array() {
		id := strings.TrimPrefix(item.Get("name").Str, "models/")
		if models.Vendor(id) == models.Google && item.Get(`supportedGenerationMethods.#(=="generateContent")`).Exists() &&
			!strings.Contains(id, "-tts") && !strings.Contains(id, "-image") {
			listed = append(listed, models.Model{
				ID: id, Name: item.Get("displayName").Str,
				Window: int(item.Get("inputTokenLimit").Int()), MaxOutput: int(item.Get("outputTokenLimit").Int()),
			})
		}
	}
	return listed, err
}
