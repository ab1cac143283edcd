package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/catalog/models"
)

// defaultWindow is assumed of a model that nobody describes.
const defaultWindow = 128_000

// ErrNoProvider means that no provider is connected.
var ErrNoProvider = errors.New("no model provider is connected: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, " +
	"or OPENAI_BASE_URL for a local server; `brood doctor` lists the other ways")

// Resolve returns the model that the person means by an alias, an id or
// "provider/id"; the empty name means the default. An id that no list has goes
// to the likeliest provider, so a model newer than Brood works (V4). It asks a
// provider for its list only when there is no other way to tell.
func (c *Client) Resolve(name string) (models.Model, error) {
	if len(c.endpoints) == 0 {
		return models.Model{}, ErrNoProvider
	}
	name = c.expand(name)
	m, ok := c.choose(name)
	if !ok && c.fetchMissingLists() {
		m, ok = c.choose(name)
	}
	if ok {
		return m, c.endpoint(m.Provider).Problem
	}
	var names []string
	for _, e := range c.endpoints {
		if names = append(names, e.Name); e.Problem != nil {
			return m, e.Problem
		}
	}
	if name == "" {
		return m, fmt.Errorf("%s lists no models: check that it is running, or name one with --model %s/ID", names[0], names[0])
	}
	return m, fmt.Errorf("no connected provider (%s) offers the model %q: `brood models` lists what they offer, and PROVIDER/ID names any other", strings.Join(names, ", "), name)
}

// Offered returns the model that an agent file or a call means, if a connected
// provider offers it (M2). Otherwise, as for "inherit", the caller uses the
// conversation's model. For an unknown id it may fetch the providers' lists, once.
func (c *Client) Offered(name string) (models.Model, bool) {
	if name = strings.TrimSpace(name); name == "" || strings.EqualFold(name, "inherit") {
		return models.Model{}, false
	}
	name = c.expand(name)
	m, ok := c.find(name)
	if !ok && c.fetchMissingLists() {
		m, ok = c.find(name)
	}
	return m, ok && c.endpoint(m.Provider).Problem == nil
}

// Models lists what the connected providers are known to offer, without asking them.
func (c *Client) Models() []models.Model {
	var all []models.Model
	for _, e := range c.endpoints {
		for _, m := range c.offers(e) {
			all = append(all, c.describe(e, m))
		}
	}
	return all
}

// expand applies the person's aliases. It returns the empty name for the default.
func (c *Client) expand(name string) string {
	// Claude Code's suffix asks for the long window, which Brood always uses.
	name = strings.TrimSuffix(strings.TrimSpace(name), "[1m]")
	if name == "" || name == "default" {
		name = cmp.Or(c.overrides.Aliases["default"], c.env["BROOD_MODEL"], c.env["ANTHROPIC_MODEL"])
	}
	if lower := strings.ToLower(name); models.IsFamily(lower) {
		return cmp.Or(c.overrides.Aliases[lower], c.env["ANTHROPIC_DEFAULT_"+strings.ToUpper(name)+"_MODEL"], lower)
	}
	return cmp.Or(c.overrides.Aliases[name], name)
}

// choose is find, with the default and a guess added.
func (c *Client) choose(name string) (models.Model, bool) {
	if name == "" {
		return c.defaultModel()
	}
	if m, ok := c.find(name); ok || models.IsFamily(name) {
		return m, ok
	}
	prefix, _, qualified := strings.Cut(name, "/")
	vendor := models.Vendor(name)
	var open []*Endpoint
	for _, e := range c.endpoints {
		switch {
		case vendor != "" && e.adapter.Vendor == vendor && (!qualified || strings.HasPrefix(name, "arn:")):
			return c.describe(e, models.Model{ID: name}), true
		case e.Custom || e.adapter.Vendor == "":
			open = append(open, e)
		}
	}
	// "gemini/x" with no Gemini connected is a missing key, not a name for another server.
	if len(open) == 1 && (!qualified || open[0].adapter.HostID != nil || !c.isType(prefix)) {
		return c.describe(open[0], models.Model{ID: name}), true
	}
	return models.Model{}, false
}

func (c *Client) isType(name string) bool {
	return slices.ContainsFunc(c.shared.options.Adapters, func(a *Adapter) bool { return a.Name == name })
}

