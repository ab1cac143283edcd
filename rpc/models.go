package rpc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/provider"
)

func (s *server) listModels(_ context.Context, p protocol.FolderParams) (*protocol.ModelsResult, error) {
	source, err := s.catalogOf(p)
	if err != nil {
		return nil, err
	}
	client, err := s.Engine.Models(source.Current())
	if err != nil {
		return nil, err
	}
	return Models(s.Adapters, client), nil
}

// Models lists every provider, and the models of those that client connects.
func Models(adapters []*provider.Adapter, client *provider.Client) *protocol.ModelsResult {
	result := &protocol.ModelsResult{Providers: providers(adapters, client), Models: []protocol.Model{}, Efforts: efforts()}
	if m, err := client.Resolve(""); err == nil {
		result.Default = m.Ref()
	}
	aliases := client.Aliases()
	names := slices.Sorted(maps.Keys(aliases))
	for _, m := range current(client) {
		listed := protocol.Model{ID: m.Ref(), Name: m.Name, Window: m.Window, Efforts: m.Efforts}
		listed.Aliases = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return aliases[name] != listed.ID })
		if m.Price != nil {
			p := m.Price.For(0)
			listed.Price = &protocol.Price{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite}
		}
		result.Models = append(result.Models, listed)
	}
	return result
}

func providers(adapters []*provider.Adapter, client *provider.Client) []protocol.Provider {
	all := []protocol.Provider{}
	for _, a := range adapters {
		known := protocol.Provider{ID: a.Name, Name: providerName(a.Name)}
		if i := slices.IndexFunc(a.KeyVars, func(name string) bool { return strings.HasSuffix(name, "_API_KEY") }); i >= 0 && a.BaseURL != "" {
			known.KeyEnv = a.KeyVars[i]
		}
		all = append(all, known)
	}
	for _, e := range client.Endpoints() {
		i := slices.IndexFunc(all, func(p protocol.Provider) bool { return p.ID == e.Name })
		if i < 0 {
			i, all = len(all), append(all, protocol.Provider{ID: e.Name, Name: e.Name})
		}
		if all[i].Connected = e.Problem == nil; e.Problem != nil {
			all[i].Problem = e.Problem.Error()
		}
	}
	return all
}

// current lists the models that are worth choosing.
func current(c *provider.Client) []models.Model {
	return slices.DeleteFunc(c.Models(), func(m models.Model) bool { return m.Deprecated })
}

func efforts() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

func providerName(id string) string {
	return cmp.Or(map[string]string{
		"anthropic": "Anthropic", "openai": "OpenAI", "gemini": "Google Gemini", "openrouter": "OpenRouter", "bedrock": "Amazon Bedrock",
		"vertex": "Google Vertex AI", "codex": "Codex", "deepseek": "DeepSeek", "ollama": "Ollama", "chat": "Chat Completions server",
	}[id], id)
}
