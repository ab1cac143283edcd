package chat

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
)

// OpenRouter connects OpenRouter.
func OpenRouter() *provider.Adapter {
	return &provider.Adapter{
		Name: "openrouter", Vendor: models.Anthropic, BaseURL: "https://openrouter.ai/api/v1",
		KeyVars: []string{"OPENROUTER_API_KEY"}, URLVars: []string{"OPENROUTER_BASE_URL"},
		HostID: routerID, List: listRouter,
		Wire: func(e *provider.Endpoint, m models.Model) provider.Wire {
			return &wire{endpoint: e, model: m, vendor: models.Vendor(m.ID), router: true, marked: models.IsClaude(m.ID)}
		},
	}
}

// routerID turns "claude-opus-5-6" into "anthropic/claude-opus-5.6".
func routerID(_ *provider.Endpoint, id string) string {
	if strings.Count(id, "-") == 3 {
		at := strings.LastIndexByte(id, '-')
		id = id[:at] + "." + id[at+1:]
	}
	return "anthropic/" + id
}

func listRouter(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	page, err := e.GetJSON(ctx, e.BaseURL+"/models", e.Bearer(http.Header{}))
	var listed []models.Model
	for _, item := range page.Get("data").Array() {
		m := models.Model{
			ID: item.Get("id").Str, Name: item.Get("name").Str, Deprecated: item.Get("expiration_date").Str != "",
			Window: int(item.Get("context_length").Int()), MaxOutput: int(item.Get("top_provider.max_completion_tokens").Int()),
		}
		if parameters := item.Get("supported_parameters"); m.ID == "" || parameters.IsArray() && !holds(parameters, "tools") {
			continue
		}
		// No alias means a variant such as ":batch" or ":free".
		if !strings.Contains(m.ID, ":") {
			m.Family = models.Family(m.ID)
		}
		for _, level := range models.Levels() {
			if holds(item.Get("reasoning.supported_efforts"), level) {
				m.Efforts = append(m.Efforts, level)
			}
		}
		// A router among models states a price of -1.
		rate := func(name string) float64 { return item.Get("pricing."+name).Float() * 1e6 }
		if item.Get("pricing.prompt").Exists() && rate("prompt") >= 0 && rate("completion") >= 0 {
			m.Price = &models.Price{Input: rate("prompt"), Output: rate("completion"), CacheRead: rate("input_cache_read"), CacheWrite: rate("input_cache_write")}
		}
		listed = append(listed, m)
	}
	return listed, err
}

func holds(list gjson.Result, value string) bool {
	return slices.ContainsFunc(list.Array(), func(item gjson.Result) bool { return item.Str == value })
}
