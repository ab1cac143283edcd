package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
)

func (a *app) modelsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "models",
		Short: "List the connected providers' models, with their aliases, windows and prices",
		Long: `List the connected providers' models, with their aliases, windows and prices.
It asks each provider for its list, and keeps the answer for later conversations.`,
		Args: cobra.NoArgs,
		RunE: a.hosted(func(h *host, command *cobra.Command, _ []string) error {
			cat := catalog.Load(h.catalog)
			client, err := h.engine.Models(cat)
			if err := errors.Join(cat.Err(), err); err != nil {
				return err
			}
			for _, err := range askProviders(command.Context(), client) {
				if err != nil && !errors.Is(err, provider.ErrNoList) {
					fmt.Fprintln(a.err, "brood: a list of models is not up to date:", terminal.Line(err.Error()))
				}
			}
			listed := rpc.Models(adapters.All(), client)
			switch {
			case asJSON:
				return terminal.WriteJSON(a.out, listed)
			case len(client.Endpoints()) == 0:
				return provider.ErrNoProvider
			}
			return printModels(a.out, listed)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// askProviders fetches every provider's list, which costs no tokens.
func askProviders(ctx context.Context, client *provider.Client) []error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return client.Refresh(ctx)
}

func printModels(out io.Writer, listed *protocol.ModelsResult) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tALIASES\tWINDOW\tINPUT\tCACHED\tOUTPUT")
	for _, m := range listed.Models {
		aliases := m.Aliases
		if m.ID == listed.Default {
			aliases = slices.Insert(aliases, 0, "default")
		}
		prices := "?\t?\t?"
		if p := m.Price; p != nil {
			prices = rate(p.Input) + "\t" + rate(p.CacheRead) + "\t" + rate(p.Output)
		}
		fmt.Fprintf(table, "%s\t%s\t%dk\t%s\n", terminal.Line(m.ID), terminal.Line(strings.Join(aliases, ", ")), m.Window/1000, prices)
	}
	fmt.Fprintln(table, "\nPrices are US dollars for a million tokens; ? is unknown. PROVIDER/ID also names a model that is not listed.")
	return table.Flush()
}

func rate(dollars float64) string { return strconv.FormatFloat(dollars, 'g', 4, 64) }
