// Package catalog reads agents, skills, instructions and settings from disk, in Claude Code's formats.
//
// A Catalog is an immutable reading of those files, with folder trust (P3) already applied: whatever it holds
// may be run or granted. A Source keeps one up to date and writes Brood's own settings.
package catalog

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// Options say where to look. An empty location is not read.
type Options struct {
	// Cwd is the conversation's working directory.
	Cwd string
	// Home is the person's home folder.
	Home string
	// ConfigDir is CLAUDE_CONFIG_DIR. It defaults to that variable in Env, then to .claude in Home.
	ConfigDir string
	// ManagedDir holds an administrator's files; see ManagedDir.
	ManagedDir string
	// SettingsDir holds Brood's own settings.
	SettingsDir string
	// Env is the environment, as os.Environ gives it.
	Env []string
	// Trust trusts the folder without recording it.
	Trust bool
	// Restricted distrusts the folder, whatever Trust or a recorded answer says.
	Restricted bool
	// Agents is the JSON of --agents, and MCPServers an "mcpServers" object. CheckClient validates both.
	Agents, MCPServers json.RawMessage
	// CheckRule, if set, says why a rule cannot be used in its list: allow, ask or deny.
	CheckRule func(rule, list string) error
}

// ManagedDir is where Claude Code keeps managed files on this platform.
func ManagedDir() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	}
	return "/etc/claude-code"
}

// A Scope says whose a definition is.
type Scope string

// The scopes. Local is .claude/settings.local.json; Brood is Brood's own settings.
const (
	Managed Scope = "managed"
	Client  Scope = "client"
	Project Scope = "project"
	Local   Scope = "local"
	User    Scope = "user"
	Brood   Scope = "brood"
	Plugin  Scope = "plugin"
	BuiltIn Scope = "built-in"
)

// An Origin is where something was defined. Line counts from 1.
type Origin struct {
	Scope Scope
	Path  string
	Line  int
}

func (o Origin) String() string {
	if o.Path == "" {
		return string(o.Scope)
	}
	return fmt.Sprintf("%s:%d", o.Path, o.Line)
}

// A Severity ranks a Diagnostic.
type Severity string

// An Error lost something, a Warning changed or ignored something, and Info needs no action.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// A Diagnostic tells the person about a skip, a shadowing or a repair (A3).
type Diagnostic struct {
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Severity Severity `json:"severity"`
}

func (d Diagnostic) String() string {
	if d.Path == "" {
		return d.Message
	}
	return fmt.Sprintf("%s:%d: %s", d.Path, d.Line, d.Message)
}

// A Catalog is one reading of the files. Nothing reachable from it may be changed.
type Catalog struct {
	// Cwd is the working directory and Root the repository's root, or Cwd outside one. Links are resolved.
	Cwd, Root string
	// Trusted says whether the person trusts Root. If not, Withheld lists what trusting it would add.
	Trusted  bool
	Withheld []Diagnostic
	// Agents and Skills are sorted by name, with shadowed ones left out.
	Agents []*Agent
	Skills []*Skill
	// Instructions are the files that load at the start of a session, in order.
	Instructions []Instruction
	Settings     Settings
	Hooks        []Hook
	MCPServers   []MCPServer
	// Diagnostics also tell of all that is in Withheld, Alerts and Broken.
	Diagnostics []Diagnostic
	// Alerts are slips in settings that could leave a rule or a limit off. The person is told of them unasked.
	Alerts []Diagnostic
	// Broken lists settings that could not be read. Their deny rules are unknown, so nothing may run: see Err.
	Broken []Diagnostic

	options Options
	// project keys trust and per-project settings: Root, or a linked worktree's main checkout.
	project     string
	pathRules   []pathRule
	useAgentsMD bool
	// excludes are globs for instruction files to leave out.
	excludes []string
}

// Err is not nil while a settings file cannot be read. The engine must then refuse to run.
func (c *Catalog) Err() error {
	if len(c.Broken) == 0 {
		return nil
	}
	return &SettingsError{c.Broken}
}

// A SettingsError lists the settings files that could not be read.
type SettingsError struct{ Files []Diagnostic }

func (e *SettingsError) Error() string {
	var b strings.Builder
	b.WriteString("nothing runs until these settings are mended, since they may hold deny rules:")
	for _, d := range e.Files {
		b.WriteString("\n" + d.String())
	}
	return b.String()
}

// Load reads everything once. It never fails: what goes wrong is a diagnostic.
func Load(o Options) *Catalog {
	c, _ := load(o)
	return c
}

func load(o Options) (*Catalog, *witness) {
	l := newLoader(o)
	l.findRoot()
	l.loadSettings()
	plugins := l.findPlugins()
	l.loadMCPServers(plugins)
	l.loadPluginHooks(plugins)
	l.loadSkills(plugins)
	l.loadAgents(plugins)
	l.withholdDefaultAgent()
	l.loadInstructions()
	l.c.Hooks = l.permittedHooks(l.c.Hooks)
	return l.c, l.seen
}

// under joins a path to dir, keeping an unset location unset.
func under(dir string, elem ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// canonical resolves the links in as much of path as exists.
func canonical(path string) string {
	if path == "" {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(canonical(parent), filepath.Base(path))
}
