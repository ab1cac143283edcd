package adapters_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

func TestV1_EachProviderGetsItsAddressKeyEffortAndCacheKey(t *testing.T) {
	const bearer, key = "Authorization=Bearer dummy-key", `"conversation-1"`
	for name, want := range map[string]struct {
		url, headers string
		body         []string
	}{
		"anthropic": {"https://api.anthropic.com/v1/messages", "X-Api-Key=dummy-key;Anthropic-Version=2026-10-21",
			[]string{"output_config.effort", `"high"`, "system.0.text", `"Be brief."`, "tools.0.input_schema.type", `"object"`}},
		"bedrock": {"https://bedrock-runtime.us-west-2.amazonaws.com/model/us.anthropic.claude-opus-5-6/invoke-with-response-stream", bearer,
			[]string{"anthropic_version", `"2026-10-21"`, "model", "", "stream", ""}},
		"vertex": {"https://aiplatform.googleapis.com/v1/projects/acme/locations/global/publishers/anthropic/models/claude-opus-5-6:streamRawPredict", bearer,
			[]string{"anthropic_version", `"2026-10-21"`, "model", "", "stream", "true"}},
		"openai": {"https://api.openai.com/v1/responses", bearer,
			[]string{"prompt_cache_key", key, "store", "false", "reasoning", `{"summary":"auto","effort":"high"}`, "input.0.role", `"developer"`, "tools.0.strict", "false"}},
		"openai-5.5": {"https://api.openai.com/v1/responses", bearer, []string{"instructions", `"Be brief."`, "include", `["reasoning.encrypted_content"]`}},
		"codex": {"https://chatgpt.com/backend-api/codex/responses", bearer + ";Session-Id=conversation-1",
			[]string{"prompt_cache_key", key, "store", "false", "instructions", `"Be brief."`, "max_output_tokens", ""}},
		"gemini": {"https://generativelanguage.googleapis.com/v1beta/models/gemini-4-argon:streamGenerateContent?alt=sse", "X-Goog-Api-Key=dummy-key",
			[]string{"generationConfig.thinkingConfig.thinkingLevel", `"HIGH"`, "systemInstruction.parts.0.text", `"Be brief."`, "tools.0.functionDeclarations.0.name", `"Read"`}},
		"openrouter": {"https://openrouter.ai/api/v1/chat/completions", bearer + ";X-Session-Id=conversation-1",
			[]string{"model", `"anthropic/claude-opus-5.6"`, "reasoning.effort", `"high"`}},
		"deepseek":  {"https://api.deepseek.com/chat/completions", bearer, []string{"reasoning_effort", `"high"`, "prompt_cache_key", "", "stream_options.include_usage", "true"}},
		"ollama":    {"http://localhost:11434/v1/chat/completions", "Authorization=", []string{"reasoning_effort", "", "messages.0", `{"role":"system","content":"Be brief."}`}},
		"llama.cpp": {"http://localhost:8080/v1/chat/completions", "Authorization=", []string{"model", `"qwen3"`, "prompt_cache_key", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			r.effort = "high"
			r.complete()
			if got := r.request.URL.String(); got != want.url {
				t.Errorf("sent to %s, want %s", got, want.url)
			}
			for header := range strings.SplitSeq(want.headers, ";") {
				if name, value, _ := strings.Cut(header, "="); r.request.Header.Get(name) != value {
					t.Errorf("%s is %q, want %q", name, r.request.Header.Get(name), value)
				}
			}
			r.sent(want.body...)
		})
	}
}

func TestV1_AddressesAreTakenAsPeopleWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"ollama", "OLLAMA_HOST=0.0.0.0", "http://127.0.0.1:11434/v1/chat/"},
		{"ollama", "OLLAMA_HOST=:8000", "http://127.0.0.1:8000/v1/chat/"},
		{"ollama", "OLLAMA_HOST=[::1]:8000", "http://[::1]:8000/v1/chat/"},
		{"ollama", "OLLAMA_HOST=https://box.example/ollama/", "https://box.example/ollama/v1/chat/"},
		{"llama.cpp", "OPENAI_BASE_URL=http://box.example/api/v1/chat/completions", "http://box.example/api/v1/chat/"},
		{"openai", "OPENAI_BASE_URL=https://box.example/openai/v1/", "https://box.example/openai/v1/responses"},
		{"gemini", "GOOGLE_GEMINI_BASE_URL=https://box.example/v1beta", "https://box.example/v1beta/models/"},
		{"vertex", "CLOUD_ML_REGION=us-east5", "https://us-east5-aiplatform.googleapis.com/v1/projects/acme/locations/us-east5/"},
		{"vertex", "CLOUD_ML_REGION=eu", "https://aiplatform.eu.rep.googleapis.com/v1/projects/acme/locations/eu/"},
		{"vertex", "ANTHROPIC_VERTEX_BASE_URL=https://box.example/v1", "https://box.example/v1/projects/"},
		{"bedrock", "AWS_REGION=eu-west-1", "https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-opus-5-5/"},
		{"bedrock", "AWS_REGION=ap-south-1", "https://bedrock-runtime.ap-south-1.amazonaws.com/model/global.anthropic.claude-opus-5-6/"},
	} {
		r := newRig(t, c[0], c[1])
		if r.complete(); !strings.HasPrefix(r.request.URL.String(), c[2]) {
			t.Errorf("%s: sent to %s, want %s…", c[1], r.request.URL, c[2])
		}
	}
	for name, variable := range map[string]string{"bedrock": "AWS_REGION", "vertex": "CLOUD_ML_REGION"} {
		r := newRig(t, name, variable+"=box.example/")
		_, err := r.try()
		if wantError(t, err, provider.Rejected, "is not a region"); r.posts > 0 {
			t.Errorf("%s: sent to %s", name, r.request.URL)
		}
	}
}

