package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/cache"
)

// A Config is one member of the "providers" setting.
type Config struct {
	// Type names the adapter. It defaults to the provider's name if that is one, else to "chat".
	Type      string            `json:"type"`
	BaseURL   string            `json:"baseUrl"`
	APIKey    string            `json:"apiKey"`
	APIKeyEnv string            `json:"apiKeyEnv"`
	Headers   map[string]string `json:"headers"`
	// Region and Project are for Bedrock and Vertex.
	Region  string `json:"region"`
	Project string `json:"project"`
	// CacheTTL is "5m" or "1h", for Claude.
	CacheTTL     string  `json:"cacheTtl"`
	MaxRetries   *int    `json:"maxRetries"`
	StallSeconds float64 `json:"stallSeconds"`
	Disabled     bool    `json:"disabled"`
}

func (c *Config) check(name string) error {
	switch {
	case name == "" || strings.Contains(name, "/"):
		return errors.New("a provider's name must not be empty or hold a slash")
	case c.CacheTTL != "" && c.CacheTTL != "5m" && c.CacheTTL != "1h":
		return errors.New(`cacheTtl must be "5m" or "1h"`)
	case c.StallSeconds < 0 || c.StallSeconds > 86400 || c.MaxRetries != nil && *c.MaxRetries < 0:
		return errors.New("maxRetries must be 0 or more, and stallSeconds at most a day")
	}
	return nil
}

// An Endpoint is one connected provider. Its Config is complete: the
// environment and the defaults have filled what the settings left out.
type Endpoint struct {
	Name string
	Config
	// Custom means that BaseURL is not the adapter's default.
	Custom bool
	HTTP   *http.Client
	// Problem, if set, is why the provider cannot be used as it is configured.
	Problem error

	adapter *Adapter
	env     map[string]string
	retries int
	stall   time.Duration
	link    *link
}

// A link is the state of one account at one address, whichever project reaches it.
type link struct {
	gate     cache.Gate
	throttle throttle
	// fallback holds the ids of the models that need the adapter's Fallback.
	fallback sync.Map
	// refused holds the Features that each model lacks, by id.
	refused sync.Map
	state   sync.Map
	list    list
}

type linkID struct{ adapter, url, key, region, project string }

// Env returns the first of the variables that is set.
func (e *Endpoint) Env(names ...string) string {
	_, value := lookup(e.env, names)
	return value
}

// On reports whether the first of the variables that is set says yes.
func (e *Endpoint) On(names ...string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(e.Env(names...)))
}

// CheckRegion refuses a cloud region that would change the host or path that it goes into.
func CheckRegion(region string) error {
	if region == "" || strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("%q is not a region: one has only small letters, digits and hyphens", region)
	}
	return nil
}

func lookup(env map[string]string, names []string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(env[name]); value != "" {
			return name, value
		}
	}
	return "", ""
}

// State returns the adapter's own value for this provider, such as cloud credentials.
func State[T any](e *Endpoint) *T {
	state, _ := e.link.state.LoadOrStore(e, new(T))
	return state.(*T)
}

// Bearer returns headers that carry the key as a bearer token, if there is one.
func (e *Endpoint) Bearer(h http.Header) http.Header {
	if e.APIKey != "" {
		h.Set("Authorization", "Bearer "+e.APIKey)
	}
	return h
}

