package main

import (
	"cmp"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
)

type listing struct {
	ID      string    `json:"id"`
	Cwd     string    `json:"cwd"`
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`
}

func (a *app) listCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use: "list", Aliases: []string{"ls"},
		Short: "List this folder's conversations, newest first",
		Args:  cobra.NoArgs,
		RunE: a.hosted(func(h *host, _ *cobra.Command, _ []string) error {
			cwd := h.catalog.Cwd
			if all {
				cwd = ""
			}
			rows := []listing{}
			for l, err := range h.conversations(cwd) {
				if err != nil {
					return err
				}
				rows = append(rows, listing(l))
			}
			if asJSON {
				return terminal.WriteJSON(a.out, rows)
			}
			return a.printListings(rows, all)
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "list those of every folder")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) printListings(rows []listing, folders bool) error {
	if len(rows) == 0 {
		if folders {
			fmt.Fprintln(a.err, "There are no conversations yet. `brood run PROMPT` starts one.")
		} else {
			fmt.Fprintln(a.err, "This folder has no conversations. `brood run PROMPT` starts one, and --all lists other folders'.")
		}
		return nil
	}
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	for _, l := range rows {
		fmt.Fprintf(table, "%s\t%s\t", l.ID, l.Updated.Local().Format("2006-01-02 15:04"))
		if folders {
			fmt.Fprintf(table, "%s\t", terminal.Line(l.Cwd))
		}
		fmt.Fprintln(table, terminal.Line(cmp.Or(l.Title, "(empty)")))
	}
	return table.Flush()
}
