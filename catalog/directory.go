package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Reachable reports whether tasks may go to an agent: its name is not reserved, the person has not turned
// delegation to it off (A9), and permitted, which may be nil, accepts it.
func (c *Catalog) Reachable(a *Agent, permitted func(*Agent) bool) bool {
	return !a.reserved() && !c.Settings.Agents[a.RuleName()].NoDelegation && (permitted == nil || permitted(a))
}

func (c *Catalog) agentEntries(permitted func(*Agent) bool, tools []string) []listed {
	var entries []listed
	for _, a := range c.Agents {
		if a.Name != Claude && c.Reachable(a, permitted) {
			entries = append(entries, listed{a.Name, a.Description, a.ToolNote(tools), a.Origin.Scope})
		}
	}
	return entries
}

// ToolNote sums up the agent's tools in a short line. It passes over names that match none of the
// existing tools (A8), but not those of MCP servers, which may connect later.
func (a *Agent) ToolNote(existing []string) string {
	known := func(entries []string) []string {
		return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
			named := func(tool string) bool { return NamesTool([]string{entry}, tool) }
			return !slices.Contains(existing, entry) && !strings.HasPrefix(entry, "mcp__") && !slices.ContainsFunc(existing, named)
		})
	}
	note := "all tools"
	switch {
	case a.General():
		return "the caller's tools"
	case a.ReadOnly && a.Origin.Scope == BuiltIn:
		return "read-only: Read, Glob, Grep, Bash, WebFetch"
	case len(a.Tools) > 0 && !slices.Contains(a.Tools, "*"):
		note = cmp.Or(clip(strings.Join(known(a.Tools), ", "), 160), "cannot start: none of its tools exists here")
	case a.Tools != nil && len(a.Tools) == 0:
		note = "no tools"
	}
	if except := known(a.DisallowedTools); len(except) > 0 {
		note += " except " + clip(strings.Join(except, ", "), 80)
	}
	if a.ReadOnly {
		note = "read-only: " + note
	}
	if a.Worktree {
		note += "; own worktree"
	}
	return note
}

// Directory is the prompt's "# Agent directory" of Reachable agents (A10), or "" if there are none.
// tools are those that exist, as for ToolNote.
func (c *Catalog) Directory(permitted func(*Agent) bool, tools []string) string {
	entries := c.agentEntries(permitted, tools)
	if len(entries) == 0 {
		return ""
	}
	return "# Agent directory\n" + listing(entries, directoryBudget,
		"To search all agents, call Agent with keywords as subagent_type: nothing starts, and the answer describes the matches.")
}

// UnknownAgent refuses a subagent_type with the list (S3). The list is bounded and led by the best matches,
// which is how a model finds an agent that the directory had no room for.
func (c *Catalog) UnknownAgent(name string, permitted func(*Agent) bool, tools []string) error {
	why := fmt.Sprintf("no agent is named %q", clip(name, 256))
	if a := c.Agent(name); a != nil {
		why = fmt.Sprintf("the person's settings, or your own agent's tools, let no task go to %s", a.Name)
	}
	return fmt.Errorf("%s, so nothing started. The agents that you can use:\n%s", why, cmp.Or(search(c.agentEntries(permitted, tools), name), "none"))
}
