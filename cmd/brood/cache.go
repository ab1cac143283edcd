package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/transcript"
)

func (a *app) cacheCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:   "cache [ID]",
		Short: "Show what a conversation read from the prompt cache, and explain each miss",
		Long: `Show what a conversation read from the prompt cache, and explain each miss: which request it was,
what first differed from the request before, and what that cost. With no id, it is this folder's latest.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeConversation,
		RunE: a.hosted(func(h *host, _ *cobra.Command, args []string) error {
			c, err := h.read(strings.Join(args, ""))
			if err != nil {
				return err
			}
			account, err := rpc.Cache(c)
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.WriteJSON(a.out, account)
			}
			return printCache(a.out, account, all)
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "list every request, not only the misses")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func printCache(out io.Writer, account *protocol.CacheResult, all bool) error {
	var text strings.Builder
	var lost protocol.Usage
	var misses int
	for _, s := range account.Sessions {
		name := "main"
		if s.Number > 0 {
			name = fmt.Sprint("sub-", s.Number)
		}
		fmt.Fprintf(&text, "%s: %s\n  requests: %d · %s\n", name, terminal.Line(cmp.Or(s.Title, "(empty)")), len(s.Requests), terminal.Spent(s.Usage))
		wasted := transcript.Usage(s.Usage)
		for i, r := range s.Requests {
			wasted = wasted.Minus(transcript.Usage(r.Usage))
			if all || r.Miss != nil {
				fmt.Fprintf(&text, "  request %d, %s\n", i+1, requestLine(r))
			}
			if r.Miss != nil {
				loss := lossOf(r.Miss)
				fmt.Fprintf(&text, "    missed: %s\n    %s\n", terminal.Line(r.Miss.Detail), lossLine(loss))
				misses++
				lost.Uncached, lost.Cost, lost.Unpriced = lost.Uncached+loss.Uncached, lost.Cost+loss.Cost, lost.Unpriced || loss.Unpriced
			}
		}
		if wasted.Input() > 0 {
			fmt.Fprintf(&text, "  of that, on responses that failed or were stopped: %s\n", terminal.Spent(protocol.Usage(wasted)))
		}
	}
	verdict := "Misses: 0"
	if misses > 0 {
		verdict = fmt.Sprintf("Misses: %d · %s", misses, lossLine(lost))
	}
	_, err := fmt.Fprintf(out, "%s\nIn all: %s\n%s\n", &text, terminal.Spent(account.Usage), verdict)
	return err
}

func requestLine(r protocol.ModelRequest) string {
	line := fmt.Sprintf("%s on %s · %s", r.At.Local().Format("2006-01-02 15:04:05"), terminal.Line(r.Model), terminal.Spent(r.Usage))
	if r.Compaction {
		line += " · compaction"
	}
	return line
}

func lossOf(m *protocol.Miss) protocol.Usage {
	if m.Cost == nil {
		return protocol.Usage{Uncached: m.Tokens, Unpriced: true}
	}
	return protocol.Usage{Uncached: m.Tokens, Cost: *m.Cost}
}

func lossLine(loss protocol.Usage) string {
	if loss.Unpriced {
		return fmt.Sprintf("%d tokens were sent again, at an unknown price", loss.Uncached)
	}
	return fmt.Sprintf("%d tokens were sent again, which added $%.4f", loss.Uncached, loss.Cost)
}
