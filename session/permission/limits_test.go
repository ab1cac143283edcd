package permission

import (
	"fmt"
	"strings"
	"testing"
)

func TestLimitsOfARule(t *testing.T) {
	for why, text := range map[string]func(over int) string{
		"longer than 16384": func(over int) string { return "Bash(" + strings.Repeat("a", 16<<10-len("Bash()")+over) + ")" },
		"more than 6 of":    func(over int) string { return "Read(" + strings.Repeat("**/a/", 6+over) + "b)" },
	} {
		if _, err := parseRule(text(0), Deny); err != nil {
			t.Error(err)
		}
		if _, err := parseRule(text(1), Deny); !strings.Contains(fmt.Sprint(err), why) {
			t.Errorf("want %q, got %v", why, err)
		}
	}
}

func TestLimitOfTheStepsInACommand(t *testing.T) {
	c := newFixture(t).config(Bypass)
	c.Deny = Rules("", "Bash(curl *)")
	expect(t, New(c), bash(strings.Repeat(":;", 99_990)), Allow)
	expect(t, New(c), bash(strings.Repeat(":;", 100_001)), Ask)
}
