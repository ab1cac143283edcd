package scripted

import (
	"net/http"
	"strconv"
	"strings"
)

// The providers that a Server plays, all at once.
const (
	Anthropic  = "anthropic"
	Bedrock    = "bedrock"
	Vertex     = "vertex"
	Gemini     = "gemini"
	OpenAI     = "openai"
	Codex      = "codex"
	OpenRouter = "openrouter"
	DeepSeek   = "deepseek"
	Ollama     = "ollama"
	// Chat is any other Chat Completions server. Brood reaches it as "openai", so one conversation cannot have both.
	Chat = "chat"
)

// A format is one provider's API.
type format struct {
	provider string
	// route is how the path of its requests ends.
	route string
	// model is Brood's name for a model there.
	model   string
	read    func(*parser) error
	write   func(*stream)
	failure func(*Fault) object
}

// formats lists a longer route before one that it ends with.
var formats = []format{
	{Anthropic, "/v1/messages", "anthropic/claude-sonnet-5-6", (*parser).anthropic, (*stream).anthropic, anthropicError},
	{Bedrock, "/invoke-with-response-stream", "bedrock/global.anthropic.claude-sonnet-5-6", (*parser).bedrock, (*stream).bedrock, bedrockError},
	{Vertex, ":streamRawPredict", "vertex/claude-sonnet-5-6", (*parser).vertex, (*stream).anthropic, googleError},
	{Gemini, ":streamGenerateContent", "gemini/gemini-3.8-flash", (*parser).gemini, (*stream).gemini, googleError},
	{Codex, "/codex/responses", "codex/gpt-6.1-sol", (*parser).codex, (*stream).responses, openAIError},
	{OpenAI, "/responses", "openai/gpt-6.1-sol", (*parser).openAI, (*stream).responses, openAIError},
	{OpenRouter, "/openrouter/v1/chat/completions", "openrouter/anthropic/claude-sonnet-5.6", (*parser).openRouter, (*stream).chat, openRouterError},
	{DeepSeek, "/deepseek/v1/chat/completions", "deepseek/deepseek-v4-flash", (*parser).deepSeek, (*stream).chat, openAIError},
	{Ollama, "/ollama/v1/chat/completions", "ollama/qwen3", (*parser).localChat, (*stream).chat, openAIError},
	{Chat, "/chat/completions", "openai/qwen3", (*parser).localChat, (*stream).chat, openAIError},
}

// Providers lists them all.
func Providers() (names []string) {
	for _, f := range formats {
		names = append(names, f.provider)
	}
	return names
}

// Model returns Brood's name for a current model of a provider. The server plays any other as well.
func Model(provider string) string {
	for _, f := range formats {
		if f.provider == provider {
			return f.model
		}
	}
	panic("scripted: no provider " + provider)
}

// Env returns the variables that point Brood at the server, as Anthropic.
func (s *Server) Env() []string { return s.EnvFor(Anthropic) }

// EnvFor returns the variables that point Brood at the server, as one provider. Those of several can be joined.
func (s *Server) EnvFor(provider string) []string {
	base := s.URL + "/" + provider
	switch provider {
	case Anthropic:
		return []string{"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key}
	case Bedrock:
		return []string{
			"CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_BEDROCK_BASE_URL=" + base, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID=" + AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=" + SessionToken,
		}
	case Vertex:
		return []string{
			"CLAUDE_CODE_USE_VERTEX=1", "ANTHROPIC_VERTEX_BASE_URL=" + base + "/v1", "CLOUD_ML_REGION=global",
			"ANTHROPIC_VERTEX_PROJECT_ID=scripted", "ANTHROPIC_VERTEX_ACCESS_TOKEN=" + Key,
		}
	case Gemini:
		return []string{"GOOGLE_GEMINI_BASE_URL=" + base, "GEMINI_API_KEY=" + Key}
	case Codex:
		return []string{"CODEX_BASE_URL=" + base, "CODEX_ACCESS_TOKEN=" + Key}
	case OpenAI, OpenRouter, DeepSeek:
		name := strings.ToUpper(provider)
		return []string{name + "_BASE_URL=" + base + "/v1", name + "_API_KEY=" + Key}
	case Ollama:
		return []string{"OLLAMA_HOST=" + base}
	case Chat:
		return []string{"OPENAI_BASE_URL=" + base + "/v1"}
	}
	panic("scripted: no provider " + provider)
}

func route(hr *http.Request) *format {
	if hr.Method != http.MethodPost || hr.URL.Path == "/"+Chat+"/v1/responses" {
		return nil
	}
	for i := range formats {
		if strings.HasSuffix(hr.URL.Path, formats[i].route) {
			return &formats[i]
		}
	}
	return nil
}

func (f *format) fail(w http.ResponseWriter, fault *Fault) {
	w.Header().Set("Content-Type", "application/json")
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(fault.RetryAfter.Seconds(), 'f', -1, 64))
	}
	w.WriteHeader(fault.Status)
	_, _ = w.Write(encode(f.failure(fault)))
}
