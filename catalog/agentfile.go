package catalog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// toolSeparators may stand between the names of a tools string.
const toolSeparators = ",; \t\n"

// loadAgents reads the sources of A2, strongest first.
func (l *loader) loadAgents(plugins []place) {
	agents := map[string]*Agent{}
	add := func(a *Agent) {
		winner := agents[a.Name]
		switch {
		case winner == nil:
			agents[a.Name] = a
		case a.Origin.Scope == BuiltIn:
			l.report(Info, winner.Origin, "this agent replaces the built-in %s", a.Name)
		default:
			l.report(Warning, a.Origin, "agent %s is shadowed by %s", a.Name, winner.Origin)
		}
	}
	l.agentFiles(l.managedPlace(), add)
	l.clientAgents(add)
	for _, p := range slices.Concat(l.projectPlaces(), []place{l.userPlace()}, plugins) {
		l.agentFiles(p, add)
	}
	for _, a := range builtIns() {
		add(a)
	}
	l.c.Agents = slices.SortedFunc(maps.Values(agents), func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loader) agentFiles(p place, add func(*Agent)) {
	for _, dir := range l.paths(p, "agents") {
		l.eachMarkdown(p, dir, func(file markdownFile) {
			if a, err := l.agentFile(p, file); err != nil {
				l.skip(file.path, err)
			} else {
				add(a)
			}
		})
	}
}

func (l *loader) agentFile(p place, file markdownFile) (*Agent, error) {
	if file.headerErr != nil {
		return nil, file.headerErr
	}
	if err := strayRestriction(file.header, file.text, file.body); err != nil {
		return nil, err
	}
	a, err := l.definition(p, file.path, file.header).agent(file.body)
	if err == nil && p.plugin != nil {
		a.Name = p.plugin.qualify(file.subfolders, a.Name)
	}
	return a, err
}

func (l *loader) clientAgents(add func(*Agent)) {
	for name, v := range members(l.clientDocument("agents", l.Agents).root) {
		h := header{fields: []field{{"name", 1, textNode(name)}}}
		for key, value := range members(v) {
			var node yaml.Node
			_ = node.Encode(value.Value()) // Every JSON value has a YAML form.
			h.fields = append(h.fields, field{foldKey(key), 1, &node})
		}
		if a, err := l.definition(place{scope: Client}, "", h).agent(h.get("prompt").text()); err != nil {
			l.report(Error, Origin{Scope: Client}, "the client's agent %q is skipped: %v", name, err)
		} else {
			add(a)
		}
	}
}

// A definition is the front matter of an agent or skill that is being read.
type definition struct {
	*loader
	header
	place place
	path  string
}

func (l *loader) definition(p place, path string, h header) *definition {
	return &definition{l, h, p, path}
}

func (d *definition) at(f field) Origin { return Origin{d.place.scope, d.path, max(f.line, 1)} }

func (d *definition) warn(f field, format string, args ...any) {
	d.report(Warning, d.at(f), format, args...)
}

func (d *definition) reportRepairs() {
	for _, r := range d.repairs {
		d.warn(field{line: r.line}, "%s", r.message)
	}
}

func (d *definition) flag(key string, otherwise bool) bool {
	f := d.get(key)
	switch strings.ToLower(f.text()) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	case "":
		return otherwise
	}
	value := otherwise || restricts(key)
	d.warn(f, "%q is read as %t: write true or false", f.text(), value)
	return value
}

// choice returns a field that must be one of a few words, or "".
func (d *definition) choice(key string, choices ...string) string {
	f := d.get(key)
	choice := oneOf(f.text(), choices...)
	if choice == "" && f.text() != "" {
		d.warn(f, "%q is ignored: use %s", f.text(), strings.Join(choices, ", "))
	}
	return choice
}

// list returns names whose loss permits nothing.
func (d *definition) list(key, separators string) []string {
	names, err := d.get(key).names(separators)
	if err != nil {
		d.warn(d.get(key), "this value is ignored: %v", err)
	}
	return names
}

// embedded returns a field as a JSON document, which is empty if the field is.
func (d *definition) embedded(f field) (*document, error) {
	if f.empty() {
		return embed(nil, d.at(f)), nil
	}
	raw, err := f.json()
	return embed(raw, d.at(f)), err
}

func (d *definition) ownHooks() ([]Hook, error) {
	doc, err := d.embedded(d.get("hooks"))
	if err != nil || !doc.root.Exists() {
		return nil, err
	}
	return d.permittedHooks(d.hooks(d.place, doc, doc.root)), nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("it has no name: add one to the front matter")
	case strings.Contains(name, ":"):
		return errors.New("its name contains a colon, which is kept for plugins")
	case name[0] == '-' || utf8.RuneCountInString(name) > 256 || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("its name must be one line of at most 256 characters that does not start with -")
	}
	return nil
}

func (d *definition) agent(body string) (*Agent, error) {
	name := d.get("name")
	a := &Agent{Name: name.text(), Description: d.get("description").text(), Origin: d.at(name)}
	if err := checkName(a.Name); err != nil {
		return nil, errorAt(a.Origin.Line, "%v", err)
	}
	if a.Description == "" {
		return nil, errorAt(a.Origin.Line, "it has no description: add one that says when to use this agent")
	}
	if a.General() && d.place.plugin == nil {
		return nil, errorAt(a.Origin.Line, "%s always means a fresh session of the calling agent; choose another name", a.Name)
	}
	for _, read := range []func(*Agent) error{d.readTools, d.readSchema, d.readConfinement, d.readGrants} {
		if err := read(a); err != nil {
			return nil, err
		}
	}
	a.Prompt = d.place.plugin.expand(strings.TrimSpace(body))
	d.readOptions(a)
	d.reportRepairs()
	if a.reserved() && d.place.plugin == nil {
		d.warn(name, "no task goes to this agent: fork always means a copy of the calling agent; choose another name")
	}
	return a, nil
}

