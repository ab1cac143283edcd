package main

import (
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session"
)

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

// read opens the conversation that choose returns, as it is stored.
func (h *host) read(prefix string) (*session.Conversation, error) {
	id, err := h.choose(prefix)
	if err != nil {
		return nil, err
	}
	return h.engine.Open(id, session.Client{ReadOnly: true})
}
