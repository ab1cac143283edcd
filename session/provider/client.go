package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/catalog/models"
)

// Options configure a Client.
type Options struct {
	// Env is the environment, as os.Environ gives it.
	Env []string
	// Adapters are in order of preference.
	Adapters []*Adapter
	// CacheDir, if set, keeps the providers' lists of models. A list that is a
	// day old is then refreshed after the provider's next response.
	CacheDir string
	// Backoff is the wait before the first retry, and Stall how long a response
	// may be silent. Zero means the default.
	Backoff, Stall time.Duration
}

// Settings are what a project's settings say about providers.
type Settings struct {
	// Providers and Models are those sections, as JSON.
	Providers, Models json.RawMessage
	// Model is the default model, unless a variable names one.
	Model string
	// Env adds to the environment.
	Env map[string]string
}

// A Client reaches every connected provider. It is safe for concurrent use.
type Client struct {
	shared    *shared
	env       map[string]string
	endpoints []*Endpoint
	overrides models.Overrides
	model     string
	keyVars   []string
	secrets   []string
}

// shared is what all clients that come from one New have in common.
type shared struct {
	options Options
	env     map[string]string
	http    *http.Client
	// background is the lifetime of list refreshes.
	background context.Context
	cancel     context.CancelFunc
	refreshing sync.WaitGroup

	mu      sync.Mutex
	links   map[linkID]*link
	derived map[string]*Client
}

// New returns a client for the providers that the environment connects. It does no I/O.
func New(options Options) *Client {
	options.Backoff, options.Stall = cmp.Or(options.Backoff, defaultBackoff), cmp.Or(options.Stall, defaultStall)
	s := &shared{options: options, env: map[string]string{}, links: map[linkID]*link{}, derived: map[string]*Client{}}
	for _, variable := range options.Env {
		name, value, _ := strings.Cut(variable, "=")
		s.env[name] = value
	}
	s.background, s.cancel = context.WithCancel(context.Background())
	s.http = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
			ForceAttemptHTTP2: true, TLSHandshakeTimeout: 20 * time.Second, MaxIdleConnsPerHost: 128, IdleConnTimeout: 90 * time.Second,
			// Pings notice a connection that died, say while the laptop slept, long before a stall would.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
		// A redirect would carry the key and the conversation to an address that nobody chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c := &Client{shared: s, env: s.env}
	_ = c.connect(nil) // only settings can be refused here; a bad variable is reported on use
	return c
}

// With returns the client for a project's settings, in place of any that c has.
// All such clients share connections, throttles and what is known of the cache.
func (c *Client) With(settings Settings) (*Client, error) {
	s := c.shared
	key := fmt.Sprintf("%q %q %q %q", settings.Providers, settings.Models, settings.Model, settings.Env)
	s.mu.Lock()
	known := s.derived[key]
	s.mu.Unlock()
	if known != nil {
		return known, nil
	}

	derived := &Client{shared: s, env: maps.Clone(s.env), model: settings.Model}
	maps.Copy(derived.env, settings.Env)
	configs, err := parseConfigs(settings.Providers)
	if err != nil {
		return nil, err
	}
	if derived.overrides, err = models.ParseOverrides(settings.Models); err != nil {
		return nil, err
	}
	if err := derived.connect(configs); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.derived) >= 64 {
		clear(s.derived)
	}
	s.derived[key] = derived
	return derived, nil
}

// Close ends background work and idle connections, for every client that shares them.
func (c *Client) Close() {
	c.shared.mu.Lock()
	c.shared.cancel()
	c.shared.mu.Unlock()
	c.shared.refreshing.Wait()
	c.shared.http.CloseIdleConnections()
}

func parseConfigs(section json.RawMessage) (map[string]*Config, error) {
	var entries map[string]json.RawMessage
	if len(section) > 0 && json.Unmarshal(section, &entries) != nil {
		return nil, errors.New(`the setting "providers" must be an object, such as {"local": {"baseUrl": "http://localhost:8080/v1"}}`)
	}
	configs := map[string]*Config{}
	for name, raw := range entries {
		configs[name] = &Config{}
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(configs[name]); err != nil {
			return nil, fmt.Errorf("the setting providers[%q]: %w (it takes type, baseUrl, apiKey, apiKeyEnv, headers, region, project, cacheTtl, maxRetries, stallSeconds and disabled)", name, err)
		}
	}
	return configs, nil
}

// connect builds the endpoints: the adapters' own in order, then the person's by name.
func (c *Client) connect(configs map[string]*Config) error {
	var names []string
	for _, a := range c.shared.options.Adapters {
		names = append(names, a.Name)
	}
	types := slices.Clone(names)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		if !slices.Contains(types, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		config := cmp.Or(configs[name], &Config{})
		kind := config.Type
		if kind == "" {
			if kind = "chat"; slices.Contains(types, name) {
				kind = name
			}
		}
		at := slices.Index(types, kind)
		if at < 0 {
			return fmt.Errorf("the setting providers[%q]: type %q is not one of %s", name, kind, strings.Join(types, ", "))
		}
		if err := config.check(name); err != nil {
			return fmt.Errorf("the setting providers[%q]: %w", name, err)
		}
		c.addEndpoint(name, c.shared.options.Adapters[at], config, configs[name] != nil)
	}
	// Longest first, so that a key that holds another is replaced whole.
	slices.SortFunc(c.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	c.secrets = slices.Compact(c.secrets)
	return nil
}

func (c *Client) endpoint(name string) *Endpoint {
	for _, e := range c.endpoints {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// Endpoints lists the connected providers, in order of preference. Do not change them.
func (c *Client) Endpoints() []*Endpoint { return c.endpoints }

// KeyVars names the environment variables that hold the providers' keys (P5).
func (c *Client) KeyVars() []string { return slices.Clone(c.keyVars) }

// minSecret spares placeholders such as "ollama" or "dummy", which are ordinary words.
const minSecret = 8

func (c *Client) addSecret(variable, value string) {
	if variable != "" && value != "" && !slices.Contains(c.keyVars, variable) {
		c.keyVars = append(c.keyVars, variable)
	}
	if len(value) >= minSecret {
		c.secrets = append(c.secrets, value)
	}
}

// Redact replaces the providers' keys in text (P5). It allocates only if it finds one.
func (c *Client) Redact(text string) string {
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}
