package adapters_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

func TestV1_EveryProviderStreamsTextReasoningAndParallelCalls(t *testing.T) {
	eachHost(t, func(t *testing.T, r *rig) {
		want := outcome{"Two files.", "I’ll read both 😀", `Read{"path":"é.txt"}Read{"path":"b.txt"}`, transcript.ToolUse, [4]int{10, 200, 30, 40}}
		if r.name == "gemini" {
			want.Tokens = [4]int{40, 200, 0, 40}
		}
		reply := r.complete()
		if got := outcomeOf(reply); got != want || reply.Text() != want.Text {
			t.Errorf("got %+v with the text %q, want %+v", got, reply.Text(), want)
		}
		if r.streamed[transcript.Text] != want.Text || r.streamed[transcript.Reasoning] != want.Reasoning {
			t.Errorf("streamed %q", r.streamed)
		}
		if cost := reply.Response.Usage.Cost; (cost == 0.25) != (r.name == "openrouter") {
			t.Errorf("the cost is %v; only OpenRouter's own figure counts", cost)
		}
	})
}

// decoders has one host for each decoder and framing.
var decoders = []string{"anthropic", "bedrock", "openai", "gemini", "openrouter", "deepseek"}

// once is a rig that does not retry.
func once(t testing.TB, name string) *rig {
	r := newRig(t, name)
	e := r.client.Endpoints()[0]
	client, err := r.client.With(provider.Settings{Providers: []byte(`{"` + e.Name + `":{"maxRetries":0}}`)})
	if err != nil {
		t.Fatal(err)
	}
	r.client, client.Endpoints()[0].HTTP = client, e.HTTP
	return r
}

func (r *rig) decode(contentType string, body io.Reader) (*transcript.Entry, error) {
	r.answer = func(*http.Request) *http.Response { return respond(200, contentType, body) }
	return r.try()
}

func splitAt(stream []byte, at int) io.Reader {
	return io.MultiReader(bytes.NewReader(stream[:at]), bytes.NewReader(stream[at:]))
}

func TestV1_AStreamSplitAtAnyByteDecodesTheSame(t *testing.T) {
	for _, name := range decoders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := once(t, name)
			whole, stream := r.complete(), r.stream(r.sse())
			readers := []io.Reader{iotest.OneByteReader(bytes.NewReader(r.stream(strings.ReplaceAll(r.sse(), "\n", "\r\n"))))}
			for at := range stream {
				readers = append(readers, splitAt(stream, at))
			}
			for i, reader := range readers {
				if reply, err := r.decode("", reader); err != nil || blocks(reply) != blocks(whole) || outcomeOf(reply) != outcomeOf(whole) {
					t.Fatalf("split %d: got %+v, %v", i, reply, err)
				}
			}
		})
	}
}

func TestV2_AStreamThatEndsAtAnyByteIsWholeOrIsRetried(t *testing.T) {
	for _, name := range decoders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := once(t, name)
			whole, stream := r.complete(), r.stream(r.sse())
			for at := range stream {
				if reply, err := r.decode("", bytes.NewReader(stream[:at])); err != nil {
					wantError(t, err, provider.Transient, "stream")
				} else if blocks(reply) != blocks(whole) {
					t.Errorf("got part of a reply: %s", blocks(reply))
				}
				if t.Failed() {
					t.Fatalf("cut at byte %d", at)
				}
			}
		})
	}
}

