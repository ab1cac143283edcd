package rpc

import (
	"context"

	"github.com/coder/acp-go-sdk"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/worktree"
)

func (s *server) worktreeMethods() map[string]handler {
	return map[string]handler{
		"_brood/worktree/list": handle(s.listWorktrees),
		"_brood/worktree/changes": onWorktree(s, func(ctx context.Context, w session.Worktree, _ protocol.WorktreeParams) (protocol.ChangesResult, error) {
			files, err := w.Changes(ctx)
			return protocol.ChangesResult{Files: files}, err
		}),
		"_brood/worktree/read": onWorktree(s, func(ctx context.Context, w session.Worktree, p protocol.WorktreeReadParams) (worktree.Sides, error) {
			return w.Read(ctx, p.Path, p.OldPath)
		}),
		"_brood/worktree/review": onWorktree(s, func(ctx context.Context, w session.Worktree, p protocol.ReviewParams) (worktree.Review, error) {
			return w.Review(ctx, p.Page)
		}),
		"_brood/worktree/comment": onWorktree(s, func(ctx context.Context, w session.Worktree, p protocol.CommentParams) (*protocol.SendResult, error) {
			text, err := w.Comments(ctx, p.Comments)
			if err != nil {
				return nil, err
			}
			return s.deliver(protocol.SendParams{SessionID: p.SessionID, Prompt: []acp.ContentBlock{acp.TextBlock(text)}}, p.ID)
		}),
		"_brood/worktree/integrate": onWorktree(s, func(ctx context.Context, w session.Worktree, p protocol.IntegrateParams) (worktree.Integration, error) {
			return w.Integrate(ctx, p.Approval())
		}),
		"_brood/worktree/apply": onWorktree(s, func(ctx context.Context, w session.Worktree, p protocol.ApplyParams) (protocol.ChangesResult, error) {
			files, err := w.Apply(ctx, p.Approval(), p.Paths)
			return protocol.ChangesResult{Files: files}, err
		}),
		"_brood/worktree/discard": onWorktree(s, func(ctx context.Context, w session.Worktree, _ protocol.WorktreeParams) (worktree.Discarded, error) {
			return w.Discard(ctx)
		}),
	}
}

func (s *server) listWorktrees(ctx context.Context, p protocol.SessionParams) (protocol.WorktreesResult, error) {
	c, err := s.conversation(p.SessionID)
	if err != nil {
		return protocol.WorktreesResult{}, err
	}
	list, err := c.Worktrees(ctx)
	return protocol.WorktreesResult{Worktrees: list}, err
}

// onWorktree makes a handler that is given the worktree which its parameters name.
func onWorktree[P interface {
	Names() (conversation, child string)
}, R any](s *server, f func(context.Context, session.Worktree, P) (R, error)) handler {
	return handle(func(ctx context.Context, p P) (none R, err error) {
		conversation, child := p.Names()
		c, err := s.conversation(conversation)
		if err != nil {
			return none, err
		}
		w, err := c.Worktree(child)
		if err != nil {
			return none, err
		}
		return f(ctx, w, p)
	})
}
