package provider_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
)

func TestM2_V4_ANameFindsItsModelAmongTheConnectedProviders(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		connected  string
		settings   provider.Settings
		name, want string
	}{
		{"ANTHROPIC OPENAI", provider.Settings{}, "", "anthropic/claude-sonnet-5-6"},
		{"OPENAI", provider.Settings{}, "default", "openai/gpt-6.2-sol"},
		{"OPENAI OPENROUTER", provider.Settings{}, " Opus[1m]", "openrouter/anthropic/claude-opus-5.6"},
		{"ANTHROPIC OPENROUTER", provider.Settings{}, "openrouter/haiku", "openrouter/anthropic/claude-haiku-5.5"},
		{"OPENROUTER", provider.Settings{}, "claude-opus-4-5-20251101", "openrouter/anthropic/claude-opus-4.5"},
		{"OPENROUTER", provider.Settings{}, "openrouter/qwen/qwen9", "openrouter/qwen/qwen9"},
		{"ANTHROPIC GEMINI OPENAI", provider.Settings{}, "gpt-9", "openai/gpt-9"},
		{"OPENAI", provider.Settings{}, "gpt-5.5-2026-04-23", "openai/gpt-5.5-2026-04-23"},
		{"ANTHROPIC", provider.Settings{}, "anthropic/anything", "anthropic/anything"},
		{"ANTHROPIC", provider.Settings{Model: "opusplan"}, "", "anthropic/claude-sonnet-5-6"},
		{"ANTHROPIC", provider.Settings{Model: "default"}, "", "anthropic/claude-sonnet-5-6"},
		{"ANTHROPIC", provider.Settings{Model: "haiku", Env: env{"ANTHROPIC_MODEL": "opus[1m]"}}, "", "anthropic/claude-opus-5-6"},
		{"ANTHROPIC", provider.Settings{Env: env{"ANTHROPIC_MODEL": "opus", "BROOD_MODEL": "fable"}}, "", "anthropic/claude-fable-5-2"},
		{"ANTHROPIC GEMINI", provider.Settings{Models: []byte(`{"quick": "haiku", "haiku": "gemini-2.5-flash"}`)}, "quick", "gemini/gemini-2.5-flash"},
		{"ANTHROPIC", provider.Settings{Models: []byte(`{"a": "b", "b": "a"}`)}, "a", ""},
		{"OPENAI", provider.Settings{}, "sonnet", ""},
		// A provider that is not connected is never stood in for.
		{"ANTHROPIC", provider.Settings{}, "bedrock/us.anthropic.claude-opus-5-6", ""},
		{"OPENAI", provider.Settings{}, "local/gpt-5.5", ""},
		{"OPENROUTER", provider.Settings{}, "ollama/qwen3", ""},
	} {
		m, err := new(network).connect(t, keys(strings.Fields(c.connected)...), c.settings).Resolve(c.name)
		if (err != nil) != (c.want == "") || err == nil && m.Ref() != c.want {
			t.Errorf("with %s, %q means %s (%v), want %q", c.connected, c.name, m.Ref(), err, c.want)
		}
	}
}

func TestAHistoryGoesToNoProviderButItsOwn(t *testing.T) {
	var n network
	req := request("")
	req.Model = "local/qwen3"
	_, err := n.connect(t, keys("OPENROUTER"), provider.Settings{}).Complete(t.Context(), req, nil)
	if wantIn(t, err, "local is not connected"); n.urls != nil {
		t.Errorf("it asked %v", n.urls)
	}
}

func listing(_ int, r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		return hello()
	}
	return respond(http.StatusOK, `{"data": [{"id": "claude-sonnet-7", "lifecycle": "deprecated"}, {"id": "claude-sonnet-6", "max_input_tokens": 5000}]}`)
}

