package catalog

import (
	"slices"
	"strings"
)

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
