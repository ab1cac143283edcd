package permission

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/cut"
)

// A Rule is an allow, ask or deny rule as it was written: "Tool" or "Tool(specifier)".
type Rule struct {
	Text string
	// Root is the folder that a path pattern with one leading "/" starts from. Empty means Cwd.
	Root string
}

// Rules gives each text the same root.
func Rules(root string, texts ...string) []Rule {
	rules := make([]Rule, len(texts))
	for i, text := range texts {
		rules[i] = Rule{text, root}
	}
	return rules
}

// Check says why a rule cannot be used in the given list, or returns nil.
func Check(text, list string) error {
	_, err := parseRule(text, Verdict(list))
	return err
}

const maxRuleBytes = 16 << 10

// A rule is a parsed Rule.
type rule struct {
	text, tool, specifier string
	// grants is set for an allow rule, which is read narrowly where the others are read widely.
	grants bool
	paths  []pathPattern
}

func (p *Policy) compile(rules []Rule, list Verdict) []rule {
	var compiled []rule
	for _, written := range rules {
		r, err := parseRule(written.Text, list)
		if err != nil {
			if list != Allow && r.tool != "" {
				p.ask = append(p.ask, rule{text: r.text + " (which is malformed)", tool: r.tool})
			}
			p.problems = append(p.problems, err)
			continue
		}
		if takesPath(r.tool) && !r.whole() {
			r.paths = p.pathPatterns(r.specifier, written.Root, r.grants)
		}
		compiled = append(compiled, r)
	}
	return compiled
}

// parseRule returns the tool's name even with an error, where one can be read.
func parseRule(text string, list Verdict) (rule, error) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.*", c)
	})
	if end < 0 {
		end = len(text)
	}
	r := rule{text: clip(text), tool: toolName(text[:end]), grants: list == Allow}
	if err := r.parseSpecifier(strings.TrimSpace(text[end:])); err != nil {
		return r, fmt.Errorf("the %s rule %q cannot be used: %w", list, r.text, err)
	}
	return r, nil
}

func (r *rule) parseSpecifier(rest string) error {
	if len(rest)+len(r.tool) > maxRuleBytes {
		return fmt.Errorf("it is longer than %d bytes", maxRuleBytes)
	}
	if r.tool == "" || rest != "" && (rest[0] != '(' || rest[len(rest)-1] != ')') {
		return errors.New("write it as Tool or Tool(specifier)")
	}
	if rest != "" {
		r.specifier = strings.TrimSpace(rest[1 : len(rest)-1])
		if r.specifier == "" {
			return errors.New("its parentheses are empty; leave them out to mean every call")
		}
		r.specifier = strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(r.specifier)
	}
	if r.specifier == "*" && !takesPath(r.tool) {
		r.specifier = ""
	}
	if takesPath(r.tool) && strings.Count(r.specifier, "{")+strings.Count(r.specifier, "**") > maxPatternForks {
		return fmt.Errorf("it has more than %d of ** and {", maxPatternForks)
	}
	if !r.grants {
		return nil
	}
	if literal, _, wild := strings.Cut(r.tool, "*"); wild && (!strings.HasPrefix(literal, "mcp__") || strings.Count(literal, "__") < 2) {
		return errors.New("an allow rule names its tool, or one server as mcp__server__*")
	}
	if takesPath(r.tool) && r.tool != "Read" && r.tool != "Edit" && !r.whole() {
		meant := "Read"
		if r.tool == "Write" {
			meant = "Edit"
		}
		return fmt.Errorf("only Read and Edit rules allow a path, so write %s(%s)", meant, clip(r.specifier))
	}
	return nil
}

// toolName gives a built-in tool its exact name, whatever letter case or older name a rule uses.
func toolName(name string) string {
	if strings.EqualFold(name, "Task") {
		return "Agent"
	}
	for _, known := range [...]string{"Agent", "Bash", "Edit", "Glob", "Grep", "Monitor", "Read", "Skill", "WebFetch", "Write"} {
		if strings.EqualFold(name, known) {
			return known
		}
	}
	return name
}

