// Package adapters lists every provider that Brood can reach.
package adapters

import (
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/anthropic"
	"github.com/brood/brood/session/provider/bedrock"
	"github.com/brood/brood/session/provider/chat"
	"github.com/brood/brood/session/provider/gemini"
	"github.com/brood/brood/session/provider/responses"
	"github.com/brood/brood/session/provider/vertex"
)

// All returns the adapters, in order of preference.
func All() []*provider.Adapter {
	return []*provider.Adapter{
		anthropic.Adapter(), bedrock.Adapter(), vertex.Adapter(),
		responses.OpenAI(), responses.Codex(), gemini.Adapter(),
		chat.OpenRouter(), chat.DeepSeek(), chat.Ollama(), chat.Adapter(),
	}
}