func TestV2_AnErrorWithinAStreamIsNeverAReply(t *testing.T) {
	const text = `{"choices":[{"delta":{"content":"So"}}]}`
	for _, c := range []struct {
		host   string
		events []string
		kind   provider.ErrorKind
		words  string
	}{
		{"anthropic", []string{`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, `{"type":"message_stop"}`}, provider.Transient, "Overloaded"},
		{"anthropic", []string{`{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}`}, provider.Overflow, "window"},
		{"openai", []string{`{"type":"error","code":"server_error","message":"Broke"}`}, provider.Transient, "Broke"},
		{"openai", []string{`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Long"}}}`}, provider.Overflow, "Long"},
		{"codex", []string{`{"type":"error","error":{"type":"usage_limit_reached","message":"Used up","resets_at":1800000000}}`}, provider.SpendLimit, "resets at"},
		{"gemini", []string{`{"error":{"code":503,"status":"UNAVAILABLE","message":"Busy"}}`}, provider.Transient, "Busy"},
		{"gemini", []string{`{"promptFeedback":{"blockReason":"SAFETY"}}`}, provider.Rejected, "SAFETY"},
		{"gemini", []string{`{"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]}`}, provider.Transient, "early"},
		{"openrouter", []string{text, `{"choices":[],"error":{"code":502,"message":"Upstream"}}`, "[DONE]"}, provider.Transient, "Upstream"},
		{"openrouter", []string{text, `{"choices":[{"finish_reason":"error"}]}`, "[DONE]"}, provider.Transient, "early"},
		{"deepseek", []string{text, `{"choices":[{"finish_reason":"insufficient_system_resource"}]}`, "[DONE]"}, provider.Transient, "early"},
		{"ollama", []string{text, `{"error":"the runner stopped"}`}, provider.Transient, "runner"},
		{"ollama", []string{text, "[DONE]"}, provider.Transient, "before"},
	} {
		t.Run(c.host, func(t *testing.T) {
			r := once(t, c.host)
			r.play(c.events...)
			_, err := r.try()
			wantError(t, err, c.kind, c.words)
		})
	}
}

func TestV2_BedrocksExceptionsAndDamagedFramesAreErrors(t *testing.T) {
	r := once(t, "bedrock")
	damaged := r.stream(r.sse())
	damaged[len(damaged)/2] ^= 1
	for _, c := range []struct {
		stream []byte
		kind   provider.ErrorKind
		words  string
	}{
		{frame("exception", "throttlingException", `{"message":"Slow down"}`), provider.RateLimited, "Slow down"},
		{frame("exception", "modelStreamErrorException", `{"message":"Broke"}`), provider.Transient, "Broke"},
		{frame("exception", "validationException", `{"message":"Input is too long for requested model."}`), provider.Overflow, "too long"},
		{damaged, provider.Transient, "checksum"},
		{frame("event", "chunk", strings.Repeat(" ", provider.MaxEvent)), provider.Rejected, "32 MiB"},
	} {
		_, err := r.decode("", bytes.NewReader(c.stream))
		wantError(t, err, c.kind, c.words)
	}
}

func TestV3_EndingsAndServersHabitsAreNormalised(t *testing.T) {
	const stop = `{"choices":[{"finish_reason":"stop"}]}`
	calls := func(list string) string { return `{"choices":[{"delta":{"tool_calls":[` + list + `]}}]}` }
	for name, c := range map[string]struct {
		host   string
		events []string
		want   outcome
	}{
		"Claude is cut off in a call": {"anthropic", []string{
			`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"Read"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"pa"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`, `{"type":"message_stop"}`,
		}, outcome{Calls: "Read{}!", Stop: transcript.MaxTokens}},
		"Claude has a new block and a new reason": {"anthropic", []string{
			`{"type":"content_block_start","index":0,"content_block":{"type":"novel"}}`, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"x"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"novel"}}`, `{"type":"message_stop"}`,
		}, outcome{Stop: transcript.EndTurn}},
		"OpenAI is cut off in a call": {"openai", []string{
			`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"function_call","name":"Read","arguments":"{\"pa"}]}}`,
		}, outcome{Calls: "Read{}!", Stop: transcript.MaxTokens}},
		"OpenAI refuses": {"openai", []string{
			`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}}`,
		}, outcome{Text: "No.", Stop: transcript.Refusal}},
		"items have no index": {"openai", []string{
			`{"type":"response.output_item.added","item":{"type":"message","id":"m"}}`, `{"type":"response.output_text.delta","item_id":"m","delta":"Hi"}`,
			`{"type":"response.completed","response":{"output":[{"type":"message","id":"m","content":[{"text":"Hi"}]}]}}`,
		}, outcome{Text: "Hi", Stop: transcript.EndTurn}},
		"Gemini withholds a call": {"gemini", []string{`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`}, outcome{Calls: "unnamed{}!", Stop: transcript.ToolUse}},
		"Gemini refuses":          {"gemini", []string{`{"candidates":[{"finishReason":"SAFETY"}]}`}, outcome{Stop: transcript.Refusal}},
		"Gemini is cut off":       {"gemini", []string{`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`}, outcome{Stop: transcript.MaxTokens}},
		"calls share an index": {"ollama", []string{
			calls(`{"index":0,"id":"a","function":{"name":"Read","arguments":"{\"n\":1}"}}`), calls(`{"index":0,"id":"b","function":{"name":"Read","arguments":{"n":2}}}`), stop,
		}, outcome{Calls: `Read{"n":1}Read{"n":2}`, Stop: transcript.ToolUse}},
		"fragments have new ids": {"ollama", []string{
			calls(`{"id":"a","function":{"name":"Read","arguments":"{\"n\""}}`), calls(`{"id":"b","function":{"arguments":":1}"}}`), stop,
		}, outcome{Calls: `Read{"n":1}`, Stop: transcript.ToolUse}},
		"whole calls have no id and share an index": {"ollama", []string{
			calls(`{"index":0,"function":{"name":"Read","arguments":"{\"n\":1}"}}`), calls(`{"index":0,"function":{"name":"Read","arguments":"{\"n\":2}"}}`), stop,
		}, outcome{Calls: `Read{"n":1}Read{"n":2}`, Stop: transcript.ToolUse}},
		"arguments are not JSON": {"ollama", []string{calls(`{"function":{"name":"Read","arguments":"path=a"}}`), stop}, outcome{Calls: "Read{}!", Stop: transcript.ToolUse}},
		"DeepSeek counts hits": {"deepseek", []string{
			`{"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":9,"prompt_cache_hit_tokens":7,"completion_tokens":1}}`,
		}, outcome{Stop: transcript.MaxTokens, Tokens: [4]int{2, 7, 0, 1}}},
		"llama.cpp counts hits": {"llama.cpp", []string{stop, `{"choices":[],"usage":{"prompt_tokens":9},"timings":{"cache_n":7}}`}, outcome{Stop: transcript.EndTurn, Tokens: [4]int{2, 7}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.host)
			r.play(c.events...)
			if got := outcomeOf(r.complete()); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

// FuzzStream checks that whatever a provider sends is an error, or a reply that
// matches what was streamed, can be stored, and goes back as the same valid JSON after a restart.
func FuzzStream(f *testing.F) {
	names := slices.Sorted(maps.Keys(hosts))
	for i, name := range names {
		r := newRig(f, name)
		f.Add(uint8(i), r.sse(), false)
		f.Add(uint8(i), string(r.stream(r.sse())), true)
	}
	f.Fuzz(func(t *testing.T, host uint8, text string, framed bool) {
		r, stream := once(t, names[int(host)%len(names)]), []byte(text)
		if !framed {
			stream = r.stream(text)
		}
		fixture := r.answer
		reply, err := r.decode("", bytes.NewReader(stream))
		if err != nil {
			return
		}
		got := outcomeOf(reply)
		if got.Text != r.streamed[transcript.Text] || got.Reasoning != r.streamed[transcript.Reasoning] || slices.Min(got.Tokens[:]) < 0 {
			t.Fatalf("got %+v after streaming %q", got, r.streamed)
		}
		r.answer = fixture
		history := []*transcript.Entry{ask("Go."), reply, ask("Go on.")}
		r.complete(history...)
		before := r.body
		if r.complete(stored(t, history)...); r.body != before {
			t.Fatalf("sent\n%s\nand after a restart\n%s", before, r.body)
		}
	})
}

func TestC6_AFailedResponseIsChargedAsCountedAndARefusedRequestIsNot(t *testing.T) {
	const policy = `"error":{"code":"bio_policy","message":"No."}`
	for _, c := range []struct {
		host, event string
		want        []transcript.Usage
	}{
		{"openai", `{"type":"response.failed","response":{` + policy + `,"usage":{"input_tokens":500000,"output_tokens":0}}}`, []transcript.Usage{{Uncached: 500000, Cost: 2}}},
		{"openrouter", `{` + policy + `,"usage":{"prompt_tokens":9,"completion_tokens":2,"cost":0.25}}`, []transcript.Usage{{Uncached: 9, Output: 2, Cost: 0.25}}},
		{"openai", `{"type":"response.failed","response":{` + policy + `}}`, nil},
	} {
		r := newRig(t, c.host)
		r.play(c.event)
		if _, err := r.try(); err == nil || !slices.Equal(r.wasted, c.want) {
			t.Errorf("%s: charged %+v, and got %v", c.event, r.wasted, err)
		}
	}
}
