package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A Skill is a skill or a slash command (H4).
type Skill struct {
	// Name is what follows the slash.
	Name, Description, ArgumentHint string
	// Body is unexpanded; see Expand. Dir holds the skill's other files, and is empty for a command.
	Body, Dir string
	// Arguments names the positional arguments.
	Arguments                     []string
	ModelInvocable, UserInvocable bool
	// AllowedTools are pre-approved, and DisallowedTools removed, until the run ends.
	AllowedTools    []Rule
	DisallowedTools []string
	// Model and Effort are for a forked skill. Inline, either would throw the session's cache away (C1).
	Model, Effort string
	// Fork is "context: fork" (H5). Agent is ignored, and kept so that the reply can say so.
	Fork  bool
	Agent string
	// Hooks hold from the invocation on.
	Hooks []Hook
	// Paths are globs for the files that the skill is meant for.
	Paths  []string
	Origin Origin

	root   string
	plugin *plugin
	// noShell says why the skill's commands do not run, or is empty.
	noShell string
}

// Skill finds a skill, with or without its slash, or returns nil.
func (c *Catalog) Skill(name string) *Skill {
	name = strings.TrimPrefix(name, "/")
	if s := find(c.Skills, name, func(s *Skill) string { return s.Name }); s != nil {
		return s
	}
	// The plugin or folder may be left out where only one skill has the name.
	short := func(s *Skill) bool { return strings.HasSuffix(s.Name, ":"+name) }
	if i := slices.IndexFunc(c.Skills, short); i >= 0 && !slices.ContainsFunc(c.Skills[i+1:], short) {
		return c.Skills[i]
	}
	return nil
}

func (c *Catalog) skillEntries(permitted func(*Skill) bool) []listed {
	var entries []listed
	for _, s := range c.Skills {
		if !s.ModelInvocable || permitted != nil && !permitted(s) {
			continue
		}
		e := listed{name: s.Name, description: s.Description, scope: s.Origin.Scope}
		if len(s.Paths) > 0 {
			e.note = "only for " + clip(strings.Join(s.Paths, ", "), 160)
		}
		entries = append(entries, e)
	}
	return entries
}

// SkillListing is the prompt's bounded list of the skills that the model may use and that permitted, which
// may be nil, accepts. It is "" if there are none.
func (c *Catalog) SkillListing(permitted func(*Skill) bool) string {
	entries := c.skillEntries(permitted)
	if len(entries) == 0 {
		return ""
	}
	return "# Skills\n" + listing(entries, skillsBudget, "To search all skills, call Skill with keywords as the name.")
}

// UnknownSkill refuses a name with a bounded list, led by the best matches.
func (c *Catalog) UnknownSkill(name string, permitted func(*Skill) bool) error {
	return fmt.Errorf("no skill is named %q. You can use:\n%s", clip(name, 256), cmp.Or(search(c.skillEntries(permitted), name), "none"))
}

// loadSkills reads the sources, strongest first. Unlike agents, the user's beat the project's.
func (l *loader) loadSkills(plugins []place) {
	skills := map[string]*Skill{}
	add := func(p place, name string, file markdownFile, dir string) {
		if winner := skills[name]; winner != nil {
			l.report(Warning, Origin{Path: file.path}, "/%s is shadowed by %s", name, winner.Origin.Path)
		} else if s, err := l.skillFile(p, file); err != nil {
			l.skip(file.path, err)
		} else {
			s.Name, s.Dir = name, dir
			skills[name] = s
		}
	}
	places := slices.Concat([]place{l.managedPlace(), l.userPlace()}, l.projectPlaces(), plugins)
	for _, p := range places {
		for _, dir := range l.skillFolders(p) {
			if file, ok := l.skillText(p, dir); ok {
				add(p, p.plugin.qualify(nil, filepath.Base(dir)), file, dir)
			}
		}
	}
	for _, p := range places {
		for _, dir := range l.paths(p, "commands") {
			l.eachMarkdown(p, dir, func(file markdownFile) {
				name := filepath.Base(file.path)
				add(p, p.plugin.qualify(file.subfolders, name[:len(name)-len(".md")]), file, "")
			})
		}
	}
	l.c.Skills = slices.SortedFunc(maps.Values(skills), func(a, b *Skill) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loader) skillFolders(p place) []string {
	var folders []string
	for _, dir := range l.paths(p, "skills") {
		if p.plugin != nil && l.seen.exists(filepath.Join(dir, "SKILL.md")) {
			folders = append(folders, dir)
			continue
		}
		for _, entry := range l.entries(p, dir) {
			path := filepath.Join(dir, entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), "."):
			case isFolder(entry, path) && !l.seen.exists(manifestPath(path)):
				folders = append(folders, path)
			case isMarkdown(path) && !strings.EqualFold(entry.Name(), "README.md"):
				l.skip(path, errors.New("a skill is a folder with a SKILL.md in it; a single file belongs in commands"))
			}
		}
	}
	return folders
}

