package rpc

import (
	"path/filepath"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

// Card returns a session's card.
func Card(conversation string, v session.View) protocol.Card {
	card := protocol.Card{
		ID: v.ID, ConversationID: conversation, ParentID: v.Parent, Number: v.Number, CallID: v.CallID,
		Title: v.Title, Name: v.Name, Path: v.Path, Agent: v.Agent, Model: v.Model, Cwd: v.Cwd, Revision: v.Revision,
		State: protocol.CardState(v.State), Activity: v.Activity, Place: v.Place, AwaitsAnswer: v.AwaitsAnswer, Closed: v.Closed,
		ElapsedMs: v.Elapsed.Milliseconds(), Since: v.Since, Usage: protocol.Usage(v.Usage),
		ContextUsed: v.ContextUsed, ContextSize: v.ContextSize, Entries: v.Entries, Draft: draftID(v), Calls: v.Calls, Branch: v.Branch,
	}
	for _, u := range v.Unread {
		card.Unread = append(card.Unread, protocol.Unread(u))
	}
	for _, t := range v.Todos {
		card.Todos = append(card.Todos, protocol.Todo(t))
	}
	return card
}

func draftID(v session.View) *protocol.DraftID {
	if v.Draft == nil {
		return nil
	}
	return &protocol.DraftID{Index: v.Entries, Attempt: v.Draft.Attempt}
}

func stateOf(snap session.Snapshot, root protocol.Card) protocol.State {
	state := protocol.State{
		Title: snap.Title, Settings: protocol.Settings(snap.Settings), Root: root,
		Turn: protocol.Turn{
			Number: snap.Turn.Number, Running: snap.Turn.Running, Cause: protocol.EntryKind(snap.Turn.Cause),
			StopReason: snap.Turn.Outcome.Stop, Error: snap.Turn.Outcome.Error,
		},
		Jobs: []protocol.Job{}, Asks: []int{}, HeldReports: snap.HeldReports,
		Quiet: snap.Quiet, Halted: snap.Halted, Usage: protocol.Usage(snap.Usage), Owner: snap.Owner,
	}
	for _, j := range snap.Jobs {
		state.Jobs = append(state.Jobs, protocol.Job{ID: j.ID, SessionID: j.Session, Tool: j.Tool, Title: j.Title, Since: j.Since})
	}
	for _, a := range snap.Asks {
		state.Asks = append(state.Asks, a.ID)
	}
	return state
}

// Entry returns an entry as the person should see it (K3). Paths are shown relative to cwd.
func Entry(index int, e *transcript.Entry, cwd string) protocol.Entry {
	entry := protocol.Entry{Index: index, Kind: protocol.EntryKind(e.Kind), At: e.At, Peers: e.Peers, MessageID: e.MessageID}
	if e.Kind == transcript.Note {
		return entry
	}
	for _, b := range e.Blocks {
		switch b.Type {
		case transcript.Text:
			if e.Kind == transcript.Reply {
				entry.Text += b.Text // as it streamed
			}
		case transcript.Reasoning:
			entry.Reasoning += b.Text
		case transcript.Image:
			entry.Images = append(entry.Images, protocol.Image{MimeType: b.MediaType, Data: b.Data})
		case transcript.ToolCall:
			entry.Calls = append(entry.Calls, describe(b, cwd))
		case transcript.ToolResult:
			entry.CallID, entry.IsError = b.CallID, b.IsError
		}
	}
	if e.Display != "" {
		entry.Text = e.Display
	} else if e.Kind != transcript.Reply {
		entry.Text = e.Text()
	}
	if e.Response != nil {
		entry.Model, entry.Usage = e.Response.Model, new(protocol.Usage(e.Response.Usage))
	}
	return entry
}

// describe gives a call its kind and a title, made of the tool's name and its main field.
func describe(b transcript.Block, cwd string) protocol.Call {
	kind, field := acp.ToolKindOther, ""
	switch b.Name {
	case "Read":
		kind, field = acp.ToolKindRead, "file_path"
	case "Write", "Edit":
		kind, field = acp.ToolKindEdit, "file_path"
	case "Glob", "Grep":
		kind, field = acp.ToolKindSearch, "pattern"
	case "Bash", "Monitor":
		kind, field = acp.ToolKindExecute, "command"
	case "WebFetch":
		kind, field = acp.ToolKindFetch, "url"
	case "Agent":
		kind, field = acp.ToolKindThink, "description"
	case "ExitPlanMode":
		kind = acp.ToolKindSwitchMode
	case "SendMessage":
		field = "to"
	case "Skill":
		field = "skill"
	case "TaskStop", "review_worktree", "integrate_worktree":
		field = "task_id"
	}
	call := protocol.Call{ID: b.CallID, Name: b.Name, Input: b.Input, Kind: string(kind), Title: b.Name}
	subject := gjson.GetBytes(b.Input, field).String()
	if field == "" || subject == "" {
		return call
	}
	if field == "file_path" {
		if call.Path = subject; !filepath.IsAbs(subject) {
			call.Path = filepath.Join(cwd, subject)
		}
		if rel, ok := fspath.Below(cwd, call.Path); ok {
			subject = rel
		}
	}
	call.Title += " " + firstLine(subject)
	return call
}

func firstLine(text string) string {
	const longest = 120
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if len(line) > longest {
		line, more = cut.Head(line, longest), true
	}
	if more {
		line += " …"
	}
	return line
}
