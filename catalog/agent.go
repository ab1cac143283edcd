package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Names with a meaning of their own (S3).
const (
	GeneralPurpose = "general-purpose"
	Claude         = "claude"
	Fork           = "fork"
)

// An Agent is one definition.
type Agent struct {
	Name, Description string
	// Prompt is the system prompt. It is empty for general-purpose and claude.
	Prompt string
	// Tools is as the file wrote it: nil for every tool, empty for none. Use Allows or Grant.
	Tools, DisallowedTools []string
	// Model is as the file wrote it, or empty.
	Model string
	// PermissionMode is what the file asks for, or empty. It is acceptEdits only in a trusted file.
	PermissionMode string
	// MaxTurns is 0 for no limit.
	MaxTurns int
	// Skills are preloaded.
	Skills []*Skill
	// Hooks and MCPServers hold while the agent runs (A11). As a child, use ChildHooks.
	Hooks      []Hook
	MCPServers []MCPServer
	// Memory is user, project or local, or empty; see Catalog.Memory.
	Memory string
	// ReadOnly is enforced by the engine (A7). Worktree is "isolation: worktree".
	ReadOnly, Worktree, OmitInstructions bool
	// InitialPrompt goes with the person's first message, when the agent is the root.
	InitialPrompt string
	// OutputSchema is a JSON Schema for the last reply (R9), or nil; see CheckOutput.
	OutputSchema json.RawMessage
	Origin       Origin
}

// Agent finds the agent that a subagent_type names, or returns nil. "" is general-purpose, and fork is never
// found. Letter case is forgiven, so judge rules by the result's RuleName, not by name.
func (c *Catalog) Agent(name string) *Agent {
	name = cmp.Or(strings.TrimSpace(name), GeneralPurpose)
	if a := find(c.Agents, name, func(a *Agent) string { return a.Name }); a != nil && !a.reserved() {
		return a
	}
	return nil
}

// find looks a name up in a sorted list: exactly, or else as the only match in another letter case.
func find[T any](sorted []*T, name string, nameOf func(*T) string) *T {
	if i, ok := slices.BinarySearchFunc(sorted, name, func(item *T, name string) int { return strings.Compare(nameOf(item), name) }); ok {
		return sorted[i]
	}
	matches := func(item *T) bool { return strings.EqualFold(nameOf(item), name) }
	if i := slices.IndexFunc(sorted, matches); i >= 0 && !slices.ContainsFunc(sorted[i+1:], matches) {
		return sorted[i]
	}
	return nil
}

func (a *Agent) reserved() bool { return strings.EqualFold(a.Name, Fork) }

// General reports whether a child of this type is a fresh session of the calling agent (S3).
func (a *Agent) General() bool { return a.RuleName() == GeneralPurpose }

// RuleName is the name that Agent(…) rules, hooks and per-agent settings know this agent by (A9).
func (a *Agent) RuleName() string { return ruleName(a.Name) }

func ruleName(name string) string {
	if name == "" || name == Claude {
		return GeneralPurpose
	}
	return name
}

// splitTool parts Agent(a, b) into the tool and what is in the brackets. Task means Agent (A8).
func splitTool(entry string) (tool, specifier string) {
	tool, specifier, _ = strings.Cut(entry, "(")
	if strings.EqualFold(tool, "Task") {
		tool = "Agent"
	}
	return tool, strings.TrimSuffix(specifier, ")")
}

// NamesTool reports whether any entry of a list such as tools or disallowedTools covers a tool.
func NamesTool(entries []string, tool string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		name, _ := splitTool(entry)
		if prefix, wild := strings.CutSuffix(name, "*"); wild {
			return strings.HasPrefix(tool, prefix)
		}
		server, isMCP := strings.CutPrefix(name, "mcp__")
		return strings.EqualFold(name, tool) || isMCP && !strings.Contains(server, "__") && strings.HasPrefix(tool, name+"__")
	})
}

// Allows reports whether the agent's file lets it have a tool.
func (a *Agent) Allows(tool string) bool {
	return (a.Tools == nil || NamesTool(a.Tools, tool)) && !NamesTool(a.DisallowedTools, tool)
}

// Lists reports whether the file names a tool outright, which Brood's extra tools need in a child (S7).
func (a *Agent) Lists(tool string) bool {
	return a.Allows(tool) && slices.ContainsFunc(a.Tools, func(entry string) bool { return strings.EqualFold(entry, tool) })
}

// Grant keeps those of the existing tools that the agent may have. It refuses an agent whose tools name
// none of them (A8).
func (a *Agent) Grant(existing []string) ([]string, error) {
	if len(a.Tools) > 0 && !slices.ContainsFunc(existing, func(tool string) bool { return NamesTool(a.Tools, tool) }) {
		return nil, fmt.Errorf("agent %s cannot start: none of its tools exists here (%s). Change tools in %s, or pick another agent",
			a.Name, strings.Join(a.Tools, ", "), cmp.Or(a.Origin.Path, "its definition"))
	}
	return slices.DeleteFunc(slices.Clone(existing), func(tool string) bool { return !a.Allows(tool) }), nil
}

// Types are the agent types that a root may start (A8). Nil is every type.
type Types []string

// Types returns those that Agent(a, b) in the agent's tools names.
func (a *Agent) Types() Types {
	var types Types
	for _, entry := range a.Tools {
		tool, specifier := splitTool(entry)
		switch {
		case !strings.EqualFold(tool, "Agent"):
		case !strings.Contains(entry, "("):
			return nil
		default:
			types = append(types, strings.Split(specifier, ",")...)
		}
	}
	return types
}

// Has takes an agent's Name, or Fork.
func (t Types) Has(name string) bool {
	return t == nil || slices.ContainsFunc(t, func(allowed string) bool {
		allowed = strings.TrimSpace(allowed)
		return allowed == "*" || allowed != "" && strings.EqualFold(ruleName(allowed), ruleName(name))
	})
}

// ChildHooks are Hooks as they apply to a child, whose Stop is SubagentStop.
func (a *Agent) ChildHooks() []Hook {
	hooks := slices.Clone(a.Hooks)
	for i, h := range hooks {
		if h.Event == "Stop" {
			hooks[i].Event, hooks[i].Matcher = "SubagentStop", ""
		}
	}
	return hooks
}
