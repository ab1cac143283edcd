package catalog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/catalog/fspath"
)

// A plugin is an enabled plugin. The methods of a nil one do nothing, so callers need not ask.
type plugin struct {
	name, root, data string
	manifest         *document
}

func (p *plugin) env() []string {
	if p == nil {
		return nil
	}
	return []string{"CLAUDE_PLUGIN_ROOT=" + p.root, "CLAUDE_PLUGIN_DATA=" + p.data}
}

func (p *plugin) expand(text string) string {
	if p == nil || !strings.Contains(text, "${CLAUDE_PLUGIN_") {
		return text
	}
	return strings.NewReplacer("${CLAUDE_PLUGIN_ROOT}", p.root, "${CLAUDE_PLUGIN_DATA}", p.data).Replace(text)
}

// qualify joins the parts of a name, with the plugin's in front.
func (p *plugin) qualify(folders []string, name string) string {
	if p != nil {
		folders = append([]string{p.name}, folders...)
	}
	return strings.Join(append(slices.Clip(folders), name), ":")
}

func manifestPath(root string) string { return filepath.Join(root, ".claude-plugin", "plugin.json") }

func (l *loader) pluginsDir() string {
	dir := environ.Get(l.Env, "CLAUDE_CODE_PLUGIN_CACHE_DIR")
	return cmp.Or(dir, under(l.configDir(), "plugins"))
}

// findPlugins lists the enabled plugins: those installed, then those that lie in a skills folder.
func (l *loader) findPlugins() []place {
	var plugins []place
	add := func(host place, id, root string) {
		if p, ok := l.openPlugin(host, id, root); ok {
			plugins = append(plugins, p)
		}
	}
	installed := l.optionalDocument(Plugin, under(l.pluginsDir(), "installed_plugins.json"), maxFileSize)
	for id, installs := range members(installed.root.Get("plugins")) {
		root := l.installPath(installs)
		if l.seen.exists(root) {
			add(place{}, id, root)
		} else if root != "" && l.switches.plugins[id] {
			l.report(Warning, installed.at(installs), "plugin %s is skipped: %s is missing; install it again", id, root)
		}
	}
	for _, host := range append([]place{l.userPlace()}, l.projectPlaces()...) {
		skills := under(host.dir, "skills")
		if !l.seen.exists(skills) {
			continue
		}
		entries, _ := l.seen.list(skills) // loadSkills reports a folder that cannot be listed.
		for _, entry := range entries {
			if root := filepath.Join(skills, entry.Name()); l.seen.exists(manifestPath(root)) {
				add(host, entry.Name()+"@skills-dir", root)
			}
		}
	}
	return plugins
}

// installPath prefers an install made for this project to the user's, and passes over other projects'.
func (l *loader) installPath(installs gjson.Result) string {
	var root string
	for _, install := range elements(installs) {
		path := install.Get("installPath").Str
		switch project := canonical(install.Get("projectPath").Str); {
		case project == "":
			root = cmp.Or(root, path)
		case project == l.c.project || slices.Contains(l.folders, project):
			return path
		}
	}
	return root
}

func (l *loader) openPlugin(host place, id, root string) (place, bool) {
	enabled, chosen := l.switches.plugins[id]
	if chosen && !enabled || !l.admits(host, root) {
		return place{}, false
	}
	manifest := l.optionalDocument(Plugin, manifestPath(root), maxFileSize)
	if !chosen && manifest.root.Get("defaultEnabled").Type == gjson.False {
		return place{}, false
	}
	name, _, _ := strings.Cut(id, "@")
	host.scope, host.dir = Plugin, root
	host.plugin = &plugin{
		name:     cmp.Or(manifest.root.Get("name").Str, name),
		root:     root,
		data:     under(l.pluginsDir(), "data", fileName(id)),
		manifest: manifest,
	}
	return host, true
}

// paths lists where a place keeps one kind of definition. A plugin's manifest may name other paths.
func (l *loader) paths(p place, kind string) []string {
	usual := []string{under(p.dir, kind)}
	if p.plugin == nil || !p.plugin.manifest.root.Get(kind).Exists() {
		return usual
	}
	var paths []string
	if kind == "skills" {
		paths = usual
	}
	for _, entry := range elements(p.plugin.manifest.root.Get(kind)) {
		if path := l.pluginPath(p, entry); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (l *loader) pluginPath(p place, entry gjson.Result) string {
	path := l.absolute(p.dir, p.plugin.expand(entry.Str))
	if entry.Type != gjson.String || !fspath.Within(p.dir, path) || !l.seen.exists(path) {
		at := p.plugin.manifest.at(entry)
		l.skip(at.Path, &lineError{at.Line, fmt.Sprintf("%s is not a path inside the plugin", clip(entry.Raw, 80))})
		return ""
	}
	return path
}

// eachPluginSection visits a plugin's hooks or servers: in their usual file, and in or named by the manifest.
func (l *loader) eachPluginSection(p place, key, usual string, visit func(*document, gjson.Result)) {
	files := []string{filepath.Join(p.dir, usual)}
	for _, entry := range elements(p.plugin.manifest.root.Get(key)) {
		if entry.IsObject() {
			visit(p.plugin.manifest, unwrap(entry, key))
		} else if path := l.pluginPath(p, entry); path != "" && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	for _, path := range files {
		doc := l.optionalDocument(Plugin, path, maxFileSize)
		visit(doc, unwrap(doc.root, key))
	}
}

func (l *loader) loadPluginHooks(plugins []place) {
	for _, p := range plugins {
		l.eachPluginSection(p, "hooks", "hooks/hooks.json", func(doc *document, section gjson.Result) {
			l.c.Hooks = append(l.c.Hooks, l.hooks(p, doc, section)...)
		})
	}
}