func takesPath(tool string) bool {
	return tool == "Read" || tool == "Edit" || tool == "Write" || tool == "Grep" || tool == "Glob"
}

func (r *rule) whole() bool { return r.specifier == "" }

// covers reports whether the rule speaks of a tool.
func (r *rule) covers(tool string) bool {
	switch r.tool {
	case tool:
		return true
	case "Read":
		return tool == "Grep" || tool == "Glob"
	case "Edit":
		return tool == "Write"
	case "Bash":
		return tool == "Monitor"
	}
	if strings.Contains(r.tool, "*") {
		return wildcard(r.tool, tool)
	}
	server, ok := strings.CutPrefix(r.tool, "mcp__")
	return ok && !strings.Contains(server, "__") && strings.HasPrefix(tool, r.tool+"__")
}

// matches reports whether the rule names the call by anything but a path or a command.
func (r *rule) matches(c *Call) bool {
	if !r.covers(c.Tool) {
		return false
	}
	if r.whole() || !r.grants && r.matchesInput(c) {
		return true
	}
	switch c.Tool {
	case "Agent":
		for name := range strings.SplitSeq(r.specifier, ",") {
			if wildcard(agentType(name), agentType(c.Agent)) {
				return true
			}
		}
	case "Skill":
		name := strings.TrimPrefix(strings.TrimSpace(c.Skill), "/")
		args := gjson.GetBytes(c.Input, "args").String()
		pattern := strings.TrimPrefix(r.specifier, "/")
		return wildcard(pattern, name) || matchCommand(pattern, strings.TrimSpace(name+" "+args))
	case "WebFetch":
		if domain, ok := strings.CutPrefix(r.specifier, "domain:"); ok {
			return matchDomain(strings.TrimSpace(domain), hostOf(c.URL))
		}
		return !r.grants && (wildcard(r.specifier, c.URL) || matchDomain(r.specifier, hostOf(c.URL)))
	}
	return false
}

// matchesInput matches the form Tool(field:value). Field names are folded, as the tools' JSON decoder folds them.
func (r *rule) matchesInput(c *Call) (found bool) {
	field, want, ok := strings.Cut(r.specifier, ":")
	if !ok || isShell(c.Tool) && field == "command" {
		return false
	}
	gjson.ParseBytes(c.Input).ForEach(func(key, value gjson.Result) bool {
		found = value.Type != gjson.JSON && strings.EqualFold(key.Str, strings.TrimSpace(field)) &&
			wildcard(strings.TrimSpace(want), value.String())
		return !found
	})
	return found
}

// agentType is the name under which rules know an agent (A9).
func agentType(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" || name == "claude" {
		return "general-purpose"
	}
	return name
}

func hostOf(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || strings.ContainsAny(u.Hostname(), "*()") {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// matchDomain lets only a leading "*." span labels, so that "example.*" does not cover example.evil.org.
func matchDomain(pattern, host string) bool {
	pattern = strings.TrimSuffix(strings.ToLower(pattern), ".")
	spans := pattern == "*" || strings.HasPrefix(pattern, "*.")
	return host != "" && wildcard(pattern, host) && (spans || strings.Count(pattern, ".") == strings.Count(host, "."))
}

// matchCommand matches a Bash specifier. A last " *" or ":*" also matches no arguments at all.
func matchCommand(pattern, command string) bool {
	if stem, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = stem + " *"
	}
	stem, open := strings.CutSuffix(pattern, " *")
	return wildcard(pattern, command) || open && wildcard(stem, command)
}

// wildcard matches text against a pattern whose only special character is "*".
func wildcard(pattern, text string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		piece, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, piece)
		}
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
		pattern = rest
	}
}

func first(rules []rule, matches func(*rule) bool) *rule {
	for i := range rules {
		if matches(&rules[i]) {
			return &rules[i]
		}
	}
	return nil
}

func find(rules []rule, c *Call) *rule {
	return first(rules, func(r *rule) bool { return r.matches(c) })
}

// clip shortens text that is quoted in a reason.
func clip(text string) string { return cut.Short(text, 200) }
