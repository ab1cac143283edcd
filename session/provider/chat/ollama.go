package chat

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// Ollama connects an Ollama server, at the address that its own command line uses.
func Ollama() *provider.Adapter {
	return &provider.Adapter{
		Name: "ollama", BaseURL: "http://127.0.0.1:11434/v1", URLVars: []string{"OLLAMA_HOST"}, Unpriced: true,
		Normalize: normalizeOllama, Wire: NewWire, List: List,
	}
}

// normalizeOllama takes OLLAMA_HOST's short forms, such as "0.0.0.0" and ":8080".
func normalizeOllama(e *provider.Endpoint) {
	if !strings.Contains(e.BaseURL, "://") {
		if address, err := url.Parse("http://" + e.BaseURL); err == nil {
			host, port := address.Hostname(), address.Port()
			if host == "" || net.ParseIP(host).IsUnspecified() {
				host = "127.0.0.1"
			}
			if port == "" {
				port = "11434"
			}
			address.Host = net.JoinHostPort(host, port)
			e.BaseURL = address.String()
		}
	}
	e.BaseURL = strings.TrimSuffix(e.BaseURL, "/v1") + "/v1"
}

// Verify refuses a reply to a prompt that Ollama cut short. Its compatible route
// takes no window size, and drops the oldest messages without a word.
func (w *wire) Verify(ctx context.Context, call *provider.Call, usage transcript.Usage) error {
	if !w.ollama {
		return nil
	}
	window := w.loadedWindow(ctx)
	needed, read := call.Input(), usage.Input()
	// With no window to go by, only a gross loss can be told from a poor estimate.
	if cut := window > 0 && (needed > window || read >= window-window/50) || window == 0 && read > 0 && needed > 3*read+1024; !cut {
		return nil
	}
	return &provider.Error{
		Kind:    provider.Overflow,
		Message: fmt.Sprintf("Ollama runs %s with a window of %d tokens, which cuts off a prompt of about %d", w.model.ID, max(window, read), max(needed, read)),
		Advice:  "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 65536.",
	}
}

// loadedWindow returns the window with which Ollama has loaded the model, or 0 if it does not say.
func (w *wire) loadedWindow(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	running, _ := w.endpoint.GetJSON(ctx, strings.TrimSuffix(w.endpoint.BaseURL, "/v1")+"/api/ps", w.endpoint.Bearer(http.Header{}))
	for _, m := range running.Get("models").Array() {
		if name := m.Get("name").Str; strings.EqualFold(name, w.model.ID) || strings.EqualFold(name, w.model.ID+":latest") {
			return int(max(m.Get("context_length").Int(), 0))
		}
	}
	return 0
}
