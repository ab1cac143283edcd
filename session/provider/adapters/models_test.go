package adapters_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

func TestV4_ProvidersListTheModelsThatCanHoldAConversation(t *testing.T) {
	for name, c := range map[string]struct{ url, page, want string }{
		"anthropic": {"https://api.anthropic.com/v1/models?limit=1000",
			`{"data":[{"id":"claude-next","line":"opus","max_input_tokens":9000},{"id":"claude-old","lifecycle":"retired"}]}`, "claude-next opus 9000;"},
		"bedrock": {"https://bedrock.us-west-2.amazonaws.com/inference-profiles?maxResults=1000&type=SYSTEM_DEFINED",
			`{"inferenceProfileSummaries":[{"inferenceProfileId":"global.anthropic.claude-opus-7"},{"inferenceProfileId":"us.anthropic.claude-opus-6"},{"inferenceProfileId":"us.amazon.nova"}]}`,
			"global.anthropic.claude-opus-7 opus 1000000;us.anthropic.claude-opus-6 opus 1000000;"},
		"openai": {"https://api.openai.com/v1/models", `{"data":[{"id":"gpt-7"},{"id":"gpt-7-audio"},{"id":"whisper-1"}]}`, "gpt-7  922000;"},
		"gemini": {"https://generativelanguage.googleapis.com/v1beta/models?pageSize=1000",
			`{"models":[{"name":"models/gemini-5","inputTokenLimit":9000,"supportedGenerationMethods":["generateContent"]},{"name":"models/gemini-embedding","supportedGenerationMethods":["embedContent"]}]}`, "gemini-5  9000;"},
		"openrouter": {"https://openrouter.ai/api/v1/models",
			`{"data":[{"id":"a/b","context_length":9000,"supported_parameters":["tools"],"pricing":{"prompt":"0.000002","completion":"0.00001"}},{"id":"a/c","supported_parameters":[]}]}`, "a/b  9000;"},
		"llama.cpp": {"http://localhost:8080/v1/models", `{"data":[{"id":"qwen3","meta":{"n_ctx":9000}},{"id":"nomic-embed-text"}]}`, "qwen3  9000;"},
		"ollama":    {"http://localhost:11434/v1/models", `{"data":[{"id":"qwen3:latest"}]}`, "qwen3:latest  128000;"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			r.answer = func(req *http.Request) *http.Response {
				if keyed := strings.Contains(fmt.Sprint(req.Header), "dummy-key"); req.URL.String() != c.url || keyed != strings.Contains(r.env, "dummy-key") {
					t.Errorf("asked %s with %v", req.URL, req.Header)
				}
				return respondJSON(200, c.page)
			}
			if err := r.client.Refresh(t.Context())[0]; err != nil {
				t.Fatal(err)
			}
			got := ""
			for _, m := range r.client.Models() {
				got += fmt.Sprintf("%s %s %d;", m.ID, m.Family, m.Window)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			switch opus, _ := r.client.Resolve("opus"); {
			case name == "bedrock" && opus.ID != "us.anthropic.claude-opus-6":
				t.Errorf("opus means %s, which leaves the region's geography", opus.ID)
			case name == "openrouter" && r.client.Models()[0].Price.Input != 2:
				t.Errorf("the price is %+v", r.client.Models()[0].Price)
			}
		})
	}
}

func TestV3_APromptThatOllamaCutsOffInSilenceIsAnOverflow(t *testing.T) {
	for _, name := range []string{"ollama", "llama.cpp"} { // the second reaches Ollama by OPENAI_BASE_URL
		r := newRig(t, name)
		running, read := `{"models":[{"name":"qwen3:latest","context_length":4096}]}`, 0
		r.answer = func(req *http.Request) *http.Response {
			if req.URL.Path == "/api/ps" {
				return respondJSON(200, running)
			}
			return respondJSON(200, fmt.Sprintf(`{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, read))
		}
		words := func(n int) *transcript.Entry { return ask(strings.Repeat("one ", n)) }

		read = 3500
		first := words(2000)
		reply := r.complete(first)

		read = 4096 // the one message was cut
		_, err := r.try(words(3900))
		wantError(t, err, provider.Overflow, "OLLAMA_CONTEXT_LENGTH")

		read = 1000 // the first message was dropped, which only Ollama's own count of it shows
		_, err = r.try(first, reply, words(1000))
		wantError(t, err, provider.Overflow, "window of 4096")

		running, read = `{}`, 2048 // an older Ollama does not state the window
		_, err = r.try(words(20000))
		wantError(t, err, provider.Overflow, "OLLAMA_CONTEXT_LENGTH")
		r.complete(words(2500))
	}
}
