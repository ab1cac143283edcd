package rpc

import (
	"context"
	"errors"
	"slices"

	acp "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

func (s *server) prompt(r *request, p acp.PromptRequest) (*acp.PromptResponse, error) {
	f, err := s.follower(string(p.SessionId))
	if err != nil {
		return nil, err
	}
	blocks, err := promptBlocks(p.Prompt)
	if err != nil {
		return nil, err
	}
	stops, turn := f.stops.Load(), status(f.conversation).Turn.Number
	sent, err := f.send(f.id, blocks)
	if err != nil {
		return nil, err
	}
	r.release()

	var outcome session.Outcome
	select {
	case outcome = <-sent.Done:
	case <-r.Done():
	}
	if !f.client.subagents && outcome.Stop != "cancelled" {
		// This client hears nothing once the prompt has returned (I4).
		if last := awaitQuiet(r, f.conversation).Turn; last.Number > turn || last.Outcome.Stop == "error" && outcome.Stop != "" {
			outcome = last.Outcome
		}
	}
	if errors.Is(context.Cause(r), errCancelled) {
		if err := f.stopAll(); err != nil {
			return nil, err
		}
	}
	f.catchUp()
	switch {
	case r.Err() != nil:
		return nil, errCancelled
	case f.stops.Load() != stops, outcome.Stop == "":
		outcome.Stop = "cancelled"
	case outcome.Stop == "error":
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: outcome.Error}
	}
	return &acp.PromptResponse{StopReason: acp.StopReason(outcome.Stop)}, nil
}

// status is a snapshot without its sessions.
func status(c *session.Conversation) session.Snapshot { return c.Snapshot(^uint64(0)) }

func awaitQuiet(ctx context.Context, c *session.Conversation) session.Snapshot {
	changed, stop := c.Watch()
	defer stop()
	for open := true; open && !status(c).Quiet; {
		select {
		case _, open = <-changed:
		case <-ctx.Done():
			open = false
		}
	}
	return status(c)
}

func (s *server) steer(_ *request, p protocol.SendParams) (*protocol.SendResult, error) {
	return s.deliver(p, p.SessionID)
}

func (s *server) sendToChild(_ *request, p protocol.SendParams) (*protocol.SendResult, error) {
	if p.ChildID == "" {
		return nil, invalid("childId is required; _session/steering writes to the root")
	}
	return s.deliver(p, p.ChildID)
}

func (s *server) deliver(p protocol.SendParams, to string) (*protocol.SendResult, error) {
	f, err := s.follower(p.SessionID)
	if err != nil {
		return nil, err
	}
	blocks, err := promptBlocks(p.Prompt)
	if err != nil {
		return nil, err
	}
	result := &protocol.SendResult{Outcome: "startedNewTurn"}
	if v, ok := viewOf(f.conversation, to); ok && (v.State == session.Running || v.State == session.Waiting) {
		result.Outcome = "injected"
	}
	sent, err := f.send(to, blocks)
	result.MessageID = sent.ID
	return result, err
}

func viewOf(c *session.Conversation, id string) (session.View, bool) {
	views := c.Snapshot(0).Sessions
	if i := slices.IndexFunc(views, func(v session.View) bool { return v.ID == id }); i >= 0 {
		return views[i], true
	}
	return session.View{}, false
}

func (s *server) recall(_ *request, p protocol.RecallParams) (protocol.Empty, error) {
	return s.change(p.SessionID, func(f *follower) error { return f.conversation.Recall(p.MessageID) })
}

func (s *server) closeChild(_ *request, p protocol.ChildParams) (protocol.Empty, error) {
	return s.change(p.SessionID, func(f *follower) error { return f.conversation.CloseChild(p.ChildID) })
}

func (s *server) stop(_ *request, p protocol.StopParams) (protocol.Empty, error) {
	return s.change(p.SessionID, func(f *follower) error {
		if p.ID == "" || p.ID == f.id {
			return f.stopAll()
		}
		return f.conversation.Stop(p.ID)
	})
}

// cancel takes a child's own id too, which is how ACP stops a subagent.
func (s *server) cancel(r *request, p protocol.SessionParams) (protocol.Empty, error) {
	if f := s.holding(p.SessionID); f != nil {
		return s.stop(r, protocol.StopParams{SessionID: f.id, ID: p.SessionID})
	}
	return protocol.Empty{}, session.ErrNotFound
}

func (s *server) change(id string, do func(*follower) error) (protocol.Empty, error) {
	f, err := s.follower(id)
	if err != nil {
		return protocol.Empty{}, err
	}
	return protocol.Empty{}, do(f)
}

// stopAll stops the conversation, and makes its open prompts answer "cancelled".
func (f *follower) stopAll() error {
	f.stops.Add(1)
	return f.conversation.Stop(f.id)
}

// send stores a message. A stop that overtook it while its hooks ran stops it too.
func (f *follower) send(to string, blocks []transcript.Block) (session.Sent, error) {
	stops := f.stops.Load()
	sent, err := f.conversation.Send(to, blocks)
	if err == nil && f.stops.Load() != stops {
		err = f.conversation.Stop(f.id)
	}
	return sent, err
}
