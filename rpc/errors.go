package rpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/worktree"
)

var (
	errCancelled   = errors.New("the request was cancelled")
	errNoSessionID = &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "sessionId is required"}
)

func invalid(format string, args ...any) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

// noConversation gives a failure to find a conversation the form that ACP asks for.
// Any other error, and nil, is returned as it is.
func (s *server) noConversation(id string, err error) error {
	if !errors.Is(err, session.ErrNotFound) {
		return err
	}
	if f := s.holding(id); f != nil && f.id != id {
		return invalid("%s is a subagent of conversation %s; the _brood/ methods reach it as childId", id, f.id)
	}
	wire := &jsonrpc2.Error{Code: protocol.CodeNotFound, Message: err.Error()}
	wire.SetError(protocol.SessionParams{SessionID: id})
	return wire
}

func wireError(err error) *jsonrpc2.Error {
	wire := &jsonrpc2.Error{Code: protocol.CodeRefused, Message: err.Error()}
	var owned *session.OwnedError
	var refusal *worktree.Refusal
	switch {
	case errors.As(err, &wire):
	case errors.Is(err, errCancelled), errors.Is(err, context.Canceled):
		wire.Code = protocol.CodeCancelled
	case errors.As(err, new(session.InvalidError)):
		wire.Code = jsonrpc2.CodeInvalidParams
	case errors.Is(err, session.ErrNotFound):
		wire.Code = protocol.CodeNotFound
	case errors.As(err, &owned):
		wire.Code = protocol.CodeOwned
		wire.SetError(protocol.Owned{Owner: owned.PID})
	case errors.As(err, &refusal):
		wire.SetError(refusal)
	}
	return wire
}
