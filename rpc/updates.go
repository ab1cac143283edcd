package rpc

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

// sendSession sends what is new in one session as ACP's own updates.
func (f *follower) sendSession(c *cursor) {
	v := c.view
	if v.ID != f.id && !f.client.subagents {
		f.finishAskedCalls(c)
		return
	}
	f.announce(v.ID)
	// A client shows the prompts that it sends, unless they came from another.
	echo := v.ID != f.id || f.history == replay || f.reader
	f.eachNew(c, func(e protocol.Entry, tool string) {
		if e.Kind != protocol.Person || echo {
			f.sendEntry(c, e, tool)
		}
	})
	for _, id := range v.Calls {
		if running, shown := c.calls[id]; shown && !running && !f.agentCalls[id] {
			c.calls[id] = true
			f.update(v.ID, callUpdate(id, acp.ToolCallStatusInProgress))
		}
	}
	f.sendDraft(c)
	f.sendPlan(c)
	if v.ID != f.id {
		f.sendUsage(c, f.spentFrom(v))
	}
}

// eachNew visits the entries past the cursor, a page at a time. A result comes with its tool's name.
func (f *follower) eachNew(c *cursor, visit func(e protocol.Entry, tool string)) {
	for c.entries < c.view.Entries && f.ctx.Err() == nil {
		page, err := f.conversation.Entries(c.view.ID, c.entries, min(c.entries+maxPage, c.view.Entries))
		if err != nil || len(page) == 0 {
			f.sendNotice(session.Notice{Text: fmt.Sprintf("Part of the history cannot be read: %v", err), IsError: true})
			c.entries = c.view.Entries
			return
		}
		for _, e := range page {
			var tool string
			if e.Kind == transcript.Result && len(e.Blocks) > 0 {
				tool = e.Blocks[0].Name
			}
			visit(Entry(c.entries, e, c.view.Cwd), tool)
			c.entries++
		}
	}
}

func (f *follower) sendEntry(c *cursor, e protocol.Entry, tool string) {
	id, message := c.view.ID, strconv.Itoa(e.Index)
	// One round may hold a child's whole run. Its end goes before what its parent made of it.
	for _, peer := range e.Peers {
		if child := f.cursors[peer]; child != nil && child.view.Parent == id && e.Kind == protocol.Report {
			f.sendSession(child)
			f.sendCard(child, child.view)
		}
	}
	switch e.Kind {
	case protocol.Person:
		for _, block := range contentOf(e) {
			f.update(id, chunk("user_message_chunk", message, block, nil))
		}
	case protocol.Reply:
		draft := protocol.DraftID{Index: e.Index}
		if was := c.draft; was.ID.Index == e.Index && strings.HasPrefix(e.Text, was.Text) && strings.HasPrefix(e.Reasoning, was.Reasoning) {
			draft = was.ID
		} else if was.ID.Index == e.Index {
			draft.Attempt = was.ID.Attempt + 1
		}
		f.sendText(c, protocol.Draft{ID: draft, Reasoning: e.Reasoning, Text: e.Text})
		c.draft = protocol.Draft{}
		for _, call := range e.Calls {
			c.calls[call.ID] = false
			f.update(id, toolCall(call))
			if call.Name == "Agent" && !f.client.subagents {
				f.agentCalls[call.ID] = true
			}
		}
	case protocol.Result:
		f.sendResult(c, id, e.CallID, e, tool)
	case protocol.Task, protocol.Message, protocol.Report, protocol.Event:
		if f.client.subagents {
			f.sendMessage(c, e)
		}
	case protocol.Summary:
		if f.client.compaction {
			f.update(id, acp.SessionCompactionUpdate{
				SessionUpdate: "compaction_update", CompactionId: acp.CompactionId(message), Status: "completed", Summary: acp.PatchSet(contentOf(e)),
			})
		}
	}
}

func (f *follower) sendMessage(c *cursor, e protocol.Entry) {
	message := acp.SessionUpdateSessionMessage{
		SessionUpdate: "session_message", MessageId: acp.MessageId(strconv.Itoa(e.Index)),
		RecipientSessionId: acp.PatchSet(acp.SessionId(c.view.ID)), Content: acp.PatchSet(contentOf(e)),
	}
	if e.Kind == protocol.Task {
		e.Peers = []string{c.view.Parent}
	}
	if len(e.Peers) == 1 && f.announce(e.Peers[0]) {
		message.SenderSessionId = acp.PatchSet(acp.SessionId(e.Peers[0]))
	}
	f.update(c.view.ID, message)
}

// sendResult finishes a call that is shown in session "to" as "shownAs".
func (f *follower) sendResult(c *cursor, to, shownAs string, e protocol.Entry, tool string) {
	if _, shown := c.calls[e.CallID]; !shown {
		return
	}
	delete(c.calls, e.CallID)
	if f.agentCalls[shownAs] && len(e.Peers) > 0 {
		return // The child's end finishes the call.
	}
	update := callUpdate(shownAs, acp.ToolCallStatusCompleted)
	if e.IsError {
		update.Status = acp.PatchSet(acp.ToolCallStatusFailed)
	}
	var content []acp.ToolCallContent
	for _, block := range contentOf(e) {
		content = append(content, acp.ToolContent(block))
	}
	for _, peer := range e.Peers {
		if f.client.subagents && peer != f.id && f.announce(peer) {
			content = append(content, acp.ToolCallContent{Session: &acp.ToolCallContentSession{Type: "session", SessionId: acp.SessionId(peer)}})
		}
	}
	// An edit's diff says more than its confirmation.
	if e.IsError || tool != "Edit" && tool != "Write" {
		update.Content = acp.PatchSet(content)
	}
	f.update(to, update)
}

