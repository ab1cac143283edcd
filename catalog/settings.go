package catalog

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Settings are Claude Code's layers and Brood's own, merged: scalars override, lists combine.
type Settings struct {
	// Model, Effort and Agent are defaults for a new conversation, or empty.
	Model, Effort, Agent string
	Permissions          Permissions
	// Agents holds the person's choices for each agent (A13), by Agent.RuleName.
	Agents   map[string]AgentSettings
	Limits   Limits
	Worktree WorktreeSettings
	// Env is added to the environment; see Environ.
	Env map[string]string
	// PassEnv names provider key variables that commands, hooks and MCP servers get all the same (P5).
	PassEnv []string
	// Providers and Models are JSON objects, merged by their keys, or nil.
	Providers, Models json.RawMessage
}

// Environ returns base with Env applied.
func (s *Settings) Environ(base []string) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := s.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// A Rule is a permission rule as it was written.
type Rule struct {
	Text string
	// Base is the folder that a path with one leading slash starts from.
	Base   string
	Origin Origin
}

// Rules are the three lists of permission rules.
type Rules struct{ Allow, Ask, Deny []Rule }

// Permissions is the "permissions" section.
type Permissions struct {
	Rules
	// DefaultMode is default, acceptEdits, plan, dontAsk or bypassPermissions, or empty.
	DefaultMode string
	// AdditionalDirectories are absolute.
	AdditionalDirectories                                []string
	DisableBypass, BlockReadsOutside, BlockWritesOutside bool
}

// AgentSettings are the person's choices for one agent (A13).
type AgentSettings struct {
	Model, Effort string
	Rules
	// NoDelegation means that no task goes to this agent (A9).
	NoDelegation bool
}

// Limits are L1 to L6, with their defaults filled in.
type Limits struct {
	Lanes, Creations, Depth, SelfWakes int
	Wait                               time.Duration
	// Spend is in US dollars; 0 is off.
	Spend float64
}

// WorktreeSettings are for W4 and W7.
type WorktreeSettings struct {
	Limit              int
	SymlinkDirectories []string
	// Setup is a shell command that runs in each new worktree.
	Setup string
}

// switches are the settings that the loader itself acts on.
type switches struct {
	plugins                            map[string]bool
	disabledServers                    []string
	noHooks, noManagedHooks            bool
	managedHooksOnly, managedRulesOnly bool
	noSkillShell                       bool
	servers                            serverPolicy
	// shippedAgent is where the repository chose Settings.Agent, if it did.
	shippedAgent *Origin
}

func defaultSettings() Settings {
	return Settings{
		Agents:   map[string]AgentSettings{},
		Env:      map[string]string{},
		Limits:   Limits{Lanes: 10, Creations: 24, Depth: 1, SelfWakes: 12, Wait: 10 * time.Minute},
		Worktree: WorktreeSettings{Limit: 32},
	}
}

// loadSettings applies the layers, weakest first.
func (l *loader) loadSettings() {
	l.c.Settings = defaultSettings()
	l.switches.plugins = map[string]bool{}
	own := l.settingsDocument(Brood, l.c.SettingsPath(ThisProject))
	l.decideTrust(own)

	l.applyLayer(l.settingsDocument(User, under(l.configDir(), "settings.json")), l.configDir())
	l.applyLayer(l.settingsDocument(Brood, l.c.SettingsPath(Everywhere)), l.c.Root)
	for _, p := range slices.Backward(l.projectPlaces()) {
		l.applyLayer(l.settingsDocument(Project, filepath.Join(p.dir, "settings.json")), filepath.Dir(p.dir))
	}
	local := l.folders
	if l.c.project != l.c.Root { // The file is not committed, so a linked worktree has no copy of its own.
		local = append(slices.Clip(local), l.c.project)
	}
	for _, folder := range slices.Backward(local) {
		l.applyLayer(l.settingsDocument(Local, filepath.Join(folder, ".claude", "settings.local.json")), folder)
	}
	l.applyLayer(own, l.c.Root)
	l.applyLayer(l.settingsDocument(Managed, under(l.ManagedDir, "managed-settings.json")), l.c.Root)
	dropIns := under(l.ManagedDir, "managed-settings.d")
	for _, entry := range l.entries(place{}, dropIns) {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			l.applyLayer(l.settingsDocument(Managed, filepath.Join(dropIns, name)), l.c.Root)
		}
	}
	if l.switches.managedRulesOnly {
		l.keepManagedGrants()
	}
}

func (l *loader) settingsDocument(scope Scope, path string) *document {
	d, err := l.document(scope, path, maxFileSize)
	if err != nil {
		l.broken(Origin{Path: path, Line: lineOf(err)}, err.Error())
	}
	return d
}

func (l *loader) broken(at Origin, message string) {
	l.c.Broken = append(l.c.Broken, l.report(Error, at, "%s", message))
}

// decideTrust takes the answer that the person gave Brood, else the one that they gave Claude Code.
func (l *loader) decideTrust(own *document) {
	path := under(l.Home, ".claude.json")
	if l.ConfigDir != "" {
		path = filepath.Join(l.ConfigDir, ".claude.json")
	}
	l.state = l.optionalDocument(User, path, maxStateSize)
	for folder, entry := range members(l.state.root.Get("projects")) {
		if filepath.Clean(folder) == l.c.project {
			l.stateProject = entry
		}
	}
	answer := l.stateProject.Get("hasTrustDialogAccepted")
	if own != nil && own.root.Get("trusted").Exists() {
		answer = own.root.Get("trusted")
	}
	l.c.Trusted = !l.Restricted && (l.Trust || answer.Type == gjson.True)
}

// withholdDefaultAgent keeps an untrusted folder from choosing, among the person's agents, one that runs or grants (P3).
func (l *loader) withholdDefaultAgent() {
	a, at := l.c.Agent(l.c.Settings.Agent), l.switches.shippedAgent
	if a != nil && at != nil && !l.c.Trusted && (a.PermissionMode == "acceptEdits" || len(a.Hooks)+len(a.MCPServers) > 0) {
		l.withhold(*at, "agent: "+a.Name)
		l.c.Settings.Agent = ""
	}
}

func (l *loader) keepManagedGrants() {
	unmanaged := func(r Rule) bool {
		if r.Origin.Scope != Managed {
			l.report(Warning, r.Origin, "%s is ignored: managed settings set allowManagedPermissionRulesOnly", r.Text)
		}
		return r.Origin.Scope != Managed
	}
	s := &l.c.Settings
	s.Permissions.Allow = slices.DeleteFunc(s.Permissions.Allow, unmanaged)
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		agent := s.Agents[name]
		agent.Allow = slices.DeleteFunc(agent.Allow, unmanaged)
		s.Agents[name] = agent
	}
}
