package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
)

// Catalog returns the source of a folder's catalog, as a client would have it (A1).
func (e *Engine) Catalog(cwd string, client Client) *catalog.Source {
	if real, err := workingDir(cwd); err == nil {
		cwd = real
	}
	return e.source(cwd, &client)
}

func (e *Engine) source(cwd string, client *Client) *catalog.Source {
	key := fmt.Sprintf("%s\x00%t%t\x00%s\x00%s", cwd, client.Trust, client.Restricted, client.Agents, client.MCPServers)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sources[key] == nil {
		o := e.options.Catalog
		o.Cwd, o.Trust, o.Agents, o.MCPServers = cwd, client.Trust, client.Agents, client.MCPServers
		o.Restricted = client.Restricted
		e.sources[key] = catalog.NewSource(o)
	}
	return e.sources[key]
}

// Catalog returns the source of the conversation's catalog.
func (c *Conversation) Catalog() *catalog.Source { return c.engine.source(c.cwd, c.client.Load()) }

// Models returns the providers that a catalog's settings connect. From then on git does not get their keys (P5).
func (e *Engine) Models(cat *catalog.Catalog) (*provider.Client, error) {
	s := &cat.Settings
	client, err := e.options.Models.With(provider.Settings{Providers: s.Providers, Models: s.Models, Model: s.Model, Env: s.Env})
	if err == nil {
		e.Worktrees().Withhold(client.KeyVars()...)
	}
	return client, err
}

// connect returns the conversation's providers. If their settings are wrong it
// keeps the last that were right; usable is what refuses to run.
func (c *Conversation) connect(cat *catalog.Catalog) *provider.Client {
	if client, err := c.engine.Models(cat); err == nil {
		c.models.Store(client)
	}
	return c.models.Load()
}

// usable says why nothing may run under these settings: unreadable ones may hold deny rules.
func (c *Conversation) usable(cat *catalog.Catalog) error {
	_, err := c.engine.Models(cat)
	return errors.Join(cat.Err(), err)
}

// environ is the environment of commands, hooks and MCP servers (P5).
func (c *Conversation) environ(cat *catalog.Catalog) []string {
	keys := slices.DeleteFunc(slices.Clone(c.connect(cat).KeyVars()), func(name string) bool { return slices.Contains(cat.Settings.PassEnv, name) })
	return environ.Without(cat.Settings.Environ(c.engine.options.Env), keys...)
}

func (e *Engine) getenv(cat *catalog.Catalog, name string) string {
	if value, ok := cat.Settings.Env[name]; ok {
		return value
	}
	return environ.Get(e.options.Env, name)
}

func (c *Conversation) limits() delegate.Limits {
	cat := c.Catalog().Latest()
	l := cat.Settings.Limits
	return delegate.Limits{
		Lanes: l.Lanes, Creations: l.Creations, Depth: l.Depth, Wakes: l.SelfWakes, Wait: l.Wait, Spend: l.Spend,
		MidRun: c.engine.getenv(cat, "BROOD_MID_RUN_INTERJECT") != "0",
	}
}

// withDefaults fills a new conversation's empty settings from its agent and the settings files.
func (c *Conversation) withDefaults(cat *catalog.Catalog, s Settings) Settings {
	files := &cat.Settings
	s.Agent = cmp.Or(s.Agent, files.Agent)
	if agent := cat.Agent(s.Agent); agent != nil && !agent.General() {
		choice := files.Agents[agent.RuleName()]
		if model, ok := c.connect(cat).Offered(cmp.Or(choice.Model, agent.Model)); ok {
			s.Model = cmp.Or(s.Model, model.Ref())
		}
		s.Effort = cmp.Or(s.Effort, choice.Effort)
	}
	s.Effort = cmp.Or(s.Effort, files.Effort)
	s.Mode = cmp.Or(s.Mode, files.Permissions.DefaultMode, "default")
	return s
}

// defaultEffort is how a client asks for the model's own.
const defaultEffort = "default"

func noSuchAgent(name string) error {
	return fmt.Errorf("no agent is named %q; `brood agents` lists them, and the files that were skipped", prompt.Line(name, maxTitle))
}

// check validates the settings that are not empty, and returns their canonical
// forms. With needModel, an empty model becomes the default one.
func (c *Conversation) check(cat *catalog.Catalog, s Settings, needModel bool) (Settings, error) {
	if s.Agent != "" {
		agent := cat.Agent(s.Agent)
		if agent == nil {
			return s, noSuchAgent(s.Agent)
		}
		s.Agent = agent.Name
	}
	if s.Mode != "" {
		mode, err := permission.ParseMode(s.Mode)
		if err != nil {
			return s, err
		}
		if mode == permission.Bypass && cat.Settings.Permissions.DisableBypass {
			return s, errors.New("bypassPermissions is turned off by the setting disableBypassPermissionsMode")
		}
		s.Mode = string(mode)
	}
	if s.Effort = strings.ToLower(s.Effort); s.Effort == defaultEffort {
		s.Effort = ""
	} else if s.Effort != "" && !slices.Contains(models.Levels(), s.Effort) {
		return s, fmt.Errorf("%q is not an effort: use one of %s", s.Effort, strings.Join(models.Levels(), ", "))
	}
	if s.Model != "" || needModel {
		// With no provider yet, the name stands until the first message resolves it.
		if model, err := c.connect(cat).Resolve(s.Model); err == nil {
			s.Model = model.Ref()
		} else if s.Model != "" && !errors.Is(err, provider.ErrNoProvider) {
			return s, err
		}
	}
	return s, nil
}

// Configure changes the settings that are not empty; the effort "default" resets
// that. They hold from each session's next step. The first turn fixes the agent.
func (c *Conversation) Configure(wanted Settings) error {
	if err := c.own(); err != nil {
		return err
	}
	s, err := c.check(c.Catalog().Current(), wanted, false)
	if err != nil {
		return InvalidError{err}
	}
	return c.edit(func(ch *change) error {
		root, now := ch.root(), &ch.settings
		if s.Agent != "" && s.Agent != cmp.Or(now.Agent, catalog.GeneralPurpose) && (root.Prefix != "" || root.run != nil) {
			return errors.New("a conversation keeps the agent that it began with; start a new one to use " + s.Agent)
		}
		now.Agent, now.Model, now.Mode = cmp.Or(s.Agent, now.Agent), cmp.Or(s.Model, now.Model), cmp.Or(s.Mode, now.Mode)
		if wanted.Effort != "" {
			now.Effort = s.Effort
		}
		ch.touch(root)
		return nil
	})
}

// maxTitle bounds a title, or any other text that must stay one short line.
const maxTitle = 120

// SetTitle renames the conversation.
func (c *Conversation) SetTitle(title string) error {
	if title = prompt.Line(c.models.Load().Redact(title), maxTitle); title == "" {
		return InvalidError{errors.New("a title must not be empty")}
	}
	if err := c.own(); err != nil {
		return err
	}
	return c.edit(func(ch *change) error {
		ch.header.Title = title
		ch.touch(ch.root())
		return nil
	})
}
