package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// explainUsage rewords what cobra refuses, for a command and all below it.
func explainUsage(command *cobra.Command) {
	// Cobra answers a mistyped subcommand of a group with its help and success, which `source <(…)` would run.
	if command.HasParent() && !command.Runnable() {
		command.Args, command.RunE = cobra.NoArgs, func(c *cobra.Command, _ []string) error { return c.Help() }
	}
	if check := command.Args; check != nil {
		command.Args = func(c *cobra.Command, args []string) error {
			switch {
			case check(c, args) == nil:
				return nil
			case c.HasSubCommands():
				return unknownCommand(c, args[0])
			case len(args) > 0 && check(c, args[:len(args)-1]) == nil:
				return fmt.Errorf("%q is one argument too many: %s", args[len(args)-1], c.UseLine())
			}
			return fmt.Errorf("the usage is: %s", c.UseLine())
		}
	}
	for _, sub := range command.Commands() {
		explainUsage(sub)
	}
}

func unknownCommand(group *cobra.Command, word string) error {
	var names []string
	for _, sub := range group.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q; `%s` takes %s", word, group.CommandPath(), strings.Join(names, ", "))
}

// promptHint is for someone who gave brood a prompt with no command, as other agents take it.
func promptHint(args []string) string {
	if len(args) > 0 && (args[0] == "-p" || args[0] == "--print" || strings.Contains(args[0], " ")) {
		return "A prompt goes after `brood run`. "
	}
	return ""
}
