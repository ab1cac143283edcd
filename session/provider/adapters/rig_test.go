package adapters_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
	"github.com/brood/brood/session/transcript"
)

// TestMain keeps the cloud libraries, which read the process's environment, from finding anything real.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Exit(m.Run())
}

// A host is one way to reach a model. fixture names its stream in testdata.
type host struct{ model, fixture, env string }

var hosts = map[string]host{
	"anthropic":  {"anthropic/claude-opus-5-6", "anthropic", "ANTHROPIC_API_KEY=dummy-key"},
	"bedrock":    {"bedrock/opus", "anthropic", "AWS_BEARER_TOKEN_BEDROCK=dummy-key AWS_REGION=us-west-2"},
	"vertex":     {"vertex/opus", "anthropic", "ANTHROPIC_VERTEX_ACCESS_TOKEN=dummy-key ANTHROPIC_VERTEX_PROJECT_ID=acme"},
	"openai":     {"openai/gpt-6-sol", "responses", "OPENAI_API_KEY=dummy-key"},
	"openai-5.5": {"openai/gpt-5.5", "responses", "OPENAI_API_KEY=dummy-key"},
	"codex":      {"codex/gpt-6-sol", "responses", "CODEX_ACCESS_TOKEN=dummy-key"},
	"gemini":     {"gemini/gemini-4-argon", "gemini", "GEMINI_API_KEY=dummy-key"},
	"openrouter": {"openrouter/opus", "openrouter", "OPENROUTER_API_KEY=dummy-key"},
	"deepseek":   {"deepseek/deepseek-v4-pro", "chat", "DEEPSEEK_API_KEY=dummy-key"},
	"ollama":     {"ollama/qwen3", "chat", "OLLAMA_HOST=localhost"},
	"llama.cpp":  {"openai/qwen3", "chat", "OPENAI_BASE_URL=http://localhost:8080"},
}

func eachHost(t *testing.T, test func(*testing.T, *rig)) {
	for name := range hosts {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, name)) })
	}
}

// A rig is a client whose transport is a function, so that no request leaves the process.
type rig struct {
	host
	t      testing.TB
	name   string
	client *provider.Client
	effort string
	// answer plays the provider. By default it streams the host's fixture.
	answer func(*http.Request) *http.Response
	// request and body are the last that were posted, and posts counts them.
	request *http.Request
	body    string
	posts   int
	// streamed is what the sink was told, by type.
	streamed map[transcript.BlockType]string
	wasted   []transcript.Usage
}

func newRig(t testing.TB, name string, env ...string) *rig {
	r := &rig{host: hosts[name], t: t, name: name}
	stream := r.stream(r.sse())
	r.answer = func(*http.Request) *http.Response { return respond(200, "", bytes.NewReader(stream)) }
	r.connect(append(strings.Fields(r.env), env...)...)
	return r
}

func (r *rig) connect(env ...string) {
	r.client = provider.New(provider.Options{Env: env, Adapters: adapters.All(), Backoff: time.Nanosecond})
	r.t.Cleanup(r.client.Close)
	for _, e := range r.client.Endpoints() {
		e.HTTP = &http.Client{Transport: r}
	}
}

func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPost {
		body, _ := io.ReadAll(req.Body)
		r.request, r.body, r.posts = req, string(body), r.posts+1
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r.answer(req), nil
}

func respond(status int, contentType string, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(body)}
}

func respondJSON(status int, body string) *http.Response {
	return respond(status, "application/json", strings.NewReader(body))
}

func (r *rig) sse() string {
	data, err := os.ReadFile("testdata/" + r.fixture + ".sse")
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

// stream puts server-sent events in the host's own framing.
func (r *rig) stream(sse string) []byte {
	if r.name != "bedrock" {
		return []byte(sse)
	}
	var frames []byte
	for line := range strings.Lines(sse) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			frames = append(frames, frame("event", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(data))+`"}`)...)
		}
	}
	return frames
}

func frame(messageType, kind, payload string) []byte {
	var out bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&out, eventstream.Message{Payload: []byte(payload), Headers: eventstream.Headers{
		{Name: ":message-type", Value: eventstream.StringValue(messageType)}, {Name: ":" + messageType + "-type", Value: eventstream.StringValue(kind)},
	}})
	return out.Bytes()
}

