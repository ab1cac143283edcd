package adapters_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"go.yaml.in/yaml/v3"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

const end, use = transcript.EndTurn, transcript.ToolUse

// recorded is what each response of each recording holds. Long texts are digests.
var recorded = map[string]struct {
	host    string
	replies []outcome
	// failure is for a recording of an error.
	failure string
	kind    provider.ErrorKind
}{
	"anthropic_cache_real_api": {host: "anthropic", replies: []outcome{
		{"", "1561 bytes, 9b9c16fb2b0d", "", end, [4]int{3, 1111, 0, 406}}, {"", "164 bytes, 1749af1a90f4", "", end, [4]int{3, 1111, 418, 33}},
	}},
	"anthropic_model_thinking_part_redacted_stream": {host: "anthropic", replies: []outcome{{"", "359 bytes, 33e0d169251b", "", end, [4]int{92, 0, 0, 189}}}},
	"anthropic_model_thinking_part_stream": {host: "anthropic", replies: []outcome{
		{"202 bytes, 18c2c6e0236d", "1021 bytes, 1b0c432c3a48", "", end, [4]int{43, 0, 0, 282}},
	}},
	"deepseek_model_thinking_stream": {host: "deepseek", replies: []outcome{
		{"882 bytes, d29146ea4f40", "Hello there! 😊 How can I help you today?", "", end, [4]int{6, 0, 0, 212}},
	}},
	"google_model_iter_stream": {host: "gemini", replies: []outcome{
		{"", "", `get_capital{"country":"France"}`, use, [4]int{52, 0, 0, 5}}, {"", "", `get_temperature{"city":"Paris"}`, use, [4]int{64, 0, 0, 5}},
		{"", "The temperature in Paris is 30°C.\n", "", end, [4]int{79, 0, 0, 12}},
	}},
	"google_streaming_tool_call_thought_signature": {host: "gemini", replies: []outcome{
		{"", "", "get_country{}", use, [4]int{29, 0, 0, 212}}, {"", "The capital of Mexico is Mexico City.", "", end, [4]int{257, 0, 0, 8}},
	}},
	"openai_chat_prompt_cache_e2e": {host: "llama.cpp", replies: []outcome{{"", "OK", "", end, [4]int{8, 0, 4012, 4}}, {"", "OK", "", end, [4]int{8, 4012, 0, 4}}}},
	"run_stream_sync_streams_real_model": {host: "llama.cpp", replies: []outcome{
		{"", "", `get_capital{"country":"UK"}`, use, [4]int{53, 0, 0, 15}}, {"", "The capital of the UK is London.", "", end, [4]int{78, 0, 0, 9}},
	}},
	"openai_responses_phase_streamed_on_part_start": {host: "openai", replies: []outcome{
		{"", "I’ll check the capital lookup tool for “PotatoLand.”", `get_capital{"country":"PotatoLand"}`, use, [4]int{63, 0, 0, 69}},
		{"", "The capital of PotatoLand is **Potato City**.", "", end, [4]int{147, 0, 0, 16}},
	}},
	"openai_responses_prompt_cache_e2e": {host: "openai", replies: []outcome{{"", "OK", "", end, [4]int{8, 0, 4012, 5}}, {"", "OK", "", end, [4]int{8, 4012, 0, 5}}}},
	"openai_responses_stream": {host: "openai", replies: []outcome{
		{"", "", `get_capital{"country":"France"}`, use, [4]int{255, 0, 0, 16}}, {"", "The capital of France is Paris.", "", end, [4]int{278, 0, 0, 9}},
	}},
	"openrouter_streaming_reasoning": {host: "openrouter", replies: []outcome{
		{"This is a simple arithmetic question. 2+2 equals 4.", "2 + 2 = 4", "", end, [4]int{43, 0, 0, 36}},
	}},

	"anthropic_explicit_effort_xhigh_unsupported_model_errors": {host: "anthropic", kind: provider.Rejected, failure: "does not support effort level 'xhigh'"},
	"openai_responses_model_http_error":                        {host: "openai", kind: provider.Rejected, failure: "Invalid 'temperature'"},
	"openrouter_stream_error":                                  {host: "openrouter", kind: provider.Rejected, failure: "Token limit reached"},
	"bedrock_streaming_error":                                  {host: "bedrock", kind: provider.Rejected, failure: "model identifier is invalid"},

	// These are of Bedrock's Converse API, which Brood does not speak. Its frames
	// are Invoke's too, so they must be read to the end, and never pass for a reply.
	"bedrock_model_iter_stream":          {host: "bedrock", failure: "ended before the response was complete"},
	"bedrock_model_thinking_part_stream": {host: "bedrock", failure: "ended before the response was complete"},
	"bedrock_cache_write_and_read":       {host: "bedrock", failure: "ended before the response was complete"},
}