func (f *follower) sendDraft(c *cursor) {
	switch v := c.view; {
	case v.Draft != nil:
		f.sendText(c, protocol.Draft{SessionID: v.ID, ID: *draftID(v), Reasoning: v.Draft.Reasoning, Text: v.Draft.Text})
	case f.client.paged:
		c.draft = protocol.Draft{}
	}
}

// sendText sends the part of a reply that the client lacks.
func (f *follower) sendText(c *cursor, now protocol.Draft) {
	was := c.draft
	c.draft = now
	var gap string
	if was.ID != now.ID {
		if was.Text != "" && !f.client.paged {
			gap = "\n\n" // ACP cannot take void text back.
		}
		was = protocol.Draft{}
	}
	message := fmt.Sprintf("%d.%d", now.ID.Index, now.ID.Attempt)
	var m acp.Meta
	if f.client.brood {
		m = meta(protocol.UpdateMeta{Draft: &now.ID})
	}
	if len(now.Reasoning) > len(was.Reasoning) {
		f.update(c.view.ID, chunk("agent_thought_chunk", message+".thought", acp.TextBlock(now.Reasoning[len(was.Reasoning):]), m))
	}
	if len(now.Text) > len(was.Text) {
		f.update(c.view.ID, chunk("agent_message_chunk", message, acp.TextBlock(gap+now.Text[len(was.Text):]), m))
	}
}

func (f *follower) sendPlan(c *cursor) {
	if slices.Equal(c.todos, c.view.Todos) {
		return
	}
	c.todos = c.view.Todos
	entries := []acp.PlanEntry{}
	for _, t := range c.todos {
		entries = append(entries, acp.PlanEntry{Content: t.Content, Priority: acp.PlanEntryPriorityMedium, Status: acp.PlanEntryStatus(t.Status)})
	}
	f.update(c.view.ID, acp.SessionUpdatePlan{SessionUpdate: "plan", Entries: entries})
}

// spentFrom sums a child and all below it, as ACP counts a session's cost.
func (f *follower) spentFrom(v session.View) transcript.Usage {
	spent := v.Usage
	for _, c := range f.children {
		if c.view.Parent == v.ID {
			spent = spent.Plus(f.spentFrom(c.view))
		}
	}
	return spent
}

func (f *follower) sendUsage(c *cursor, spent transcript.Usage) {
	now := usage{c.view.ContextUsed, c.view.ContextSize, spent.Cost}
	if f.client.paged || now == c.usage || now.size == 0 {
		return
	}
	c.usage = now
	update := acp.SessionUsageUpdate{SessionUpdate: "usage_update", Used: int64(now.used), Size: int64(now.size)}
	if !spent.Unpriced {
		update.Cost = &acp.Cost{Amount: now.cost, Currency: "USD"}
	}
	f.update(c.view.ID, update)
}

type usage struct {
	used, size int
	cost       float64
}

// chunk makes any of the three kinds of chunk, which have the same fields.
func chunk(kind, message string, content acp.ContentBlock, m acp.Meta) acp.SessionUpdateAgentMessageChunk {
	return acp.SessionUpdateAgentMessageChunk{SessionUpdate: kind, MessageId: (*acp.MessageId)(optional(message)), Content: content, Meta: m}
}

func contentOf(e protocol.Entry) []acp.ContentBlock {
	var content []acp.ContentBlock
	if e.Text != "" {
		content = append(content, acp.TextBlock(e.Text))
	}
	for _, image := range e.Images {
		content = append(content, acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MimeType))
	}
	return content
}

func toolCall(call protocol.Call) acp.SessionUpdateToolCall {
	start := acp.SessionUpdateToolCall{
		SessionUpdate: "tool_call", ToolCallId: acp.ToolCallId(call.ID), Name: optional(call.Name), Title: call.Title,
		Kind: acp.ToolKind(call.Kind), Status: acp.ToolCallStatusPending, RawInput: call.Input,
	}
	if call.Path == "" {
		return start
	}
	start.Locations = []acp.ToolCallLocation{{Path: call.Path}}
	field := func(name string) string { return gjson.GetBytes(call.Input, name).String() }
	switch call.Name {
	case "Edit":
		start.Content = []acp.ToolCallContent{acp.ToolDiffContent(call.Path, field("new_string"), field("old_string"))}
	case "Write":
		start.Content = []acp.ToolCallContent{acp.ToolDiffContent(call.Path, field("content"))}
	}
	return start
}

func callUpdate(id string, status acp.ToolCallStatus) acp.SessionToolCallUpdate {
	return acp.SessionToolCallUpdate{SessionUpdate: "tool_call_update", ToolCallId: acp.ToolCallId(id), Status: acp.PatchSet(status)}
}
