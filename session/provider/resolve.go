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
	return m, fmt.Errorf("no connected provider (%s) offers the model %q: `brood models` lists what they offer, and `brood doctor` says how to connect others", strings.Join(names, ", "), name)
}

// Offered returns the model that an agent file or a call means, if a connected
// provider offers it (M2). Otherwise, as for "inherit", the caller uses the
// conversation's model. For an unknown id it may fetch the providers' lists, once.
func (c *Client) Offered(name string) (models.Model, bool) {
	if name = strings.TrimSpace(name); name == "" || strings.EqualFold(name, "inherit") {
		return models.Model{}, false
	}
	name = c.expand(name)
	m, ok := c.offered(name)
	if !ok && c.fetchMissingLists() {
		m, ok = c.offered(name)
	}
	if e, id := c.split(name); !ok && e != nil && !models.IsFamily(id) && c.listed(e) == nil {
		// With no list to check it against, "provider/id" is taken at its word.
		m, ok = c.describe(e, models.Model{ID: id}), true
	}
	return m, ok && c.endpoint(m.Provider).Problem == nil
}

// Aliases maps each alias that means a model now to that model's Ref, without asking any provider.
func (c *Client) Aliases() map[string]string {
	refs := map[string]string{}
	for _, alias := range slices.AppendSeq(models.Families(), maps.Keys(c.overrides.Aliases)) {
		if m, ok := c.find(c.expand(alias)); ok && alias != defaultAlias {
			refs[alias] = m.Ref()
		}
	}
	return refs
}

// stored returns the model that a session runs on. No alias or guess applies,
// so a history never goes to a provider that nobody chose for it.
func (c *Client) stored(ref string) (models.Model, error) {
	if e, id := c.split(ref); e != nil {
		return c.describe(e, models.Model{ID: id}), e.Problem
	}
	if name, _, qualified := strings.Cut(ref, "/"); qualified && len(c.endpoints) > 0 {
		return models.Model{}, fmt.Errorf("the model is %s, but %s is not connected: connect it (`brood doctor` says how), or choose another model", ref, name)
	}
	return c.Resolve(ref)
}

// split takes "provider/id" apart, if that provider is connected.
func (c *Client) split(name string) (e *Endpoint, id string) {
	if provider, id, _ := strings.Cut(name, "/"); id != "" {
		return c.endpoint(provider), id
	}
	return nil, ""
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

const defaultAlias = "default"

// expand applies the person's aliases, each at most once. It returns the empty
// name for a default that they have not set.
func (c *Client) expand(name string) string {
	var used []string
	for {
		// Claude Code's suffix asks for the long window, which Brood always uses.
		name = strings.TrimSuffix(strings.TrimSpace(name), "[1m]")
		next := c.overrides.Aliases[name]
		switch lower := strings.ToLower(name); {
		case name == "" || lower == defaultAlias:
			name, next = "", cmp.Or(c.env["BROOD_MODEL"], c.env["ANTHROPIC_MODEL"], c.model, c.overrides.Aliases[defaultAlias])
		case lower == "opusplan":
			// Claude Code changes models with the mode, which would throw the cache away.
			next = cmp.Or(next, "sonnet")
		case models.IsFamily(lower):
			name, next = lower, cmp.Or(c.overrides.Aliases[lower], c.env["ANTHROPIC_DEFAULT_"+strings.ToUpper(name)+"_MODEL"])
		}
		if next == "" || slices.Contains(used, name) {
			return name
		}
		used, name = append(used, name), next
	}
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

// find is offered, except that "provider/id" is taken at its word.
func (c *Client) find(name string) (models.Model, bool) {
	if e, id := c.split(name); e != nil && !models.IsFamily(id) {
		return c.describe(e, models.Model{ID: id}), true
	}
	return c.offered(name)
}

// offered looks a family or an id up among what is offered.
func (c *Client) offered(name string) (models.Model, bool) {
	endpoints := c.endpoints
	if e, id := c.split(name); e != nil {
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
	if !ok {
		m, ok = c.respelled(offers, name)
	}
	if !ok {
		return m, false
	}
	return c.describe(c.endpoint(m.Provider), m), true
}

// respelled finds a model that its host writes in another way.
func (c *Client) respelled(offers []models.Model, name string) (models.Model, bool) {
	// What stands before a slash may be a provider that is not connected, so it must match too.
	canonical, owner := models.Canonical(name), name[:strings.LastIndexByte(name, '/')+1]
	at := slices.IndexFunc(offers, func(m models.Model) bool {
		return strings.HasPrefix(m.ID, owner) && models.Canonical(m.ID) == canonical
	})
	if at < 0 {
		return models.Model{}, false
	}
	m := offers[at]
	// A dated or regional id that is written as this host writes them is kept.
	dated := strings.HasPrefix(name, m.ID+"-")
	regional := strings.Contains(m.ID, "anthropic.") && strings.Contains(name, "anthropic.")
	if hostID := c.endpoint(m.Provider).adapter.HostID; hostID == nil && dated || hostID != nil && regional {
		m.ID = name
	}
	return m, true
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
