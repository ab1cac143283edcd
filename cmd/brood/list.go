package main

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session"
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
		RunE: func(command *cobra.Command, _ []string) error {
			h, err := a.host(command.Context())
			if err != nil {
				return err
			}
			defer h.Close()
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
		},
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

// conversations yields those of a folder, or of all if cwd is empty, newest first.
func (h *host) conversations(cwd string) iter.Seq2[session.Listing, error] {
	return func(yield func(session.Listing, error) bool) {
		for cursor := ""; ; {
			page, next, err := h.engine.List(cwd, cursor, 200)
			if err != nil {
				yield(session.Listing{}, err)
				return
			}
			for _, l := range page {
				if !yield(l, nil) {
					return
				}
			}
			if cursor = next; cursor == "" {
				return
			}
		}
	}
}

// find returns the one conversation whose id begins with prefix.
func (h *host) find(prefix string) (string, error) {
	var ids []string
	for l, err := range h.conversations("") {
		if err != nil || l.ID == prefix {
			return l.ID, err
		}
		if prefix != "" && strings.HasPrefix(l.ID, prefix) {
			ids = append(ids, l.ID)
		}
	}
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("no conversation has the id %q; `brood list --all` lists them", prefix)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%q begins the ids of %d conversations, such as %s and %s; give more of it", prefix, len(ids), ids[0], ids[1])
}

// choose is find or, with no prefix, the current folder's newest conversation.
func (h *host) choose(prefix string) (string, error) {
	if prefix != "" {
		return h.find(prefix)
	}
	for l, err := range h.conversations(h.catalog.Cwd) {
		return l.ID, err
	}
	return "", fmt.Errorf("there is no conversation in %s yet; `brood list --all` lists other folders'", h.catalog.Cwd)
}

func (a *app) completeConversation(command *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if h, err := a.host(command.Context()); err == nil {
		defer h.Close()
		page, _, _ := h.engine.List(h.catalog.Cwd, "", 50)
		for _, l := range page {
			ids = append(ids, cobra.CompletionWithDesc(l.ID, terminal.Line(l.Title)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
