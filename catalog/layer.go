package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A layer applies one settings file. Keys are walked, not decoded into a struct, so that a key written twice
// cannot drop the first one's deny rules, and one bad value costs only itself.
type layer struct {
	*loader
	doc  *document
	base string
	// shipped says that the file comes with the repository.
	shipped bool
}

func (l *loader) applyLayer(doc *document, base string) {
	if doc == nil {
		return
	}
	y := layer{l, doc, base, doc.origin.Scope == Project || doc.origin.Scope == Local}
	for key, v := range members(doc.root) {
		if v.Type != gjson.Null {
			y.apply(key, v)
		}
	}
}

// granted reports whether a value that runs or grants something may be used (P3).
func (y layer) granted(what string, v gjson.Result) bool {
	if !y.shipped || y.c.Trusted {
		return true
	}
	if len(elements(v)) > 0 && v.Raw != "{}" {
		y.withhold(y.doc.at(v), what+": "+outline(v))
	}
	return false
}

// outline shows a value to the person who decides on trust. Of an object it shows the keys, since env and
// providers may hold secrets.
func outline(v gjson.Result) string {
	if !v.IsObject() {
		return clip(strings.Join(stringList(v), ", "), 400)
	}
	return clip(strings.Join(slices.Sorted(maps.Keys(stringMap(v))), ", "), 400)
}

func (y layer) warn(v gjson.Result, format string, args ...any) {
	if y.doc.origin.Scope == Brood {
		y.alert(v, format, args...)
	} else {
		y.report(Warning, y.doc.at(v), format, args...)
	}
}

func (y layer) alert(v gjson.Result, format string, args ...any) {
	y.c.Alerts = append(y.c.Alerts, y.report(Warning, y.doc.at(v), format, args...))
}

func (y layer) apply(key string, v gjson.Result) {
	s, managed := &y.c.Settings, y.doc.origin.Scope == Managed
	switch foldKey(key) {
	case "version":
		if y.doc.origin.Scope == Brood && v.Int() > settingsVersion {
			y.broken(y.doc.at(v), "a newer Brood wrote this file; update Brood")
		}
	case "model":
		s.Model = v.String()
	case "effort", "effortlevel":
		y.effort(&s.Effort, v)
	case "agent":
		s.Agent, y.switches.shippedAgent = v.String(), nil
		if y.shipped {
			y.switches.shippedAgent = new(y.doc.at(v))
		}
	case "permissions":
		y.permissions(v)
	case "deny", "ask":
		y.broken(y.doc.at(v), fmt.Sprintf(`%q belongs inside "permissions"`, key))
	case "trusted", "folder", "$schema":
	case "agents":
		for name, choices := range members(y.object(key, v)) {
			y.agent(ruleName(name), choices)
		}
	case "hooks":
		y.c.Hooks = append(y.c.Hooks, y.hooks(place{untrusted: y.shipped && !y.c.Trusted}, y.doc, v)...)
	case "disabledmcpjsonservers":
		y.switches.disabledServers = append(y.switches.disabledServers, stringList(v)...)
	case "disableskillshellexecution":
		y.switches.noSkillShell = y.switches.noSkillShell || v.Bool()
	case "allowmanagedhooksonly":
		y.switches.managedHooksOnly = managed && v.Bool()
	case "allowmanagedpermissionrulesonly":
		y.switches.managedRulesOnly = managed && v.Bool()
	case "sandbox":
		if v.Get("enabled").Bool() {
			y.warn(v, "Brood has no sandbox: commands that you allow run with your own rights")
		}
	case "deniedmcpservers":
		y.switches.servers.denied = append(y.switches.servers.denied, y.serverMatches(key, v)...)
	case "allowmanagedmcpserversonly":
		y.switches.servers.managedOnly = managed && v.Bool()
	case "apikeyhelper":
		y.warn(v, "Brood does not read %s", key)
	default:
		switch apply := y.grant(foldKey(key)); {
		case apply == nil && v.Get("deny").Exists():
			y.alert(v, `%q is ignored, with its deny rules; Brood reads those under "permissions"`, key)
		case apply == nil && y.doc.origin.Scope == Brood: // Claude Code's files have many keys of their own.
			y.warn(v, "unknown setting %q is ignored", key)
		case apply != nil && y.granted(key, v):
			apply(v)
		}
	}
}

