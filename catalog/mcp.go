package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/environ"
)

// An MCPServer says how to reach a server. Its variables are expanded, so it may hold secrets.
type MCPServer struct {
	// Name stands in tool names as mcp__<Name>__<tool>. A plugin's is plugin_<plugin>_<server>.
	Name string
	// Type is stdio, http or sse.
	Type          string
	Command       string
	Args          []string
	Env           map[string]string
	URL           string
	Headers       map[string]string
	HeadersHelper string
	Origin        Origin
}

// CheckClient says what is wrong with the agents and servers that a client passes, so that it can be refused.
func CheckClient(agents, mcpServers json.RawMessage) error {
	l := newLoader(Options{Agents: agents, MCPServers: mcpServers})
	l.clientServers()
	l.clientAgents(func(*Agent) {})
	return l.failures()
}

func (l *loader) failures() error {
	var errs []error
	for _, d := range l.c.Diagnostics {
		if d.Severity == Error {
			errs = append(errs, errors.New(d.Message))
		}
	}
	return errors.Join(errs...)
}

func (l *loader) clientDocument(what string, raw json.RawMessage) *document {
	origin := Origin{Scope: Client}
	if string(raw) == "null" {
		raw = nil
	}
	doc, err := parseDocument(string(raw), origin)
	if err != nil {
		l.report(Error, origin, "the client's %s: %v", what, err)
		return embed(nil, origin)
	}
	return doc
}

func (l *loader) clientServers() []MCPServer {
	doc := l.clientDocument("MCP servers", l.MCPServers)
	return l.servers(place{}, doc, unwrap(doc.root, "mcpServers"))
}

// unwrap returns v's member key, or v where that wrapper was left out.
func unwrap(v gjson.Result, key string) gjson.Result {
	if inner := v.Get(key); inner.Exists() {
		return inner
	}
	return v
}

// loadMCPServers takes each name from the strongest source that has it.
func (l *loader) loadMCPServers(plugins []place) {
	off := stringList(l.stateProject.Get("disabledMcpServers"))
	add := func(servers []MCPServer, disabled []string) {
		for _, s := range servers {
			i := slices.IndexFunc(l.c.MCPServers, func(other MCPServer) bool { return other.Name == s.Name })
			switch {
			case slices.ContainsFunc(disabled, func(name string) bool { return serverName(name) == s.Name }):
				l.report(Info, s.Origin, "MCP server %s is disabled in your settings", s.Name)
			case i >= 0:
				l.report(Info, s.Origin, "MCP server %s is shadowed by %s", s.Name, l.c.MCPServers[i].Origin)
			default:
				l.c.MCPServers = append(l.c.MCPServers, s)
			}
		}
	}
	if path := under(l.ManagedDir, "managed-mcp.json"); path != "" && l.seen.exists(path) {
		l.switches.servers.exclusive = path
		doc := l.optionalDocument(Managed, path, maxFileSize)
		add(l.servers(place{}, doc, doc.root.Get("mcpServers")), nil)
	}
	add(l.clientServers(), nil)
	add(l.servers(place{}, l.state, l.stateProject.Get("mcpServers")), off)
	rejected := slices.Concat(off, l.switches.disabledServers, stringList(l.stateProject.Get("disabledMcpjsonServers")))
	for _, folder := range l.folders {
		doc := l.optionalDocument(Project, filepath.Join(folder, ".mcp.json"), maxFileSize)
		add(l.servers(l.projectPlace(folder), doc, unwrap(doc.root, "mcpServers")), rejected)
	}
	add(l.servers(place{}, l.state, l.state.root.Get("mcpServers")), off)
	for _, p := range plugins {
		l.eachPluginSection(p, "mcpServers", ".mcp.json", func(doc *document, section gjson.Result) {
			add(l.servers(p, doc, section), off)
		})
	}
}

func (l *loader) servers(p place, doc *document, section gjson.Result) []MCPServer {
	var servers []MCPServer
	for name, v := range members(section) {
		if p.plugin != nil {
			name = "plugin_" + p.plugin.name + "_" + name
		}
		if p.untrusted {
			l.withhold(doc.at(v), "the MCP server "+name+": "+serverOutline(v))
			continue
		}
		s := l.server(p, doc.at(v), name, v)
		if err := s.settleType(); err != nil {
			l.report(Error, s.Origin, "MCP server %s is skipped: %v", name, err)
			continue
		}
		if why := l.switches.servers.refusal(&s); why != "" {
			l.report(Warning, s.Origin, "MCP server %s is not used: %s", name, why)
			continue
		}
		servers = append(servers, s)
	}
	return servers
}

// serverOutline says what a server would run or contact, with its variables as they are written.
func serverOutline(v gjson.Result) string {
	address, _, _ := strings.Cut(v.Get("url").Str, "?")
	return clip(strings.Join(slices.Concat([]string{address, v.Get("command").Str}, stringList(v.Get("args"))), " "), 200)
}

// serverName keeps the characters that providers accept in a tool's name.
func serverName(name string) string {
	safe := []byte(name)
	for i, b := range safe {
		if !isKeyByte(b) {
			safe[i] = '_'
		}
	}
	return string(safe)
}

func (l *loader) server(p place, at Origin, name string, v gjson.Result) MCPServer {
	expand := func(text string) string { return l.expandVariables(p, at, text) }
	s := MCPServer{
		Name: serverName(name), Type: v.Get("type").Str, Origin: at,
		Command: expand(v.Get("command").Str), Args: stringList(v.Get("args")), Env: map[string]string{},
		URL: expand(v.Get("url").Str), Headers: map[string]string{}, HeadersHelper: p.plugin.expand(v.Get("headersHelper").Str),
	}
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for _, entry := range p.plugin.env() {
		key, value, _ := strings.Cut(entry, "=")
		s.Env[key] = value
	}
	for key, value := range members(v.Get("env")) {
		s.Env[key] = expand(value.String())
	}
	for key, value := range members(v.Get("headers")) {
		s.Headers[key] = expand(value.String())
	}
	return s
}

func (s *MCPServer) settleType() error {
	written := s.Type
	if written == "" && s.Command == "" && s.URL != "" || oneOf(written, "streamable-http") != "" {
		written = "http"
	}
	switch s.Type = oneOf(cmp.Or(written, "stdio"), "stdio", "http", "sse"); {
	case s.Type == "":
		return fmt.Errorf("its type is %s, and Brood speaks stdio, http and sse", written)
	case s.Type == "stdio" && s.Command == "":
		return errors.New("it needs a command, or a url")
	case s.Type != "stdio" && s.URL == "":
		return errors.New("it needs a url")
	}
	return nil
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
})

// expandVariables fills in ${VAR} and ${VAR:-fallback}.
func (l *loader) expandVariables(p place, at Origin, text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	env := slices.Concat(l.c.Settings.Environ(l.Env), p.plugin.env(), []string{"CLAUDE_PROJECT_DIR=" + l.c.Root})
	return variablePattern().ReplaceAllStringFunc(text, func(match string) string {
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		value, set := environ.Lookup(env, name)
		if !set && !hasFallback {
			l.report(Warning, at, "%s is not set, so %s stays as it is written", name, match)
			return match
		}
		return cmp.Or(value, fallback)
	})
}