func TestV1_OpenAIsAccountsAreNamedInHeaders(t *testing.T) {
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_account_id":"account-1"}}`))
	codex, openai := newRig(t, "codex", "CODEX_ACCESS_TOKEN=e30."+claims+".dummy"), newRig(t, "openai", "OPENAI_ORG_ID=org-1")
	codex.complete()
	openai.complete()
	if codex.request.Header.Get("Chatgpt-Account-Id") != "account-1" || openai.request.Header.Get("Openai-Organization") != "org-1" {
		t.Errorf("sent %v and %v", codex.request.Header, openai.request.Header)
	}
}

func TestV1_AGatewayGetsTheHeadersThatTheVendorsVariableNames(t *testing.T) {
	for _, name := range []string{"anthropic", "openai"} {
		variable := strings.ToUpper(name) + "_CUSTOM_HEADERS"
		r := newRig(t, name, variable+"=x-team: a:b\r\n\r\nX-Gateway-Key:  dummy-gateway")
		if r.complete(); r.request.Header.Get("X-Team") != "a:b" || r.request.Header.Get("X-Gateway-Key") != "dummy-gateway" {
			t.Errorf("%s sent %v", name, r.request.Header)
		}
		if r.client.Redact("dummy-gateway") == "dummy-gateway" || !slices.Contains(r.client.KeyVars(), variable) {
			t.Errorf("%s is not kept secret", variable)
		}
	}
}

func TestM3_ClaudeBefore46ThinksWithinABudgetOnlyWhenAnEffortIsSet(t *testing.T) {
	for _, c := range []struct{ host, model, effort, budget, level string }{
		{"anthropic", "claude-haiku-4-5", "", "", ""},
		{"anthropic", "claude-haiku-4-5", "low", "2048", ""},
		{"bedrock", "claude-sonnet-4-5", "max", "24576", ""},
		{"vertex", "claude-opus-4-5", "medium", "8192", `"medium"`},
		{"anthropic", "claude-opus-4-5", "none", "", ""},
		{"anthropic", "claude-sonnet-4-6", "low", "", `"low"`},
	} {
		r := newRig(t, c.host)
		r.model, r.effort = c.model, c.effort
		r.complete()
		r.sent("thinking.budget_tokens", c.budget, "output_config.effort", c.level)
	}
}

func TestC3_EveryProviderGetsItsReasoningBackAsItCame(t *testing.T) {
	const calls = `"tool_calls":[{"id":"call_a","type":"function","function":{"name":"Read","arguments":"{\"path\":\"é.txt\"}"}},` +
		`{"id":"call_b","type":"function","function":{"name":"Read","arguments":"{\"path\":\"b.txt\"}"}}],"content":"I’ll read both 😀"}`
	want := map[string][]string{
		"anthropic": {"messages.1.content", `[{"type":"thinking","thinking":"Two files.","signature":"c2ln+/1="},{"type":"redacted_thinking","data":"c2ln+/2="},` +
			`{"type":"text","text":"I’ll read both 😀"},{"type":"tool_use","id":"call_a","name":"Read","input":{"path":"é.txt"}},{"type":"tool_use","id":"call_b","name":"Read","input":{"path":"b.txt"}}]`,
			"messages.2.content.#.tool_use_id", `["call_b","call_a"]`},
		"responses": {
			`input.#(type=="reasoning")`, `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Two files."}],"encrypted_content":"c2ln+/1="}`,
			"input.#.id", `["rs_1","msg_1","fc_a","fc_b"]`, "input.#.phase", `["commentary"]`, "input.#.call_id", `["call_a","call_b","call_b","call_a"]`},
		// Parallel calls stay in one content, and results with no id come in the calls' order.
		"gemini": {"contents.1.parts", `[{"text":"I’ll read ","thoughtSignature":"c2ln+/1="},{"text":"both 😀"},` +
			`{"functionCall":{"name":"Read","args":{"path":"é.txt"}},"thoughtSignature":"c2ln+/2="},{"functionCall":{"name":"Read","args":{"path":"b.txt"}}}]`,
			"contents.2.parts.#.functionResponse", `[{"name":"Read","response":{"output":"text of é.txt"}},{"name":"Read","response":{"output":"text of b.txt"}}]`},
		"openrouter": {"messages.2", `{"role":"assistant","reasoning_details":[{"format":"anthropic-claude-v1","index":0,"signature":"c2ln+/1=","text":"Two files.","type":"reasoning.text"},` +
			`{"data":"c2ln+/2=","index":1,"type":"reasoning.encrypted"}],` + calls},
		"chat": {"messages.2", `{"role":"assistant","reasoning_content":"Two files.",` + calls, "messages.#.tool_call_id", `["call_b","call_a"]`},
	}
	eachHost(t, func(t *testing.T, r *rig) {
		history := r.step()
		r.complete(history...)
		r.sent(want[r.fixture]...)
		before := r.body
		if r.complete(stored(t, history)...); r.body != before {
			t.Errorf("sent\n%s\nand after a restart\n%s", before, r.body)
		}
	})
}

