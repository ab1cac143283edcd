package scripted_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	claude    = "anthropic bedrock vertex"
	responses = "openai codex"
	chat      = "openrouter deepseek ollama chat"
	marker    = `,"cache_control":{"type":"ephemeral"}`
)

// Each case is one edit to a second request that is otherwise accepted. SIG is its signature.
func TestEachFormatRefusesWhatItsAPIDoes(t *testing.T) {
	const thinking, resultA = `{"type":"thinking","thinking":"Hm.","signature":"SIG"},`, `,{"type":"tool_result","tool_use_id":"a","content":"A"}`
	const reasoning = `{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"SIG"},`
	for _, c := range []struct{ providers, old, new, want string }{
		{claude + " " + responses + " " + chat + " gemini", `]}`, `]`, "not valid JSON"},
		{"vertex openai codex openrouter deepseek", "Bearer key", "", "no API key"},
		{"anthropic gemini", "Api-Key", "Other", "no API key"},
		{"bedrock", "Bearer key", "", "missing authentication"},
		{"anthropic", "Anthropic-Version", "Other", "header is required"},
		{"bedrock vertex", "2026-10-21", "2023-06-01", "invalid anthropic_version"},
		{"bedrock", "sonnet-5-6", "sonnet-4-6", "invalid anthropic_version"},
		{"bedrock", "global.", "profile/global.", "one segment"},
		{"bedrock vertex", `"max_tokens"`, `"model":"m","max_tokens"`, "unsupported parameter"},
		{"vertex", "projects/p/", "projects//", "no such publisher model"},
		{"gemini", "?alt=sse", "", "alt=sse"},

		// Settings
		{claude, `"max_tokens":9`, `"max_tokens":0`, "max_tokens"},
		{claude, `"max_tokens"`, `"temperature":1,"max_tokens"`, "temperature"},
		{claude, `"max_tokens"`, `"thinking":{"type":"enabled","budget_tokens":2000},"max_tokens"`, "not supported"},
		{"anthropic", `sonnet-5-6"`, `haiku-4-5","thinking":{"type":"adaptive"}`, "not supported"},
		{"anthropic", `sonnet-5-6"`, `opus-4-6","output_config":{"effort":"xhigh"}`, "effort"},
		{responses, `"store"`, `"messages":[],"store"`, "unknown or repeated"},
		{responses, `"key"`, `"` + strings.Repeat("k", 65) + `"`, "longer than 64"},
		{"codex", `"store":false`, `"store":true`, "store must be"},
		{"codex", `"store"`, `"max_output_tokens":9,"store"`, "max_output_tokens"},
		{"codex", `"instructions":"Rules.",`, "", "instructions are required"},
		{"openrouter", `"stream"`, `"session_id":"` + strings.Repeat("s", 257) + `","stream"`, "longer than 256"},
		{"gemini", "parametersJsonSchema", "parameters", "unknown name"},
		{"gemini", `"contents"`, `"generationConfig":{"thinkingConfig":{"thinkingLevel":"LOW","thinkingBudget":1}},"contents"`, "thinkingLevel"},
		{claude + " " + responses + " " + chat + " gemini", `"look"`, `"lo ok"`, "name of its own"},

		// Content
		{claude + " openrouter", `"Ask."`, `" "`, "non-empty"},
		{"gemini", `"Ask."`, `""`, "must have data"},
		{claude + " " + chat, `[{"type":"text","text":"Ask."}]`, `[]`, "must not be empty"},
		{"gemini", `[{"text":"Ask."}]`, `[]`, "must not be empty"},
		{responses, "input_text", "output_text", "invalid type"},
		{claude, `"text","text":"Ask."`, `"image","source":{"media_type":"image/png","data":"/9j/"}`, "media type"},
		{claude, `"content":"A"`, `"is_error":true`, "is_error"},
		{"deepseek ollama", `"content":"A"`, `"content":[{"type":"image_url","image_url":{"url":"data:image/jpeg;base64,/9j/"}}]`, "only text"},
		{claude, `"input":{}`, `"input":"{}"`, "object as input"},
		{responses + " " + chat, `"arguments":"{}"`, `"arguments":{}`, "arguments"},
		{chat, `"arguments":"{}"`, `"arguments":"{"`, "arguments"},

		// Markers
		{claude + " openrouter", `"A"`, "[" + strings.Repeat(`,{"type":"text","text":"A"`+marker+"}", 5)[1:] + "]", "maximum of 4"},
		{"deepseek ollama chat", `"Ask."`, `"Ask."` + marker, "cache_control"},
		{responses, `"Ask."`, `"Ask."` + marker, "prompt_cache_breakpoint"},
		{claude, `"SIG"`, `"SIG"` + marker, "cache_control"},

		// Pairing
		{claude, resultA, "", "has no result"},
		{responses, `,{"type":"function_call_output","call_id":"a","output":"A"}`, "", "has no result"},
		{chat, `,{"role":"tool","tool_call_id":"a","content":"A"}`, "", "has no result"},
		{"gemini", `,{"functionResponse":{"id":"a","name":"look","response":{"output":"A"}}}`, "", "has no result"},
		{claude, resultA, resultA + resultA, "answers no open call"},
		{claude, resultA, `,{"type":"text","text":"Wait."}` + resultA, "must come first"},
		{claude, resultA, `]},{"role":"user","content":[` + resultA[1:], "has no result"},
		{chat, `"content":"B"}`, `"content":"B"},{"role":"user","content":"Wait."}`, "has no result"},
		{responses, `"call_id":"a","output"`, `"call_id":"c","output"`, "answers no open call"},
		{"gemini", `"name":"look","response"`, `"name":"other","response"`, "answers no open call"},
		{"gemini", `"SIG"},`, `"SIG"}]},{"role":"model","parts":[`, "one content"},
		{claude + " " + responses + " " + chat + " gemini", `"b"`, `"a"`, "id of its own"},

		// Reasoning
		{claude + " openrouter", "SIG", "SIGx", "it has changed"},
		{claude + " openrouter", "Hm.", "Hm!", "it has changed"},
		{claude + " openrouter", "sonnet", "opus", "it has changed"},
		{claude + " openrouter", "Rules.", "Other rules.", "bound to a different"},
		{claude + " openrouter", "Ask.", "A summary.", "bound to a different"},
		{claude, `"input_schema":{}`, `"input_schema":{"type":"object"}`, "bound to a different"},
		{claude, thinking, "", "without the reasoning"},
		{"openrouter", `"reasoning_details"`, `"other"`, "without the reasoning"},
		{"deepseek", `"reasoning_content":"Hm.",`, "", "must be passed back"},
		{"deepseek", "Hm.", "", "without the reasoning"},
		{responses, "SIG", "SIGx", "could not be verified"},
		{responses, "gpt-6.1-sol", "gpt-6-sol", "could not be verified"},
		{responses, `"encrypted_content":"SIG"`, `"id":"rs_2"`, "not persisted"},
		{responses, reasoning, "", "without the reasoning"},
		{"openai", `"SIG"},`, `"SIG","id":"rs_2"},{"role":"user","content":"Wait."},`, "required following item"},
		{"gemini", "SIG", "AAAA", "corrupted"},
		{"gemini", `{"functionCall":{"id":"a","name":"look"},"thoughtSignature":"SIG"}`, `{"text":"","thoughtSignature":"SIG"},{"functionCall":{"id":"a","name":"look"}}`, "corrupted"},
		{"gemini", "SIG", "skip_thought_signature_validator", "without the reasoning"},
	} {
		for provider := range strings.FieldsSeq(c.providers) {
			model := newCaller(t, provider)
			messages, signature := model.firstStep()
			status, text := model.do(model.request(messages, strings.ReplaceAll(c.old, "SIG", signature), strings.ReplaceAll(c.new, "SIG", signature)))
			recorded := slices.ContainsFunc(model.Refusals(), func(why string) bool { return strings.Contains(why, c.want) })
			if status < http.StatusBadRequest || !recorded || !strings.Contains(text, c.want) || len(model.Requests()) != 1 {
				t.Errorf("%s, with %s for %s: want a refusal with %q, got status %d: %.200s", provider, c.new, c.old, c.want, status, text)
			}
			model.Close()
		}
	}
}

