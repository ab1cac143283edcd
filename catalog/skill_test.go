package catalog

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestH4_SkillsAndCommandsAreFoundAndListed(t *testing.T) {
	m := newMachine(t,
		"home/.claude/skills/ship/SKILL.md", "---\nname: Shipping\ndescription: The user's.\nwhen_to_use: On Fridays.\n---\nBody.",
		"home/.claude/commands/ship.md", "A command.",
		"repo/.claude/skills/ship/SKILL.md", "The project's.",
		"repo/.claude/skills/quiet/SKILL.md", "---\ndisable-model-invocation: yes\nmodel: haiku\n---\nQuiet.",
		"repo/.claude/skills/torn/SKILL.md", "---\ndisable-model-invocation: [\n---\nTorn.",
		"repo/.claude/commands/db/reset.md", "---\nargument-hint: [name] [when]\n---\n# Resets it\n\nDetail.",
	)
	c := m.load()
	equal(t, "listing", c.SkillListing(nil), "# Skills\n- db:reset: Resets it\n- ship: The user's. On Fridays.\n")
	equal(t, "hint", c.Skill("/reset").ArgumentHint, "[name] [when]")
	equal(t, "the person can still use a torn skill", c.Skill("torn").Body, "Torn.")
	m.wantDiagnostics(c.Diagnostics,
		"repo/.claude/skills/quiet/SKILL.md:3: add context: fork", "repo/.claude/skills/ship/SKILL.md:1: shadowed",
		"repo/.claude/skills/torn/SKILL.md:2: only you can invoke", "home/.claude/commands/ship.md:1: shadowed", "repo/.claude/commands/db/reset.md:2: repaired",
	)
}

func TestH4_PlaceholdersAreFilledInOnePass(t *testing.T) {
	for body, want := range map[string]string{
		"all: $ARGUMENTS":                "all: one \"$0 !`two`\"",
		`$1/$ARGUMENTS[0]/$2/\$0/$HOME`:  "$0 !`two`/one/$2/$0/$HOME",
		"$first,$third.":                 "one,.",
		"${CLAUDE_SESSION_ID} !`status`": "id $0 from status\n\nARGUMENTS: one \"$0 !`two`\"",
	} {
		skill := &Skill{Body: body, Arguments: []string{"first", "second", "third"}}
		got, err := skill.Expand(Invocation{
			Arguments: "one \"$0 !`two`\"", SessionID: "id",
			Run: func(command string) (string, error) { return "$0 from " + command + "\n", nil },
		})
		must(t, err)
		equal(t, body, got, want)
	}
	_, err := (&Skill{Body: strings.Repeat("$0 ", 100_000)}).Expand(Invocation{Arguments: strings.Repeat("x", 1<<20)})
	wantIn(t, fmt.Sprint(err), "larger than 4 MiB")
}

func TestH4_ArgumentsStayTextInASkillsCommands(t *testing.T) {
	run := func(command string) (string, error) {
		out, err := exec.Command("sh", "-c", command).Output()
		return string(out), err
	}
	for _, argument := range []string{"a;echo", "$(echo)", "`echo`", "it's", `a"b`, `*\`, "BROOD1HOLE;"} {
		for _, use := range []string{"$0", `"$0"`, "'$0'", "$ARGUMENTS", `"$(printf %s $0)"`} {
			got, err := (&Skill{Body: "!`printf %s " + use + "`"}).Expand(Invocation{Arguments: argument, Run: run})
			must(t, err)
			equal(t, use, got, argument)
		}
	}
	_, err := (&Skill{Body: "```!\ncat <<E\n$0\nE\n```"}).Expand(Invocation{Arguments: "$(echo)", Run: run})
	wantIn(t, fmt.Sprint(err), "cannot be quoted")
}
