package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use: "delete ID...", Aliases: []string{"rm"},
		Short:             "Delete conversations, with their children",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeConversation,
		RunE: a.hosted(func(h *host, _ *cobra.Command, prefixes []string) error {
			// One mistyped id deletes nothing.
			var ids []string
			for _, prefix := range prefixes {
				id, err := h.find(prefix)
				if err != nil {
					return err
				}
				if !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
			for _, id := range ids {
				if err := h.engine.Delete(id); err != nil {
					return fmt.Errorf("%s was not deleted: %w", id, err)
				}
				fmt.Fprintln(a.out, "Deleted", id)
			}
			for _, w := range h.engine.Worktrees().Kept() {
				if slices.Contains(ids, w.Conversation) {
					fmt.Fprintf(a.err, "Its worktree %s is kept; `brood worktree discard %[1]s` removes it.\n", w.ID)
				}
			}
			return nil
		}),
	}
}