// play makes the provider stream these events.
func (r *rig) play(events ...string) {
	stream := r.stream("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
	r.answer = func(*http.Request) *http.Response { return respond(200, "", bytes.NewReader(stream)) }
}

func (r *rig) Delta(kind transcript.BlockType, text string) { r.streamed[kind] += text }
func (r *rig) Calling(string)                               {}
func (r *rig) Wasted(u transcript.Usage)                    { r.wasted = append(r.wasted, u) }
func (r *rig) Retry(int, time.Duration, error)              { clear(r.streamed) }

var prefix = &provider.Prefix{
	Tools:  []provider.Tool{{Name: "Read", Description: "Reads a file.", Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)}},
	Shared: 1, System: []string{"Be brief."},
}

func ask(text string) *transcript.Entry { return transcript.New(transcript.Person, text) }

func (r *rig) try(history ...*transcript.Entry) (*transcript.Entry, error) {
	if r.streamed = map[transcript.BlockType]string{}; len(history) == 0 {
		history = append(history, ask("Read both."))
	}
	model, err := r.client.Resolve(r.model)
	if err != nil {
		return nil, err
	}
	return r.client.Complete(r.t.Context(), &provider.Request{Model: model.Ref(), Effort: r.effort, Prefix: prefix, History: history, CacheKey: "conversation-1"}, r)
}

func (r *rig) complete(history ...*transcript.Entry) *transcript.Entry {
	r.t.Helper()
	reply, err := r.try(history...)
	if err != nil {
		r.t.Fatal(err)
	}
	if !json.Valid([]byte(r.body)) {
		r.t.Fatalf("the request is not JSON: %s", r.body)
	}
	return reply
}

// sent checks the last request: each pair is a path in its body, and the JSON that must be there.
func (r *rig) sent(pairs ...string) {
	r.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := gjson.Get(r.body, pair[0]).Raw; got != pair[1] {
			r.t.Errorf("%s is\n%s, want\n%s", pair[0], got, pair[1])
		}
	}
}

// step returns a question, the host's reply to it, and results that end in reverse order.
func (r *rig) step() []*transcript.Entry {
	history := []*transcript.Entry{ask("Read both."), r.complete()}
	for _, call := range slices.Backward(history[1].Calls()) {
		history = append(history, &transcript.Entry{Kind: transcript.Result, Blocks: []transcript.Block{
			{Type: transcript.ToolResult, CallID: call.CallID, Name: call.Name, Text: "text of " + gjson.GetBytes(call.Input, "path").Str},
		}})
	}
	return history
}

// An outcome is a reply in a form that can be compared.
type outcome struct {
	Reasoning, Text, Calls string
	Stop                   transcript.Stop
	// Tokens are uncached, read, written and output.
	Tokens [4]int
}

func outcomeOf(reply *transcript.Entry) outcome {
	u := reply.Response.Usage
	o := outcome{Stop: reply.Response.Stop, Tokens: [4]int{u.Uncached, u.CacheRead, u.CacheWrite, u.Output}}
	for _, b := range reply.Blocks {
		switch b.Type {
		case transcript.Text:
			o.Text += b.Text
		case transcript.Reasoning:
			o.Reasoning += b.Text
		case transcript.ToolCall:
			o.Calls += b.Name + string(b.Input)
			if b.Malformed != "" {
				o.Calls += "!"
			}
		}
	}
	return o
}

// blocks spells out all of a reply's blocks but for the ids, which may be made up at random.
func blocks(reply *transcript.Entry) (all string) {
	for _, b := range reply.Blocks {
		all += fmt.Sprintf("%s %q %s %s %q\n", b.Type, b.Text, b.Name, b.Input, b.Replay)
	}
	return all
}

// stored returns the history as a restarted process would read it.
func stored(t testing.TB, history []*transcript.Entry) (read []*transcript.Entry) {
	t.Helper()
	data, err := json.Marshal(history)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func wantError(t testing.TB, err error, kind provider.ErrorKind, words string) {
	t.Helper()
	failure, _ := err.(*provider.Error) //nolint:errorlint // Complete returns it bare
	if failure == nil || failure.Kind != kind || !strings.Contains(err.Error(), words) {
		t.Errorf("got %#v, want an error of kind %d that says %q", err, kind, words)
	}
}