func TestV1_OneConversationCanMixProviders(t *testing.T) {
	eachHost(t, func(t *testing.T, first *rig) {
		history := first.step()
		for name := range hosts {
			if name == first.name {
				continue
			}
			r := newRig(t, name)
			r.complete(history...)
			for text, want := range map[string]bool{"c2ln": false, "Two files.": false, "fc_a": false, "I’ll read both 😀": true, "text of é.txt": true, "text of b.txt": true} {
				if strings.Contains(r.body, text) != want {
					t.Errorf("%s: %q should be there: %v\n%s", name, text, want, r.body)
				}
			}
			// These two refuse a call that comes with nothing at all.
			switch name {
			case "gemini":
				r.sent("contents.1.parts.#.thoughtSignature", `["skip_thought_signature_validator"]`)
			case "deepseek":
				r.sent("messages.2.reasoning_content", `""`)
			}
		}
	})
}

func TestC3_OpenAIGetsNoItemThatItWouldRefuse(t *testing.T) {
	r := newRig(t, "openai-5.5")
	r.play(`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"rs_1","summary":[{"text":"Hm."}]},{"type":"message","id":"msg_1","content":[{"text":"Hi"}]}]}}`)
	r.complete(ask("Go."), r.complete(), ask("Go on."))
	r.sent("input.#.type", `["message","message","message"]`, "input.#.id", "[]")

	r.play(`{"type":"response.incomplete","response":{"output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"x"}]}}`)
	r.complete(ask("Go."), r.complete(), ask("Go on."))
	r.sent("input.#.type", `["message","reasoning","message","message"]`)
}

// withImages returns a step in which the question and a result each hold an image.
func (r *rig) withImages() []*transcript.Entry {
	history := stored(r.t, r.step())
	history[0].Blocks = append(history[0].Blocks, transcript.Block{Type: transcript.Image, MediaType: "image/png", Data: []byte("one")})
	history[2].Blocks = append(history[2].Blocks, transcript.Block{Type: transcript.Image, MediaType: "image/jpeg", Data: []byte("two")})
	return append(history, ask("And now?"))
}

func TestV1_EveryProviderGetsImagesFromThePersonAndFromTools(t *testing.T) {
	chat := []string{"messages.1.content.1.image_url.url", `"data:image/png;base64,b25l"`, "messages.#.role", `["system","user","assistant","tool","tool","user"]`,
		"messages.5.content.1.image_url.url", `"data:image/jpeg;base64,dHdv"`, "messages.5.content.2.text", `"And now?"`}
	want := map[string][]string{
		"anthropic": {"messages.0.content.1.source", `{"type":"base64","media_type":"image/png","data":"b25l"}`, "messages.2.content.0.content.1.source.data", `"dHdv"`},
		"responses": {`input.#(role=="user").content.1.image_url`, `"data:image/png;base64,b25l"`, `input.#(type=="function_call_output").output.1.image_url`, `"data:image/jpeg;base64,dHdv"`},
		"gemini": {"contents.0.parts.1.inlineData", `{"mimeType":"image/png","data":"b25l"}`, "contents.2.parts.#", "2",
			"contents.3.parts.1.inlineData.data", `"dHdv"`, "contents.3.parts.2.text", `"And now?"`},
		"chat":       chat,
		"openrouter": append(chat[:2:2], "messages.3.content.1.image_url.url", `"data:image/jpeg;base64,dHdv"`, "messages.3.content.#.type", `["text","image_url","text"]`),
	}
	eachHost(t, func(_ *testing.T, r *rig) {
		r.complete(r.withImages()...)
		r.sent(want[r.fixture]...)
	})
}

