package rpc

import (
	"cmp"
	"fmt"
	"os"

	acp "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

// announce sends a child's first card, which ACP wants before any mention of it. Older children
// go first, so every client lists them alike. It says whether the conversation has such a session.
func (f *follower) announce(id string) bool {
	c := f.cursors[id]
	for c != nil && id != f.id && c.card == nil {
		next := f.children[f.announced]
		f.announced++
		v := next.view
		if f.history == live && ended(v.State) && v.Entries > 0 {
			v.State = session.Running // Its text is yet to be sent, and its end must follow that.
		}
		f.sendCard(next, v)
	}
	return c != nil
}

func ended(s session.CardState) bool {
	return s == session.Done || s == session.Failed || s == session.Stopped
}

func (f *follower) sendCard(c *cursor, v session.View) {
	before := c.card
	card, news := f.fresh(c, v)
	if !news {
		return
	}
	if !f.client.subagents {
		f.sendStandIn(c, before, card)
		return
	}
	f.sendSubagent(card)
	if before == nil || before.Model != card.Model {
		f.sendModel(card)
	}
}

// confirmCards follows the answer to session/load. ACP has a client take the cards before it
// for history, which neither shows a child at work nor lets it be cancelled.
func (f *follower) confirmCards() {
	f.sending.Lock()
	defer f.sending.Unlock()
	for _, c := range f.children {
		if f.client.subagents && c.card != nil && f.ctx.Err() == nil {
			f.sendSubagent(*c.card)
			f.sendModel(*c.card)
		}
	}
}

func (f *follower) sendSubagent(card protocol.Card) {
	update := acp.SessionSubagentUpdate{
		SessionUpdate: "subagent_update", SessionId: acp.SessionId(card.ID), Title: acp.PatchSet(card.Title),
		Description: acp.PatchSet(card.Agent), State: acp.PatchSet(acpState(card)), Meta: acp.PatchSet(meta(protocol.UpdateMeta{Card: &card})),
		Capabilities: acp.PatchSet(acp.SubagentSessionCapabilities{Cancel: &acp.SessionCancelCapabilities{}}), Cwd: acp.PatchSet(card.Cwd),
	}
	// A worktree goes once it is merged, and ACP wants no folder named that is not there.
	if card.Cwd != f.settings.Cwd {
		if _, err := os.Stat(card.Cwd); err != nil {
			update.Cwd = acp.PatchNull[string]()
		}
	}
	f.update(card.ParentID, update)
}

// sendModel shows a child's model as an option with one value, which is how ACP says read-only.
func (f *follower) sendModel(card protocol.Card) {
	if !f.client.paged && card.Model != "" {
		options := []acp.SessionConfigOption{configOption("model", "Model", "model", card.Model, nil)}
		f.update(card.ID, acp.SessionConfigOptionUpdate{SessionUpdate: "config_option_update", ConfigOptions: options})
	}
}

func acpState(card protocol.Card) acp.StateUpdate {
	idle := &acp.StateUpdateIdle{}
	switch card.State {
	case protocol.Queued:
		return acp.StateUpdate{Other: &acp.StateUpdateOther{State: "_brood_queued"}}
	case protocol.Running:
		return acp.StateUpdate{Running: &acp.StateUpdateRunning{}}
	case protocol.Waiting:
		return acp.StateUpdate{RequiresAction: &acp.StateUpdateRequiresAction{}}
	case protocol.Failed:
		code := acp.ErrorCode{InternalError: new(acp.ErrorCodeInternalError(jsonrpc2.CodeInternalError))}
		idle.Error = &acp.StateUpdateIdleError{Error: &acp.Error{Code: code, Message: card.Activity}}
	case protocol.Stopped:
		idle.Cancelled = &acp.StateUpdateIdleCancelled{}
	default:
		idle.EndTurn = &acp.StateUpdateIdleEndTurn{}
	}
	return acp.StateUpdate{Idle: idle}
}

// sendStandIn shows a child as a tool call of the root (I4): its own Agent call
// where the client has seen that, and otherwise one made for it.
func (f *follower) sendStandIn(c *cursor, before *protocol.Card, card protocol.Card) {
	if before != nil && before.State == card.State && caption(*before) == caption(card) {
		return
	}
	if c.standIn == "" {
		if f.history == skip && ended(c.view.State) {
			return
		}
		if c.standIn = card.CallID; card.ParentID != f.id || !f.agentCalls[card.CallID] {
			c.standIn = card.ID
			f.update(f.id, toolCall(protocol.Call{ID: card.ID, Name: "Agent", Title: "Agent " + card.Title, Kind: string(acp.ToolKindThink)}))
		}
	}
	status, text := acp.ToolCallStatusInProgress, caption(card)
	switch card.State {
	case protocol.Queued:
		status = acp.ToolCallStatusPending
	case protocol.Done:
		status, text = acp.ToolCallStatusCompleted, cmp.Or(f.lastReply(c.view), text)
	case protocol.Failed, protocol.Stopped:
		status = acp.ToolCallStatusFailed
	}
	update := callUpdate(c.standIn, status)
	update.Content = acp.PatchSet([]acp.ToolCallContent{acp.ToolContent(acp.TextBlock(text))})
	update.Meta = acp.PatchSet(meta(protocol.UpdateMeta{Card: &card}))
	f.update(f.id, update)
}

func caption(card protocol.Card) string {
	label := Label(card)
	if detail := cmp.Or(card.Activity, card.Agent); card.State != protocol.Queued && detail != "" {
		label += ": " + detail
	}
	return label
}

// Label names a card's state for the person (K1).
func Label(card protocol.Card) string {
	switch card.State {
	case protocol.Queued:
		return fmt.Sprintf("Queued (#%d)", card.Place)
	case protocol.Running:
		return "Running"
	case protocol.Waiting:
		return "Waiting for you"
	case protocol.Failed:
		return "Failed"
	case protocol.Stopped:
		return "Stopped"
	}
	return "Done"
}

func (f *follower) lastReply(v session.View) string {
	last, err := f.conversation.Entries(v.ID, max(v.Entries-1, 0), v.Entries)
	if err != nil || len(last) == 0 || last[0].Kind != transcript.Reply {
		return ""
	}
	return last[0].Text()
}

// finishAskedCalls gives their results to the calls of a child that were shown in the root only to ask about them.
func (f *follower) finishAskedCalls(c *cursor) {
	if len(c.calls) == 0 {
		c.entries = c.view.Entries
		return
	}
	f.eachNew(c, func(e protocol.Entry, tool string) {
		if e.Kind == protocol.Result {
			f.sendResult(c, f.id, c.view.ID+":"+e.CallID, e, tool)
		}
	})
}
