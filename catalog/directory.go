package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brood/brood/internal/cut"
)

// Bounds, in bytes, on the lists that a model is shown (A10, H4).
const (
	directoryBudget = 12 << 10
	skillsBudget    = 8 << 10
	matchesBudget   = 4 << 10
)

// A listed is one line of such a list.
type listed struct {
	name, description, note string
	scope                   Scope
}

func (e listed) line(width int) string {
	description, _, _ := strings.Cut(e.description, "<example>") // Examples are most of the bulk and add little.
	description = clip(strings.ReplaceAll(cmp.Or(description, e.description), `\n`, " "), width)
	if e.note == "" {
		return "- " + e.name + ": " + description + "\n"
	}
	return "- " + e.name + ": " + description + " (" + e.note + ")\n"
}

// lines writes entries until the budget is spent, and returns those left over.
func lines(entries []listed, budget int, line func(listed) string) (string, []listed) {
	var b strings.Builder
	for i, e := range entries {
		text := line(e)
		if b.Len()+len(text) > budget {
			return b.String(), entries[i:]
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// listing fits entries into a budget: by shorter descriptions, then by bare names for the least local ones,
// and last by leaving some to a search, which hint explains.
func listing(entries []listed, budget int, hint string) string {
	nearness := []Scope{BuiltIn, Client, Managed, Project, User, Plugin}
	slices.SortStableFunc(entries, func(a, b listed) int {
		return slices.Index(nearness, a.scope) - slices.Index(nearness, b.scope)
	})
	for _, width := range []int{1536, 400, 200, 120} {
		if text, left := lines(entries, budget, func(e listed) string { return e.line(width) }); left == nil {
			return text
		}
	}
	described, left := lines(entries, budget/2, func(e listed) string { return e.line(120) })
	named, left := lines(left, budget/2, func(e listed) string { return e.name + ", " })
	text := described + "Also: " + strings.TrimSuffix(named, ", ")
	if left != nil {
		text += fmt.Sprintf(", and %d more", len(left))
	}
	return text + ".\n" + hint + "\n"
}

// search lists the entries that best match the words of a query, or all of them if they are few.
func search(entries []listed, query string) string {
	line := func(e listed) string { return e.line(160) }
	if text, left := lines(entries, matchesBudget, line); left == nil {
		return text
	}
	words := strings.FieldsFunc(strings.ToLower(cut.Head(query, 256)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	scores := make(map[string]int, len(entries))
	for _, e := range entries {
		name, description := strings.ToLower(e.name), strings.ToLower(e.description)
		for _, word := range words {
			scores[e.name] += 3*min(strings.Count(name, word), 1) + min(strings.Count(description, word), 1)
		}
	}
	slices.SortStableFunc(entries, func(a, b listed) int { return scores[b.name] - scores[a.name] })
	text, left := lines(entries, matchesBudget, line)
	return fmt.Sprintf("%sThese match best; other words search the remaining %d.\n", text, len(left))
}

// Reachable reports whether tasks may go to an agent: its name is not reserved, the person has not turned
// delegation to it off (A9), and permitted, which may be nil, accepts it.
func (c *Catalog) Reachable(a *Agent, permitted func(*Agent) bool) bool {
	return !a.reserved() && !c.Settings.Agents[a.RuleName()].NoDelegation && (permitted == nil || permitted(a))
}

func (c *Catalog) agentEntries(permitted func(*Agent) bool) []listed {
	var entries []listed
	for _, a := range c.Agents {
		if a.Name != Claude && c.Reachable(a, permitted) {
			entries = append(entries, listed{a.Name, a.Description, a.ToolNote(), a.Origin.Scope})
		}
	}
	return entries
}

// ToolNote sums up the agent's tools in a short line.
func (a *Agent) ToolNote() string {
	note := "all tools"
	switch {
	case a.General():
		return "the caller's tools"
	case a.ReadOnly && a.Origin.Scope == BuiltIn:
		return "read-only: Read, Glob, Grep, Bash, WebFetch"
	case len(a.Tools) > 0 && !slices.Contains(a.Tools, "*"):
		note = clip(strings.Join(a.Tools, ", "), 160)
	case a.Tools != nil && len(a.Tools) == 0:
		note = "no tools"
	}
	if len(a.DisallowedTools) > 0 {
		note += " except " + clip(strings.Join(a.DisallowedTools, ", "), 80)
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
func (c *Catalog) Directory(permitted func(*Agent) bool) string {
	entries := c.agentEntries(permitted)
	if len(entries) == 0 {
		return ""
	}
	return "# Agent directory\n" + listing(entries, directoryBudget,
		"To search all agents, call Agent with keywords as subagent_type: nothing starts, and the answer describes the matches.")
}

// UnknownAgent refuses a subagent_type with the list (S3). The list is bounded and led by the best matches,
// which is how a model finds an agent that the directory had no room for.
func (c *Catalog) UnknownAgent(name string, permitted func(*Agent) bool) error {
	why := fmt.Sprintf("no agent is named %q", clip(name, 256))
	if a := c.Agent(name); a != nil {
		why = fmt.Sprintf("the person's settings, or your own agent's tools, let no task go to %s", a.Name)
	}
	return fmt.Errorf("%s, so nothing started. The agents that you can use:\n%s", why, cmp.Or(search(c.agentEntries(permitted), name), "none"))
}

// Mentions returns the agents that a person's message names as @name or @agent-name, outside code.
func (c *Catalog) Mentions(message string) []*Agent {
	signs := atSigns(message)
	if signs == nil {
		return nil
	}
	names, longest := map[string]bool{}, 0
	for _, a := range c.Agents {
		names[strings.ToLower(a.Name)], longest = true, max(longest, len(a.Name))
	}
	var agents []*Agent
	for _, rest := range signs {
		rest = strings.TrimPrefix(rest, `"`)
		for _, text := range []string{rest, strings.TrimPrefix(rest, "agent-")} {
			if name := leadingName(text, names, longest); name != "" {
				if a := c.Agent(name); a != nil && !slices.Contains(agents, a) {
					agents = append(agents, a)
				}
				break
			}
		}
	}
	return agents
}

// leadingName returns the longest start of text that is among the lower-case names. It does not take the start
// of a path, such as worker/main.go or worker.go, for a name.
func leadingName(text string, names map[string]bool, longest int) string {
	for n := min(len(text), longest); n > 0; n-- {
		rest := strings.TrimPrefix(text[n:], ".")
		if (rest == "" || !isKeyByte(rest[0]) && rest[0] != '/') && names[strings.ToLower(text[:n])] {
			return text[:n]
		}
	}
	return ""
}

// atSigns returns the rest of the line after each @ that starts a word outside code.
func atSigns(text string) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	var found []string
	fence := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if fence != "" {
			if strings.HasPrefix(trimmed, fence) {
				fence = ""
			}
			continue
		}
		if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
			continue
		}
		code := false
		for i := range len(trimmed) {
			if trimmed[i] == '`' {
				code = !code
			} else if trimmed[i] == '@' && !code && (i == 0 || strings.IndexByte(" \t(", trimmed[i-1]) >= 0) {
				found = append(found, trimmed[i+1:])
			}
		}
	}
	return found
}