func TestGeminiNeedsSignaturesOnlyInTheCurrentTurn(t *testing.T) {
	c := newCaller(t, "gemini")
	unsigned := c.ask + strings.Replace(c.step, `,"thoughtSignature":"SIG"`, "", 1)
	if _, text := c.do(c.request(unsigned)); !strings.Contains(text, "missing a thought_signature") {
		t.Errorf("got %s", text)
	}
	c.accepted(unsigned, "gemini-3.8-flash", "gemini-2.5-pro")
	c.accepted(unsigned + `,{"role":"model","parts":[{"text":"Done."}]},` + c.ask)
	c.accepted(c.ask+c.step, "SIG", "skip_thought_signature_validator")
}

func TestClaudesReasoningOutlivesWhatItIsNotBoundTo(t *testing.T) {
	c := newCaller(t, "anthropic")
	messages, _ := c.firstStep()
	c.accepted(messages, `"Ask."`, `"Ask."`+marker)
	c.accepted(messages, `"max_tokens"`, `"output_config":{"effort":"low"},"max_tokens"`)
	messages, _ = c.firstStep("sonnet-5-6", "sonnet-5")
	c.accepted(messages, "sonnet-5-6", "sonnet-5", "Rules.", "Other rules.")
}

func TestOlderOpenAIModelsTakeNoBreakpoints(t *testing.T) {
	c := newCaller(t, "openai")
	ask := c.text("a", 1, `,"prompt_cache_breakpoint":{"mode":"explicit"}`)
	c.accepted(ask)
	if _, text := c.do(c.request(ask, "gpt-6.1-sol", "gpt-5.5")); !strings.Contains(text, "not supported on this model") {
		t.Errorf("got %s", text)
	}
}
