package scripted_test

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

// A dialect is how a test calls one provider. The requests are written out here, so that no adapter has a part in them.
type dialect struct {
	path    string
	headers map[string]string
	// frame is a body, with … for the messages. ask begins them.
	frame, ask string
	// step is the model's reasoning and two calls, and their results. SIG stands for what signature finds in a response.
	step      string
	signature string
}

const (
	claudeTools = `"max_tokens":9,"tools":[{"name":"look","input_schema":{}}],"system":[{"type":"text","text":"Rules."}],"messages":[…]}`
	claudeAsk   = `{"role":"user","content":[{"type":"text","text":"Ask."}]}`
	claudeStep  = `,{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"SIG"},` +
		`{"type":"tool_use","id":"a","name":"look","input":{}},{"type":"tool_use","id":"b","name":"look","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"B"},{"type":"tool_result","tool_use_id":"a","content":"A"}]}`
	claudeSignature = `"signature":"(\w+)"`

	responsesFrame = `{"model":"gpt-6.1-sol","stream":true,"store":false,"prompt_cache_key":"key","include":["reasoning.encrypted_content"],` +
		`"tools":[{"type":"function","name":"look"}],"instructions":"Rules.","input":[…]}`
	responsesAsk  = `{"role":"user","content":[{"type":"input_text","text":"Ask."}]}`
	responsesStep = `,{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"SIG"},` +
		`{"type":"function_call","call_id":"a","name":"look","arguments":"{}"},{"type":"function_call","call_id":"b","name":"look","arguments":"{}"},` +
		`{"type":"function_call_output","call_id":"b","output":"B"},{"type":"function_call_output","call_id":"a","output":"A"}`
	responsesSignature = `"encrypted_content":"(rs_\d+\.[0-9a-f]{16})"`

	chatTools = `"stream":true,"tools":[{"type":"function","function":{"name":"look"}}],"messages":[{"role":"system","content":"Rules."},…]}`
	chatCalls = `"tool_calls":[{"id":"a","type":"function","function":{"name":"look","arguments":"{}"}},{"id":"b","type":"function","function":{"name":"look","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"b","content":"B"},{"role":"tool","tool_call_id":"a","content":"A"}`
)

func dialects() map[string]dialect {
	type h = map[string]string
	bearer := h{"Authorization": "Bearer key"}
	return map[string]dialect{
		scripted.Anthropic: {"/v1/messages", h{"X-Api-Key": "key", "Anthropic-Version": "2026-10-21"},
			`{"model":"claude-sonnet-5-6",` + claudeTools, claudeAsk, claudeStep, claudeSignature},
		scripted.Bedrock: {"/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream", bearer,
			`{"anthropic_version":"2026-10-21",` + claudeTools, claudeAsk, claudeStep, claudeSignature},
		scripted.Vertex: {"/v1/projects/p/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict", bearer,
			`{"anthropic_version":"2026-10-21","stream":true,` + claudeTools, claudeAsk, claudeStep, claudeSignature},
		scripted.OpenAI: {"/v1/responses", bearer, responsesFrame, responsesAsk, responsesStep, responsesSignature},
		scripted.Codex:  {"/codex/responses", h{"Authorization": "Bearer key", "Session-Id": "one"}, responsesFrame, responsesAsk, responsesStep, responsesSignature},
		scripted.OpenRouter: {"/openrouter/v1/chat/completions", h{"Authorization": "Bearer key", "X-Session-Id": "one"},
			`{"model":"anthropic/claude-sonnet-5.6",` + chatTools, claudeAsk,
			`,{"role":"assistant","reasoning_details":[{"type":"reasoning.text","text":"Hm.","signature":"SIG"}],` + chatCalls, claudeSignature},
		scripted.DeepSeek: {"/deepseek/v1/chat/completions", bearer, `{"model":"deepseek-v4-pro",` + chatTools, claudeAsk,
			`,{"role":"assistant","reasoning_content":"Hm.",` + chatCalls, "()"},
		scripted.Ollama: {"/ollama/v1/chat/completions", nil, `{"model":"qwen3",` + chatTools, claudeAsk, `,{"role":"assistant",` + chatCalls, "()"},
		scripted.Chat:   {"/v1/chat/completions", nil, `{"model":"qwen3",` + chatTools, claudeAsk, `,{"role":"assistant",` + chatCalls, "()"},
		scripted.Gemini: {"/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse", h{"X-Goog-Api-Key": "key"},
			`{"tools":[{"functionDeclarations":[{"name":"look","parametersJsonSchema":{"additionalProperties":false}}]}],"systemInstruction":{"parts":[{"text":"Rules."}]},"contents":[…]}`,
			`{"role":"user","parts":[{"text":"Ask."}]}`,
			`,{"role":"model","parts":[{"functionCall":{"id":"a","name":"look"},"thoughtSignature":"SIG"},{"functionCall":{"id":"b","name":"look"}}]},` +
				`{"role":"user","parts":[{"functionResponse":{"id":"b","name":"look","response":{"output":"B"}}},{"functionResponse":{"id":"a","name":"look","response":{"output":"A"}}}]}`,
			`"thoughtSignature":"(\w+)"`},
	}
}