func TestV4_AListIsFetchedAfterAResponseAndKeptForADay(t *testing.T) {
	options := keys("ANTHROPIC")
	options.CacheDir = t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		// life is one process, which resolves an alias, makes two requests and resolves it again.
		life := func(sonnet string, fetches int) {
			t.Helper()
			n := &network{answer: listing}
			client := n.connect(t, options, provider.Settings{})
			if m, _ := client.Resolve("sonnet"); m.ID != sonnet || n.urls != nil {
				t.Errorf("sonnet is %s, after asking %v", m.ID, n.urls)
			}
			for range 2 {
				_, _ = client.Complete(t.Context(), request(""), nil)
				synctest.Wait()
			}
			if m, _ := client.Resolve("sonnet"); m.ID != "claude-sonnet-6" || m.Window != 5000 || len(n.urls) != 2+fetches {
				t.Errorf("then it is %+v, after asking %v", m, n.urls)
			}
		}
		life("claude-sonnet-5-6", 1)
		life("claude-sonnet-6", 0)
		time.Sleep(25 * time.Hour)
		life("claude-sonnet-6", 1)

		files, _ := filepath.Glob(filepath.Join(options.CacheDir, "*"))
		if err := os.WriteFile(files[0], []byte(`{"version": 1, "mod`), 0o600); err != nil {
			t.Fatal(err)
		}
		life("claude-sonnet-5-6", 1)
	})
}

func TestM2_AFullIdRunsOnlyIfItsProviderListsIt(t *testing.T) {
	n := &network{answer: listing}
	client := n.connect(t, keys("ANTHROPIC"), provider.Settings{})
	for _, name := range []string{"claude-sonnet-6", "anthropic/claude-sonnet-7", "anthropic/claude-sonnet-8", "claude-sonnet-8", "opus", "inherit"} {
		if m, ok := client.Offered(name); ok != slices.Contains([]string{"claude-sonnet-6", "anthropic/claude-sonnet-7"}, name) {
			t.Errorf("%s: offered is %t, as %s", name, ok, m.Ref())
		}
	}
	if len(n.urls) != 1 {
		t.Errorf("it asked %v", n.urls)
	}
}

func TestV4_AListThatHangsHoldsAnUnknownNameUpOnceAndBriefly(t *testing.T) {
	hang := func(_ int, r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	simulate(t, "three names", hang, func(t *testing.T, n *network, client *provider.Client) {
		for i := range 3 {
			client.Offered(fmt.Sprint("unknown-", i))
		}
		if took := time.Since(n.start); took != 2*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestProvidersThatAreSetUpWronglySayHowToMendThem(t *testing.T) {
	for section, says := range map[string]string{
		`[]`:                                "must be an object",
		`{"a/b": {}}`:                       "slash",
		`{"mine": {"type": "grpc"}}`:        "is not one of anthropic",
		`{"mine": {"base_url": "x"}}`:       "it takes type, baseUrl",
		`{"mine": {"baseUrl": "host:80"}}`:  "providers.mine.baseUrl",
		`{"anthropic": {"cacheTtl": "2h"}}`: `"5m" or "1h"`,
		`{"anthropic": {"cacheTtl": "1h"}}`: "ANTHROPIC_API_KEY",
		`{"anthropic": {"apiKey": "a\nb"}}`: "line break",
		`{"mine": {"baseUrl": "http://host.test", "apiKeyEnv": "MY_KEY"}}`: "set MY_KEY",
	} {
		client, err := provider.New(provider.Options{Adapters: adapters.All()}).With(provider.Settings{Providers: []byte(section)})
		if err == nil {
			err = client.Endpoints()[0].Problem
		}
		wantIn(t, err, says)
	}
}

func TestP5_AVendorsKeyGoesToNoOtherProviderAndEveryKeyIsRedacted(t *testing.T) {
	var sent http.Header
	n := &network{answer: func(_ int, r *http.Request) (*http.Response, error) {
		sent = r.Header
		return hello()
	}}
	client := n.connect(t, keys("ANTHROPIC"), provider.Settings{Providers: []byte(
		`{"gateway": {"type": "anthropic", "baseUrl": "https://gateway.test", "headers": {"X-Auth": "Bearer gateway-secret"}}}`)})
	req := request("")
	req.Model = "gateway/claude-opus-5-6"
	if _, err := client.Complete(t.Context(), req, nil); err != nil {
		t.Fatal(err)
	}
	if text := fmt.Sprint(sent); strings.Contains(text, key) || sent.Get("X-Auth") != "Bearer gateway-secret" {
		t.Errorf("it sent %s", text)
	}
	wantIn(t, client.Redact(key+", gateway-secret"), "[redacted], [redacted]")
}
