package hook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/brood/brood/catalog"
)

// matches tests a matcher: empty or "*" for all, names parted by "|" or ",", or else an unanchored regular expression.
func (r *Runner) matches(matcher, subject string) (bool, error) {
	if matcher = strings.TrimSpace(matcher); matcher == "" || matcher == "*" {
		return true, nil
	}
	if !strings.ContainsFunc(matcher, isSpecial) {
		for name := range strings.FieldsFuncSeq(matcher, func(c rune) bool { return c == '|' || c == ',' }) {
			if name = strings.TrimSpace(name); name == subject || name == "Task" && subject == "Agent" {
				return true, nil
			}
		}
		return false, nil
	}
	test, ok := r.patterns.Load(matcher)
	if !ok {
		compiled, err := compile(matcher)
		if err != nil {
			return false, fmt.Errorf("its matcher is not a regular expression that Brood reads: %w", err)
		}
		test, _ = r.patterns.LoadOrStore(matcher, compiled)
	}
	return test.(func(string) bool)(subject), nil
}

func isSpecial(c rune) bool { return strings.ContainsRune(`\^$.*+?()[]{}`, c) }

// compile adds to Go's expressions the one piece of JavaScript's that matchers
// commonly use: a leading "^(?!…)", for every tool but some.
func compile(matcher string) (func(string) bool, error) {
	rest, negates := strings.CutPrefix(matcher, "^(?!")
	for end := 0; negates && end < len(rest); end++ {
		if rest[end] != ')' {
			continue
		}
		// The group ends at the first ")" before which the text is whole.
		if _, err := regexp.Compile(rest[:end]); err == nil {
			excluded := regexp.MustCompile("^(?:" + rest[:end] + ")")
			wanted, err := regexp.Compile("^" + rest[end+1:])
			return func(s string) bool { return !excluded.MatchString(s) && wanted.MatchString(s) }, err
		}
	}
	pattern, err := regexp.Compile(matcher)
	if err != nil {
		return nil, err
	}
	return pattern.MatchString, nil
}

// identity is the same for hooks that would do the same thing, which run once for an event.
func identity(h *catalog.Hook) string {
	return strings.Join(slices.Concat([]string{h.Event, h.Command}, h.Args, h.Env), "\x00")
}

// Due returns the hooks to run for an event in a session of that agent, and notices of those that cannot.
func (r *Runner) Due(hooks []catalog.Hook, agentType string, e *Event) (due []*catalog.Hook, notices []string) {
	subject, matched := e.subject(agentType)
	for i := range hooks {
		h := &hooks[i]
		if h.Event != e.Name {
			continue
		}
		if matched {
			ok, err := r.matches(h.Matcher, subject)
			if err != nil && r.firstTime("matcher\x00"+h.Matcher) {
				notices = append(notices, fmt.Sprintf("%s does not run: %v", describe(h), err))
			}
			if !ok {
				continue
			}
		}
		if h.If != "" && e.Satisfies != nil && !e.Satisfies(h.If) {
			continue
		}
		repeated := slices.ContainsFunc(due, func(other *catalog.Hook) bool {
			return identity(other) == identity(h) && other.Async == h.Async && other.BlockOnFailure == h.BlockOnFailure
		})
		if !repeated && (!h.Once || r.firstTime(identity(h))) {
			due = append(due, h)
		}
	}
	return due, notices
}

func (r *Runner) firstTime(key string) bool {
	_, seen := r.seen.LoadOrStore(key, true)
	return !seen
}