func (d *definition) readTools(a *Agent) (err error) {
	if a.Tools, err = d.get("tools").names(toolSeparators); err != nil {
		return err
	}
	if a.DisallowedTools, err = d.get("disallowedtools").names(toolSeparators); err != nil {
		return err
	}
	for _, entry := range a.Tools {
		if tool, specifier := splitTool(entry); specifier != "" && specifier != "*" && tool != "Agent" {
			d.warn(d.get("tools"), "%s gives the agent all of %s; narrow it with permission rules", entry, tool)
		}
	}
	for _, key := range []string{"allowedtools", "tool"} {
		if f := d.get(key); f.present() && a.Tools == nil {
			d.warn(f, "an agent's tools go under the key tools; as it stands, this agent has every tool")
		}
	}
	return nil
}

func (d *definition) readSchema(a *Agent) error {
	f := d.get("outputschema")
	if f.empty() {
		return nil
	}
	raw, err := f.json()
	if err != nil {
		return err
	}
	if f.value.Kind == yaml.ScalarNode {
		raw = []byte(f.text())
	}
	if _, err := compileSchema(raw); err != nil {
		return errorAt(f.line, "outputSchema is not a JSON Schema: %v", err)
	}
	a.OutputSchema = raw
	return nil
}

// readConfinement refuses a misspelt isolation, which would otherwise edit the person's checkout.
func (d *definition) readConfinement(a *Agent) error {
	a.ReadOnly = d.flag("readonly", false)
	f := d.get("isolation")
	a.Worktree = oneOf(f.text(), "worktree") != ""
	if !a.Worktree && !f.empty() && oneOf(f.text(), "none", "false") == "" {
		return errorAt(f.line, "isolation %q is unknown: use worktree, or remove the key", f.text())
	}
	return nil
}

// readGrants reads the three fields of A11.
func (d *definition) readGrants(a *Agent) (err error) {
	if d.place.plugin != nil {
		for _, key := range []string{"hooks", "mcpServers", "permissionMode"} {
			if f := d.get(foldKey(key)); !f.empty() {
				d.warn(f, "%s is ignored in a plugin's agent; copy the file to .claude/agents to use it", key)
			}
		}
		return nil
	}
	a.InitialPrompt = d.get("initialprompt").text()
	if a.PermissionMode, err = d.mode(); err != nil {
		return err
	}
	if a.Hooks, err = d.ownHooks(); err != nil {
		return err
	}
	a.MCPServers, err = d.ownServers()
	return err
}

func (d *definition) mode() (string, error) {
	f := d.get("permissionmode")
	if f.empty() {
		return "", nil
	}
	switch mode := parseMode(f.text()); {
	case mode == "":
		return "", errorAt(f.line, "permissionMode %q is unknown: use default, acceptEdits, plan or dontAsk", f.text())
	case mode == "bypassPermissions":
		d.warn(f, "no agent file grants bypassPermissions; this agent runs in the conversation's mode")
	case mode == "acceptEdits" && d.place.untrusted:
		d.withhold(d.at(f), "permissionMode acceptEdits")
	default:
		return mode, nil
	}
	return "", nil
}

// ownServers returns the servers that the file defines. One that it only names is shared already (H2).
func (d *definition) ownServers() ([]MCPServer, error) {
	f := d.get("mcpservers")
	doc, err := d.embedded(f)
	var servers []MCPServer
	for _, entry := range elements(doc.root) {
		servers = append(servers, d.servers(d.place, doc, entry)...)
		configured := func(s MCPServer) bool { return s.Name == serverName(entry.Str) }
		if entry.Type == gjson.String && !slices.ContainsFunc(d.c.MCPServers, configured) {
			d.warn(f, "no MCP server named %s is in use here", entry.Str)
		}
	}
	return servers, err
}

func (d *definition) readOptions(a *Agent) {
	a.Model, a.OmitInstructions = d.get("model").text(), d.flag("omitclaudemd", false)
	a.Memory = d.choice("memory", "user", "project", "local")
	if a.Memory == "user" && d.place.untrusted {
		a.Memory = ""
		d.withhold(d.at(d.get("memory")), "memory in your home folder")
	}
	for _, name := range d.list("skills", ",\n") {
		s := cmp.Or(d.c.Skill(d.place.plugin.qualify(nil, name)), d.c.Skill(name))
		if s == nil || !s.ModelInvocable {
			d.warn(d.get("skills"), "skill %s is not preloaded: it is missing, or only the person may invoke it", name)
		} else if !slices.Contains(a.Skills, s) {
			a.Skills = append(a.Skills, s)
		}
	}
	if f := d.get("maxturns"); !f.empty() {
		if n, err := strconv.Atoi(f.text()); err == nil && n > 0 {
			a.MaxTurns = n
		} else {
			d.warn(f, "maxTurns %q is ignored: it must be a whole number above 0", f.text())
		}
	}
	if f := d.get("effort"); !f.empty() {
		d.report(Info, d.at(f), "effort is not read from agent files; set agents.%s.effort in Brood's settings", a.Name)
	}
}