// grant returns what applies a key that needs trust, or nil for a key that Brood has no use for.
func (y layer) grant(key string) func(gjson.Result) {
	s := &y.c.Settings
	switch key {
	case "env":
		return y.env
	case "passenv":
		return y.passEnv
	case "limits":
		return y.limits
	case "worktree":
		return y.worktree
	case "providers":
		return func(v gjson.Result) { y.mergeSection(key, &s.Providers, v) }
	case "models":
		return func(v gjson.Result) { y.mergeSection(key, &s.Models, v) }
	case "enabledplugins":
		return func(v gjson.Result) {
			for name, on := range members(v) {
				y.switches.plugins[name] = on.Bool() || on.IsArray()
			}
		}
	case "allowedmcpservers":
		return func(v gjson.Result) {
			p := &y.switches.servers
			p.allowed, p.limited = append(p.allowed, y.serverMatches("allowedMcpServers", v)...), true
		}
	case "disableallhooks":
		return func(v gjson.Result) {
			y.switches.noHooks = v.Bool()
			y.switches.noManagedHooks = v.Bool() && y.doc.origin.Scope == Managed
		}
	case "claudemdexcludes":
		return func(v gjson.Result) {
			y.c.excludes = append(y.c.excludes, stringList(v)...)
		}
	}
	return nil
}

// object returns v, and marks the file broken if this section, which may hold deny rules, is not an object.
func (y layer) object(key string, v gjson.Result) gjson.Result {
	if !v.IsObject() && v.Type != gjson.Null {
		y.broken(y.doc.at(v), fmt.Sprintf("%q must be an object", key))
	}
	return v
}

func (y layer) effort(into *string, v gjson.Result) {
	if effort := parseEffort(v.String()); effort != "" {
		*into = effort
	} else {
		y.warn(v, "effort %s is ignored: use low, medium, high, xhigh or max", v.Raw)
	}
}

func parseEffort(s string) string { return oneOf(s, "low", "medium", "high", "xhigh", "max") }

