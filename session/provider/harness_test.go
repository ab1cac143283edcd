package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
	"github.com/brood/brood/session/transcript"
)

const key = "sk-dummy-0123456789"

// A network answers every request in memory, whatever its address. So tests can
// use the providers' real names, and run on a simulated clock.
type network struct {
	// answer gets the requests' numbers, from 0.
	answer func(n int, r *http.Request) (*http.Response, error)

	mu    sync.Mutex
	start time.Time
	// times are when the requests came, and urls where they went.
	times []time.Duration
	urls  []string
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	n.mu.Lock()
	number := len(n.times)
	n.times, n.urls = append(n.times, time.Since(n.start)), append(n.urls, r.URL.String())
	n.mu.Unlock()
	if n.answer == nil {
		return respond(http.StatusNotFound, "")
	}
	return n.answer(number, r)
}

// connect returns a client that reaches nothing but the network.
func (n *network) connect(t *testing.T, options provider.Options, settings provider.Settings) *provider.Client {
	t.Helper()
	options.Adapters = adapters.All()
	client, err := provider.New(options).With(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	for _, e := range client.Endpoints() {
		e.HTTP.Transport = n
	}
	n.start = time.Now()
	return client
}

// keys connects providers by the first words of their variables.
func keys(vendors ...string) (options provider.Options) {
	for _, vendor := range vendors {
		options.Env = append(options.Env, vendor+"_API_KEY="+key)
	}
	return options
}

func respond(status int, body string, header ...string) (*http.Response, error) {
	w := httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		w.Header().Set(header[i], header[i+1])
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
	return w.Result(), nil
}

// events is a stream of the Messages API that says "Hi", with this usage.
func events(usage string) string {
	return "data: " + strings.Join([]string{
		`{"type":"message_start","message":{"usage":{` + usage + `}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`,
		`{"type":"message_stop"}`,
	}, "\n\ndata: ") + "\n\n"
}

func hello() (*http.Response, error) { return respond(http.StatusOK, events(`"input_tokens":9`)) }

func request(system string) *provider.Request {
	return &provider.Request{
		Model: "anthropic/claude-sonnet-5-6", Prefix: &provider.Prefix{System: []string{system}},
		History: []*transcript.Entry{transcript.New(transcript.Person, "Hello")},
	}
}

func wantIn(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("want %q in: %v", part, got)
		}
	}
}