type cassette struct {
	Interactions []struct {
		Response struct {
			Status struct{ Code int }
			Parsed any `yaml:"parsed_body"`
			Body   struct{ String string }
		}
	}
}

func digest(text string) string {
	if len(text) <= 70 {
		return text
	}
	return fmt.Sprintf("%d bytes, %.6x", len(text), sha256.Sum256([]byte(text)))
}

func TestV1_RecordingsOfRealProvidersDecode(t *testing.T) {
	files, _ := filepath.Glob("../../../../shared/samples/recordings/*.yaml")
	if len(files) == 0 {
		t.Skip("there are no recordings in ../shared")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			want, known := recorded[name]
			if !known {
				t.Skip("nothing says what this recording holds")
			}
			var tape cassette
			if data, err := os.ReadFile(file); err != nil || yaml.Unmarshal(data, &tape) != nil || len(tape.Interactions) < max(len(want.replies), 1) {
				t.Fatalf("cannot read the recording: %v", err)
			}
			r := once(t, want.host)
			for i, interaction := range tape.Interactions {
				response := interaction.Response
				body, contentType := []byte(response.Body.String), ""
				if response.Parsed != nil {
					body, _ = json.Marshal(response.Parsed)
					contentType = "application/json"
				}
				first := ""
				for _, reader := range splits(body) {
					r.answer = func(*http.Request) *http.Response { return respond(response.Status.Code, contentType, reader) }
					reply, err := r.try()
					if want.failure != "" {
						wantError(t, err, want.kind, want.failure)
						continue
					} else if err != nil {
						t.Fatal(err)
					}
					got := outcomeOf(reply)
					if got.Text, got.Reasoning = digest(got.Text), digest(got.Reasoning); got != want.replies[i] {
						t.Fatalf("response %d is %+v, want %+v", i, got, want.replies[i])
					}
					if first == "" {
						first = blocks(reply)
						r.replays(reply, body)
					} else if blocks(reply) != first {
						t.Fatalf("response %d decodes differently when it is split", i)
					}
				}
			}
		})
	}
}

// splits yields a body whole, split at every byte, and split in two at some seeded places.
func splits(body []byte) []io.Reader {
	readers, random := []io.Reader{bytes.NewReader(body), iotest.OneByteReader(bytes.NewReader(body))}, rand.New(rand.NewPCG(1, 1))
	for range 8 {
		readers = append(readers, splitAt(body, random.IntN(len(body))))
	}
	return readers
}

// replays checks that the last signature or encrypted reasoning in a recorded response goes back with the reply.
func (r *rig) replays(reply *transcript.Entry, response []byte) {
	r.t.Helper()
	// OpenAI's last event has a second encryption of the same reasoning.
	response, _, _ = bytes.Cut(response, []byte("event: response.completed"))
	found := signature.FindAllSubmatch(response, -1)
	if len(found) == 0 {
		return
	}
	_, _ = r.try(ask("Go."), reply, ask("Go on.")) // only the request matters
	if last := string(found[len(found)-1][1]); !strings.Contains(r.body, `"`+last+`"`) {
		r.t.Errorf("the next request lacks %.40s…", last)
	}
}

var signature = regexp.MustCompile(`"(?:signature|thoughtSignature|encrypted_content|data)": ?"([^"]+)"`)
