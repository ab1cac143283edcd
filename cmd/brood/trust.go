package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
)

func (a *app) trustCommand() *cobra.Command {
	command := func(use, short string, answer *bool) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error { return a.trust(command.Context(), answer) },
		}
	}
	trust := command("trust", "Show, grant or revoke your trust in this folder", nil)
	trust.Long = `Show, grant or revoke your trust in this repository, or outside one in this folder.

Until you trust it, its hooks, MCP servers, allow rules, env, skill commands and provider addresses are off.
Trust also covers what its files say later. On its own, this command only shows.`
	trust.AddCommand(
		command("show", "Say whether this folder is trusted, and what trust would turn on", nil),
		command("grant", "Trust this folder", new(true)),
		command("revoke", "Stop trusting this folder", new(false)),
	)
	return trust
}

// trust records the person's answer, if they gave one, and says how the folder stands (P3).
func (a *app) trust(ctx context.Context, answer *bool) error {
	h, err := a.host(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	source := catalog.NewSource(h.catalog)
	withheld := source.Current().Withheld
	if answer != nil {
		if err := source.SetTrusted(*answer); err != nil {
			return err
		}
	}
	c := source.Current()
	state, heading, next := "trusted", "These are now on:", "`brood trust revoke` takes that back."
	if !c.Trusted {
		withheld = c.Withheld
		state, heading, next = "not trusted", "These are off:", "`brood trust grant` trusts it."
	}
	fmt.Fprintf(a.out, "%s is %s. %s\n", terminal.Line(c.Root), state, next)
	if len(withheld) > 0 {
		fmt.Fprintln(a.out, heading)
	}
	for _, d := range withheld {
		fmt.Fprintln(a.out, " ", terminal.Line(d.String()))
	}
	// What a file that cannot be read would turn on is missing from the list.
	return c.Err()
}
