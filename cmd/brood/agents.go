package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session"
)

func (a *app) agentsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "agents",
		Short: "List the agents that this folder can use, and what is wrong in its files",
		Args:  cobra.NoArgs,
		RunE: a.hosted(func(h *host, _ *cobra.Command, _ []string) error {
			c := catalog.Load(h.catalog)
			if asJSON {
				return terminal.WriteJSON(a.out, agentsJSON(c))
			}
			return printAgents(a.out, c)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// agentsJSON has exactly the fields that docs/cli.md promises to scripts.
func agentsJSON(c *catalog.Catalog) object {
	agents, diagnostics := []object{}, []object{}
	for _, a := range c.Agents {
		row := object{"name": a.Name, "description": a.Description, "tools": a.Tools, "model": nil, "source": a.Origin.Scope, "path": a.Origin.Path}
		if a.Model != "" {
			row["model"] = a.Model
		}
		agents = append(agents, row)
	}
	for _, d := range c.Diagnostics {
		diagnostics = append(diagnostics, object{"path": d.Path, "line": d.Line, "message": d.Message})
	}
	return object{"agents": agents, "diagnostics": diagnostics}
}

func printAgents(out io.Writer, c *catalog.Catalog) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSOURCE\tMODEL\tTOOLS")
	for _, a := range c.Agents {
		tools := a.ToolNote(session.OwnTools())
		if !c.Reachable(a, nil) {
			tools += " (takes no tasks)"
		}
		model := cmp.Or(c.Settings.Agents[a.RuleName()].Model, a.Model, "inherit")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", terminal.Line(a.Name), a.Origin.Scope, terminal.Line(model), terminal.Line(tools))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	var b strings.Builder
	for _, d := range c.Diagnostics {
		fmt.Fprintf(&b, "\n%s: %s", d.Severity, terminal.Line(d.String()))
	}
	if b.Len() == 0 {
		return nil
	}
	_, err := fmt.Fprintln(out, b.String())
	return err
}