func (l *loader) skillText(p place, dir string) (markdownFile, bool) {
	for _, name := range []string{"SKILL.md", "skill.md", "Skill.md", "SKILL.MD"} {
		if path := filepath.Join(dir, name); l.seen.exists(path) {
			return l.markdown(p, path)
		}
	}
	return markdownFile{}, false
}

func (l *loader) skillFile(p place, file markdownFile) (*Skill, error) {
	h, body, headerErr := file.header, file.body, file.headerErr
	if headerErr != nil {
		h = header{}
	}
	d := l.definition(p, file.path, h)
	s, err := d.skill(strings.TrimSpace(body))
	if err == nil && headerErr != nil && !errors.Is(headerErr, errNoHeader) {
		// The lost fields may have kept the model away from it.
		s.ModelInvocable = false
		d.warn(field{line: lineOf(headerErr)}, "only you can invoke this, and its fields are ignored: %v", headerErr)
	}
	return s, err
}

func (d *definition) skill(body string) (s *Skill, err error) {
	s = &Skill{Body: body, Origin: d.at(field{}), root: d.c.Root, plugin: d.place.plugin}
	if s.DisallowedTools, err = d.get("disallowedtools").names(toolSeparators); err != nil {
		return nil, err
	}
	if s.Hooks, err = d.ownHooks(); err != nil {
		return nil, err
	}
	paragraph, _, _ := strings.Cut(body, "\n\n")
	s.Description = clip(cmp.Or(d.get("description").text(), strings.TrimLeft(paragraph, "# "))+" "+d.get("whentouse").text(), 1536)
	s.ArgumentHint, s.Model = d.get("argumenthint").text(), d.get("model").text()
	s.Arguments, s.Paths = d.list("arguments", toolSeparators), d.list("paths", ",\n")
	s.ModelInvocable, s.UserInvocable = !d.flag("disablemodelinvocation", false), d.flag("userinvocable", true)
	s.Effort = d.choice("effort", "low", "medium", "high", "xhigh", "max")
	s.Fork = d.choice("context", "fork", "inline") == "fork"
	if s.Agent = d.get("agent").text(); s.Agent != "" {
		d.warn(d.get("agent"), "agent is ignored: a forked skill runs as the conversation's agent")
	}
	for _, key := range []string{"model", "effort"} {
		if f := d.get(key); !s.Fork && !f.empty() && f.text() != "inherit" {
			d.report(Info, d.at(f), "%s is ignored, so that the conversation keeps its cache; add context: fork to use it", key)
		}
	}
	d.readSkillGrants(s)
	d.reportRepairs()
	return s, nil
}

func (d *definition) readSkillGrants(s *Skill) {
	at := d.at(d.get("allowedtools"))
	switch rules := d.list("allowedtools", toolSeparators); {
	case len(rules) == 0:
	case d.place.untrusted:
		d.withhold(at, "allowed-tools: "+clip(strings.Join(rules, ", "), 400))
	case d.switches.managedRulesOnly && d.place.scope != Managed:
		d.report(Warning, at, "allowed-tools is ignored: managed settings set allowManagedPermissionRulesOnly")
	default:
		for _, rule := range rules {
			rule = strings.ReplaceAll(s.plugin.expand(rule), "${CLAUDE_SKILL_DIR}", filepath.Dir(d.path))
			s.AllowedTools = append(s.AllowedTools, Rule{rule, d.c.Root, at})
		}
	}
	switch {
	case !hasCommands(s.Body):
	case d.place.untrusted:
		s.noShell = "this folder is not trusted"
		d.withhold(s.Origin, "the skill's shell commands")
	case d.switches.noSkillShell && d.place.scope != Managed:
		s.noShell = "settings have disableSkillShellExecution"
	case oneOf(d.get("shell").text(), "powershell") != "":
		s.noShell = "Brood runs no PowerShell"
		d.warn(d.get("shell"), "this skill's commands do not run: %s", s.noShell)
	}
}
