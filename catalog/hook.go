package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Hook is one command handler for an event that Brood raises (H1). Any other became a diagnostic.
type Hook struct {
	// Event has Claude Code's spelling, such as PreToolUse.
	Event, Matcher string
	Command        string
	// Args, if not nil, are given to Command with no shell.
	Args []string
	// Timeout is 0 for the event's default.
	Timeout time.Duration
	// If is a permission rule that the call must match, or empty.
	If, Shell, StatusMessage    string
	Async, Once, BlockOnFailure bool
	// Env holds NAME=value entries to add: a plugin's CLAUDE_PLUGIN_ROOT and CLAUDE_PLUGIN_DATA.
	Env    []string
	Origin Origin
}

func hookEvent(name string) string {
	return oneOf(name, "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit",
		"SessionStart", "SessionEnd", "Stop", "SubagentStart", "SubagentStop", "PreCompact")
}

// hooks reads a "hooks" section.
func (l *loader) hooks(p place, doc *document, section gjson.Result) []Hook {
	if !section.IsObject() && len(elements(section)) > 0 {
		l.report(Error, doc.at(section), "these hooks do not run: hooks must map event names to lists")
	}
	var hooks []Hook
	for name, groups := range members(section) {
		for _, group := range elements(groups) {
			handlers := group.Get("hooks")
			if !handlers.Exists() {
				l.report(Error, doc.at(group), `this %s hook does not run: write it as {"matcher": …, "hooks": [{"type": "command", "command": …}]}`, name)
			}
			for _, handler := range elements(handlers) {
				if hook, ok := l.hook(p, doc.at(handler), name, handler); ok {
					hook.Matcher = group.Get("matcher").String()
					hooks = append(hooks, hook)
				}
			}
		}
	}
	return hooks
}

func (l *loader) hook(p place, at Origin, event string, v gjson.Result) (Hook, bool) {
	h := Hook{
		Event:          hookEvent(event),
		Command:        v.Get("command").Str,
		Timeout:        time.Duration(min(max(v.Get("timeout").Float(), 0), 86_400) * float64(time.Second)),
		If:             v.Get("if").Str,
		Shell:          v.Get("shell").Str,
		StatusMessage:  v.Get("statusMessage").Str,
		Async:          v.Get("async").Bool() || v.Get("asyncRewake").Bool(),
		Once:           v.Get("once").Bool(),
		BlockOnFailure: v.Get("onFailure").Str == "block",
		Env:            p.plugin.env(),
		Origin:         at,
	}
	if args := v.Get("args"); args.IsArray() {
		// A shell finds a plugin's variables in Env; without one they have to be filled in.
		h.Command, h.Args = p.plugin.expand(h.Command), []string{}
		for _, arg := range stringList(args) {
			h.Args = append(h.Args, p.plugin.expand(arg))
		}
	}
	switch kind := v.Get("type").String(); {
	case h.Event == "":
		l.report(Warning, at, "this hook does not run: Brood has no %s event", event)
	case kind != "" && oneOf(kind, "command") == "":
		l.report(Warning, at, "this %s hook does not run: Brood runs command hooks, not %s hooks", event, kind)
	case h.Command == "":
		l.report(Error, at, "this %s hook does not run: it has no command", event)
	case p.untrusted:
		l.withhold(at, "the "+h.Event+" hook: "+clip(h.Command+" "+strings.Join(h.Args, " "), 200))
	default:
		if v.Get("asyncRewake").Bool() {
			l.report(Warning, at, "this hook runs in the background, but asyncRewake wakes nobody in Brood")
		}
		return h, true
	}
	return h, false
}

// permittedHooks drops the hooks that settings switch off.
func (l *loader) permittedHooks(hooks []Hook) []Hook {
	return slices.DeleteFunc(hooks, func(h Hook) bool {
		off := l.switches.noManagedHooks || h.Origin.Scope != Managed && (l.switches.noHooks || l.switches.managedHooksOnly)
		if off {
			l.report(Info, h.Origin, "this %s hook does not run: settings have disableAllHooks or allowManagedHooksOnly", h.Event)
		}
		return off
	})
}