func TestV1_AModelThatTakesOnlyTextGetsANoteForEachImage(t *testing.T) {
	for _, refusal := range []struct {
		status  int
		message string
	}{
		{400, "messages[1]: unknown variant `image_url`, expected `text`"}, {404, "No endpoints found that support image input"}, {500, "image input is not supported - hint: mmproj"},
	} {
		r := newRig(t, "deepseek")
		history, fixture := r.withImages(), r.answer
		r.answer, r.posts = func(req *http.Request) *http.Response {
			if strings.Contains(r.body, "image_url") {
				return respondJSON(refusal.status, `{"error":{"message":"`+refusal.message+`"}}`)
			}
			return fixture(req)
		}, 0
		r.complete(history...)
		r.complete(history...)
		if r.posts != 3 || strings.Count(r.body, "An image is left out") != 2 {
			t.Errorf("after %d requests, sent %s", r.posts, r.body)
		}
	}
}

func TestV2_ARefusedImageIsLeftOutFromThenOnAndLaterOnesAreSent(t *testing.T) {
	for name, refusal := range map[string]string{
		"anthropic": `"message":"Bad request","details":{"error_code":"media_processing_failed"}`,
		"bedrock":   `"message":"messages.0.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size"`,
		"openai":    `"message":"Bad request","code":"image_parse_error"`,
		"gemini":    `"message":"Unable to process input image. Please retry.","status":"INVALID_ARGUMENT"`,
	} {
		r := newRig(t, name)
		picture := func(data string) (*transcript.Entry, string) {
			return &transcript.Entry{Kind: transcript.Person, Blocks: []transcript.Block{{Type: transcript.Image, MediaType: "image/png", Data: []byte(data)}}},
				base64.StdEncoding.EncodeToString([]byte(data))
		}
		damaged, damagedText := picture("a damaged picture")
		whole, wholeText := picture("a whole picture")
		fixture := r.answer
		r.answer = func(req *http.Request) *http.Response {
			if strings.Contains(r.body, damagedText) {
				return respondJSON(400, `{"error":{`+refusal+`}}`)
			}
			return fixture(req)
		}
		r.complete(stored(t, []*transcript.Entry{damaged, r.complete(damaged), whole})...)
		if r.posts != 3 || !strings.Contains(r.body, wholeText) || strings.Count(r.body, "An image is left out") != 1 {
			t.Errorf("%s: after %d requests, sent %s", name, r.posts, r.body)
		}
	}
}

func TestV1_OpenAIWorksWithoutSummariesOrWithoutTheResponsesRoute(t *testing.T) {
	r := newRig(t, "openai", "OPENAI_BASE_URL=https://box.example/v1")
	fixture := r.answer
	r.answer = func(req *http.Request) *http.Response {
		if gjson.Get(r.body, "reasoning.summary").Exists() {
			return respondJSON(400, `{"error":{"message":"Your organization must be verified to generate reasoning summaries."}}`)
		}
		return fixture(req)
	}
	r.effort = "low"
	r.complete()
	r.sent("reasoning", `{"effort":"low"}`)

	chat := newRig(t, "deepseek").answer
	r.answer = func(req *http.Request) *http.Response {
		if req.URL.Path != "/v1/chat/completions" {
			return respondJSON(404, "")
		}
		return chat(req)
	}
	r.complete()
	r.sent("reasoning_effort", `"low"`, "prompt_cache_key", `"conversation-1"`)
}

func TestC4_BreakpointsStayWithinTheLimitAndChangeNothingElse(t *testing.T) {
	markers := strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "", `,"prompt_cache_breakpoint":{"mode":"explicit"}`, "")
	eachHost(t, func(t *testing.T, r *rig) {
		history := r.withImages()
		history[0].Blocks[0].Text = strings.Repeat("A long question. ", 1000)
		r.complete(history[0])
		first := strings.TrimSuffix(markers.Replace(r.body), "]}")

		// The request ends with parallel results, of which only the last is marked.
		r.complete(history[:4]...)
		want := map[string]int{"anthropic": 2, "bedrock": 2, "vertex": 2, "openrouter": 2, "openai": 2}[r.name]
		if got := strings.Count(r.body, "cache_control") + strings.Count(r.body, "prompt_cache_breakpoint"); got != want {
			t.Errorf("%d breakpoints, want %d", got, want)
		}
		if !strings.HasPrefix(markers.Replace(r.body), first) {
			t.Error("the second request does not extend the first")
		}
		if r.name == "openrouter" {
			r.sent("messages.1.content.#(cache_control).type", `"text"`, "messages.4.content.0.cache_control.type", `"ephemeral"`)
		}
	})
}
