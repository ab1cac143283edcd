package rpc

import (
	"context"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// maxWatched bounds the folders whose catalogs are watched.
const maxWatched = 32

func (s *server) catalogMethods() map[string]handler {
	return map[string]handler{
		"_brood/agents/list":      handle(s.listAgents),
		"_brood/agents/configure": inOrder(s.configureAgent),
		"_brood/models":           handle(s.listModels),
		"_brood/trust":            inOrder(s.trust),
	}
}

func (s *server) catalogOf(p protocol.FolderParams) (*catalog.Source, error) {
	cwd, err := s.folder(p.Cwd)
	if err != nil {
		return nil, err
	}
	return s.Engine.Catalog(cwd, session.Client{Trust: p.Trust}), nil
}

func (s *server) listAgents(_ context.Context, p protocol.FolderParams) (*protocol.AgentsResult, error) {
	source, err := s.catalogOf(p)
	if err != nil {
		return nil, err
	}
	listed := source.Current()
	s.mu.Lock()
	if s.client.Load().brood && !s.watched[p] && len(s.watched) < maxWatched {
		s.watched[p] = true
		go s.watch(source, listed, p)
	}
	s.mu.Unlock()
	return agentsOf(listed), nil
}

func (s *server) watch(source *catalog.Source, listed *catalog.Catalog, p protocol.FolderParams) {
	err := source.Watch(s.life, func(c *catalog.Catalog) {
		if c != listed {
			s.notify("_brood/agents/changed", p)
			for _, f := range s.following() {
				f.catalogChanged()
			}
		}
	})
	if err != nil {
		s.Log.Warn("catalog not watched", "error", err)
	}
}

func agentsOf(c *catalog.Catalog) *protocol.AgentsResult {
	result := &protocol.AgentsResult{Agents: []protocol.Agent{}, Diagnostics: []protocol.Diagnostic{}}
	for _, a := range c.Agents {
		result.Agents = append(result.Agents, protocol.Agent{
			Name: a.Name, Description: a.Description, Tools: a.Tools, Model: a.Model, Source: string(a.Origin.Scope), Path: a.Origin.Path,
			Settings: agentSettings(c, a),
		})
	}
	for _, d := range c.Diagnostics {
		result.Diagnostics = append(result.Diagnostics, protocol.Diagnostic{Path: d.Path, Line: d.Line, Message: d.Message, Severity: string(d.Severity)})
	}
	return result
}

// agentSettings has only the rules of the file that configure writes. A client sends them
// back, which would otherwise copy one project's grants to every project.
func agentSettings(c *catalog.Catalog, a *catalog.Agent) protocol.AgentSettings {
	own := func(rules []catalog.Rule) (texts []string) {
		for _, r := range rules {
			if r.Origin.Path == c.SettingsPath(catalog.Everywhere) {
				texts = append(texts, r.Text)
			}
		}
		return texts
	}
	chosen := c.Settings.Agents[a.RuleName()]
	return protocol.AgentSettings{
		Model: chosen.Model, Effort: chosen.Effort, Disabled: chosen.NoDelegation, Allow: own(chosen.Allow), Ask: own(chosen.Ask), Deny: own(chosen.Deny),
	}
}

// ifChanged leaves alone a value that may have come from a project's settings.
func ifChanged[T comparable](was, now T) *T {
	if was == now {
		return nil
	}
	return &now
}

func (s *server) configureAgent(_ *request, p protocol.ConfigureAgentParams) (*protocol.AgentsResult, error) {
	source, err := s.catalogOf(p.FolderParams)
	if err != nil {
		return nil, err
	}
	agent := source.Current().Agent(p.Name)
	if p.Name == "" || agent == nil {
		return nil, invalid("the catalog has no agent %.100q", p.Name)
	}
	was, c := agentSettings(source.Current(), agent), p.Settings
	err = source.SetAgent(catalog.Everywhere, agent.Name, catalog.AgentChange{
		Model: ifChanged(was.Model, c.Model), Effort: ifChanged(was.Effort, c.Effort), Delegation: ifChanged(!was.Disabled, !c.Disabled),
		Allow: &c.Allow, Ask: &c.Ask, Deny: &c.Deny,
	})
	return agentsOf(source.Current()), err
}

func (s *server) trust(_ *request, p protocol.TrustParams) (*protocol.TrustResult, error) {
	source, err := s.catalogOf(protocol.FolderParams{Cwd: p.Cwd})
	if err != nil {
		return nil, err
	}
	if p.Trusted != nil {
		err = source.SetTrusted(*p.Trusted)
	}
	return &protocol.TrustResult{Trusted: source.Current().Trusted}, err
}