// addEndpoint connects a provider if the settings name it or its variables are set.
func (c *Client) addEndpoint(name string, a *Adapter, config *Config, named bool) {
	e := &Endpoint{Name: name, Config: *config, HTTP: c.shared.http, adapter: a, env: c.env}
	e.Type = a.Name
	var keyVars []string
	if e.APIKeyEnv != "" {
		keyVars = []string{e.APIKeyEnv}
	} else if name == a.Name {
		// A provider of another name has another address, which must not get this vendor's key.
		keyVars = a.KeyVars
	}
	if name == a.Name {
		e.BaseURL = cmp.Or(e.BaseURL, e.Env(a.URLVars...))
	}
	if variable, key := lookup(c.env, keyVars); e.APIKey == "" && key != "" {
		e.APIKeyEnv, e.APIKey = variable, key
	}
	for _, variable := range keyVars {
		c.addSecret(variable, e.Env(variable))
	}
	c.addSecret("", e.APIKey)
	switched := e.On(a.SwitchVars...)
	if e.Disabled || !named && !switched && e.APIKey == "" && e.BaseURL == "" {
		return
	}
	if name == a.Name {
		e.Headers = e.allHeaders()
		c.addSecret(a.HeadersVar, e.Env(a.HeadersVar))
	}
	c.addOtherSecrets(e)
	e.BaseURL = strings.TrimRight(cmp.Or(e.BaseURL, a.BaseURL), "/")
	if a.Normalize != nil {
		a.Normalize(e)
	}
	e.Custom = e.BaseURL != a.BaseURL
	e.Problem = e.check()
	e.retries, e.stall = defaultRetries, cmp.Or(time.Duration(e.StallSeconds*float64(time.Second)), c.shared.options.Stall)
	if e.MaxRetries != nil {
		e.retries = *e.MaxRetries
	}
	e.link = c.shared.link(linkID{a.Name, e.BaseURL, e.APIKey, e.Region, e.Project})
	if switched {
		// The person asked for this host by name, so a key that is also set does not outrank it.
		c.endpoints = slices.Insert(c.endpoints, 0, e)
	} else {
		c.endpoints = append(c.endpoints, e)
	}
}

// allHeaders returns the environment's headers and, over them, the settings'.
func (e *Endpoint) allHeaders() map[string]string {
	headers := map[string]string{}
	set := func(name, value string) {
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name != "" && value != "" {
			headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	for name, variable := range e.adapter.HeaderVars {
		set(name, e.Env(variable))
	}
	for line := range strings.Lines(e.Env(e.adapter.HeadersVar)) {
		name, value, _ := strings.Cut(line, ":")
		set(name, value)
	}
	for name, value := range e.Headers {
		set(name, value)
	}
	return headers
}

func (c *Client) addOtherSecrets(e *Endpoint) {
	if e.APIKey == "" {
		for _, variable := range e.adapter.SecretVars {
			c.addSecret(variable, e.Env(variable))
		}
	}
	for name, value := range e.Headers {
		if name = strings.ToLower(name); strings.Contains(name, "key") || strings.Contains(name, "auth") || strings.Contains(name, "token") || strings.Contains(name, "secret") {
			c.addSecret("", value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	if address, err := url.Parse(e.BaseURL); err == nil {
		password, _ := address.User.Password()
		c.addSecret("", password)
	}
}

func (s *shared) link(id linkID) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links[id] == nil {
		s.links[id] = &link{}
	}
	return s.links[id]
}

func (e *Endpoint) check() error {
	address, err := url.Parse(e.BaseURL)
	setting := fmt.Sprintf("providers.%s.baseUrl", e.Name)
	if e.Name == e.Type {
		setting = strings.Join(append(slices.Clone(e.adapter.URLVars), setting), " or ")
	}
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return fmt.Errorf("%s has no usable address: set %s to a URL that starts with http:// or https://", e.Name, setting)
	case e.APIKey == "" && e.APIKeyEnv != "":
		return fmt.Errorf("%s has no key: set %s", e.Name, e.APIKeyEnv)
	case e.APIKey == "" && e.needsKey(address):
		return fmt.Errorf("%s has no key: check %s", e.Name, e.credentialsHint())
	case strings.ContainsFunc(e.APIKey, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf("%s: the key holds a line break or another character that no key has: check %s", e.Name, e.credentialsHint())
	}
	return nil
}

// needsKey reports whether the address is a vendor's own, with no other way to sign in.
func (e *Endpoint) needsKey(address *url.URL) bool {
	a := e.adapter
	return !e.Custom && address.Scheme == "https" && len(a.KeyVars) > 0 && len(a.SwitchVars)+len(e.Headers) == 0
}

// credentialsHint names the place where the person would mend the credentials.
func (e *Endpoint) credentialsHint() string {
	switch {
	case e.APIKeyEnv != "":
		return "the key in " + e.APIKeyEnv
	case e.APIKey == "" && len(e.adapter.SwitchVars) > 0:
		return "your cloud credentials, and that they give access to this model"
	case e.APIKey == "" && e.Name == e.Type && len(e.adapter.KeyVars) > 0:
		return "that " + strings.Join(e.adapter.KeyVars, " or ") + " is set"
	}
	return fmt.Sprintf("the setting providers.%s.apiKey or apiKeyEnv", e.Name)
}
