package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// An export is a whole conversation, in the protocol's types.
type export struct {
	Version  int               `json:"version"`
	ID       string            `json:"id"`
	Title    string            `json:"title"`
	Settings protocol.Settings `json:"settings"`
	Usage    protocol.Usage    `json:"usage"`
	Sessions []exportedSession `json:"sessions"`
}

type exportedSession struct {
	Card    protocol.Card    `json:"card"`
	Entries []protocol.Entry `json:"entries"`
}

func (a *app) exportCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:               "export [ID]",
		Short:             "Print a conversation and its children as Markdown or JSON",
		Long:              "Print a conversation and its children as Markdown or JSON. With no id, it is this folder's latest.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeConversation,
		RunE: a.hosted(func(h *host, _ *cobra.Command, args []string) error {
			c, err := h.read(strings.Join(args, ""))
			if err != nil {
				return err
			}
			all, err := gather(c)
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.WriteJSON(a.out, all)
			}
			return all.writeMarkdown(a.out)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func gather(c *session.Conversation) (*export, error) {
	snap := c.Snapshot(0)
	all := &export{Version: 1, ID: c.ID(), Title: snap.Title, Settings: protocol.Settings(snap.Settings), Usage: protocol.Usage(snap.Usage)}
	for _, v := range snap.Sessions {
		entries, err := c.Entries(v.ID, 0, v.Entries)
		if err != nil {
			return nil, err
		}
		s := exportedSession{Card: rpc.Card(c.ID(), v), Entries: []protocol.Entry{}}
		for i, e := range entries {
			s.Entries = append(s.Entries, rpc.Entry(i, e, v.Cwd))
		}
		all.Sessions = append(all.Sessions, s)
	}
	return all, nil
}

func (x *export) writeMarkdown(out io.Writer) error {
	w := bufio.NewWriter(out)
	paragraph := func(format string, args ...any) { fmt.Fprint(w, terminal.Clean(fmt.Sprintf(format, args...)), "\n\n") }
	paragraph("# %s", terminal.Line(cmp.Or(x.Title, "Conversation")))
	paragraph("`%s` in `%s`. %s.", x.ID, x.Settings.Cwd, terminal.Spent(x.Usage))
	for _, s := range x.Sessions {
		if c := s.Card; c.ParentID != "" {
			paragraph("## sub-%d: %s", c.Number, terminal.Line(c.Title))
			paragraph("%s. %s on %s. %s.", rpc.Label(c), c.Agent, c.Model, terminal.Spent(c.Usage))
		}
		results := map[string]protocol.Entry{}
		for _, e := range s.Entries {
			results[e.CallID] = e
		}
		for _, e := range s.Entries {
			if e.Text != "" && e.Kind != protocol.Result {
				paragraph("### %s\n\n%s", heading(e.Kind), e.Text)
			}
			for _, image := range e.Images {
				paragraph("*An image (%s), which the JSON export holds.*", image.MimeType)
			}
			for _, call := range e.Calls {
				result := results[call.ID]
				paragraph("**%s**%s", call.Name, map[bool]string{true: " (failed)"}[result.IsError])
				paragraph("%s\n\n%s", rpc.Fenced(string(call.Input)), rpc.Fenced(result.Text))
			}
		}
	}
	return w.Flush()
}

func heading(kind protocol.EntryKind) string {
	switch kind {
	case protocol.Person:
		return "You"
	case protocol.Reply:
		return "Agent"
	}
	return strings.ToUpper(string(kind[:1])) + string(kind[1:])
}