// parseMode returns one of the five modes of P1, or "".
func parseMode(s string) string {
	if oneOf(s, "auto", "manual") != "" {
		return "default"
	}
	return oneOf(s, "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
}

func (y layer) permissions(section gjson.Result) {
	p := &y.c.Settings.Permissions
	for key, v := range members(y.object("permissions", section)) {
		switch foldKey(key) {
		case "defaultmode":
			y.defaultMode(v)
		case "additionaldirectories":
			if y.granted(key, v) {
				for _, dir := range stringList(v) {
					p.AdditionalDirectories = append(p.AdditionalDirectories, y.absolute(y.c.Root, dir))
				}
			}
		case "disablebypasspermissionsmode":
			p.DisableBypass = p.DisableBypass || v.Str == "disable" || v.Bool()
		case "blockreadsoutsideworkingdirectories":
			p.BlockReadsOutside = p.BlockReadsOutside || v.Bool()
		case "blockwritesoutsideworkingdirectories":
			p.BlockWritesOutside = p.BlockWritesOutside || v.Bool()
		case "disableautomode":
		default:
			y.rules(&p.Rules, key, v)
		}
	}
}

func (y layer) defaultMode(v gjson.Result) {
	switch mode := parseMode(v.String()); {
	case mode == "":
		y.warn(v, "defaultMode %s is ignored: use default, acceptEdits, plan, dontAsk or bypassPermissions", v.Raw)
	case mode == "bypassPermissions" && y.shipped:
		y.warn(v, "a project's settings cannot choose bypassPermissions; set it in your own")
	case mode == "plan" || y.granted("defaultMode", v):
		y.c.Settings.Permissions.DefaultMode = mode
	}
}

func (y layer) rules(into *Rules, key string, v gjson.Result) {
	list := map[string]*[]Rule{"allow": &into.Allow, "ask": &into.Ask, "deny": &into.Deny}[foldKey(key)]
	if list == nil {
		y.alert(v, "unknown key %q is ignored; rules go under allow, ask or deny", key)
		return
	}
	if list == &into.Allow && !y.granted("allow rules", v) {
		return
	}
	for _, rule := range elements(v) {
		if rule.Type != gjson.String {
			y.broken(y.doc.at(rule), fmt.Sprintf(`%q must be a list of rules such as "Bash(rm *)"`, key))
			return
		}
		if text := strings.TrimSpace(rule.Str); text != "" {
			*list = append(*list, Rule{text, y.base, y.doc.at(rule)})
			y.checkRule(text, foldKey(key), rule)
		}
	}
}

func (y layer) checkRule(text, list string, at gjson.Result) {
	if y.CheckRule == nil {
		return
	}
	if err := y.CheckRule(text, list); err != nil {
		y.report(Warning, y.doc.at(at), "%v", err)
	}
}

func (y layer) agent(name string, choices gjson.Result) {
	a := y.c.Settings.Agents[name]
	for key, v := range members(y.object(name, choices)) {
		switch foldKey(key) {
		case "model":
			if y.granted("the model of "+name, v) {
				a.Model = v.String()
			}
		case "effort":
			if y.granted("the effort of "+name, v) {
				y.effort(&a.Effort, v)
			}
		case "delegation":
			if on := v.Bool() || v.Str == "on"; !on || y.granted("delegation to "+name, v) {
				a.NoDelegation = !on
			}
		case "permissions":
			for list, rules := range members(y.object(key, v)) {
				y.rules(&a.Rules, list, rules)
			}
		default:
			y.rules(&a.Rules, key, v)
		}
	}
	y.c.Settings.Agents[name] = a
}

func (y layer) env(section gjson.Result) {
	for name, v := range members(section) {
		if name == "" || strings.ContainsAny(name, "=\x00") || v.IsObject() || v.IsArray() {
			y.warn(v, "env %q is ignored: it needs a plain name and value", name)
			continue
		}
		y.c.Settings.Env[name] = v.String()
	}
}

func (y layer) passEnv(v gjson.Result) {
	if y.shipped {
		y.warn(v, "a project's settings cannot pass your keys on; set passEnv in your own")
		return
	}
	y.c.Settings.PassEnv = append(y.c.Settings.PassEnv, stringList(v)...)
}

func (y layer) limits(section gjson.Result) {
	limits := &y.c.Settings.Limits
	for key, v := range members(section) {
		switch foldKey(key) {
		case "lanes":
			y.count(&limits.Lanes, key, v, 1000)
		case "creations":
			y.count(&limits.Creations, key, v, 100_000)
		case "depth":
			y.count(&limits.Depth, key, v, 4)
		case "selfwakes":
			y.count(&limits.SelfWakes, key, v, 100_000)
		case "waitseconds":
			seconds := int(limits.Wait / time.Second)
			y.count(&seconds, key, v, 86_400)
			limits.Wait = time.Duration(seconds) * time.Second
		case "spendusd":
			if v.Type != gjson.Number || v.Num < 0 {
				y.broken(y.doc.at(v), "spendUSD must be a number of dollars, or 0 for no limit")
			}
			limits.Spend = v.Num
		default:
			y.warn(v, "unknown limit %q is ignored: use lanes, creations, depth, selfWakes, waitSeconds or spendUSD", key)
		}
	}
}

func (y layer) count(into *int, key string, v gjson.Result, most int) {
	if n := v.Float(); n >= 1 && n <= float64(most) && n == math.Trunc(n) {
		*into = int(n)
	} else {
		y.warn(v, "%s stays %d: it must be a whole number from 1 to %d", key, *into, most)
	}
}

func (y layer) worktree(section gjson.Result) {
	w := &y.c.Settings.Worktree
	for key, v := range members(section) {
		switch foldKey(key) {
		case "limit":
			y.count(&w.Limit, key, v, 10_000)
		case "setup":
			w.Setup = v.String()
		case "symlinkdirectories":
			w.SymlinkDirectories = append(w.SymlinkDirectories, stringList(v)...)
		}
	}
}

// mergeSection replaces whole entries, so that one layer's address is never paired with another's key.
func (y layer) mergeSection(key string, into *json.RawMessage, v gjson.Result) {
	if !v.IsObject() {
		y.warn(v, "%s is ignored: it must be an object", key)
		return
	}
	merged := map[string]json.RawMessage{}
	for _, section := range []gjson.Result{gjson.ParseBytes(*into), v} {
		for name, entry := range members(section) {
			merged[name] = json.RawMessage(entry.Raw)
		}
	}
	*into, _ = json.Marshal(merged) // Every entry is valid JSON.
}

// absolute resolves a path that may start with ~ or be relative to dir.
func (o Options) absolute(dir, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(o.Home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