// A caller talks to a model that reasons and makes the calls a and b.
type caller struct {
	*scripted.Server
	dialect
	t testing.TB
}

func newCaller(t testing.TB, provider string) *caller {
	server := scripted.Start(func(*scripted.Request) scripted.Reply {
		return scripted.Reply{Reasoning: "Hm.", Calls: []scripted.Call{{ID: "a", Name: "look", Input: "{}"}, {ID: "b", Name: "look", Input: "{}"}}}
	})
	t.Cleanup(server.Close)
	return &caller{server, dialects()[provider], t}
}

// request frames messages. Each pair of edits replaces text in the body, the path or a header.
func (c *caller) request(messages string, edits ...string) *http.Request {
	edit := strings.NewReplacer(edits...).Replace
	hr, err := http.NewRequest(http.MethodPost, c.URL+edit(c.path), strings.NewReader(edit(strings.Replace(c.frame, "…", messages, 1))))
	if err != nil {
		c.t.Fatal(err)
	}
	for name, value := range c.headers {
		hr.Header.Set(edit(name), edit(value))
	}
	return hr
}

func (c *caller) do(hr *http.Request) (status int, text string) {
	c.t.Helper()
	response, err := http.DefaultClient.Do(hr)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "application/vnd.amazon.eventstream" {
		return response.StatusCode, unframe(c.t, response.Body)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

// accepted returns the request as the script saw it, and the response.
func (c *caller) accepted(messages string, edits ...string) (*scripted.Request, string) {
	c.t.Helper()
	status, text := c.do(c.request(messages, edits...))
	if status != http.StatusOK {
		c.t.Fatalf("status %d: %s", status, text)
	}
	all := c.Requests()
	return all[len(all)-1], text
}

// firstStep plays the first request, and returns the messages of the second, and the signature in them.
func (c *caller) firstStep(edits ...string) (messages, signature string) {
	c.t.Helper()
	_, text := c.accepted(c.ask, edits...)
	match := regexp.MustCompile(c.signature).FindStringSubmatch(text)
	if match == nil {
		c.t.Fatalf("no signature in %s", text)
	}
	return c.ask + strings.Replace(c.step, "SIG", match[1], 1), cmp.Or(match[1], "SIG")
}

func TestAScriptSeesTheSameRequestInEveryFormat(t *testing.T) {
	for _, provider := range scripted.Providers() {
		t.Run(provider, func(t *testing.T) {
			c := newCaller(t, provider)
			messages, _ := c.firstStep()
			r, _ := c.accepted(messages)
			results := r.LastResults()
			if r.Provider != provider || r.SystemText() != "Rules." || r.FirstUserText() != "Ask." || !r.HasTool("look") || r.Step() != 1 ||
				len(results) != 2 || results[0] != (scripted.Result{CallID: "a", Name: "look", Text: "A"}) || results[1].Text != "B" {
				t.Errorf("the script saw %s %q %v %+v", r.Provider, r.System, r.Tools, r.Messages)
			}
			first := c.Requests()[0]
			spaced, _ := c.accepted(c.ask, "Ask.", `Ask\u002e`)
			if !r.Extends(first) || first.Extends(r) || r.Extends(spaced) {
				t.Error("Extends must hold for the same bytes, and only for those")
			}
		})
	}
}

func TestANamespaceGoesBothWays(t *testing.T) {
	c := newCaller(t, scripted.OpenAI)
	c.Server = scripted.Start(func(*scripted.Request) scripted.Reply {
		return scripted.Use(scripted.Call{Name: "spawn", Namespace: "team", Input: "{}"})
	})
	defer c.Close()
	r, text := c.accepted(c.ask, `{"type":"function","name":"look"}`,
		`{"type":"namespace","name":"team","tools":[{"type":"function","name":"spawn"}]},{"type":"custom","name":"patch"},{"type":"web_search"}`)
	if !r.HasTool("spawn") || !r.HasTool("patch") || !strings.Contains(text, `"namespace":"team"`) {
		t.Errorf("tools %v, response %s", r.Tools, text)
	}
}

// BenchmarkRequest measures what the model adds to one step of a subject.
func BenchmarkRequest(b *testing.B) {
	for _, provider := range []string{scripted.Anthropic, scripted.OpenAI} {
		b.Run(provider, func(b *testing.B) {
			c := newCaller(b, provider)
			c.Forget()
			page := strings.Replace(c.ask, "Ask.", strings.Repeat(`a line of a file, with \"quotes\" in it\n`, 50), 1)
			messages := page + strings.Repeat(","+page, 299)
			body := strings.Replace(c.frame, "…", messages, 1)
			hr := c.request(c.ask)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				hr.Body, hr.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
				if status, text := c.do(hr); status != http.StatusOK {
					b.Fatal(text)
				}
			}
		})
	}
}