func (c *Client) defaultModel() (models.Model, bool) {
	for _, e := range c.endpoints {
		if e.Custom && e.adapter.Fallback != nil {
			// Such an address may be any server, so only its list can say what it runs.
			c.fetchLists([]*Endpoint{e})
		}
		offers := c.offers(e)
		if m, ok := models.Newest(offers, "sonnet"); ok {
			return c.describe(e, m), true
		}
		for _, preferred := range models.Table(e.adapter.Vendor) {
			if at := slices.IndexFunc(offers, func(m models.Model) bool { return m.ID == preferred.ID }); at >= 0 {
				return c.describe(e, offers[at]), true
			}
		}
		if len(offers) > 0 {
			return c.describe(e, offers[0]), true
		}
	}
	return models.Model{}, false
}

// find looks a name up among what is offered. "provider/id" is taken at its word.
func (c *Client) find(name string) (models.Model, bool) {
	endpoints := c.endpoints
	if provider, id, ok := strings.Cut(name, "/"); ok && id != "" && c.endpoint(provider) != nil {
		e := c.endpoint(provider)
		if !models.IsFamily(id) {
			return c.describe(e, models.Model{ID: id}), true
		}
		endpoints, name = []*Endpoint{e}, id
	}
	var offers []models.Model
	for _, e := range endpoints {
		offers = append(offers, c.offers(e)...)
	}
	m, ok := models.Newest(offers, name)
	if at := slices.IndexFunc(offers, func(m models.Model) bool { return m.ID == name || m.ID == name+":latest" }); !ok && at >= 0 {
		m, ok = offers[at], true
	}
	if canonical := models.Canonical(name); !ok {
		if at := slices.IndexFunc(offers, func(m models.Model) bool { return models.Canonical(m.ID) == canonical }); at >= 0 {
			m, ok = offers[at], true
			// A dated or regional id that is written as this host writes them is kept.
			if hostID := c.endpoint(m.Provider).adapter.HostID; hostID == nil && strings.HasPrefix(name, m.ID+"-") || hostID != nil && strings.Contains(m.ID, "anthropic.") && strings.Contains(name, "anthropic.") {
				m.ID = name
			}
		}
	}
	if !ok {
		return m, false
	}
	return c.describe(c.endpoint(m.Provider), m), true
}

// offers lists a provider's models: its own list if that is known, else the
// table's, and those that the person added. They are not yet described.
func (c *Client) offers(e *Endpoint) []models.Model {
	offers := slices.Clone(c.listed(e))
	if offers == nil {
		for _, m := range models.Table(e.adapter.Vendor) {
			id := m.ID
			if e.adapter.HostID != nil {
				id = e.adapter.HostID(e, id)
			}
			if id != "" {
				offers = append(offers, models.Model{ID: id, Family: m.Family})
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.overrides.Models)) {
		id, ok := strings.CutPrefix(key, e.Name+"/")
		if ok && !slices.ContainsFunc(offers, func(m models.Model) bool { return m.ID == id }) {
			offers = append(offers, models.Model{ID: id, Family: models.Family(id)})
		}
	}
	for i := range offers {
		offers[i].Provider = e.Name
		if len(c.overrides.Models) > 0 {
			offers[i] = c.overrides.Apply(offers[i])
		}
	}
	return offers
}

// describe completes a model from, strongest first, the person's overrides, the provider's list and the table.
func (c *Client) describe(e *Endpoint, m models.Model) models.Model {
	m.Provider = e.Name
	listed := c.listed(e)
	if at := slices.IndexFunc(listed, func(l models.Model) bool { return l.ID == m.ID }); at >= 0 {
		m = m.Or(listed[at])
	}
	known, _ := models.Describe(m.ID)
	if e.adapter.Unpriced {
		known.Price = nil
	}
	if e.adapter.MaxWindow > 0 {
		known.Window = min(known.Window, e.adapter.MaxWindow)
	}
	return c.overrides.Apply(m.Or(known).Or(models.Model{Name: m.ID, Window: defaultWindow}))
}

// fetchMissingLists fetches the lists that are missing or old, and reports whether any may have changed.
func (c *Client) fetchMissingLists() bool { return c.fetchLists(c.endpoints) }

func (c *Client) fetchLists(endpoints []*Endpoint) bool {
	ctx, cancel := context.WithTimeout(c.shared.background, 2*time.Second)
	defer cancel()
	return slices.Contains(c.refreshAll(ctx, endpoints, false), nil)
}
